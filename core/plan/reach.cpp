#include "core/plan/reach.hpp"

#include <algorithm>
#include <ranges>

#include "core/plan/due.hpp"

namespace sluice {
namespace {

/// In the order of the loads, without those whose inputs were empty.
std::vector<std::pair<ClaimEpoch, Instant>> recorded_starts(const Coverage& loaded) {
  std::vector<std::pair<ClaimEpoch, Instant>> starts;
  for (const auto& [interval, load] : loaded.within()) {
    const auto& start = load.inputs.latest_start;
    if (start && *start != all_time.end) starts.emplace_back(load.version, *start);
  }
  std::ranges::sort(starts);
  return starts;
}

bool has_brought_nothing(const InputReach& input, const InputSeen& seen, const Interval& range) {
  const auto& last_then = seen.last;
  if (!last_then) return false;
  if (*last_then >= range.end || std::max(*last_then, input.extent.last) < range.start) return true;
  return *last_then == input.extent.last && input.newest_rows && seen.newest_rows == input.newest_rows;
}

}  // namespace

Interval InputReach::read_by(const Calendar& calendar, const Interval& window) const {
  // A purge is rounded down where it is judged.
  return {range_read(calendar, {.before = input.before}, window).start,
          range_read(calendar, {.after = input.after, .grain = grain}, window).end};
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

void Reach::note_in(InputsRead& read, bool stays_open) const {
  for (const InputReach& input : inputs) {
    if (input.shows_start && !input.is_start_a_bound) {
      std::optional<Instant>& first = read[input.key].first;
      first = std::min(input.extent.first, first.value_or(all_time.end));
      if (!input.is_joined) read.latest_start = std::max(read.latest_start, std::optional{input.extent.first});
    }
    if (!input.shows_end || !stays_open) continue;
    read[input.key].last = input.extent.last;
    read[input.key].newest_rows = input.newest_rows;
  }
  if (std::ranges::any_of(inputs, &InputReach::is_start_a_bound)) read.latest_start.reset();
}

IntervalSet Reach::still_waiting(const Calendar& calendar, const Coverage& loaded) const {
  IntervalSet waiting;
  for (const auto& [interval, load] : loaded.within()) {
    if (!load.awaits_input || inputs.empty()) continue;
    for (const Window& window : calendar.windows(interval, max_batches)) {
      const auto is_quiet = [&](const InputReach& input) {
        return !input.shows_end ||
               has_brought_nothing(input, load.inputs.of(input.key), input.read_by(calendar, window.instants));
      };
      if (std::ranges::all_of(inputs, is_quiet)) waiting.add(window.instants.within(interval));
    }
  }
  return waiting;
}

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

InputReach reach_of_batched(const TimedInput& input, const Coverage& loaded) {
  const std::vector<Coverage::Stretch> stretches = loaded.within();
  if (stretches.empty()) return {input};
  Instant start = stretches.front().interval.start;
  for (const auto& [interval, load] : stretches) {
    const auto& first = load.inputs.latest_start;
    if (!first) return {input, {.first = start}, true};
    if (*first <= interval.start) break;
    if (*first < interval.end) return {input, {.first = *first}};
    start = interval.end;
  }
  return {input, {.first = start}};
}

}  // namespace sluice
