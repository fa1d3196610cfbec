#pragma once

// What a plan takes from the fingerprints besides its batches, and what it gives back to the ledger.

#include "core/plan/planner.hpp"

namespace sluice {

/// Whether the request leaves out the partitions whose inputs are unchanged.
bool trusts_fingerprints(const ModelFacts& facts, const Request& request);

/// Sets the plan's `checks`, and says what the fingerprints can and cannot show.
void plan_fingerprints(ModelPlan& plan, const ModelFacts& facts, const Request& request);

/// Gives each job of a model without windows its partition's fingerprint, and drops those that need not run.
void skip_unchanged_partitions(ModelPlan& plan, const ModelFacts& facts, const Request& request,
                               const std::vector<Partition>& present);

}  // namespace sluice
