// DuckDB keeps no trace of its writes, so a table is watched by a checksum.

#include <sluice/sdk/text.hpp>

#include "plugins/ddl/tokens.hpp"
#include "plugins/duckdb/dialect.hpp"

namespace sluice::duck {
namespace {

// The catalog lists every built-in function before it filters, which takes a while.
constexpr std::string_view session_query = R"(
SELECT 'setting' AS kind, concat_ws(' ', version(), current_schemas(true)::VARCHAR) AS value
UNION ALL SELECT 'setting', concat(name, '=', value) FROM duckdb_settings() WHERE lower(name) IN (
  'timezone', 'calendar', 'default_collation', 'default_null_order', 'default_order', 'ieee_floating_point_ops',
  'integer_division', 'old_implicit_casting', 'preserve_identifier_case', 'scalar_subquery_error_on_multiple_rows')
UNION ALL SELECT 'setting', concat(type_name, logical_type, labels::VARCHAR) FROM duckdb_types()
  WHERE NOT internal AND database_name <> 'temp'
UNION ALL SELECT 'function', lower(function_name) FROM duckdb_functions() WHERE NOT internal
ORDER BY ALL)";

/// The catalog puts the name of a cast's type in quotes, until the database is next opened.
std::string with_plain_types(std::string sql) {
  const std::vector<ddl::Token> tokens = ddl::tokenize(sql, sql_rules);
  for (std::size_t at = tokens.size(); at-- > 1;) {
    const ddl::Token& name = tokens[at];
    if (name.kind != ddl::Token::Kind::quoted_name || !tokens[at - 1].is("as") || name.value != to_upper(name.value))
      continue;
    std::size_t outer = at;
    while (outer > 1 && tokens[outer].depth >= name.depth) --outer;
    if (ddl::is_any(tokens[outer - 1], {"cast", "try_cast"}) && is_plain_identifier(replace_all(name.value, " ", "_")))
      sql.replace(name.begin, name.end - name.begin, name.value);
  }
  return sql;
}

std::string query_in(const std::string& create_view) {
  const std::vector<ddl::Token> tokens = ddl::tokenize(create_view, sql_rules);
  const ddl::Tokens query = ddl::from_first(tokens, {"as"});
  return query.size() > 1 ? ddl::text_of(create_view, query.subspan(1)) : "";
}

}  // namespace

std::vector<Watch> DuckDialect::watch(Connection& connection, const std::vector<Relation>& relations,
                                      WatchExtras extras) const {
  std::vector<Watch> watches;
  for (const Relation& each : relations) {
    Table table = describe_table(connection, each);
    Watch& watch = watches.emplace_back(watch_of(each, table));
    if (!table.exists() || !watch.obstacle.empty()) continue;

    // A name of two parts may begin with a database, and one of a single part may be anywhere on the search path.
    const auto is_named = [&](std::string_view column, const std::string& part) {
      return part.empty() ? "true" : formatted("lower({}) = lower({})", column, text_literal(exact(part)));
    };
    const std::string place = formatted("{} AND ({} OR {})", is_named("database_name", each.catalog),
                                        is_named("schema_name", each.schema), is_named("database_name", each.schema));
    if (table.kind == TableKind::view) {
      const Rows views = read_catalog(
          connection,
          formatted("SELECT database_name, schema_name, sql FROM duckdb_views() WHERE NOT internal AND {} AND {}",
                    place, is_named("view_name", each.name)));
      if (views.size() == 1) {
        watch.relation = {views[0].at(0).value_or(""), views[0].at(1).value_or(""), watch.relation.name};
        watch.query = query_in(with_plain_types(views[0].at(2).value_or("")));
      }
      if (watch.query.empty()) watch.obstacle = "it is a file, or a view whose query is not known";
      continue;
    }

    // So that all the spellings of a table share one scan.
    const Rows homes = read_catalog(
        connection, formatted("SELECT database_name, schema_name, table_name FROM duckdb_tables() WHERE {} AND {}",
                              place, is_named("table_name", each.name)));
    if (homes.size() == 1)
      watch.relation = {homes[0].at(0).value_or(""), homes[0].at(1).value_or(""), homes[0].at(2).value_or("")};

    // The described type of a column lacks its collation.
    const auto collation = [&](const Column& column) {
      const std::string sample = formatted("coalesce(any_value({}), 'a')", quote(column.name));
      return column.type == "VARCHAR" ? formatted(", {0} = 'A', {0} = 'á', {0} < 'B'", sample) : "";
    };
    watch.shape += row_text(read_catalog(connection, formatted("SELECT count(*){} FROM {} WHERE false",
                                                               join(table.columns, "", collation), relation(each)))
                                .at(0));
    // 0.0 and -0.0 hash alike.
    std::string more;
    for (const Column& column : std::vector{table.columns}) {
      if (column.type != "DOUBLE" && column.type != "FLOAT") continue;
      table.columns.push_back({formatted("sluice_sign_{}", table.columns.size()), "BOOLEAN", TypeKind::boolean});
      more += formatted(", signbit({}) AS {}", quote(column.name), table.columns.back().name);
    }
    std::string rows = formatted("SELECT *{} FROM {}", more, relation(each));
    watch.checksum_sql = checksums({.columns = table.columns, .query = rows});
    watch.window_checksums_sql = window_checksums(table.columns, rows);
    // A checkpoint may give rows other rowids once some have been deleted.
    rows = formatted("SELECT *, row_number() OVER () AS sluice_place{} FROM {}", more, relation(each));
    table.columns.push_back({.name = "sluice_place", .type = "BIGINT", .kind = TypeKind::integer, .length = 64});
    watch.version_sql = watch.ordered_checksum_sql = checksums({.columns = table.columns, .query = rows});
    if (!extras.attachments) continue;
    const std::string items = Attachments::query(formatted("{} AND {}", place, is_named("table_name", each.name)));
    watch.attachments = join(read_catalog(connection, formatted("FROM ({}) ORDER BY ALL", items)), "\n", row_text);
  }
  return watches;
}

SessionFacts DuckDialect::describe_session(Connection& connection) const {
  // In quotes, or in a view, these are columns to look at.
  SessionFacts facts{.names = {"rowid", "user", "current_catalog", "current_date", "current_role", "current_schema",
                               "current_time", "current_timestamp", "current_user", "localtime", "localtimestamp",
                               "session_user"}};
  for (const Row& row : read_catalog(connection, std::string{session_query})) {
    if (row.at(0) == "function") {
      const std::string& name = facts.functions.emplace_back(row.at(1).value_or(""));
      if (name.find_first_of("abcdefghijklmnopqrstuvwxyz") == std::string::npos)
        facts.obstacle = formatted("the operator {} is the database's own, and may read anything", name);
    } else {
      facts.settings += row.at(1).value_or("") + "\n";
    }
  }
  return facts;
}

}  // namespace sluice::duck
