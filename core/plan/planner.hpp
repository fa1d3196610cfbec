#pragma once

// The planner: pure functions from the project, the ledger, capabilities, table facts and one `now` to a plan. It has
// two steps, because what to ask the warehouse about partitions and old rows depends on what is due.

#include "core/plan/model_facts.hpp"

namespace sluice {

/// The first step: what to load, and where. Throws ConfigError.
ModelPlan plan_work(const ModelFacts& facts, const Request& request);

/// Whether the request builds a batched model's table aside.
bool wants_rebuild(const ModelFacts& facts, const Request& request);
/// Whether a run was stopped while it replaced the table, and this request should finish that before anything else.
bool must_finish_swap(const ModelFacts& facts, const Request& request);
/// Whether the ledger knows of no load of an existing table, so that it matters whether the table is empty.
bool may_be_never_loaded(const ModelFacts& facts, const Request& request);

/// `per_query` neighbouring batches at most share a job.
std::vector<Job> group_into_jobs(const std::vector<Batch>& batches, std::size_t per_query);
/// Joins windows that touch. They must be in order.
std::vector<Window> join_neighbours(const std::vector<Window>& windows);

}  // namespace sluice
