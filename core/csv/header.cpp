#include "core/csv/header.hpp"

#include <algorithm>
#include <span>

#include <sluice/sdk/text.hpp>

#include "core/base/config_error.hpp"

namespace sluice::csv {
namespace {

constexpr std::string_view common_delimiters = ",;\t|";

struct Record {
  int line = 0;
  std::vector<std::string> fields;

  [[nodiscard]] std::ptrdiff_t filled() const { return std::ssize(fields) - std::ranges::count(fields, ""); }
  /// As a header, it may leave the first of its columns unnamed.
  [[nodiscard]] std::ptrdiff_t named() const {
    return filled() + (fields.size() > 2 && fields[0].empty() && !fields[1].empty() && !fields[2].empty() ? 1 : 0);
  }
  [[nodiscard]] bool is_split() const { return fields.size() > 1; }
  [[nodiscard]] bool has_number() const {
    return std::ranges::any_of(fields, [](const std::string& field) { return field.find_first_of("0123456789") == 0; });
  }
};

/// The first records that hold anything, as one delimiter splits them.
struct Sample {
  char delimiter = ',';
  std::vector<Record> records;
  std::optional<ConfigError> error;  ///< If there is one, some records may be cut short or missing.

  [[nodiscard]] bool starts_split() const { return !records.empty() && records.front().is_split(); }
  [[nodiscard]] bool is_mostly_split() const {
    return 2 * std::ranges::count_if(records, &Record::is_split) > std::ssize(records);
  }
  /// How many of the records from `first` on have as many fields as it has.
  [[nodiscard]] std::size_t as_wide_as(std::size_t first) const {
    const auto as_wide = [&](const Record& record) { return record.fields.size() == records[first].fields.size(); };
    return static_cast<std::size_t>(std::ranges::count_if(std::span{records}.subspan(first), as_wide));
  }
  [[nodiscard]] bool is_table_from(std::size_t first) const {
    return !error && !records.empty() && records[first].is_split() && first + as_wide_as(first) == records.size();
  }
};

Sample take_sample(Session& duckdb, Text text, char delimiter, int most_lines = 200) {
  constexpr std::size_t most_records = 50;
  constexpr std::size_t spare_fields = 64;  // For a record that takes several lines.
  const std::size_t left_out = text.from_line(text.first_line + most_lines).content.size();
  text.content.remove_suffix(left_out);
  std::ptrdiff_t widest = 0;
  for (const std::string& line : split(text.content, '\n'))
    widest = std::max(widest, std::ranges::count(line, delimiter));
  const std::size_t most_fields = std::min(static_cast<std::size_t>(widest), 2 * max_columns) + spare_fields;

  Sample sample{delimiter};
  try {
    load_records(duckdb, text, delimiter, most_fields, Errors::refuse);
  } catch (const ConfigError& error) {
    // The sample may end in the middle of a quoted field.
    if (left_out == 0 || !std::string_view{error.what()}.contains("never closed")) sample.error = error;
    if (sample.error) load_records(duckdb, text, delimiter, most_fields, Errors::tolerate);
  }
  for (const Row& row :
       duckdb.fetch("SELECT line, unnest(fields), generate_subscripts(fields, 1) FROM csv_records ORDER BY 1, 3")) {
    if (row[2] == "1") sample.records.push_back({static_cast<int>(to_integer(row[0]))});
    sample.records.back().fields.emplace_back(trim(replace_all(row[1].value_or(""), quoted_mark, "")));
  }
  std::erase_if(sample.records, [](const Record& record) { return record.filled() == 0; });
  sample.records.resize(std::min(sample.records.size(), most_records));
  return sample;
}

/// The first record with the most filled fields, if most of those below are as wide. Otherwise 0.
std::size_t likely_header(const Sample& sample) {
  if (sample.records.empty()) return 0;
  const auto fullest =
      static_cast<std::size_t>(std::ranges::max_element(sample.records, {}, &Record::named) - sample.records.begin());
  return 2 * (sample.as_wide_as(fullest) - 1) >= sample.records.size() - fullest ? fullest : 0;
}

/// The likely header, if the lines above it are surely a title. Otherwise 0.
std::size_t header_below_title(const Sample& sample) {
  const std::size_t index = likely_header(sample);
  if (index == 0 || sample.records[index].has_number()) return 0;
  const Record& header = sample.records[index];
  const bool follows_empty_line = header.line > sample.records[index - 1].line + 1;
  const auto is_one_cell = [](const Record& record) { return record.filled() == 1 && !record.fields.front().empty(); };
  // Two columns of words could also be one column of values such as `Smith, Ann`.
  const bool looks_like_table =
      sample.is_mostly_split() && (header.filled() > 2 || sample.records[index + 1].has_number());
  const bool follows_single_cells = std::ranges::all_of(std::span{sample.records}.first(index), is_one_cell);
  return follows_empty_line || (follows_single_cells && looks_like_table) ? index : 0;
}

std::string title_advice(const Sample& sample) {
  const std::size_t index = likely_header(sample);
  if (index == 0) return "";
  const int line = sample.records[index].line;
  return formatted("; if the header is line {}, set skip_rows = {}", line, line - 1);
}

/// Excel names the delimiter in a first line such as `sep=;`. This takes that line off the text.
std::optional<char> take_sep_line(Text& text) {
  const std::string line = to_lower(replace_all(text.content.substr(0, text.content.find('\n')), "\"", ""));
  if (line.size() != 5 || !line.starts_with("sep=") || !common_delimiters.contains(line.back())) return std::nullopt;
  text = text.from_line(text.first_line + 1);
  return line.back();
}

/// The wrong delimiter would load a whole table as one column of text.
void check_delimiter(const Sample& given, const std::vector<Sample>& others, const Text& text) {
  if (given.starts_split()) return;
  for (const Sample& other : others) {
    if (!other.starts_split() || !other.is_mostly_split()) continue;
    throw ConfigError{{text.file, other.records.front().line},
                      formatted("the header has no {0}, but it and most rows have {1}; set delimiter = {1}. If the "
                                "file is one column, put its name in quotes",
                                delimiter_text(given.delimiter), delimiter_text(other.delimiter))};
  }
}

char choose_delimiter(const std::vector<Sample>& samples, const Text& text, bool may_have_title) {
  std::string in_first_line;
  std::string tables;
  std::string titled_tables;
  for (const Sample& sample : samples) {
    if (sample.starts_split()) in_first_line += sample.delimiter;
    if (sample.is_table_from(0)) tables += sample.delimiter;
    if (may_have_title && sample.is_table_from(header_below_title(sample))) titled_tables += sample.delimiter;
  }
  if (tables.size() == 1) return tables.front();
  if (titled_tables.size() == 1) return titled_tables.front();
  for (const Sample& sample : samples) {
    const bool may_be_decimal_commas = sample.delimiter == ',' && !in_first_line.empty();
    if (sample.starts_split() || !sample.is_mostly_split() || may_be_decimal_commas) continue;
    throw ConfigError{{text.file, sample.records.front().line},
                      formatted("this line has no {}, but most others do{}. If the file is one column, set "
                                "`delimiter` to a character that it lacks",
                                delimiter_text(sample.delimiter), title_advice(sample))};
  }
  if (in_first_line.size() <= 1) return in_first_line.empty() ? ',' : in_first_line.front();
  throw ConfigError{
      {text.file, text.first_line},
      formatted("the columns could be separated by {}; set `delimiter`", join(in_first_line, " or ", delimiter_text))};
}

}  // namespace

std::string delimiter_text(char delimiter) { return delimiter == '\t' ? R"("\t")" : formatted(R"("{}")", delimiter); }

Header find_header(Session& duckdb, Text text, std::optional<char> delimiter, std::optional<int> skip_lines) {
  if (const auto announced = take_sep_line(text); !delimiter) delimiter = announced;
  text = text.from_line(skip_lines.value_or(0) + 1);
  std::vector<Sample> samples;
  for (const char common : common_delimiters) {
    if (text.content.contains(common)) samples.push_back(take_sample(duckdb, text, common));
  }
  const char chosen = delimiter ? *delimiter : choose_delimiter(samples, text, !skip_lines);
  const auto known = std::ranges::find(samples, chosen, &Sample::delimiter);
  const Sample sample = known != samples.end() ? *known : take_sample(duckdb, text, chosen);
  if (delimiter) check_delimiter(sample, samples, text);
  if (sample.error) throw ConfigError{*sample.error};
  if (sample.records.empty()) throw ConfigError{{text.file}, "has no header; its first line must name the columns"};

  const std::size_t index = skip_lines ? 0 : header_below_title(sample);
  const Record& header = sample.records[index];
  return {chosen, header.line, header.fields, index > 0, index > 0 ? "" : title_advice(sample)};
}

std::optional<Header> find_header_with(Session& duckdb, const Text& text, const std::vector<std::string>& names) {
  constexpr int most_title_lines = 20;
  const auto is_known = [&](const std::string& name) { return std::ranges::contains(names, to_lower(name)); };
  std::optional<Header> best;
  std::ptrdiff_t most_known = 0;
  for (const char delimiter : common_delimiters) {
    for (Record& record : take_sample(duckdb, text, delimiter, most_title_lines).records) {
      for (std::string& field : record.fields) std::ranges::replace(field, ' ', '_');
      const std::ptrdiff_t known = std::ranges::count_if(record.fields, is_known);
      if (known > most_known) best = Header{delimiter, record.line, record.fields};
      most_known = std::max(most_known, known);
    }
    if (most_known > 1) break;
  }
  return best;
}

}  // namespace sluice::csv
