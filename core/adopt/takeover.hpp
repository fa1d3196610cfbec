#pragma once

// For a model with a delegate, whose table may also be written without Sluice. Neither function changes a row of the
// table, and neither does anything while another run is loading it. After a write, the catalog is out of date.

#include "core/adopt/adopt.hpp"
#include "core/state/ledgers.hpp"

namespace sluice {

/// Drops the rebuild that a failed run has left, since dbt has no way to continue one. Returns whether there was one.
bool give_up_rebuild(const Project& project, const Model& model, Warehouse& warehouse, Catalog& catalog,
                     Ledgers& ledgers);

/// Counts the rows in those windows of `range` that the ledger lacks, and records the windows that have some. Returns
/// how many it has recorded.
std::size_t take_over(const Project& project, const Model& model, Warehouse& warehouse, Catalog& catalog,
                      Ledgers& ledgers, const Interval& range);

}  // namespace sluice
