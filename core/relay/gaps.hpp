#pragma once

// The windows that a table lacks or has out of date, and that dbt will not go back to. Pure.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/plan/planner.hpp"

namespace sluice::relay {

struct Gap {
  Interval window;
  Why why = Why::missing;
  bool was_loaded = false;
  bool is_untouched = false;  ///< Nothing else has written the table since the window was loaded.
  bool is_outdated = false;   ///< An earlier definition of the model loaded it.
};

/// The start of the first window that was loaded or tried. Earlier ones are no gaps, since a table may have been loaded
/// for a range on purpose.
Instant first_asked_for(const History& history);

/// In order. Windows that another run is loading are left out.
std::vector<Gap> gaps_before(Instant end, const ModelFacts& facts, Instant now, ClaimEpoch outside_write);

}  // namespace sluice::relay
