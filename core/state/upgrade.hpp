#pragma once

// Takes a model's state over from a ledger of version 1, and from its own schema to a `state_schema`. Each step is safe
// to repeat after a kill.

#include <optional>
#include <vector>

#include "core/state/catalog.hpp"
#include "core/state/ledger_writer.hpp"

namespace sluice {

/// For ClaimRequest::upgrade.
LedgerEntry upgrade_entry(const Project& project, const Model& model);

/// Closes the model's former ledger to other runs, and returns its entries there. Nothing if another run holds it.
std::optional<std::vector<LedgerEntry>> move_out(LedgerWriter& former_writer, Warehouse& warehouse,
                                                 const StateNames& names, CallOptions call_options);

}  // namespace sluice
