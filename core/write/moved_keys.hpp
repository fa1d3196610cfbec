#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/rows/row_source.hpp"
#include "core/write/destination.hpp"

namespace sluice {

/// Keeps a key unique in a table that is loaded a window at a time.
///
/// A staged row replaces the row of its key in any other window, unless that window is later and the model still gives
/// the key there. So the newest version of a key stays, in whatever order the windows are loaded. Jobs must be
/// published one at a time.
class MovedKeys {
 public:
  MovedKeys(const ModelPlan& plan, const ModelFacts& facts, ClaimedTable& table, JobSource& source,
            const JobDestination& destination);

  /// Completes the job's publish: takes superseded rows out of its stages, has it delete the rows that have moved, and
  /// tells the ledger which windows lose those. Calls with the options must see the model's commits.
  void settle(const Job& job, Publish& publish, Records& records, const CallOptions& call_options);
  [[nodiscard]] std::vector<Relation> scratch_tables() const { return scratch_.all(); }

 private:
  /// The destination's rows outside the job that have the key of a staged row.
  [[nodiscard]] Select rows_with_staged_keys(Session& session, const Job& job,
                                             const std::vector<Relation>& stages) const;
  void drop_superseded(const Job& job, Publish& publish, const CallOptions& call_options);
  const std::vector<Relation>& later_rows(const Job& job, const CallOptions& call_options);

  const ModelPlan& plan_;
  const ModelFacts& facts_;
  ClaimedTable& table_;
  JobSource& source_;
  const JobDestination& destination_;
  std::vector<std::string> key_;
  TimeColumn time_;
  Interval loaded_;  ///< All the time in which the destination has rows, or will have.
  ReadCounts counts_;
  Stages scratch_;
  std::optional<std::vector<Relation>> later_rows_;
};

}  // namespace sluice
