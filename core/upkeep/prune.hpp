#pragma once

#include "core/state/orphans.hpp"
#include "core/write/job_result.hpp"

namespace sluice {

/// Those in the connection's schema and in each model's. Views come first.
std::vector<Orphan> all_orphans(const Project& project, const Warehouse& warehouse, Catalog& catalog);

/// Drops them with their entries in the ledger. Returns why each could not be dropped, if it could not.
std::vector<std::optional<Failure>> drop_orphans(const Project& project, Warehouse& warehouse, Catalog& catalog,
                                                 const std::vector<Orphan>& orphans, const std::stop_source& stop);

}  // namespace sluice
