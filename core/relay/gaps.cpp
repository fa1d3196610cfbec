#include "core/relay/gaps.hpp"

#include <algorithm>
#include <charconv>

#include <sluice/sdk/text.hpp>

namespace sluice::relay {

Instant first_asked_for(const History& history) {
  Instant first = all_time.end;
  for (const Coverage* known : {&history.live, &history.owed}) {
    if (!known->empty()) first = std::min(first, known->within().front().interval.start);
  }
  return first;
}

std::vector<Gap> gaps_before(Instant end, const ModelFacts& facts, Instant now, ClaimEpoch outside_write) {
  const Interval range{first_asked_for(facts.history), end};
  const TimeFacts time = facts.time_for(Destination::table);
  const WindowStatus current = window_status(time, now);
  const IntervalSet outdated = outdated_time(facts.model, time.coverage);
  const Calendar calendar = facts.project.calendar(facts.model);

  IntervalSet due;
  for (const IntervalSet* set : {&current.missing, &current.open, &current.stale, &current.owed, &current.changed}) {
    for (const Interval& interval : set->intervals()) {
      if (const Interval part = interval.within(range); !part.empty()) due.add(calendar.round_out(part).instants);
    }
  }
  for (const OtherRunClaim& other : facts.other_claims) {
    if (other.alive) due.remove_all(other.windows);
  }

  const auto why = [&](const Interval& window) {
    if (current.missing.overlaps(window)) return Why::missing;
    if (current.changed.overlaps(window)) return Why::changed;
    if (current.stale.overlaps(window)) return Why::stale;
    return current.open.overlaps(window) ? Why::open : Why::owed;
  };
  const auto is_untouched = [&](const Coverage::Stretch& stretch) { return stretch.load.version > outside_write; };
  std::vector<Gap> gaps;
  for (const Interval& interval : due.intervals()) {
    for (const Window& window : calendar.windows(interval, max_batches)) {
      const std::vector<Coverage::Stretch> loads = time.coverage.within(window.instants);
      gaps.push_back({.window = window.instants,
                      .why = why(window.instants),
                      .was_loaded = !loads.empty(),
                      .is_untouched = std::ranges::all_of(loads, is_untouched),
                      .is_outdated = outdated.overlaps(window.instants)});
    }
  }
  return gaps;
}

}  // namespace sluice::relay
