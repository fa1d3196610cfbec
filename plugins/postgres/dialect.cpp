#include "plugins/postgres/dialect.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "plugins/postgres/column_type.hpp"
#include "plugins/postgres/connection.hpp"
#include "plugins/postgres/hidden_rows.hpp"
#include "plugins/postgres/locking.hpp"
#include "plugins/postgres/privileges.hpp"
#include "plugins/postgres/replica_identity.hpp"
#include "plugins/postgres/settings.hpp"
#include "plugins/postgres/syntax.hpp"
#include "plugins/postgres/table_config.hpp"

namespace sluice::postgres {
namespace {

constexpr std::size_t longest_name = 63;
constexpr std::int64_t most_numeric_digits = 1000;
constexpr int microsecond_digits = 6;
// Each dropped table takes several of the few thousand locks that a server has by default.
constexpr std::size_t tables_per_drop = 200;

constexpr std::string_view is_table_or_view = "relkind IN ('r', 'p', 'f', 'v', 'm')";

// A deterministic collation calls text equal only if its bytes are ("Collation Support" in the manual).
constexpr std::string_view columns_query = R"(
WITH c AS MATERIALIZED (SELECT place, oid, relkind, {} AS hidden_rows
  FROM unnest({}) WITH ORDINALITY wanted (name, place) JOIN pg_class c ON oid = to_regclass(name) AND {})
SELECT place, c.relkind, hidden_rows, a.attname::text,
  c.relkind IN ('r', 'p') AND a.atttypid IN ('text'::regtype, 'varchar'::regtype)
  AND (SELECT collisdeterministic FROM pg_collation WHERE oid = a.attcollation), base.*
FROM c LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN LATERAL ({}) base ON true ORDER BY place, a.attnum)";

TableKind to_kind(const Cell& relkind) { return relkind == "v" || relkind == "m" ? TableKind::view : TableKind::table; }

/// IF NOT EXISTS still fails if another session creates the object at the same time. A second try then succeeds.
void create_despite_races(const std::function<void()>& create) {
  try {
    create();
  } catch (const Error& error) {
    const auto is_duplicate = [&](std::string_view state) { return has_state(error, state); };
    if (std::ranges::none_of(std::array{"23505", "42P06", "42P07", "42710"}, is_duplicate)) throw;
    create();
  }
}

/// Another database may have types that this one lacks. Their values arrive as text, and stay so.
TableSpec with_known_types(Connection& connection, TableSpec spec) {
  std::vector<Column*> copied;
  for (Column& column : spec.columns) {
    const bool may_be_unknown = column.kind == TypeKind::text || column.kind == TypeKind::other;
    if (may_be_unknown && column.type.empty() && !column.own_type.empty()) copied.push_back(&column);
  }
  if (copied.empty()) return spec;
  const auto look_up = [](const Column* column) { return formatted("to_regtype({})", quoted_text(column->own_type)); };
  const Row found = connection.fetch("SELECT " + join(copied, ", ", look_up)).at(0);
  for (const auto& [column, type] : std::views::zip(copied, found)) {
    if (type) continue;
    if (spec.role == Role::target) {
      connection.warn(
          formatted("column {} is text, since this database has no type {}; to keep the type, create it and run with "
                    "--full-refresh",
                    column->name, column->own_type));
    }
    column->own_type = "text";
  }
  return spec;
}

}  // namespace

PostgresDialect::PostgresDialect(const Options& options) {
  for (const auto& [schema, model] : options.table("project_model").entries)
    project_.emplace(exact(schema), exact(model));
}

std::string PostgresDialect::now_ms() const { return "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"; }

std::string PostgresDialect::schema_oid(const Relation& schema) const {
  return formatted("to_regnamespace({})",
                   schema.schema.empty() ? "quote_ident(current_schema())" : quoted_text(name(schema.schema)));
}

std::vector<Table> PostgresDialect::list_tables(Connection& connection, const Relation& schema) const {
  std::vector<Table> tables;
  for (const Row& row : connection.fetch(
           formatted("SELECT relname::text, relkind FROM pg_class WHERE relnamespace = {} AND {} ORDER BY 1",
                     schema_oid(schema), is_table_or_view))) {
    tables.push_back({.name = row.at(0).value_or(""), .kind = to_kind(row.at(1))});
  }
  return tables;
}

std::vector<Table> PostgresDialect::describe_tables(Connection& connection, const std::vector<Relation>& relations,
                                                    Detail /*detail*/) const {
  std::vector<Table> tables;
  std::vector<std::string> names;
  for (const Relation& each : relations) {
    tables.push_back({.name = exact(each.name)});
    names.push_back(relation(each));
  }
  for (const Row& row :
       connection.fetch(catalog_read(formatted(columns_query, hidden_rows_message(), text_array(names),
                                               is_table_or_view, ColumnType::query("a.atttypid", "a.atttypmod"))))) {
    Table& table = tables.at(static_cast<std::size_t>(to_integer(row.at(0)) - 1));
    table.kind = to_kind(row.at(1));
    table.hidden_rows = row.at(2).value_or("");
    const Cell& name = row.at(3);
    if (!name) continue;
    table.columns.push_back(to_column(*name, ColumnType::read(std::span{row}.subspan(5))));
    table.columns.back().compares_exactly = row.at(4) == "true";
  }
  return tables;
}

Table PostgresDialect::describe_table(Connection& connection, const Relation& relation) const {
  return describe_tables(connection, {relation}, Detail::all).front();
}

// A key holds across partitions, but not across tables that inherit from this one.
std::vector<std::string> PostgresDialect::primary_key(Connection& connection, const Relation& table) const {
  constexpr std::string_view query = R"(
SELECT attname::text FROM pg_constraint JOIN pg_class c ON c.oid = conrelid
JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
WHERE conrelid = to_regclass({}) AND contype = 'p'
  AND (relkind = 'p' OR NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = conrelid))
ORDER BY array_position(conkey, attnum))";
  std::vector<std::string> names;
  for (const Row& row : connection.fetch(formatted(query, quoted_text(relation(table))))) {
    names.push_back(row.at(0).value_or(""));
  }
  return names;
}

std::string PostgresDialect::quote(std::string_view exact_name) const {
  if (exact_name.size() <= longest_name) return Dialect::quote(exact_name);
  throw Error{ErrorKind::fatal, formatted("the name {} has {} bytes, and PostgreSQL would cut it to {}; shorten it",
                                          exact_name, exact_name.size(), longest_name)};
}

std::string PostgresDialect::literal(const Column& type, std::string_view value) const {
  if (type.kind == TypeKind::binary) return formatted("decode({}, 'hex')", quoted_text(value));
  return Dialect::literal(type, value);
}

std::string PostgresDialect::type_for(const Column& foreign) const {
  switch (foreign.kind) {
    case TypeKind::binary: return "BYTEA";
    case TypeKind::text:
      if (foreign.family == "uuid" || foreign.family == "json") return foreign.family;
      return foreign.length < 1 || foreign.length > longest_varchar ? "TEXT" : Dialect::type_for(foreign);
    case TypeKind::integer:
      if (foreign.length <= 64) break;
      return formatted("NUMERIC({},0)", std::ceil(static_cast<double>(foreign.length - 1) * std::log10(2.0)));
    case TypeKind::decimal:
      if (foreign.length == Column::unlimited || foreign.length > most_numeric_digits) return "NUMERIC";
      return formatted("NUMERIC({},{})", foreign.length, foreign.scale);
    case TypeKind::time:
    case TypeKind::timestamp:
    case TypeKind::timestamp_tz:
      if (foreign.scale <= microsecond_digits) break;
      throw Error{ErrorKind::fatal,
                  formatted("column {} has nanoseconds, and PostgreSQL keeps microseconds; cast it to "
                            "microseconds or to text",
                            foreign.name)};
    default: break;
  }
  return Dialect::type_for(foreign);
}

// `=` ignores letter case in citext and in some collations, and padding in char(n). So the bytes are compared too,
// after concat, which keeps the padding. The `=` stays because it can use an index.
std::string PostgresDialect::condition(const Condition& condition) const {
  std::string sql = Dialect::condition(condition);
  if (condition.test != Test::identical || condition.column.kind != TypeKind::text) return sql;
  // For the usual types a bytewise collation does the same in a third of the time, and listing asks it of every row.
  const std::string& type = condition.column.type;
  if (type == "text" || type.starts_with("character varying")) {
    return formatted(R"({} AND {} COLLATE "C" = {})", sql, quote(condition.column.name), quoted_text(condition.value));
  }
  return formatted("{} AND convert_to(concat({}), 'UTF8') = convert_to({}, 'UTF8')", sql, quote(condition.column.name),
                   quoted_text(condition.value));
}

// An array is hashed by its element type's own rule, so values that are equal, like 1.0 and 1.00, share a slot.
std::string PostgresDialect::hash_slot(const Column& column, int modulus) const {
  return formatted("(hash_array(ARRAY[{}]) & 2147483647) % {}", quote(column.name), modulus);
}

// A row's text quotes an empty value and leaves a NULL out. Not every type has a hash function of its own.
std::vector<std::string> PostgresDialect::checksum_aggregates(const std::vector<Column>& columns) const {
  return {"count(*)", formatted("sum(hashtextextended(ROW({})::text, 0))", column_list(column_names(columns)))};
}

// EXTRACT gives a numeric, which is slower.
std::string PostgresDialect::time_group(const Column& time, std::int64_t step) const {
  if (time.kind != TypeKind::timestamp && time.kind != TypeKind::timestamp_tz) return Dialect::time_group(time, step);
  return formatted("floor(date_part('epoch', {}) / {})", quote(time.name), step);
}

// What a view or a foreign table does is not known.
bool PostgresDialect::scans_whole_table(Connection& connection, const Relation& table,
                                        const std::string& exact_column) const {
  return !connection
              .fetch(formatted(R"(
SELECT FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = {}
WHERE c.oid = to_regclass({}) AND (relkind = 'p' OR relkind IN ('r', 'm') AND NOT relhassubclass)
  AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indkey[0] = a.attnum AND indisvalid)
  AND NOT EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = c.oid AND a.attnum = ANY (partattrs)))",
                               quoted_text(exact_column), quoted_text(relation(table))))
              .empty();
}

std::string PostgresDialect::update_matching(const Relation& table, const Relation& stage,
                                             const std::vector<std::string>& exact_columns,
                                             std::string_view condition) const {
  std::vector<std::string> columns;
  columns.reserve(exact_columns.size());
  for (const std::string& column : exact_columns) columns.push_back(quote(column));
  return with_skipped_check(Dialect::update_matching(table, stage, exact_columns, condition), relation(table),
                            relation(stage), columns, condition);
}

void PostgresDialect::create_schema(Connection& connection, const Relation& schema) const {
  // Even IF NOT EXISTS demands the right to create schemas.
  if (connection.fetch(select_row(schema_oid(schema))).at(0).at(0)) return;
  create_despite_races([&] { Dialect::create_schema(connection, {.schema = schema.schema}); });
}

// The statements of one request share a transaction, so no other session ever sees the default privileges.
std::int64_t PostgresDialect::create(Connection& connection, const TableSpec& spec, const std::string& definition,
                                     Step step) const {
  // A crash empties an unlogged table. The publish notices, since it counts the staged rows.
  const std::string sql = formatted("CREATE {}TABLE {}", spec.role == Role::stage ? "UNLOGGED " : "", definition);
  const std::string table = relation(spec.relation);
  if (spec.role == Role::target && !spec.is_build) return connection.execute(sql, step);
  try {
    return connection.execute(
        formatted("{}\n; {}", sql, spec.role == Role::state ? identify_new_table(table) : revoke_all({table})), step);
  } catch (Error& error) {
    error.statement = sql;
    throw;
  }
}

void PostgresDialect::create_table(Connection& connection, const TableSpec& spec) const {
  const TableSpec possible = with_known_types(connection, spec);
  const std::string table = relation(spec.relation);
  std::string definition = "IF NOT EXISTS " + table;
  if (possible.columns.empty()) {
    definition +=
        formatted(" AS SELECT * FROM {}{}", derived_table(spec.query), spec.role == Role::state ? "" : " WHERE 1 = 0");
  } else {
    definition += formatted(" ({})", column_definitions(possible.columns));
  }
  create_despite_races([&] { create(connection, spec, definition, Step::define); });
}

std::int64_t PostgresDialect::stage(Connection& connection, const TableSpec& spec) const {
  return create(connection, spec, formatted("{} AS {}", relation(spec.relation), spec.query), Step::stage);
}

// OR REPLACE resets the options that it does not repeat, such as security_invoker.
void PostgresDialect::create_view(Connection& connection, const Relation& view, const std::string& query) const {
  const std::string head = "CREATE OR REPLACE VIEW " + relation(view);
  const std::string with_its_options = code_block(
      formatted("options text := (SELECT ' WITH (' || array_to_string(reloptions, ', ') || ')' FROM pg_class "
                "WHERE oid = to_regclass({}) AND relkind = 'v');",
                quoted_text(relation(view))),
      formatted("EXECUTE concat({}, options, {});", quoted_text(head), quoted_text(" AS " + query)));
  try {
    create_despite_races([&] { execute_yielding(connection, with_its_options); });
    return;
  } catch (Error& error) {
    error.statement = formatted("{} AS {}", head, query);
    // OR REPLACE can only add columns at the end of a view, and cannot replace a table.
    if (!has_state(error, "42P16") && !has_state(error, "42809")) throw;
  }
  replace_with_view(connection, view, query);
}

void PostgresDialect::drop(Connection& connection, const std::vector<Relation>& relations, TableKind kind) const {
  for (const auto some : relations | std::views::chunk(tables_per_drop)) {
    connection.execute(formatted("DROP {} IF EXISTS {}", kind == TableKind::view ? "VIEW" : "TABLE",
                                 join(some, ", ", [&](const Relation& each) { return relation(each); })),
                       Step::define);
  }
}

void PostgresDialect::configure(Connection& connection, const TableSpec& spec, TableKind kind) const {
  if (spec.is_build) connection.execute(revoke_all({relation(spec.relation)}), Step::define);
  if (!spec.grants.entries.empty())
    connection.execute(grant_statement(*this, spec.relation, spec.grants), Step::define);
  if (kind == TableKind::table && !spec.is_build) sync_indexes(connection, *this, spec, spec.relation);
}

// The server notices a dead client only when it next writes to it, and never notices a stalled one.
void PostgresDialect::recover(Connection& connection, const std::string& invocation_id) const {
  connection.fetch(
      formatted("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = {} AND "
                "datname = current_database() AND pid <> pg_backend_pid() AND pg_has_role(usesysid, 'USAGE')",
                quoted_text(application_name(invocation_id))));
}

}  // namespace sluice::postgres
