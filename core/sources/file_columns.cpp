#include "core/sources/file_columns.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <sluice/sdk/text.hpp>

#include "core/base/log.hpp"
#include "core/project/seed.hpp"
#include "core/seed/column_types.hpp"

namespace sluice {
namespace {

constexpr std::int64_t most_cells_sampled = 500'000;

/// Types of one family may stand in for each other, as far as their values fit.
TypeKind family_of(const Column& column) {
  if (column.kind == TypeKind::decimal || column.kind == TypeKind::floating) return TypeKind::integer;
  return column.kind == TypeKind::date ? TypeKind::timestamp : column.kind;
}

std::set<std::string> folded_names(const FileLayout& layout) {
  return layout.columns | std::views::transform([](const Column& column) { return to_lower(column.name); }) |
         std::ranges::to<std::set>();
}

Column type_of(Session& duckdb, const std::string& query) { return duckdb.describe_query(query).at(0); }

/// JSON has types of its own, so its strings are read as nothing but times, and its fractions are doubles.
std::string type_of_json(Session& duckdb, std::size_t position) {
  const Row counts =
      duckdb
          .fetch(formatted(
              R"(SELECT 2 * count(*) FILTER (kinds[{0}] IN ('VARCHAR', 'OBJECT', 'ARRAY') AND NOT )"
              R"(regexp_full_match(fields[{0}], '\d{{4}}-\d\d-\d\d([T ]\d\d:\d\d.*)?')) > count(fields[{0}]), )"
              R"(bool_or(kinds[{0}] = 'DOUBLE' AND NOT regexp_full_match(fields[{0}], '-?\d+')) FROM seed_text)",
              position))
          .at(0);
  if (counts[0] == "true") return "text";
  return counts[1] == "true" ? "double" : "";
}

}  // namespace

FileColumns::FileColumns(Session& duckdb, const SourceFiles& source, const FileReader& reader,
                         std::vector<SampledFile> sample, const Zone& zone)
    : source_{source}, reader_{reader} {
  choose_names(sample);
  std::erase_if(sample, [&](const SampledFile& each) { return !why_misfit(each.layout).empty(); });
  source.format == FileFormat::parquet ? choose_parquet_types(duckdb, sample) : choose_text_types(duckdb, sample, zone);
}

void FileColumns::choose_names(const std::vector<SampledFile>& sample) {
  std::map<std::set<std::string>, std::size_t> votes;
  for (const SampledFile& each : sample) votes[folded_names(each.layout)] += each.layout.columns.empty() ? 0 : 1;
  // A JSON row may leave keys out, so among equals the widest file is the likeliest to have them all.
  const SampledFile& usual = *std::ranges::max_element(sample, {}, [&](const SampledFile& each) {
    return std::pair{votes[folded_names(each.layout)],
                     source_.format == FileFormat::jsonl ? each.layout.columns.size() : 0};
  });
  columns_ = usual.layout.columns;
  example_ = usual.file->name;
  delimiter_ = usual.layout.delimiter;
  if (columns_.empty()) throw ConfigError{{example_}, "has no rows, so the columns are not known"};
  for (const Option& declared : source_.options.table("column_types").entries) {
    const auto is_it = [&](const auto& folder) { return equals_ignoring_case(folder.first, declared.key); };
    if (find_column(columns_, declared.key) != nullptr || std::ranges::any_of(usual.file->folders, is_it)) continue;
    // It may be in files beyond the sample, but a near miss is likelier a slip.
    const auto has_it = [&](const SampledFile& each) {
      return find_column(each.layout.columns, declared.key) != nullptr;
    };
    const std::string near = did_you_mean(declared.key, column_names(usual.layout.columns));
    if (sample.size() < most_files_sampled && source_.format != FileFormat::jsonl &&
        std::ranges::none_of(sample, has_it))
      throw ConfigError{{source_.pattern},
                        formatted("column_types names `{}`, which no file has{}", declared.key, near)};
    columns_.push_back({.name = declared.key});
  }
}

std::string FileColumns::why_misfit(const FileLayout& layout) const {
  // Another delimiter goes with another way of writing numbers.
  if (layout.delimiter != delimiter_)
    return formatted("has another delimiter than {}; make it a source of its own", example_);
  constexpr std::string_view cure = "correct the file, or name that column in column_types to let files do without it";
  for (const Column& column : layout.columns) {
    if (find_column(columns_, column.name) == nullptr)
      return formatted("has the column `{}`, which {} lacks; {}", column.name, example_, cure);
  }
  for (const Column& column : columns_) {
    if (source_.format != FileFormat::jsonl && find_column(layout.columns, column.name) == nullptr &&
        !is_declared(column.name))
      return formatted("lacks the column `{}`, which {} has; {}", column.name, example_, cure);
  }
  return "";
}

void FileColumns::check_fit(const DataFile& file, const FileLayout& layout) const {
  if (const std::string why = why_misfit(layout); !why.empty()) throw ConfigError{{file.name}, why};
}

void FileColumns::choose_parquet_types(Session& duckdb, const std::vector<SampledFile>& sample) {
  for (Column& column : columns_) {
    std::map<TypeKind, std::vector<std::string>> families;
    for (const SampledFile& each : sample) {
      if (const Column* own = find_column(each.layout.columns, column.name); own != nullptr && !own->type.empty())
        families[family_of(*own)].push_back("SELECT NULL::" + own->type);
    }
    const std::string name = column.name;
    if (const std::string declared = declared_type(source_.options, name); !declared.empty() || families.empty()) {
      column =
          type_of(duckdb, "SELECT " + duckdb.cast_sql("NULL", parse_column_type(declared.empty() ? "text" : declared)));
    } else {
      // Among equals, the first file decides.
      const auto& usual = *std::ranges::max_element(families, {}, [&](const auto& family) {
        return std::pair{family.second.size(), family.first == family_of(column)};
      });
      const std::set<std::string> types{usual.second.begin(), usual.second.end()};
      column = type_of(duckdb, join(types, " UNION ALL ", std::identity{}));
    }
    column.name = name;
  }
}

void FileColumns::choose_text_types(Session& duckdb, const std::vector<SampledFile>& sample, const Zone& zone) {
  const bool is_json = source_.format == FileFormat::jsonl;
  SeedFile table{.delimiter = sample.front().layout.delimiter, .columns = column_names(columns_)};
  const auto positions = std::views::iota(std::size_t{0}, columns_.size());
  const std::string fields = join(positions, ", ", [](std::size_t index) { return formatted("c{}", index); });
  const auto kind = [](const std::string& name) { return formatted("json_type(json, {})", json_pointer_sql(name)); };
  duckdb.execute("CREATE TABLE seed_text (line INTEGER, fields VARCHAR[], kinds VARCHAR[])");
  std::int64_t rows_left = most_cells_sampled / std::ssize(columns_);
  for (const SampledFile& each : sample) {
    if (rows_left == 0) break;
    try {
      rows_left -= duckdb.execute(formatted(
          "INSERT INTO seed_text SELECT {}, [{}], [{}] FROM ({}) LIMIT {}", table.sampled_files.size(), fields,
          is_json ? join(table.columns, ", ", kind) : "", reader_.scan_sql(each.layout, {each.file}, table.columns),
          std::min<std::int64_t>(rows_left, rows_sampled_per_file)));
    } catch (const Error& error) {
      // The file fails by name once a batch needs it.
      if (error.kind == ErrorKind::cancelled) throw;
    }
    table.sampled_files.push_back(each.file->name);
  }

  Seed keys{source_.pattern, source_.options};
  std::erase_if(keys.options.entries, [](const Option& option) { return option.key.starts_with("column_types."); });
  if (is_json) keys.options.set("decimal_separator", ".");
  for (const std::size_t index : positions) {
    std::string type = declared_type(source_.options, columns_[index].name);
    if (type.empty() && is_json) type = type_of_json(duckdb, index + 1);
    if (!type.empty()) keys.options.set("column_types." + columns_[index].name, type);
  }
  const TypedSeed typed = type_columns(duckdb, table, keys, zone);
  for (const std::string& warning : typed.warnings) log::warn({}, warning);
  for (const std::size_t index : positions) {
    duckdb.execute(formatted("CREATE MACRO convert_{}(raw, v) AS {}", index, typed.conversions[index]));
    columns_[index] = type_of(duckdb, formatted("SELECT convert_{}(t, t) FROM (SELECT NULL::VARCHAR AS t)", index));
    columns_[index].name = table.columns[index];
  }
  duckdb.execute("DROP TABLE seed_text; DROP TABLE seed_cells");
}

std::string FileColumns::value_sql(const FileLayout& layout, std::size_t index) const {
  const Column& column = columns_[index];
  const std::string raw = formatted("c{}", index);
  const bool is_parquet = source_.format == FileFormat::parquet;
  const bool takes_no_string = source_.format == FileFormat::jsonl && !is_declared(column.name) &&
                               (family_of(column) == TypeKind::integer || column.kind == TypeKind::boolean);
  const std::string given =
      is_parquet || takes_no_string || column.kind == TypeKind::text ? raw : formatted("v{}", index);
  std::string exact = formatted("convert_{0}(c{0}, v{0})", index);
  if (takes_no_string)
    exact = formatted("CASE WHEN json_type(json, {}) <> 'VARCHAR' THEN {} END", json_pointer_sql(column.name), exact);
  if (is_parquet) {
    const Column* own = find_column(layout.columns, column.name);
    if (own == nullptr || own->type.empty() || own->type == column.type) return formatted("{}::{}", raw, column.type);
    const bool may_convert = family_of(*own) == family_of(column) || is_declared(column.name);
    exact = formatted("CASE WHEN {0} AND TRY_CAST(TRY_CAST({1} AS {2}) AS {3}) = {1} THEN TRY_CAST({1} AS {2}) END",
                      may_convert, raw, column.type, own->type);
  }
  const std::string before = formatted("column `{}` has `", column.name);
  const std::string after = formatted(
      "`, which {} cannot hold exactly; correct the value, or set column_types{}", column.type,
      source_.format == FileFormat::csv && family_of(column) == TypeKind::integer ? " or decimal_separator" : "");
  return formatted("CASE WHEN {0} IS NOT NULL THEN coalesce({1}, error({2} || left({0}::VARCHAR, 60) || {3})) END",
                   given, exact, quoted_text(before), quoted_text(after));
}

std::string FileColumns::rows_sql(const FileLayout& layout, const std::vector<const DataFile*>& files) const {
  const std::vector<std::string> names = column_names(columns_);
  const auto positions = std::views::iota(std::size_t{0}, columns_.size());
  std::string rows = reader_.scan_sql(layout, files, names);
  if (source_.format != FileFormat::parquet) {
    const auto trimmed = [](std::size_t index) { return formatted(", nullif(trim(c{0}), '') AS v{0}", index); };
    rows = formatted("SELECT *{} FROM ({})", join(positions, "", trimmed), rows);
  }
  if (source_.format == FileFormat::jsonl) {
    rows += formatted(
        " WHERE CASE WHEN json_type(json) <> 'OBJECT' THEN error('a line is no JSON object; write one on each line') "
        "WHEN list_has_all([{0}], json_keys(json)) THEN true ELSE error('a row has the key `' || [k FOR k IN "
        "json_keys(json) IF k NOT IN ({0})][1] || {1}) END",
        join(names, ", ", quoted_text),
        quoted_text(formatted("`, which the first rows of {} lack; name it in column_types", example_)));
  }
  const auto value = [&](std::size_t index) {
    return formatted(", {} AS {}", value_sql(layout, index), quoted_name(names[index]));
  };
  return formatted("SELECT sluice_file{} FROM ({})", join(positions, "", value), rows);
}

}  // namespace sluice
