#pragma once

// How each format is read with DuckDB's readers. They are left nothing to guess, since they would guess in silence.

#include <map>
#include <string>
#include <vector>

#include "core/sources/file_index.hpp"

namespace sluice {

/// Files with the same layout are read by one call.
struct FileLayout {
  std::vector<Column> columns;  ///< Only Parquet's have types, unless all NULL. JSON's are its first rows' keys.
  char delimiter = ',';
  int header_line = 1;
  std::string encoding = "utf-8";
  bool has_byte_order_mark = false;
  bool is_padded = false;  ///< A blank follows each delimiter.

  bool operator==(const FileLayout&) const = default;
};

/// How many of a text file's rows are looked at to choose columns and types.
inline constexpr int rows_sampled_per_file = 10'000;

class FileReader {
 public:
  explicit FileReader(const SourceFiles& source) : source_{source} {}

  /// Throws Error or ConfigError.
  FileLayout layout_of(Session& duckdb, const DataFile& file);

  /// A query that has `sluice_file`, and each of the names as c0, c1 and so on, which is NULL where the layout lacks
  /// it. The values of CSV and JSON are text, and JSON also has each row whole as `json`.
  [[nodiscard]] std::string scan_sql(const FileLayout& layout, const std::vector<const DataFile*>& files,
                                     const std::vector<std::string>& names) const;

 private:
  FileLayout parquet_layout(Session& duckdb, const DataFile& file) const;
  FileLayout csv_layout(Session& duckdb, const DataFile& file, std::string head);

  const SourceFiles& source_;
  std::map<std::string, FileLayout> by_first_line_;
};

/// Where a key's value is in a JSON row, as SQL.
std::string json_pointer_sql(const std::string& key);

}  // namespace sluice
