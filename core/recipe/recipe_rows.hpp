#pragma once

#include "core/rows/row_source.hpp"

namespace sluice {

/// Rows that are read from a recipe's source, prepared by an embedded DuckDB, and loaded into the target.
std::unique_ptr<RowSource> make_recipe_rows(const Project& project, const Work& plan, Warehouse& target,
                                            InputTable source);

}  // namespace sluice
