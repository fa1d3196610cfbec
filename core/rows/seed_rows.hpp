#pragma once

#include "core/rows/row_source.hpp"

namespace sluice {

/// Rows that an embedded DuckDB reads from a seed's file. Throws ConfigError if the file cannot be read beyond doubt.
std::unique_ptr<RowSource> make_seed_rows(const Project& project, const Model& model, Warehouse& target);

}  // namespace sluice
