#pragma once

// Which files a source has, and which of them may hold given rows.

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <sluice/sdk/session.hpp>

#include "core/project/model.hpp"

namespace sluice {

struct DataFile {
  std::string path;
  std::string name;                            ///< As messages give it.
  std::map<std::string, std::string> folders;  ///< The `key=value` folders that it lies in.
};

inline constexpr std::size_t max_source_files = 100'000;

/// In order of name, without hidden files. Throws Error if there are none or too many, or if a folder is unreadable.
std::vector<DataFile> list_files(const std::filesystem::path& directory, const std::string& pattern);

/// A list that DuckDB's readers take for exactly these files, and not for patterns.
std::string file_list_sql(const std::vector<const DataFile*>& files);

/// Another text after any write to one of the files. Empty if one is gone, or so new that a write might not show.
std::string stamp_of_files(const std::vector<DataFile>& files);

/// Has a row for each file: its position as `sluice_number`, its path as `sluice_file`, and its folders' values.
inline constexpr std::string_view file_index = "sluice_files";

/// The column's entry in `column_types`. Empty if it has none.
std::string declared_type(const Options& options, const std::string& column);

/// Makes that table, and returns its columns for the folders. A folder that has the name of one of the files' own
/// columns is left out, since only that column shows what the rows hold. Throws ConfigError.
std::vector<Column> index_files(Session& duckdb, const std::vector<DataFile>& files,
                                const std::vector<Column>& in_files, const Options& options);

}  // namespace sluice
