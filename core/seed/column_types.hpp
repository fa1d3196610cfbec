#pragma once

#include <string>
#include <vector>

#include "core/seed/seed_file.hpp"
#include "core/time/zone.hpp"

namespace sluice {

struct TypedSeed {
  std::vector<Column> columns;
  std::string query;  ///< Yields the rows with those types, in the file's order.
  std::vector<std::string> warnings;
  /// For each column, SQL that turns `raw`, and `v` which is the same trimmed, into its value. NULL if it does not fit.
  std::vector<std::string> conversions;
};

/// Decides each column's type from all its values, and checks that every value fits exactly. `read_seed_file` must have
/// loaded the file into `duckdb`. Throws ConfigError.
TypedSeed type_columns(Session& duckdb, const SeedFile& file, const Seed& seed, const Zone& zone);

}  // namespace sluice
