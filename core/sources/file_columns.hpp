#pragma once

// Chooses a file source's columns and types from its first files, and holds every file to them.

#include <string>
#include <vector>

#include "core/sources/file_layout.hpp"
#include "core/time/zone.hpp"

namespace sluice {

struct SampledFile {
  const DataFile* file = nullptr;
  FileLayout layout;
};

inline constexpr std::size_t most_files_sampled = 100;

class FileColumns {
 public:
  /// The columns are those that most of the sample has, and any others in `column_types`. Throws ConfigError.
  FileColumns(Session& duckdb, const SourceFiles& source, const FileReader& reader, std::vector<SampledFile> sample,
              const Zone& zone);

  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }

  /// Throws ConfigError if the file has a column too many or too few.
  void check_fit(const DataFile& file, const FileLayout& layout) const;

  /// A query that has `sluice_file` and the columns. It fails at a value that its column cannot hold exactly.
  [[nodiscard]] std::string rows_sql(const FileLayout& layout, const std::vector<const DataFile*>& files) const;

 private:
  void choose_names(const std::vector<SampledFile>& sample);
  [[nodiscard]] std::string why_misfit(const FileLayout& layout) const;
  [[nodiscard]] bool is_declared(const std::string& name) const {
    return !declared_type(source_.options, name).empty();
  }
  void choose_parquet_types(Session& duckdb, const std::vector<SampledFile>& sample);
  void choose_text_types(Session& duckdb, const std::vector<SampledFile>& sample, const Zone& zone);
  [[nodiscard]] std::string value_sql(const FileLayout& layout, std::size_t index) const;

  const SourceFiles& source_;
  const FileReader& reader_;
  std::vector<Column> columns_;
  char delimiter_ = ',';
  std::string example_;  ///< The name of a file that has the columns.
};

}  // namespace sluice
