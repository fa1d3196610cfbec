#pragma once

// Takes a CSV file's delimiter from its header, and names the key to set if that is ambiguous. DuckDB's sniffer cannot
// do this: given a row with an extra field, it silently takes that row for the header.

#include <optional>
#include <string>
#include <vector>

#include "core/csv/reader.hpp"

namespace sluice::csv {

struct Header {
  char delimiter = ',';
  int line = 0;
  std::vector<std::string> names;  ///< Up to the last that is not empty.
  bool follows_title = false;
  /// To add to an error, if a later line looks more like the header.
  std::string advice;
};

/// For a file whose columns are not known. Without `skip_lines`, it skips lines that are surely a title.
/// Throws ConfigError if the file can be read in two ways, with the seed's key that would settle it.
Header find_header(Session& duckdb, Text text, std::optional<char> delimiter, std::optional<int> skip_lines);

/// The line that has most of these names, if one has any. Names are compared in lower case, with `_` for a space.
std::optional<Header> find_header_with(const Text& text, const std::vector<std::string>& names);

}  // namespace sluice::csv
