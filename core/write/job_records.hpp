#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/plan/planner.hpp"
#include "core/write/job_result.hpp"

namespace sluice {

/// The ledger records that describe a plan's work. Pure.
class JobRecords {
 public:
  JobRecords(const ModelPlan& plan, const ModelFacts& facts, const Request& request, const Relation& destination,
             ClaimEpoch epoch);

  /// Adds the records that commit with a job's rows.
  void add(Records& records, const Job& job, std::int64_t rows) const;
  /// The same for a job whose rows were found to be those that the table has. Its readers do not become stale.
  void add_unchanged(Records& records, const Job& job, std::int64_t rows) const;

  /// Whether the plan's windows must be marked due before any job lands. A window that is loaded a partition at a time
  /// is whole again only when the last one lands, and until then any run must know to redo it.
  [[nodiscard]] bool begins_by_marking_due() const;
  [[nodiscard]] Records all_due() const;
  /// For the windows, or the table, all of whose partitions have landed.
  [[nodiscard]] Records after_all(const std::vector<JobResult>& results) const;

 private:
  [[nodiscard]] Publication publication_of(const Job& job, std::int64_t rows) const;

  [[nodiscard]] InputsRead read_by(const Job& job) const;
  /// What a load of the job's window is recorded as, a stretch for each fingerprint.
  [[nodiscard]] Coverage loads_of(const Job& job) const;

  const ModelPlan& plan_;
  const Request& request_;
  ClaimEpoch epoch_;
  bool all_partitions_;
  std::string build_;
  std::vector<UpstreamState> upstream_;
  const std::map<Interval, Fingerprint>& fingerprints_;
  const Reach& reach_;
  /// For a rebuild, the newest version of the model's own table that is complete.
  std::optional<ClaimEpoch> own_table_;
  std::optional<Calendar> calendar_;
  Coverage before_;
};

}  // namespace sluice
