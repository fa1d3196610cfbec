#pragma once

// Finds the table in a CSV file as people save it. DuckDB's reader would guess at titles and ragged rows, refuses mixed
// line ends, and cannot tell which line a row came from.

#include <filesystem>
#include <string>
#include <vector>

#include "core/project/model.hpp"

namespace sluice {

struct CsvTable {
  char delimiter = ',';
  std::vector<std::string> header;
  /// Strict CSV in UTF-8, without the header. Each record has its line in the file, then a field for each column.
  std::string records;
  std::vector<std::string> warnings;
};

/// Throws ConfigError with the line, and the key that would settle the matter.
CsvTable read_csv_table(const std::filesystem::path& directory, const Seed& seed);

}  // namespace sluice
