#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/plan/planner.hpp"

// Tells a source that has purged its old days from one in which a day was really deleted.
//
// A window is purged if its input's oldest row has moved past its start since it was loaded. Where the ledger does not
// show that, the table's own rows do. A few rows that a purge left behind, or that came late, do not hide it.

namespace sluice {

/// What the decision may ask of the warehouse. A day's run asks nothing.
class RowCounts {
 public:
  virtual ~RowCounts() = default;
  virtual std::vector<std::int64_t> of_table(std::span<const Window> windows) = 0;
  virtual std::vector<std::int64_t> of_input(const TimedInput& input, std::span<const Window> windows) = 0;
  /// As it is now.
  virtual Extent extent_of(const TimedInput& input) = 0;
};

/// Looks at the windows that the request would replace, and at those that are outdated or in doubt.
/// Looking for a purge that has left some rows behind may take a scan of the input.
Purge find_purge(const ModelFacts& facts, const Request& request, RowCounts& counts, bool looks_for_leftovers);

}  // namespace sluice
