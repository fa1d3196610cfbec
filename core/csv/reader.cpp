#include "core/csv/reader.hpp"

#include <algorithm>
#include <cstdio>
#include <ranges>

#include <boost/tokenizer.hpp>

#include <sluice/sdk/text.hpp>

#include "core/base/config_error.hpp"

namespace sluice::csv {
namespace {

constexpr std::string_view quote_advice = R"(inside a quoted field, write a quote as "")";

/// The file has no name, so a kill leaves nothing behind, and DuckDB finds no pattern to expand in its path.
class TempFile {
 public:
  explicit TempFile(std::string_view content) {
    if (!file_ || std::fwrite(content.data(), 1, content.size(), file_.get()) != content.size() ||
        std::fflush(file_.get()) != 0) {
      throw Error{ErrorKind::fatal, "cannot write a temporary file: " + std::generic_category().message(errno)};
    }
  }
  [[nodiscard]] std::string sql() const { return formatted("'/dev/fd/{}'", ::fileno(file_.get())); }

 private:
  std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })> file_{std::tmpfile()};
};

/// DuckDB does not say which fields were in quotes, so the text is searched for those that would lose blanks. `lines`
/// counts the lines of a record that are not empty.
constexpr std::string_view records_sql = R"sql(
  CREATE OR REPLACE TEMP TABLE csv_records AS
  WITH rows AS MATERIALIZED (SELECT row_number() OVER () AS place, list_value(*COLUMNS(*)) AS raw FROM {0}),
  quoted AS MATERIALIZED (
    SELECT replace(f, '""', '"') AS f
    FROM (SELECT unnest(regexp_extract_all(content, '(?:^|[\r\n]|\Q{2}\E) ?"((?:[^"]|"")*)"', 1)) AS f FROM read_text({1}))
    WHERE f <> trim(f, {3})),
  unquoted AS (
    SELECT NOT EXISTS (FROM quoted) AS are_all, coalesce(list(f), []) AS padded
    FROM (SELECT f FROM (SELECT unnest(raw) AS f FROM rows) WHERE f <> trim(f, {3}) AND EXISTS (FROM quoted) EXCEPT FROM quoted)),
  trimmed AS (
    SELECT place, raw,
           [if(f <> trim(f, {3}) AND (are_all OR list_contains(padded, f)), nullif(trim(f, {3}), ''), f) FOR f IN raw] AS bare,
           1 + list_sum([if(regexp_matches(f, '[\r\n]'), 1 + len([l FOR l IN regexp_split_to_array(f, '[\r\n]')[2:-2]
                                                                  IF trim(l, {3} || '{2}') <> '']), 0) FOR f IN raw]) AS lines
    FROM rows, unquoted)
  SELECT sum(if(is_empty, 0, lines)) OVER (ORDER BY place)::INTEGER AS lines_read,
         if(is_empty, lines_read - 1, lines_read - lines)::INTEGER AS line, if(is_empty OR {4}, bare, raw) AS fields, is_empty,
         list_bool_or([prefix(f, '"') AND NOT prefix(raw[i], '"') FOR f, i IN bare]) AS has_late_quote
  FROM (SELECT *, list_count(bare) = 0 AS is_empty FROM trimmed))sql";

std::vector<int> filled_lines(Text text, char delimiter) {
  std::vector<int> lines;
  for (; !text.content.empty(); text = text.from_line(text.first_line + 1)) {
    if (!is_empty_row(text.first_line_text(), {&delimiter, 1})) lines.push_back(text.first_line);
  }
  return lines;
}

/// Refuses the first row that DuckDB has rejected, unless that is only an empty one.
void check_rejects(Session& duckdb, const Text& text, char delimiter, std::size_t columns, const std::string& advice) {
  const Rows first = duckdb.fetch(formatted(
      "SELECT line_byte_position, error_type, csv_line FROM reject_errors WHERE trim(csv_line, e' \\t\\r\\n{}') <> '' "
      "ORDER BY line, error_type LIKE '%COLUMNS' LIMIT 1",
      delimiter));
  if (first.empty()) return;
  const std::string row = first[0][2].value_or("");
  const std::size_t start = text.content.find_first_not_of(
      "\r\n", static_cast<std::size_t>(std::max<std::int64_t>(1, to_integer(first[0][0])) - 1));
  const auto line_ends =
      std::ranges::count_if(text.content.substr(0, start), [](char c) { return c == '\n' || c == '\r'; });
  const Location where{text.file, text.first_line + static_cast<int>(line_ends)};
  const std::string kind = first[0][1].value_or("");
  if (kind.contains("LINE SIZE")) throw ConfigError{where, "this row is over 4 MB; look for a stray quote"};
  if (!kind.contains("COLUMNS")) throw ConfigError{where, formatted("text follows a closing quote; {}", quote_advice)};
  throw ConfigError{where, formatted("the header, on line {}, ends at field {}, and this row at field {}; give it one "
                                     "for each column, and quote values that hold {}{}",
                                     text.first_line, columns, rough_fields(row, delimiter).size(),
                                     delimiter_text(delimiter), advice)};
}

}  // namespace

std::string delimiter_text(char delimiter) { return delimiter == '\t' ? R"("\t")" : formatted(R"("{}")", delimiter); }

bool is_empty_row(std::string_view line, std::string_view delimiters) {
  return std::ranges::all_of(line, [&](char c) { return c == ' ' || c == '\t' || delimiters.contains(c); });
}

std::vector<std::string> rough_fields(std::string_view row, char delimiter) {
  const std::string line{row};
  std::vector<std::string> fields;
  for (const std::string& field :
       boost::tokenizer{line, boost::escaped_list_separator<char>{"", std::string{delimiter}, "\""}})
    fields.emplace_back(trim(field));
  return fields;
}

std::string read_csv_sql(const std::string& file, char delimiter, std::size_t columns, std::string_view options) {
  const auto as_text = [](std::size_t index) { return formatted("c{}: 'VARCHAR'", index); };
  return formatted(
      "read_csv({}, auto_detect = false, delim = '{}', columns = {{{}}}, max_line_size = 4000000, "
      "buffer_size = 8000000, {})",
      file, delimiter, join(std::views::iota(std::size_t{0}, columns), ", ", as_text), options);
}

Text Text::from_line(int line) const {
  Text rest = *this;
  for (; rest.first_line < line && !rest.content.empty(); ++rest.first_line) {
    rest.content.remove_prefix(std::min(rest.first_line_text().size(), rest.content.size() - 1) + 1);
  }
  return rest;
}

std::vector<int> load_records(Session& duckdb, const Text& text, char delimiter, std::size_t columns, bool trims,
                              const std::string& advice) {
  const TempFile file{text.content};
  const std::string rows = read_csv_sql(
      file.sql(), delimiter, columns,
      R"(header = false, quote = '"', escape = '"', allow_quoted_nulls = false, parallel = false, store_rejects = true)");
  try {
    duckdb.execute("DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans");
    duckdb.execute(formatted(records_sql, rows, file.sql(), delimiter, "' \t'", trims));
  } catch (const Error& error) {
    if (error.kind != ErrorKind::fatal || !text.content.contains('\r')) throw;
    throw ConfigError{{text.file}, "mixes two kinds of line end; save it with one"};
  }
  check_rejects(duckdb, text, delimiter, columns, advice);

  // DuckDB drops what follows an unclosed quote, without an error.
  std::vector<int> lines = filled_lines(text, delimiter);
  const auto read =
      static_cast<std::size_t>(to_integer(duckdb.fetch("SELECT coalesce(max(lines_read), 0) FROM csv_records")[0][0]));
  if (read != lines.size()) {
    throw ConfigError{{text.file, read < lines.size() ? lines[read] : 0},
                      formatted("a quote is opened and never closed; {}", quote_advice)};
  }
  for (const Row& row : duckdb.fetch("SELECT min(line) FROM csv_records WHERE has_late_quote HAVING count(*) > 0")) {
    throw ConfigError{{text.file, lines.at(static_cast<std::size_t>(to_integer(row[0])))},
                      "blanks come before a quote, which may or may not open the field; remove them"};
  }
  duckdb.execute(formatted("DELETE FROM csv_records WHERE is_empty AND ({} > 1 OR lines_read = {})", columns, read));
  return lines;
}

}  // namespace sluice::csv
