#pragma once

// Reads CSV with DuckDB's reader, for seeds and for the advisor's usage files.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/sdk/session.hpp>

namespace sluice::csv {

/// A call of DuckDB's read_csv that guesses nothing, and reads every field as text in the columns c0, c1 and so on.
/// `file` and `options` are SQL.
std::string read_csv_sql(const std::string& file, char delimiter, std::size_t columns, std::string_view options);

/// CSV in UTF-8 whose lines end in LF or in CR, and where it is in its file.
struct Text {
  std::string_view content;
  std::string file;
  int first_line = 1;

  [[nodiscard]] std::string_view first_line_text() const { return content.substr(0, content.find_first_of("\r\n")); }
  /// The rest, from that line of the file on.
  [[nodiscard]] Text from_line(int line) const;
};

inline constexpr std::size_t max_columns = 2'000;

/// Whether the line has nothing but blanks and the delimiters.
bool is_empty_row(std::string_view line, std::string_view delimiters);

/// The row's fields, roughly: a quote inside a field is lost.
std::vector<std::string> rough_fields(std::string_view row, char delimiter);

/// Replaces the temporary table csv_records(line, fields). A field is NULL if it is empty and not in quotes, and with
/// `trims` it loses the blanks around it unless it is in quotes. Empty rows are left out, except between the values of
/// a single column. `line` is a position in the result, which has the number of each line that is not empty. Throws
/// ConfigError with the line, and adds `advice` to it for a row of another width.
std::vector<int> load_records(Session& duckdb, const Text& text, char delimiter, std::size_t columns, bool trims,
                              const std::string& advice = "");

/// As the `delimiter` key takes it.
std::string delimiter_text(char delimiter);

}  // namespace sluice::csv
