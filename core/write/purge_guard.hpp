#pragma once

// The plan keeps the windows that it knows to be purged. These two catch the purges that it cannot know of.

#include <utility>
#include <vector>

#include "core/rows/row_source.hpp"
#include "core/state/claimed_table.hpp"

namespace sluice {

/// Stops a job from replacing old rows once its input has been purged in mid-run. A day's run asks nothing.
/// Thread-safe.
class PurgeGuard {
 public:
  PurgeGuard(const ModelPlan& plan, const ModelFacts& facts, const Request& request, ClaimedTable& table);

  /// To be called as late as can be before the job's rows are published. Throws Error.
  void check(const Job& job, const CallOptions& call_options) const;

 private:
  const ModelFacts& facts_;
  IntervalSet history_;
  std::vector<std::pair<const InputReach*, TimedTable>> inputs_;
};

/// An input without a time does not show how far back it reaches. So before old windows are replaced, the model must
/// still give rows for its oldest one. Throws Error.
void check_oldest_window(const ModelPlan& plan, const ModelFacts& facts, const Request& request, ClaimedTable& table,
                         JobSource& source);

}  // namespace sluice
