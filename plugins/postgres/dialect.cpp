#include "plugins/postgres/dialect.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <ranges>

#include <sluice/sdk/text.hpp>
#include <sluice/sdk/transaction.hpp>

#include "plugins/postgres/connection.hpp"
#include "plugins/postgres/profile.hpp"
#include "plugins/postgres/replacement.hpp"
#include "plugins/postgres/syntax.hpp"

namespace sluice::postgres {
namespace {

constexpr std::size_t longest_name = 63;
constexpr std::int64_t most_numeric_digits = 1000;
constexpr int microsecond_digits = 6;
// Each dropped table takes several of the few thousand locks that a server has by default.
constexpr std::size_t tables_per_drop = 200;

constexpr std::string_view is_table_or_view = "relkind IN ('r', 'p', 'f', 'v', 'm')";

// A domain counts as the type that it is made of. Sizes are kept where `describe` can learn them too, so that the two
// always agree. A deterministic collation calls text equal only if its bytes are ("Collation Support" in the manual).
constexpr std::string_view columns_of_relation = R"(
SELECT c.relkind, a.attname, base.*,
  c.relkind IN ('r', 'p') AND a.atttypid IN ('text'::regtype, 'varchar'::regtype)
  AND (SELECT collisdeterministic FROM pg_collation WHERE oid = a.attcollation) FROM pg_class c
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN LATERAL (
  WITH RECURSIVE chain (id, size) AS (
    SELECT a.atttypid, a.atttypmod
    UNION ALL SELECT typbasetype, typtypmod FROM chain JOIN pg_type ON oid = id WHERE typtype = 'd')
  SELECT format_type(id, CASE WHEN typname IN ('varchar', 'bpchar', 'numeric', 'time', 'timestamp', 'timestamptz')
                              THEN size ELSE -1 END), typtype
  FROM chain, LATERAL (SELECT typname, typtype FROM pg_type WHERE oid = id LIMIT 1) t WHERE typtype <> 'd'
) base ON true)";

TableKind to_kind(const Cell& relkind) { return relkind == "v" || relkind == "m" ? TableKind::view : TableKind::table; }

/// IF NOT EXISTS looks before it creates, so the loser of a race fails. By then the winner has committed.
void create_despite_races(const std::function<void()>& create) {
  try {
    create();
  } catch (const Error& error) {
    const auto is_duplicate = [&](std::string_view state) { return has_state(error, state); };
    if (std::ranges::none_of(std::array{"23505", "42P06", "42P07", "42710"}, is_duplicate)) throw;
    create();
  }
}

}  // namespace

std::string PostgresDialect::now_ms() const { return "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"; }

std::string PostgresDialect::schema_oid(const Relation& schema) const {
  return formatted("to_regnamespace({})",
                   schema.schema.empty() ? "quote_ident(current_schema())" : quoted_text(name(schema.schema)));
}

std::vector<Table> PostgresDialect::list_tables(Connection& connection, const Relation& schema) const {
  std::vector<Table> tables;
  for (const Row& row :
       connection.fetch(formatted("SELECT relname, relkind FROM pg_class WHERE relnamespace = {} AND {} ORDER BY 1",
                                  schema_oid(schema), is_table_or_view))) {
    tables.push_back({.name = row.at(0).value_or(""), .kind = to_kind(row.at(1))});
  }
  return tables;
}

Table PostgresDialect::describe_table(Connection& connection, const Relation& relation) const {
  Table table{.name = exact(relation.name)};
  for (const Row& row :
       connection.fetch(formatted("{} WHERE c.oid = to_regclass({}) AND {} ORDER BY a.attnum", columns_of_relation,
                                  quoted_text(this->relation(relation)), is_table_or_view))) {
    table.kind = to_kind(row.at(0));
    if (!row.at(1)) continue;
    table.columns.push_back(to_column(*row.at(1), row.at(2).value_or(""), row.at(3) == "e"));
    table.columns.back().compares_exactly = row.at(4) == "true";
  }
  return table;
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

// `=` overlooks letter case in citext and in some collations, and padding in char(n). concat keeps the padding, bytes
// have no collation, and the first comparison can still use an index.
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

void PostgresDialect::create_schema(Connection& connection, const Relation& schema) const {
  // Even IF NOT EXISTS demands the right to create schemas.
  if (connection.fetch(select_row(schema_oid(schema))).at(0).at(0)) return;
  create_despite_races([&] { Dialect::create_schema(connection, {.schema = schema.schema}); });
}

void PostgresDialect::create_table(Connection& connection, const TableSpec& spec) const {
  create_despite_races([&] { Dialect::create_table(connection, spec); });
}

// A crash empties an unlogged table. The publish notices, since it counts the staged rows.
std::int64_t PostgresDialect::stage(Connection& connection, const TableSpec& spec) const {
  if (spec.role != Role::stage) return Dialect::stage(connection, spec);
  return connection.execute(formatted("CREATE UNLOGGED TABLE {} AS {}", relation(spec.relation), spec.query),
                            Step::stage);
}

void PostgresDialect::create_view(Connection& connection, const Relation& view, const std::string& query) const {
  try {
    create_despite_races([&] { Dialect::create_view(connection, view, query); });
    return;
  } catch (const Error& error) {
    // OR REPLACE can only add columns at the end.
    if (!has_state(error, "42P16")) throw;
  }
  const Replacement replacement{connection, relation(view)};
  const std::vector<std::string> statements = replacement.statements(
      formatted("CREATE VIEW {} AS {}", relation(view), query), TableKind::view, connection.describe(query));
  in_transaction(connection, [&] {
    for (const std::string& sql : statements) connection.execute(sql, Step::define);
  });
}

void PostgresDialect::drop(Connection& connection, const std::vector<Relation>& relations, TableKind kind) const {
  for (const auto some : relations | std::views::chunk(tables_per_drop)) {
    connection.execute(formatted("DROP {} IF EXISTS {}", kind == TableKind::view ? "VIEW" : "TABLE",
                                 join(some, ", ", [&](const Relation& each) { return relation(each); })),
                       Step::define);
  }
}

Swap PostgresDialect::swap(Connection& connection, const Relation& target, const Table& old,
                           const TableSpec& build) const {
  if (!old.exists()) return Dialect::swap(connection, target, old, build);
  const std::string table = relation(target);
  const std::string built = relation(build.relation);
  const std::vector<Column> columns = describe_table(connection, build.relation).columns;
  const Replacement replacement{connection, table};
  if (replacement.only_refill_is_safe() && old.kind == TableKind::table && columns == old.columns) {
    // With row security off, a policy that would hide rows from the DELETE is an error.
    return {.in_transaction = {"SET LOCAL row_security = off", "DELETE FROM " + table,
                               formatted("INSERT INTO {} OVERRIDING SYSTEM VALUE SELECT * FROM {}", table, built),
                               "DROP TABLE " + built}};
  }
  return {.in_transaction = replacement.statements(formatted("ALTER TABLE {} RENAME TO {}", built, name(target.name)),
                                                   TableKind::table, columns)};
}

// The server notices a dead client only when it next talks to it, and a stalled one never.
void PostgresDialect::recover(Connection& connection, const std::string& invocation_id) const {
  connection.fetch(
      formatted("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = {} AND "
                "datname = current_database() AND pid <> pg_backend_pid() AND pg_has_role(usesysid, 'USAGE')",
                quoted_text(application_name(invocation_id))));
}

}  // namespace sluice::postgres
