#pragma once

#include "core/plan/planner.hpp"

// The rows that a request would replace, and must not: frozen ones, purged ones, and those outside a rebuild's range.

namespace sluice {

/// Throws ConfigError if the model's windows were loaded in another time zone.
void check_zone(const ModelFacts& facts, const Coverage& loaded, const IntervalSet& kept = {});

/// Sets what a rebuild must take over from the table, records purged windows that the ledger lacks, and says what is
/// kept. Throws ConfigError.
void plan_kept_rows(ModelPlan& plan, const ModelFacts& facts, const Request& request);

}  // namespace sluice
