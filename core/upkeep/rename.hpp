#pragma once

#include "core/plan/request.hpp"
#include "core/state/catalog.hpp"

namespace sluice {

/// Whether the model's table still has the name that `renamed_from` gives.
bool awaits_rename(const Warehouse& warehouse, Catalog& catalog, const Model& model);

/// Moves such tables with their history, and has the ledger take their readers' new SQL for the old. Returns whether it
/// wrote anything, in which case the catalog is out of date. After a kill it can be repeated.
bool apply_renames(const Project& project, const std::vector<std::size_t>& selected, const Request& request,
                   Warehouse& warehouse, Catalog& catalog, const std::stop_source& stop);

/// Throws ConfigError if a model that has no table yet looks like one whose table is left over with its history, or if
/// a model would replace a history of rows.
void check_history_is_kept(const Project& project, const std::vector<std::size_t>& selected, const Warehouse& warehouse,
                           Catalog& catalog);

}  // namespace sluice
