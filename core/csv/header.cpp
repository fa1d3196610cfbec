#include "core/csv/header.hpp"

#include <algorithm>
#include <ranges>
#include <span>

#include <sluice/sdk/sql_scanner.hpp>
#include <sluice/sdk/text.hpp>

#include "core/base/config_error.hpp"

namespace sluice::csv {
namespace {

constexpr std::string_view common_delimiters = ",;\t|";

constexpr std::size_t most_title_rows = 20;

struct SampleRow {
  int line = 0;
  bool follows_empty_row = false;
  std::string text;

  [[nodiscard]] std::size_t width(char delimiter) const { return rough_fields(text, delimiter).size(); }
  /// Without the empty ones at its end, with which a spreadsheet pads a row.
  [[nodiscard]] std::vector<std::string> cells(char delimiter) const {
    std::vector<std::string> fields = rough_fields(text, delimiter);
    while (fields.size() > 1 && fields.back().empty()) fields.pop_back();
    return fields;
  }
  [[nodiscard]] bool has_number(char delimiter) const {
    return std::ranges::any_of(cells(delimiter), [](const std::string& cell) { return is_digit(cell[0]); });
  }
};
using Sample = std::span<const SampleRow>;

std::vector<SampleRow> first_rows(Text text) {
  std::vector<SampleRow> rows;
  bool follows_empty_row = false;
  for (bool is_in_quotes = false; !text.content.empty() && rows.size() <= most_title_rows;
       text = text.from_line(text.first_line + 1)) {
    const std::string_view line = text.first_line_text();
    if (is_in_quotes && rows.back().text.size() < std::size_t{1} << 16U) {
      rows.back().text += formatted("\n{}", line);
    } else if (is_empty_row(line, common_delimiters)) {
      follows_empty_row = true;
    } else {
      rows.push_back({text.first_line, std::exchange(follows_empty_row, false), std::string{line}});
    }
    is_in_quotes = is_in_quotes != (std::ranges::count(line, '"') % 2 == 1);
  }
  return rows;
}

/// Whether the delimiter splits the first row, and the second into as many fields.
bool starts_table(Sample rows, char delimiter) {
  return rows.size() > 1 && rows[0].width(delimiter) > 1 && rows[0].width(delimiter) == rows[1].width(delimiter);
}

/// A later row that starts a table, and has more cells than any above it.
struct LaterHeader {
  const SampleRow* row = nullptr;
  char delimiter = ',';
  bool is_sure = false;  ///< What is above it can only be a title.
};

LaterHeader find_later_header(Sample rows) {
  for (std::size_t at = 1; at < rows.size(); ++at) {
    for (const char delimiter : common_delimiters) {
      const auto cells = [&](const SampleRow& row) { return row.cells(delimiter).size(); };
      const std::size_t above = std::ranges::max(rows.first(at) | std::views::transform(cells));
      if (!starts_table(rows.subspan(at), delimiter) || above >= cells(rows[at])) continue;
      // Two columns of words could also be one column of values such as `Smith, Ann`.
      const bool looks_like_table = above == 1 && (cells(rows[at]) > 2 || rows[at + 1].has_number(delimiter));
      return {&rows[at], delimiter,
              !rows[at].has_number(delimiter) && (rows[at].follows_empty_row || looks_like_table)};
    }
  }
  return {};
}

/// Excel names the delimiter in a first line such as `sep=;`. This takes that line off the text.
std::optional<char> take_sep_line(Text& text) {
  const std::string line = to_lower(replace_all(text.first_line_text(), "\"", ""));
  if (line.size() != 5 || !line.starts_with("sep=") || !common_delimiters.contains(line.back())) return std::nullopt;
  text = text.from_line(text.first_line + 1);
  return line.back();
}

/// The common delimiters that give the first row several cells. If some also fit the second row, only those.
std::string delimiters_in(Sample rows) {
  std::string found{common_delimiters};
  std::erase_if(found, [&](char delimiter) { return rows[0].cells(delimiter).size() == 1; });
  std::string fitting = found;
  std::erase_if(fitting, [&](char delimiter) { return !starts_table(rows, delimiter); });
  return fitting.empty() ? found : fitting;
}

/// Refuses a first row that may as well be data, or a title. `rows` begins with it.
void check_is_header(Sample rows, char delimiter, const std::string& file) {
  const auto has_only = [](std::string_view cell, std::string_view marks) {
    return std::ranges::any_of(cell, is_digit) && cell.find_first_not_of(marks) == std::string_view::npos;
  };
  const auto is_year = [&](std::string_view cell) { return cell.size() == 4 && has_only(cell, "0123456789"); };
  const std::vector<std::string> names = rows[0].cells(delimiter);
  const std::vector<std::string> below = rows.size() > 1 ? rows[1].cells(delimiter) : std::vector<std::string>{};
  const Location where{file, rows[0].line};
  for (std::size_t at = 0; at < names.size(); ++at) {
    const bool names_a_year = at > 0 && is_year(names[at]) && at < below.size() && !is_year(below[at]);
    if (has_only(names[at], "0123456789-.,:/ ") && !names_a_year) {
      throw ConfigError{where,
                        formatted("this line looks like values; add a header, or if it is one, set skip_rows = {}",
                                  rows[0].line - 1)};
    }
  }
  if (rows.size() > 2 && rows[1].follows_empty_row && !rows[2].follows_empty_row && below.size() > 1 &&
      !std::ranges::contains(below, "") && !rows[1].has_number(delimiter)) {
    throw ConfigError{where, formatted("this line could be the header or a title; if the header is line {}, set "
                                       "skip_rows = {}, and if it is this one, skip_rows = {}",
                                       rows[1].line, rows[1].line - 1, rows[0].line - 1)};
  }
}

}  // namespace

Header find_header(Session& duckdb, Text text, std::optional<char> delimiter, std::optional<int> skip_lines) {
  if (const auto announced = take_sep_line(text); !delimiter) delimiter = announced;
  const std::vector<SampleRow> rows = first_rows(text.from_line(skip_lines.value_or(0) + 1));
  if (rows.empty()) throw ConfigError{{text.file}, "has no header; its first line must name the columns"};
  const SampleRow* row = rows.data();
  const Location where{text.file, row->line};
  const std::string found = delimiters_in(rows);

  Header header{delimiter.value_or(found.empty() ? ',' : found.front())};
  const LaterHeader later =
      starts_table(rows, header.delimiter) && !found.empty() ? LaterHeader{} : find_later_header(rows);
  if (later.row != nullptr && delimiter.value_or(later.delimiter) == later.delimiter) {
    header.follows_title = later.is_sure && !skip_lines;
    if (header.follows_title) {
      std::tie(row, header.delimiter) = std::tie(later.row, later.delimiter);
    } else {
      header.advice = formatted("; if the header is line {}, set skip_rows = {}", later.row->line, later.row->line - 1);
    }
    if (!header.follows_title && !delimiter && found.empty()) {
      throw ConfigError{where, formatted("this line has no {}, but most others do{}. If the file is one column, set "
                                         "`delimiter` to a character that it lacks",
                                         delimiter_text(later.delimiter), header.advice)};
    }
  }
  if (!delimiter && !header.follows_title && found.size() > 1)
    throw ConfigError{
        where, formatted("the columns could be separated by {}; set `delimiter`", join(found, " or ", delimiter_text))};
  // The wrong delimiter would load a whole table as one column of text.
  if (!found.empty() && row->width(header.delimiter) == 1) {
    throw ConfigError{where, formatted("the header has no {0}, but it and most rows have {1}; set delimiter = {1}. If "
                                       "the file is one column, put its name in quotes",
                                       delimiter_text(header.delimiter), delimiter_text(found.front()))};
  }

  if (!skip_lines) check_is_header({row, rows.data() + rows.size()}, header.delimiter, text.file);
  header.line = row->line;
  const std::size_t columns = row->cells(header.delimiter).size();
  if (columns > max_columns) throw ConfigError{{text.file, row->line}, formatted("has over {} columns", max_columns)};
  load_records(duckdb, {row->text, text.file, row->line}, header.delimiter, columns, true);
  for (const Row& name : duckdb.fetch("SELECT unnest(fields) FROM csv_records WHERE line = 0"))
    header.names.emplace_back(trim(name[0].value_or("")));
  return header;
}

std::optional<Header> find_header_with(const Text& text, const std::vector<std::string>& names) {
  const auto is_known = [&](const std::string& name) { return std::ranges::contains(names, to_lower(name)); };
  std::optional<Header> best;
  std::ptrdiff_t most_known = 0;
  for (const SampleRow& row : first_rows(text)) {
    for (const char delimiter : common_delimiters) {
      std::vector<std::string> fields = rough_fields(row.text, delimiter);
      for (std::string& field : fields) std::ranges::replace(field, ' ', '_');
      const std::ptrdiff_t known = std::ranges::count_if(fields, is_known);
      if (known > most_known) best = Header{delimiter, row.line, fields};
      most_known = std::max(most_known, known);
    }
  }
  return best;
}

}  // namespace sluice::csv
