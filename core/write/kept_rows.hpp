#pragma once

#include "core/write/destination.hpp"

namespace sluice {

/// Copies the plan's `kept` windows from the model's table into its rebuild, with what the ledger knows of them.
/// Columns that the table lacks are left NULL.
void copy_kept_rows(const ModelPlan& plan, const ModelFacts& facts, ClaimedTable& table,
                    const JobDestination& destination);

}  // namespace sluice
