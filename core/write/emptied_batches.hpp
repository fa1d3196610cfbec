#pragma once

#include <string>
#include <vector>

#include "core/write/destination.hpp"
#include "core/write/job_result.hpp"

namespace sluice {

/// Finds the batches that had rows before a plan's jobs, and have none after. A daily run costs no statement for it,
/// since the ledger has the counts of the batches that were loaded one by one.
class EmptiedBatches {
 public:
  /// To be made before any job starts.
  EmptiedBatches(const ModelPlan& plan, const ModelFacts& facts, const Request& request, ClaimedTable& table,
                 JobDestination destination);

  /// Empty if there are none.
  [[nodiscard]] std::string warning(const std::vector<JobResult>& results) const;

 private:
  /// Nothing if the table lacks the model's time column, as it may before a rebuild.
  [[nodiscard]] std::vector<std::int64_t> count(const Relation& relation, const std::vector<Column>& columns,
                                                const std::vector<Window>& windows) const;

  const ModelFacts& facts_;
  ClaimedTable& table_;
  JobDestination destination_;
  std::vector<std::pair<Window, std::int64_t>> populated_;
};

}  // namespace sluice
