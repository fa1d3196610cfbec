#pragma once

#include <string>
#include <vector>

#include <sluice/sdk/session.hpp>

#include "core/run/csv_layout.hpp"

namespace sluice {

struct SeedColumns {
  std::vector<Column> columns;
  std::string query;  ///< Yields the rows with those types, in the file's order.
  std::vector<std::string> warnings;
};

/// Decides each column's type from all its values, and checks that every value fits exactly. `duckdb` has the file as
/// text in a table `seed_text`, with the columns line, c0, c1 and so on. Throws ConfigError.
SeedColumns type_seed_columns(Session& duckdb, const CsvTable& table, const Seed& seed, const Zone& zone);

}  // namespace sluice
