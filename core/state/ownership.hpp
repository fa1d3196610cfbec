#pragma once

#include "core/ledger/history.hpp"
#include "core/state/catalog.hpp"

// A table belongs to the project and target that wrote it, and no other may replace it.

namespace sluice {

TableOwner owner_of(const Project& project, const Warehouse& warehouse, const Model& model);

/// Why the model's table is not this target's to write. Empty if it is.
std::string why_not_ours(const Project& project, const Warehouse& warehouse, Catalog& catalog, const Model& model,
                         const History& history);

}  // namespace sluice
