#include "core/plan/reach.hpp"

#include <algorithm>
#include <ranges>

#include "core/plan/due.hpp"

namespace sluice {
namespace {

// Names in a load's InputVersions. No model's name has a colon.
constexpr std::string_view latest_start_key = "first:";
constexpr std::string_view ended_key = "ended:";
std::string first_key(const TimedInput& input) { return "first: " + input.key; }
std::string last_key(const TimedInput& input) { return "last: " + input.key; }
std::string rows_key(const TimedInput& input) { return "rows: " + input.key; }

std::optional<Instant> recorded_time(const InputVersions& read, std::string_view key) {
  return read.find(key).transform([](std::int64_t seconds) { return Instant{std::chrono::seconds{seconds}}; });
}

/// In the order of the loads, without those whose inputs were empty.
std::vector<std::pair<Grant, Instant>> recorded_starts(const Coverage& loaded) {
  std::vector<std::pair<Grant, Instant>> starts;
  for (const auto& [interval, load] : loaded.within()) {
    const auto start = recorded_time(InputVersions::parse(load.inputs), latest_start_key);
    if (start && *start != all_time.end) starts.emplace_back(load.version, *start);
  }
  std::ranges::sort(starts);
  return starts;
}

bool has_brought_nothing(const InputReach& input, const InputVersions& read, const Interval& range) {
  const auto last_then = recorded_end(read, input);
  if (!last_then) return false;
  if (*last_then >= range.end || std::max(*last_then, input.extent.last) < range.start) return true;
  return *last_then == input.extent.last && input.newest_rows && read.find(rows_key(input)) == input.newest_rows;
}

}  // namespace

Interval InputReach::read_by(const Calendar& calendar, const Interval& window) const {
  return range_read(calendar, {.before = input.before, .after = input.after, .grain = grain}, window);
}

Instant Purge::first_not_kept(const Interval& window) const {
  if (!kept.overlaps(window)) return window.start;
  IntervalSet rest;
  rest.add(window);
  rest.remove_all(kept);
  return rest.empty() ? window.end : rest.intervals().back().start;
}

bool Reach::has_passed(const Calendar& calendar, const Interval& window) const {
  return std::ranges::all_of(inputs, [&](const InputReach& input) {
    return !input.shows_end || input.extent.last >= input.read_by(calendar, window).end;
  });
}

void Reach::note_in(InputVersions& read, Stage stage) const {
  if (stage == Stage::awaiting_input) read.add(ended_key, 1);
  std::optional<Instant> latest_start;
  for (const InputReach& input : inputs) {
    if (input.shows_start) {
      read.add(first_key(input), input.extent.first.time_since_epoch().count());
      if (!input.is_joined) latest_start = std::max(latest_start, std::optional{input.extent.first});
    }
    if (!input.shows_end || stage == Stage::complete) continue;
    read.add(last_key(input), input.extent.last.time_since_epoch().count());
    if (input.newest_rows) read.add(rows_key(input), *input.newest_rows);
  }
  if (latest_start) read.add(latest_start_key, latest_start->time_since_epoch().count());
}

IntervalSet Reach::still_waiting(const Calendar& calendar, const Coverage& loaded) const {
  IntervalSet waiting;
  for (const auto& [interval, load] : loaded.within()) {
    if (load.closed) continue;
    const InputVersions read = InputVersions::parse(load.inputs);
    if (inputs.empty() || !read.find(ended_key)) continue;
    for (const Window& window : calendar.windows(interval, max_batches)) {
      const auto is_quiet = [&](const InputReach& input) {
        return !input.shows_end || has_brought_nothing(input, read, input.read_by(calendar, window.instants));
      };
      if (std::ranges::all_of(inputs, is_quiet)) waiting.add(window.instants.within(interval));
    }
  }
  return waiting;
}

std::optional<Instant> recorded_start(const InputVersions& read, const TimedInput& input) {
  return recorded_time(read, first_key(input));
}

std::optional<Instant> recorded_end(const InputVersions& read, const TimedInput& input) {
  return recorded_time(read, last_key(input));
}

bool records_starts(const InputVersions& read) { return read.find(latest_start_key).has_value(); }

Instant earliest_recorded_start(const Coverage& loaded) {
  const auto starts = recorded_starts(loaded);
  return starts.empty() ? all_time.start : starts.front().second;
}

std::optional<Instant> latest_recorded_start(const Coverage& loaded) {
  const auto starts = recorded_starts(loaded);
  if (starts.empty()) return std::nullopt;
  const Instant latest = std::ranges::max(starts | std::views::values);
  return latest > starts.front().second ? std::optional{latest} : std::nullopt;
}

Instant start_of_history(const Coverage& loaded) {
  const std::vector<Coverage::Stretch> stretches = loaded.within();
  if (stretches.empty()) return all_time.end;
  Instant start = stretches.front().interval.start;
  for (const auto& [interval, load] : stretches) {
    const auto first = recorded_time(InputVersions::parse(load.inputs), latest_start_key);
    if (!first || *first <= interval.start) break;
    if (*first < interval.end) return *first;
    start = interval.end;
  }
  return start;
}

bool had_ended(const Load& load) { return load.closed || InputVersions::parse(load.inputs).find(ended_key); }

}  // namespace sluice
