#include "core/seed/seed_file.hpp"

#include <set>

#include <sluice/sdk/text.hpp>

#include "core/base/files.hpp"
#include "core/csv/header.hpp"
#include "core/project/seed.hpp"

namespace sluice {
namespace {

/// A row may end in this many more empty fields than the header.
constexpr std::size_t spare_fields = 16;

/// pandas and R save their row labels in a first column with no name. DuckDB's own reader calls it this.
constexpr std::string_view unnamed_index = "column0";

/// Each `if` skips a slow function call for most fields and rows.
constexpr std::string_view rows_below_header = R"(
  CREATE TEMP MACRO trimmed(f) AS if(prefix(f, ' ') OR suffix(f, ' ') OR contains(f, chr(9)), trim(f, ' ' || chr(9)), f);
  CREATE TEMP VIEW seed_rows AS
  SELECT *, if(trimmed(fields[1]) = '', trimmed(array_to_string(fields, '')) = '', false) AS is_empty
  FROM csv_records WHERE line > {})";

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

/// The positions of the fields in a record, counted from 1 as in SQL.
struct Positions {
  std::vector<std::string> named;
  std::vector<std::string> unnamed;
  std::size_t last_named = 0;
};

Positions read_names(const csv::Header& header, const Seed& seed, std::vector<std::string>& columns) {
  const Location where{seed.file, header.line};
  Positions positions;
  std::set<std::string> seen;
  for (std::size_t at = 1; at <= header.names.size() + spare_fields; ++at) {
    const std::string name = at <= header.names.size() ? header.names[at - 1] : "";
    (name.empty() ? positions.unnamed : positions.named).push_back(std::to_string(at));
    if (name.empty()) continue;
    if (at > csv::max_columns) throw ConfigError{where, formatted("has over {} columns", csv::max_columns)};
    if (!seen.insert(to_lower(name)).second) {
      throw ConfigError{where,
                        formatted("two columns are named `{}`, letter case aside; rename one{}", name, header.advice)};
    }
    columns.push_back(name);
    positions.last_named = at;
  }
  return positions;
}

bool has_first_values(Session& duckdb) {
  return !duckdb
              .fetch(formatted("SELECT 1 FROM seed_rows WHERE trimmed(fields[1]) NOT IN ('', '{}') LIMIT 1",
                               csv::quoted_mark))
              .empty();
}

/// Refuses the first row that is too short, or has a value under no name.
void check_rows(Session& duckdb, const csv::Header& header, const Positions& positions, const Seed& seed) {
  const Rows wrong = duckdb.fetch(
      formatted("SELECT line, len(fields), [i FOR i IN [{}] IF trimmed(fields[i]) NOT IN ('', '{}')][1] AS unnamed "
                "FROM seed_rows WHERE NOT is_empty AND (len(fields) < {} OR unnamed IS NOT NULL) ORDER BY line LIMIT 1",
                join(positions.unnamed, ", "), csv::quoted_mark, positions.last_named));
  if (wrong.empty()) return;
  const auto line = static_cast<int>(to_integer(wrong[0][0]));
  if (const Cell& unnamed = wrong[0][2]; unnamed && std::cmp_less(to_integer(unnamed), positions.last_named)) {
    throw ConfigError{
        {seed.file, header.line},
        formatted("column {} has no name, but line {} has a value in it; name it{}", *unnamed, line, header.advice)};
  }
  throw ConfigError{{seed.file, line},
                    formatted("the header, on line {}, ends at field {}, and this row at field {}; give it one for "
                              "each column, and quote values that hold {}{}",
                              header.line, positions.last_named, to_integer(wrong[0][1]),
                              csv::delimiter_text(header.delimiter), header.advice)};
}

void make_seed_text(Session& duckdb, const Positions& positions, const Seed& seed) {
  const std::string value = formatted("CASE WHEN prefix(f, '{}') THEN f[2:] WHEN NOT is_empty THEN nullif({}, '') END",
                                      csv::quoted_mark, seed.options.flag("trim", true) ? "trimmed(f)" : "f");
  // With one column, an empty line between two values is the only way to write NULL.
  duckdb.execute(
      formatted("CREATE TABLE seed_text AS SELECT line, [if(list_contains([{}]::VARCHAR[], v), NULL, v) FOR v IN "
                "[{} FOR f IN list_select(fields, [{}])]] AS fields FROM seed_rows "
                "WHERE NOT is_empty OR ({} = 1 AND line < (SELECT max(line) FROM seed_rows WHERE NOT is_empty)); "
                "DROP TABLE csv_records",
                join(seed.options.list("null_values"), ", ", quoted_text), value, join(positions.named, ", "),
                positions.last_named));
}

}  // namespace

SeedFile read_seed_file(Session& duckdb, const std::filesystem::path& directory, const Seed& seed) {
  const std::string content = read_text(directory, seed);
  const csv::Text text{content, seed.file};
  const auto delimiter =
      seed.options.find("delimiter").transform([](const std::string& given) { return given.front(); });
  const auto skip_lines =
      seed.options.find("skip_rows").transform([](const std::string& given) { return std::stoi(given); });
  csv::Header header = csv::find_header(duckdb, text, delimiter, skip_lines);
  SeedFile file{header.delimiter};
  Positions positions = read_names(header, seed, file.columns);

  csv::load_records(duckdb, text.from_line(header.line), header.delimiter, header.names.size() + spare_fields,
                    csv::Errors::refuse);
  duckdb.execute(formatted(rows_below_header, header.line));
  if (header.names.front().empty() && has_first_values(duckdb)) {
    header.names.front() = unnamed_index;
    file.columns.clear();
    positions = read_names(header, seed, file.columns);
  }
  check_rows(duckdb, header, positions, seed);
  make_seed_text(duckdb, positions, seed);

  if (header.follows_title) {
    file.warnings.push_back(formatted(
        "{}:{}: this line is read as the header, and what is above it as a title; set skip_rows = {} to confirm that",
        seed.file, header.line, header.line - 1));
  }
  for (const Row& row : duckdb.fetch("SELECT line FROM seed_text WHERE line = (SELECT max(line) FROM seed_text) AND "
                                     "'total' IN [lower(trim(f)) FOR f IN fields]")) {
    file.warnings.push_back(formatted("{}:{}: the last row looks like a row of totals, and is loaded like any other",
                                      seed.file, to_integer(row[0])));
  }
  return file;
}

}  // namespace sluice
