#include "core/sources/file_layout.hpp"

#include <algorithm>
#include <fstream>
#include <ranges>
#include <set>

#include <sluice/sdk/text.hpp>

#include "core/base/files.hpp"
#include "core/csv/header.hpp"

namespace sluice {
namespace {

constexpr std::string_view every_reader = "filename = 'sluice_file', hive_partitioning = false";
constexpr std::string_view text_reader = "auto_detect = false, compression = 'none'";
constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";
constexpr std::string_view utf16_mark = "\xFF\xFE";

/// The file's first lines, whole.
std::string head_of(const DataFile& file) {
  constexpr std::streamsize most_bytes = 256 << 10;
  std::ifstream stream{file.path, std::ios::binary};
  if (!stream) throw ConfigError{{file.name}, "cannot be opened; check its rights"};
  std::string head(most_bytes, '\0');
  head.resize(static_cast<std::size_t>(stream.read(head.data(), most_bytes).gcount()));
  if (const std::size_t end = head.find_last_of("\r\n"); std::ssize(head) == most_bytes && end != std::string::npos)
    head.resize(end);
  return head;
}

std::string parquet_sql(const std::vector<const DataFile*>& files) {
  return formatted("read_parquet({}, {}, can_have_nan = true)", file_list_sql(files), every_reader);
}

// DuckDB's JSON reader refuses a byte order mark, and its CSV reader can hand over whole lines.
std::string json_sql(const FileLayout& layout, const std::vector<const DataFile*>& files) {
  if (!layout.has_byte_order_mark)
    return formatted("read_ndjson_objects({}, {}, compression = 'uncompressed')", file_list_sql(files), every_reader);
  return formatted(
      "(SELECT line::JSON AS json, sluice_file FROM read_csv({}, {}, {}, header = false, delim = chr(1), quote = '', "
      "escape = '', columns = {{line: 'VARCHAR'}}) WHERE trim(line) <> '')",
      file_list_sql(files), every_reader, text_reader);
}

std::string csv_sql(const FileLayout& layout, const std::vector<const DataFile*>& files) {
  const auto as_text = [](std::size_t index) { return formatted("f{}: 'VARCHAR'", index); };
  return formatted(
      R"(read_csv({}, {}, {}, header = false, skip = {}, delim = '{}', quote = '"', escape = '"', encoding = '{}', )"
      "allow_quoted_nulls = false, columns = {{{}}})",
      file_list_sql(files), every_reader, text_reader, layout.header_line, layout.delimiter, layout.encoding,
      join(std::views::iota(std::size_t{0}, layout.columns.size()), ", ", as_text));
}

void check_names(const FileLayout& layout, const DataFile& file) {
  if (layout.columns.size() > csv::max_columns)
    throw ConfigError{{file.name}, formatted("has over {} columns", csv::max_columns)};
  std::set<std::string> seen;
  for (const Column& column : layout.columns) {
    if (column.name.empty()) throw ConfigError{{file.name}, "a column has no name; name it"};
    if (seen.insert(to_lower(column.name)).second) continue;
    throw ConfigError{{file.name}, formatted("two columns are named `{}`, letter case aside; rename one", column.name)};
  }
}

/// DuckDB reads a JSON number with a fraction as a double, so its own digits are looked for in the row's text.
std::string json_digits_sql(const std::string& key, const std::string& as_double) {
  return formatted(
      R"(coalesce([n FOR n IN regexp_extract_all(json, '\Q' || to_json({0}) || '\E\s*:\s*(-?\d[-+.\deE]*)', 1) )"
      "IF json_type(json, {1}) = 'DOUBLE' AND TRY_CAST(n AS DOUBLE) = TRY_CAST({2} AS DOUBLE)][1], {2})",
      quoted_text(key), json_pointer_sql(key), as_double);
}

}  // namespace

std::string json_pointer_sql(const std::string& key) {
  return quoted_text("/" + replace_all(replace_all(key, "~", "~0"), "/", "~1"));
}

FileLayout FileReader::layout_of(Session& duckdb, const DataFile& file) {
  FileLayout layout;
  if (source_.format == FileFormat::parquet) {
    layout = parquet_layout(duckdb, file);
  } else if (source_.format == FileFormat::csv) {
    layout = csv_layout(duckdb, file, head_of(file));
  } else {
    layout.has_byte_order_mark = head_of(file).starts_with(utf8_mark);
    for (const Row& row : duckdb.fetch(formatted(
             "SELECT key FROM (SELECT unnest(keys) AS key, generate_subscripts(keys, 1) AS place FROM (SELECT "
             "json_keys(json) AS keys FROM {} LIMIT {})) GROUP BY key ORDER BY max(place), key",
             json_sql(layout, {&file}), rows_sampled_per_file)))
      layout.columns.push_back({.name = row.at(0).value_or("")});
  }
  check_names(layout, file);
  return layout;
}

// Parquet has some types that DuckDB would change without a word.
FileLayout FileReader::parquet_layout(Session& duckdb, const DataFile& file) const {
  FileLayout layout{duckdb.describe_query("SELECT * EXCLUDE sluice_file FROM " + parquet_sql({&file}))};
  const auto is_from_spark = [&] {
    return !duckdb
                .fetch(formatted("SELECT 1 FROM parquet_kv_metadata({}) WHERE key::VARCHAR LIKE 'org.apache.spark.%'",
                                 file_list_sql({&file})))
                .empty();
  };
  for (const Row& row : duckdb.fetch(formatted(
           "SELECT name, precision > 38, logical_type LIKE 'Null%', type = 'INT96', logical_type LIKE '%NanoSeconds%' "
           "FROM parquet_schema({})",
           file_list_sql({&file})))) {
    const std::string name = row.at(0).value_or("");
    if (row.at(1) == "true")
      throw ConfigError{{file.name},
                        formatted("column `{}` has over 38 digits, which DuckDB cannot read; write it as text", name)};
    const auto column = std::ranges::find(layout.columns, name, &Column::name);
    if (column == layout.columns.end()) continue;
    if (row.at(2) == "true") column->type.clear();
    constexpr int nanosecond_digits = 9;
    const bool has_nanoseconds = row.at(4) == "true" || (row.at(3) == "true" && !is_from_spark());
    const std::string declared = to_lower(declared_type(source_.options, name));
    if (!has_nanoseconds || column->kind == TypeKind::other || column->scale == nanosecond_digits ||
        declared.contains("time"))
      continue;
    throw ConfigError{
        {file.name},
        formatted(
            R"(column `{0}` may have nanoseconds, of which DuckDB reads only the microseconds; if those will do, set column_types = {{ "{0}" = "{1}" }})",
            name, to_lower(column->type))};
  }
  return layout;
}

FileLayout FileReader::csv_layout(Session& duckdb, const DataFile& file, std::string head) {
  const std::string first_line = head.substr(0, head.find_first_of("\r\n"));
  if (const auto known = by_first_line_.find(first_line); known != by_first_line_.end()) return known->second;

  const Options& options = source_.options;
  FileLayout layout;
  if (options.text("encoding") == "windows-1252" && !head.starts_with(utf8_mark)) layout.encoding = "latin-1";
  if (head.starts_with(utf16_mark)) layout.encoding = "utf-16";
  const std::string text = decode_text(std::move(head), file.name, layout.encoding == "latin-1" ? "CP1252" : "UTF-8");
  const csv::Header header =
      csv::find_header(duckdb, {text, file.name},
                       options.find("delimiter").transform([](const std::string& given) { return given.front(); }),
                       options.find("skip_rows").transform([](const std::string& given) { return std::stoi(given); }));
  const std::string_view header_line = csv::Text{text}.from_line(header.line).first_line_text();
  layout.is_padded = header_line.contains(formatted("{} {}", header.delimiter, header.names.back()));
  for (const std::string& name : header.names)
    layout.columns.push_back({.name = name.empty() ? formatted("column{}", layout.columns.size()) : name});
  layout.delimiter = header.delimiter;
  layout.header_line = header.line;
  if (header.line == 1 && std::ranges::count(first_line, '"') % 2 == 0) by_first_line_[first_line] = layout;
  return layout;
}

std::string FileReader::scan_sql(const FileLayout& layout, const std::vector<const DataFile*>& files,
                                 const std::vector<std::string>& names) const {
  const std::string null_values = join(source_.options.list("null_values"), ", ", quoted_text);
  const auto value = [&](std::size_t index) {
    const Column* own = find_column(layout.columns, names[index]);
    std::string sql = "NULL::VARCHAR";
    if (source_.format == FileFormat::jsonl) {
      sql = formatted("json_extract_string(json, {})", json_pointer_sql(names[index]));
      if (!declared_type(source_.options, names[index]).empty()) sql = json_digits_sql(names[index], sql);
    } else if (own != nullptr) {
      sql = source_.format == FileFormat::csv ? formatted("f{}", own - layout.columns.data()) : quoted_name(own->name);
    }
    if (layout.is_padded) sql = formatted("nullif(ltrim({}), '')", sql);
    if (!null_values.empty()) sql = formatted("if({0} IN ({1}), NULL, {0})", sql, null_values);
    return formatted(", {} AS c{}", sql, index);
  };
  const std::string values = join(std::views::iota(std::size_t{0}, names.size()), "", value);
  switch (source_.format) {
    case FileFormat::parquet: return formatted("SELECT sluice_file{} FROM {}", values, parquet_sql(files));
    case FileFormat::jsonl: return formatted("SELECT sluice_file, json{} FROM {}", values, json_sql(layout, files));
    case FileFormat::csv: break;
  }
  const auto field = [](std::size_t index) { return formatted("f{}", index); };
  return formatted("SELECT sluice_file{} FROM {} WHERE coalesce({}) IS NOT NULL", values, csv_sql(layout, files),
                   join(std::views::iota(std::size_t{0}, layout.columns.size()), ", ", field));
}

}  // namespace sluice
