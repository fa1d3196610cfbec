// What this file says of Snowflake comes from its documentation. It was tested on a stand-in, not on Snowflake itself.

#include "plugins/snowflake/dialect.hpp"

#include <algorithm>
#include <array>

#include <sluice/sdk/text.hpp>

#include "plugins/odbc/connection.hpp"

namespace sluice::snowflake {
namespace {

// What VARCHAR and BINARY hold when no length is given. Results of no stated length are described as longer still.
constexpr std::int64_t default_text_length = 16'777'216;
constexpr std::int64_t default_binary_length = 8'388'608;
constexpr std::int64_t most_digits = 38;

struct KnownType {
  std::string_view name;
  TypeKind kind;
};

constexpr auto known_types = std::to_array<KnownType>({
    {"BOOLEAN", TypeKind::boolean},
    {"NUMBER", TypeKind::decimal},
    {"FLOAT", TypeKind::floating},
    {"VARCHAR", TypeKind::text},
    {"CHAR", TypeKind::text},
    {"TEXT", TypeKind::text},
    {"BINARY", TypeKind::binary},
    {"VARBINARY", TypeKind::binary},
    {"DATE", TypeKind::date},
    {"TIME", TypeKind::time},
    {"TIMESTAMP_NTZ", TypeKind::timestamp},
    {"TIMESTAMP_LTZ", TypeKind::timestamp_tz},
    {"TIMESTAMP_TZ", TypeKind::timestamp_tz},
});

bool is_letter_or_digit(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'); }

/// Matches the name and perhaps others, since LIKE ignores case, and needs no escapes.
std::string like_pattern(std::string name) {
  std::ranges::replace_if(name, [](char c) { return !is_letter_or_digit(c) && c != '_'; }, '%');
  return name;
}

std::string sized(std::string_view type, std::int64_t length, std::int64_t default_length) {
  return length == Column::unlimited || length == default_length
             ? std::string{type}
             : formatted("{}({})", type, std::max<std::int64_t>(length, 1));
}

std::int64_t digits_for_bits(std::int64_t bits) {
  constexpr double digits_per_bit = 0.30103;
  const auto digits = static_cast<std::int64_t>(static_cast<double>(bits - 1) * digits_per_bit) + 1;
  return bits == Column::unlimited ? most_digits : std::min(digits, most_digits);
}

bool is_designed(const TableSpec& spec) {
  return spec.role == Role::target && (spec.hybrid || !spec.cluster_by.empty());
}

bool have_same_columns(const Table& old, const Table& built) {
  return old.columns.size() == built.columns.size() && std::ranges::is_permutation(old.columns, built.columns);
}

}  // namespace

Column to_column(std::string name, std::string type) {
  Column column{.name = std::move(name), .type = std::move(type)};
  const std::string_view spelled = column.type;
  const std::size_t open = spelled.find_first_of("( ");
  const auto* known = std::ranges::find(known_types, spelled.substr(0, open), &KnownType::name);
  if (known == known_types.end()) return column;

  std::vector<std::string> sizes;
  if (spelled.contains('(')) sizes = split(spelled.substr(open + 1, spelled.find(')') - open - 1), ',');
  const auto size = [&](std::size_t index, std::int64_t fallback) {
    return index < sizes.size() ? to_integer(sizes[index]) : fallback;
  };
  column.kind = known->kind;
  switch (column.kind) {
    case TypeKind::decimal:
      column.length = size(0, most_digits);
      column.scale = static_cast<int>(size(1, 0));
      break;
    case TypeKind::floating: column.length = 64; break;
    case TypeKind::text:
    case TypeKind::binary: {
      const std::int64_t plenty = column.kind == TypeKind::text ? default_text_length : default_binary_length;
      if (size(0, plenty) < plenty) column.length = size(0, plenty);
      break;
    }
    case TypeKind::time:
    case TypeKind::timestamp:
    case TypeKind::timestamp_tz: column.scale = static_cast<int>(size(0, 9)); break;
    default: break;
  }
  return column;
}

std::vector<Column> to_columns(const Rows& description) {
  std::vector<Column> columns;
  columns.reserve(description.size());
  for (const Row& row : description) columns.push_back(to_column(row.at(0).value_or(""), row.at(1).value_or("")));
  return columns;
}

std::string transaction_name(std::string_view invocation_id) {
  std::string name = "SLUICE_" + to_upper(invocation_id);
  std::ranges::replace_if(name, std::not_fn(is_letter_or_digit), '_');
  return name;
}

std::string SnowflakeDialect::now_ms() const { return "DATE_PART(EPOCH_MILLISECOND, CURRENT_TIMESTAMP())"; }

// SHOW is quicker than INFORMATION_SCHEMA. Its columns vary by release, so the pipe operator picks them by name.
// https://docs.snowflake.com/en/sql-reference/operators-flow
Rows SnowflakeDialect::show(Connection& connection, std::string_view what, const Relation& like,
                            std::string_view columns) const {
  const std::string filter = like.name.empty() ? "" : formatted(" LIKE '{}'", like_pattern(exact(like.name)));
  return connection.fetch(
      formatted("SHOW {}{} IN SCHEMA {} ->> SELECT {} FROM $1", what, filter, relation(like.sibling("")), columns));
}

std::vector<Table> SnowflakeDialect::objects_like(Connection& connection, const Relation& like) const {
  std::vector<Table> tables;
  try {
    for (const Row& row : show(connection, "OBJECTS", like, R"("name", "kind", "is_hybrid")")) {
      const bool hybrid = row.at(2) == "Y";
      tables.push_back({.name = row.at(0).value_or(""),
                        .kind = row.at(1).value_or("").contains("VIEW") ? TableKind::view : TableKind::table,
                        .hybrid = hybrid,
                        .delete_lock = hybrid ? Lock::row : Lock::unknown});
    }
  } catch (const Error& error) {
    if (error.kind != ErrorKind::not_found) throw;
  }
  return tables;
}

std::vector<Table> SnowflakeDialect::list_tables(Connection& connection, const Relation& schema) const {
  return objects_like(connection, schema.sibling(""));
}

Table SnowflakeDialect::describe_table(Connection& connection, const Relation& relation) const {
  const std::vector<Table> similar = objects_like(connection, relation);
  const auto found = std::ranges::find(similar, exact(relation.name), &Table::name);
  if (found == similar.end()) return {.name = exact(relation.name)};
  Table table = *found;
  try {
    table.columns = to_columns(connection.fetch("DESCRIBE TABLE " + this->relation(relation)));
  } catch (const Error& error) {
    // A view that no longer compiles has no columns, but can still be replaced.
    const bool broken = error.kind == ErrorKind::fatal || error.kind == ErrorKind::not_found;
    if (table.kind != TableKind::view || !broken) throw;
  }
  return table;
}

std::string SnowflakeDialect::fold(std::string_view plain_name) const { return to_upper(plain_name); }

// Backslash is an escape. https://docs.snowflake.com/en/sql-reference/data-types-text
std::string SnowflakeDialect::text_literal(std::string_view text) const {
  return Dialect::text_literal(replace_all(text, "\\", "\\\\"));
}

// A bound has its column's own type, as a mixed comparison would bring in a time zone.
std::string SnowflakeDialect::literal(const Column& type, std::string_view value) const {
  switch (type.kind) {
    case TypeKind::binary: return formatted("TO_BINARY({}, 'HEX')", text_literal(value));
    case TypeKind::timestamp:
    case TypeKind::timestamp_tz: {
      const std::string_view widest = type.kind == TypeKind::timestamp ? "TIMESTAMP_NTZ" : "TIMESTAMP_TZ";
      return formatted("CAST({} AS {})", text_literal(odbc::with_offset_minutes(value)),
                       type.type.empty() ? widest : std::string_view{type.type});
    }
    default: return Dialect::literal(type, value);
  }
}

std::string SnowflakeDialect::type_for(const Column& foreign) const {
  switch (foreign.kind) {
    case TypeKind::integer: return formatted("NUMBER({},0)", digits_for_bits(foreign.length));
    case TypeKind::floating: return "FLOAT";
    case TypeKind::text: return sized("VARCHAR", foreign.length, default_text_length);
    case TypeKind::binary: return sized("BINARY", foreign.length, default_binary_length);
    case TypeKind::time: return formatted("TIME({})", foreign.scale);
    case TypeKind::timestamp: return formatted("TIMESTAMP_NTZ({})", foreign.scale);
    case TypeKind::timestamp_tz: return formatted("TIMESTAMP_TZ({})", foreign.scale);
    default: return Dialect::type_for(foreign);
  }
}

// `=` follows the column's collation. Bytes have none, and the first comparison still lets Snowflake prune.
std::string SnowflakeDialect::condition(const Condition& condition) const {
  std::string sql = Dialect::condition(condition);
  if (condition.test != Test::identical || condition.column.kind != TypeKind::text) return sql;
  return formatted("{} AND TO_BINARY({}, 'UTF-8') = TO_BINARY({}, 'UTF-8')", sql, quote(condition.column.name),
                   text_literal(condition.value));
}

// HASH is never NULL. It ignores collations, so text is folded to keep values that differ by case or blanks together.
std::string SnowflakeDialect::hash_slot(const Column& column, int modulus) const {
  const std::string name = quote(column.name);
  return formatted("MOD(ABS(HASH({})), {})", column.kind == TypeKind::text ? formatted("LOWER(TRIM({}))", name) : name,
                   modulus);
}

// Snowflake evaluates only some shapes of correlated subquery, and a join has no such limit.
// https://docs.snowflake.com/en/sql-reference/sql/delete
std::string SnowflakeDialect::delete_matching(const Relation& table, const Relation& stage,
                                              std::string_view condition) const {
  return formatted("DELETE FROM {} USING {} sluice_new WHERE {}", relation(table), relation(stage), condition);
}

// Even with IF NOT EXISTS, CREATE SCHEMA needs a right that a loader often lacks.
void SnowflakeDialect::create_schema(Connection& connection, const Relation& schema) const {
  try {
    show(connection, "OBJECTS", schema.sibling("sluice"), R"("name")");
  } catch (const Error& error) {
    if (error.kind != ErrorKind::not_found) throw;
    Dialect::create_schema(connection, schema);
  }
}

// Both kinds need their columns spelled out. https://docs.snowflake.com/en/user-guide/tables-hybrid-limitations
std::string SnowflakeDialect::designed_table(Connection& connection, const TableSpec& spec,
                                             std::string_view if_not_exists) const {
  if (spec.hybrid && spec.key.empty()) {
    throw Error{ErrorKind::fatal, "a hybrid table needs a primary key; set unique_key, or remove `hybrid`"};
  }
  if (spec.hybrid && !spec.cluster_by.empty()) {
    throw Error{ErrorKind::fatal, "a hybrid table cannot be clustered; remove cluster_by, or `hybrid`"};
  }
  const std::vector<Column> columns = spec.columns.empty() ? connection.describe(spec.query) : spec.columns;
  const std::string head =
      formatted("TABLE {}{} ({}", if_not_exists, relation(spec.relation), column_definitions(columns));
  if (!spec.hybrid) return formatted("CREATE {}) CLUSTER BY ({})", head, join(spec.cluster_by, ", "));

  const auto key_column = [&](const std::string& key) {
    const Column* column = find_column(columns, key);
    if (column == nullptr) column = find_column(columns, exact(key));
    if (column == nullptr)
      throw Error{ErrorKind::fatal, formatted("unique_key `{}` is not a column of the model", key)};
    return column->type.empty() ? name(column->name) : quote(column->name);
  };
  return formatted("CREATE HYBRID {}, PRIMARY KEY ({}))", head, join(spec.key, ", ", key_column));
}

void SnowflakeDialect::create_table(Connection& connection, const TableSpec& spec) const {
  if (is_designed(spec)) {
    connection.execute(designed_table(connection, spec, "IF NOT EXISTS "), Step::define);
  } else {
    Dialect::create_table(connection, spec);
  }
}

// A stage is transient, to cost no Fail-safe storage. It cannot be temporary, since another session publishes it.
// https://docs.snowflake.com/en/user-guide/tables-temp-transient
std::int64_t SnowflakeDialect::stage(Connection& connection, const TableSpec& spec) const {
  const std::string table = relation(spec.relation);
  if (is_designed(spec)) {
    connection.execute(designed_table(connection, spec, ""), Step::define);
    return connection.execute(formatted("INSERT INTO {} {}", table, spec.query), Step::stage);
  }
  const std::string head = spec.role == Role::stage
                               ? formatted("TRANSIENT TABLE {} DATA_RETENTION_TIME_IN_DAYS = 0", table)
                               : "TABLE " + table;
  connection.execute(formatted("CREATE {} AS {}", head, spec.query), Step::stage);
  return -1;
}

void SnowflakeDialect::create_view(Connection& connection, const Relation& view, const std::string& query) const {
  connection.execute(formatted("CREATE OR REPLACE VIEW {} COPY GRANTS AS {}", relation(view), query), Step::define);
}

void SnowflakeDialect::drop(Connection& connection, const std::vector<Relation>& relations, TableKind kind) const {
  for (const Relation& each : relations) {
    try {
      Dialect::drop(connection, {each}, kind);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::not_found) throw;  // IF EXISTS does not cover a missing schema.
    }
  }
}

// DDL commits, so it all goes in `alone`. A clone is atomic and keeps the old table's grants, which SWAP WITH would
// not. https://docs.snowflake.com/en/sql-reference/sql/create-clone
Swap SnowflakeDialect::swap(Connection& connection, const Relation& target, const Table& old,
                            const TableSpec& build) const {
  const std::string to = relation(target);
  const std::string from = relation(build.relation);
  Swap swap;
  if (old.kind != TableKind::table) {
    if (old.exists()) swap.alone.push_back("DROP VIEW IF EXISTS " + to);
    swap.alone.push_back(formatted("ALTER TABLE {} RENAME TO {}", from, to));
    return swap;
  }
  if (old.hybrid || build.hybrid) {
    return swap_rows(target, old, build.relation, describe_table(connection, build.relation));
  }
  // In a transient schema the build is transient too, and such a table has no permanent clone.
  const Rows kinds = show(connection, "TABLES", build.relation, R"("name", "kind")");
  const bool transient = std::ranges::contains(kinds, Row{exact(build.relation.name), "TRANSIENT"});
  swap.alone.push_back(
      formatted("CREATE OR REPLACE {}TABLE {} CLONE {} COPY GRANTS", transient ? "TRANSIENT " : "", to, from));
  if (!build.cluster_by.empty()) swap.alone.push_back(formatted("ALTER TABLE {} RESUME RECLUSTER", to));
  return swap;
}

// A hybrid table cannot be cloned, so its rows are replaced.
Swap SnowflakeDialect::swap_rows(const Relation& target, const Table& old, const Relation& build,
                                 const Table& built) const {
  if (!old.hybrid || !have_same_columns(old, built)) {
    throw Error{ErrorKind::fatal,
                formatted("{} cannot {} in one step, because Snowflake cannot clone a hybrid table. It is unchanged: "
                          "drop or rename it, run `sluice retry`, and grant its rights again",
                          to_string(target), old.hybrid ? "change its columns" : "become a hybrid table")};
  }
  const std::vector<std::string> columns = column_names(built.columns);
  return {.in_transaction = {"DELETE FROM " + relation(target),
                             insert_query(target, columns, select({.relation = build, .columns = columns}))}};
}

// A dead client's transaction keeps its locks for minutes. Its session is ended first, so that a run which had only
// stalled cannot carry on outside the transaction. https://docs.snowflake.com/en/sql-reference/transactions
void SnowflakeDialect::recover(Connection& connection, const std::string& invocation_id) const {
  for (const Row& row : connection.fetch(R"(SHOW TRANSACTIONS ->> SELECT "name", "session", "id" FROM $1)")) {
    if (!equals_ignoring_case(row.at(0).value_or(""), transaction_name(invocation_id))) continue;
    connection.fetch(formatted("SELECT SYSTEM$ABORT_SESSION({})", to_integer(row.at(1))));
    connection.fetch(formatted("SELECT SYSTEM$ABORT_TRANSACTION({})", to_integer(row.at(2))));
  }
}

}  // namespace sluice::snowflake
