#pragma once

#include <string>

#include "core/ledger/state_names.hpp"
#include "core/warehouse/warehouse.hpp"

// A request's variables and partitions wait for its `retry` in a table of their own. It is made as a stage is, so only
// the role that made it can read it.

namespace sluice {

void store_private_flags(Warehouse& warehouse, const CallOptions& call_options, const Relation& table,
                         const std::string& flags);

/// Empty if they are gone, or closed to this role.
std::string read_private_flags(Warehouse& warehouse, const Relation& table);

}  // namespace sluice
