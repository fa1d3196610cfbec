#pragma once

#include <string_view>
#include <vector>

#include "core/plan/due.hpp"
#include "core/time/calendar.hpp"

namespace sluice {

/// Consecutive batches in one state, on the wall clock. It starts and ends on the model's grid.
struct StateSpan {
  WallClock start;
  WallClock end;
  std::string_view state;  ///< failed, missing, changed, stale, outdated, open, frozen or done.
};

/// The state of each of a model's batches, in order. A batch whose parts differ takes the state that most needs
/// attention. Batches that clocks skip are left out, so dividing a span by the batch size counts its batches.
std::vector<StateSpan> batch_states(const Calendar& calendar, const WindowStatus& window_status,
                                    const IntervalSet& failed, const IntervalSet& outdated = {});

}  // namespace sluice
