#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <sluice/sdk/session.hpp>

#include "core/project/model.hpp"

namespace sluice {

struct SeedFile {
  char delimiter = ',';
  std::vector<std::string> columns;
  std::vector<std::string> warnings;
  std::vector<int> lines;  ///< A row's `line` is a position in this.
  /// Set if the rows are only a sample, from a source's files. Each row's `line` is then its file's position here.
  std::vector<std::string> sampled_files;
};

/// Reads a seed's rows into DuckDB's table seed_text(line, fields), which has a text or a null for each column.
/// Throws ConfigError with the line, and with the key that would cure it.
SeedFile read_seed_file(Session& duckdb, const std::filesystem::path& directory, const Seed& seed);

}  // namespace sluice
