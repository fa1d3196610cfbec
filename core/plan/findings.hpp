#pragma once

// The planner's second step, from what the warehouses have said about the work of the first.

#include "core/plan/fan_out.hpp"

namespace sluice {

/// About the tables that the jobs read.
struct SourceFindings {
  Capabilities reader;
  std::int64_t row_bytes = 1;
  std::optional<PartitionFacts> partitions;  ///< Set if each is to be a job.
  std::string why_one_query;                 ///< Set if a recipe reads all of its partitions as one job.
  Ranges ranges;
  std::optional<Column> read_once_by;  ///< Set if one query is to read for all jobs, which this column tells apart.
  std::string why_no_snapshot;
};

/// How the model's columns compare with its table's.
struct ColumnFindings {
  std::vector<std::string> changes;
  std::string failure;
  std::string unchecked;  ///< Why they could not be compared.
};

struct Findings {
  bool is_empty_in_range = true;  ///< The destination has no rows for the jobs to replace.
  bool has_unrecorded_frozen_rows = false;
  std::vector<Window> unrecorded;  ///< Windows that the ledger lacks, if the table has rows in them.
  /// The windows with no input and no old rows. Nothing if only the run can find them.
  std::optional<IntervalSet> empty_windows = IntervalSet{};
  std::optional<SourceFindings> source;
  ColumnFindings columns;
};

/// Cuts the work into jobs, and decides how they may overlap. Throws ConfigError.
ModelPlan complete_plan(ModelPlan plan, const ModelFacts& facts, const Request& request, const Findings& found);

/// The same for work that only reads, as `verify` does.
ModelPlan plan_comparison(const Work& work, const ModelFacts& facts, const Request& request,
                          const SourceFindings& source);

}  // namespace sluice
