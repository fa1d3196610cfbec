#pragma once

// Cuts a plan's jobs by partition, and fits them to the spool of the warehouse that they read.

#include <cstdint>
#include <vector>

#include "core/plan/planner.hpp"

namespace sluice {

/// Whether the plan's rows are read one partition a query, so that the partitions must be listed.
bool needs_listing(const Work& plan, const Request& request, const Capabilities& reader);

/// Whether a recipe's partitions could be one job: all are wanted, and nothing is checked or recorded for each.
bool may_join_partitions(const Work& plan, const ModelFacts& facts, const Request& request);
/// Whether a query of that warehouse may be too large for its spool.
bool spool_is_limited(const ModelFacts& facts, const Capabilities& reader);

/// Into how many ranges a recipe with so many rows is cut.
int range_count(std::int64_t rows, const Request& request, const Capabilities& reader, std::int64_t row_bytes);
/// Makes a job of each range, and one of the NULLs.
void plan_ranges(ModelPlan& plan, const Ranges& ranges);

struct PartitionFacts {
  std::vector<Partition> present;
  std::vector<Partition> gone;  ///< In the target, but no longer in the source.
};

/// Crosses the jobs with the partitions, largest first. Throws ConfigError.
void plan_partitions(ModelPlan& plan, const ModelFacts& facts, const Request& request,
                     const PartitionFacts& partitions);

/// Splits the jobs that would not fit alone, and lowers the workers to what fits at once. `row_bytes` turns a quota in
/// bytes into rows.
void plan_spool(ModelPlan& plan, const ModelFacts& facts, const Capabilities& reader, std::int64_t row_bytes);

/// A guess at a row's size in spool.
std::int64_t row_bytes(const std::vector<Column>& columns);

}  // namespace sluice
