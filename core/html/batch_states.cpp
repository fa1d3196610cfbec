#include "core/html/batch_states.hpp"

#include <algorithm>
#include <array>

namespace sluice {
namespace {

// An IntervalSet holds instants, so wall-clock times go into one as if they were UTC.
Interval as_interval(WallClock start, WallClock end) {
  return {Instant{start.time_since_epoch()}, Instant{end.time_since_epoch()}};
}

WallClock as_wall_clock(Instant instant) { return WallClock{instant.time_since_epoch()}; }

/// A model may have millions of batches, so this looks only at the days on which clocks go forward.
void remove_skipped(IntervalSet& set, const Calendar& calendar, const Interval& range) {
  if (calendar.size().unit > Unit::day) return;
  constexpr std::chrono::days day{1};
  const Zone& zone = calendar.zone();
  for (Instant start = range.start; start < range.end; start += day) {
    if (zone.wall_clock(start + day) - zone.wall_clock(start) <= day) continue;
    for (const Window& window : calendar.windows({start, start + day}, max_batches)) {
      const Interval skipped = as_interval(shift(window.wall_start, calendar.size(), 1), window.wall_end);
      if (!skipped.empty()) set.remove(skipped);
    }
  }
}

}  // namespace

std::vector<StateSpan> batch_states(const Calendar& calendar, const WindowStatus& window_status,
                                    const IntervalSet& failed, const IntervalSet& outdated) {
  const auto by_urgency = std::to_array<std::pair<std::string_view, const IntervalSet*>>({
      {"failed", &failed},
      {"missing", &window_status.missing},
      {"changed", &window_status.changed},
      {"stale", &window_status.stale},
      {"stale", &window_status.owed},
      {"outdated", &outdated},
      {"open", &window_status.open},
      {"frozen", &window_status.frozen},
      {"frozen", &window_status.purged},
      {"done", &window_status.done},
  });
  std::vector<StateSpan> spans;
  for (const auto& [state, instants] : by_urgency) {
    IntervalSet batches;
    for (const Interval& range : instants->intervals()) {
      const Window whole = calendar.round_out(range);
      batches.add(as_interval(whole.wall_start, whole.wall_end));
      remove_skipped(batches, calendar, whole.instants);
    }
    for (const StateSpan& taken : spans) batches.remove(as_interval(taken.start, taken.end));
    for (const Interval& range : batches.intervals()) {
      spans.push_back({as_wall_clock(range.start), as_wall_clock(range.end), state});
    }
  }
  std::ranges::sort(spans, {}, &StateSpan::start);
  return spans;
}

}  // namespace sluice
