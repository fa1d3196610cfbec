#include "core/seed/seed_file.hpp"

#include <set>

#include <sluice/sdk/text.hpp>

#include "core/base/files.hpp"
#include "core/csv/header.hpp"
#include "core/project/seed.hpp"

namespace sluice {
namespace {

/// pandas and R save their row labels in a first column with no name. DuckDB's own reader calls it this.
constexpr std::string_view unnamed_index = "column0";

std::string read_text(const std::filesystem::path& directory, const Seed& seed) {
  std::string bytes = read_file(directory / seed.file, seed.file, max_seed_bytes);
  if (bytes.starts_with("PK\x03\x04")) throw ConfigError{{seed.file}, "is a workbook or an archive; save it as CSV"};
  try {
    return decode_text(std::move(bytes), seed.file,
                       seed.options.text("encoding") == "windows-1252" ? "CP1252" : "UTF-8");
  } catch (const ConfigError& error) {
    if (!std::string_view{error.what()}.contains("not UTF-8")) throw;
    throw ConfigError{formatted(R"({}, or set encoding = "windows-1252" if that is what it is)", error.what())};
  }
}

/// Fills in the file's columns. Returns their positions in a record, counted from 1 as in SQL.
std::vector<std::string> name_columns(Session& duckdb, const csv::Header& header, const Seed& seed, SeedFile& file) {
  const Location where{seed.file, header.line};
  std::vector<std::string> positions;
  std::set<std::string> seen;
  for (std::size_t index = 0; index < header.names.size(); ++index) {
    std::string name = header.names[index];
    if (name.empty()) {
      const Cell filled = duckdb.fetch(
          formatted("SELECT min(line) FROM csv_records WHERE line > 0 AND trim(fields[{}]) <> ''", index + 1))[0][0];
      if (!filled) continue;
      if (index > 0) {
        throw ConfigError{where, formatted("column {} has no name, but line {} has a value in it; name it{}", index + 1,
                                           file.lines.at(static_cast<std::size_t>(to_integer(filled))), header.advice)};
      }
      name = unnamed_index;
    }
    if (!seen.insert(to_lower(name)).second) {
      throw ConfigError{where,
                        formatted("two columns are named `{}`, letter case aside; rename one{}", name, header.advice)};
    }
    file.columns.push_back(name);
    positions.push_back(std::to_string(index + 1));
  }
  if (positions.empty()) throw ConfigError{where, "has no header; its first line must name the columns"};
  return positions;
}

}  // namespace

SeedFile read_seed_file(Session& duckdb, const std::filesystem::path& directory, const Seed& seed) {
  const std::string content = read_text(directory, seed);
  const csv::Text text{content, seed.file};
  const auto delimiter =
      seed.options.find("delimiter").transform([](const std::string& given) { return given.front(); });
  const auto skip_lines =
      seed.options.find("skip_rows").transform([](const std::string& given) { return std::stoi(given); });
  const csv::Header header = csv::find_header(duckdb, text, delimiter, skip_lines);
  SeedFile file{header.delimiter};
  file.lines = csv::load_records(duckdb, text.from_line(header.line), header.delimiter, header.names.size(),
                                 seed.options.flag("trim", true), header.advice);
  const std::vector<std::string> positions = name_columns(duckdb, header, seed, file);
  duckdb.execute(
      formatted("CREATE TABLE seed_text AS SELECT line, [if(list_contains([{}]::VARCHAR[], v), NULL, v) FOR v IN "
                "list_select(fields, [{}])] AS fields, is_empty FROM csv_records WHERE line > 0 OR is_empty; DROP "
                "TABLE csv_records",
                join(seed.options.list("null_values"), ", ", quoted_text), join(positions, ", ")));

  if (header.follows_title) {
    file.warnings.push_back(formatted(
        "{}:{}: this line is read as the header, and what is above it as a title; set skip_rows = {} to confirm that",
        seed.file, header.line, header.line - 1));
  }
  for (const Row& row : duckdb.fetch("SELECT line FROM seed_text WHERE line = (SELECT max(line) FROM seed_text) AND "
                                     "'total' IN [lower(trim(f)) FOR f IN fields]")) {
    file.warnings.push_back(formatted("{}:{}: the last row looks like a row of totals, and is loaded like any other",
                                      seed.file, file.lines.at(static_cast<std::size_t>(to_integer(row[0])))));
  }
  return file;
}

}  // namespace sluice
