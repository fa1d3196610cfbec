#pragma once

// The audit `max_shrink`. Its checks throw Error.

#include "core/plan/planner.hpp"
#include "core/rows/stages.hpp"

namespace sluice {

/// Compares each of a job's batches, as it is staged, with what the model's table has of it.
void check_job_shrink(Session& session, const ModelFacts& facts, const Job& job, const Stages& stages);
/// Compares the table that is about to replace the model's with that one.
void check_table_shrink(Session& session, const ModelFacts& facts, const Relation& build);

}  // namespace sluice
