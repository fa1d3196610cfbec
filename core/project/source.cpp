#include "core/project/source.hpp"

#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"
#include "core/project/connection.hpp"
#include "core/project/seed.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

using Keys = std::vector<std::string_view>;

void refuse_keys(const SettingsReader& keys, const Keys& names, std::string_view problem) {
  for (const std::string_view name : names) {
    if (const Setting* setting = keys.find(name)) setting->refuse(problem);
  }
}

FileFormat parse_file_format(std::string_view text) {
  return parse_choice(text, {FileFormat::parquet, FileFormat::csv, FileFormat::jsonl});
}

FileFormat format_by_ending(std::string_view pattern) {
  const std::string ending = to_lower(std::filesystem::path{pattern}.extension().string());
  if (ending == ".parquet" || ending == ".pq") return FileFormat::parquet;
  if (ending == ".csv" || ending == ".tsv") return FileFormat::csv;
  if (ending == ".jsonl" || ending == ".ndjson" || ending == ".json") return FileFormat::jsonl;
  throw std::invalid_argument{R"(end it in .parquet, .csv or .jsonl, as in "landing/*.parquet", or set `format`)"};
}

SourceFiles read_files(const SettingsReader& keys, const Setting& path) {
  refuse_keys(keys, {"sql", "connection", "database", "schema", "identifier"}, "does not go with `path`; remove one");
  const std::string& pattern = path.text();
  if (pattern.contains("://")) path.refuse("must name files on this machine; download or mount them");
  // DuckDB takes a compressed file that is cut short for a whole one.
  if (pattern.ends_with(".gz") || pattern.ends_with(".zst")) path.refuse("names compressed files; unpack them first");
  const auto given = keys.parsed("format", parse_file_format);
  const FileFormat format = given ? *given : path.parsed(format_by_ending);
  if (format != FileFormat::csv)
    refuse_keys(keys, {"delimiter", "encoding", "decimal_separator", "skip_rows"}, "is only for CSV files; remove it");
  if (format == FileFormat::parquet)
    refuse_keys(keys, {"date_format", "null_values"}, "is not for Parquet files; remove it");
  return {pattern, format, read_reading_options(keys)};
}

/// Types are left out, since `on_schema_change` governs them.
std::string definition_of(const SourceFiles& files) {
  return digest(files.pattern + join(files.options.entries, "", [](const Option& option) {
                  return option.key.starts_with("column_types.") ? "" : formatted("\n{}={}", option.key, option.value);
                }));
}

}  // namespace

std::string_view to_string(FileFormat format) {
  if (format == FileFormat::parquet) return "parquet";
  return format == FileFormat::csv ? "csv" : "jsonl";
}

Source read_source(const std::string& group, const Setting& table, const Project& project) {
  if (table.kind != Setting::Kind::table) {
    table.refuse(formatted("belongs under a table's name, as in [sources.{}.events]", group));
  }
  const Keys of_files{"format",      "column_types", "delimiter",  "encoding", "decimal_separator",
                      "date_format", "skip_rows",    "null_values"};
  Keys known{"event_time", "event_time_format", "partition_key", "connection", "schema", "identifier",
             "database",   "changes",           "changes_since", "sql",        "path",   "freshness"};
  known.insert(known.end(), of_files.begin(), of_files.end());

  Source source;
  source.name = formatted("{}.{}", group, table.key);
  const SettingsReader keys{table, formatted("[sources.{}]", source.name), known};
  source.relation = {keys.text("database"), keys.text("schema", group), keys.text("identifier", table.key)};
  source.event_time = read_event_time(keys);
  source.changes = read_changes(keys, project.zone);
  source.partition_key = keys.columns("partition_key");
  source.where = table.where;
  source.freshness = keys.parsed("freshness", parse_age);
  if (source.freshness && !source.event_time && (!source.changes || source.changes->column.empty()))
    keys.find("freshness")->refuse("needs `event_time`, to name the column that shows how old a row is");
  if (const Setting* path = keys.find("path")) {
    source.files = read_files(keys, *path);
    source.relation.schema = "the files of " + group;
    source.connection = to_string(source.relation);
    source.definition = definition_of(*source.files);
    return source;
  }
  refuse_keys(keys, of_files, "is only for a source with a `path`; remove it");
  if (const Setting* sql = keys.find("sql")) {
    refuse_keys(keys, {"database", "schema", "identifier"}, "does not go with `sql`; name the table in the query");
    source.sql = trim(without_terminator(sql->text()));
    if (source.sql.empty()) sql->refuse("must be a query");
    source.relation.schema = "the query of " + group;
    source.definition = digest(source.sql);
  }
  if (const Setting* connection = keys.find("connection")) {
    source.connection = find_connection(project, connection->text(), connection->where).name;
  }
  return source;
}

}  // namespace sluice
