#include "plugins/duckdb/dialect.hpp"

#include <array>

#include <sluice/sdk/named_type.hpp>
#include <sluice/sdk/text.hpp>

#include "plugins/duckdb/database.hpp"

namespace sluice::duck {
namespace {

// An unsigned integer is given one more bit, which is the width of the signed integer that can hold it.
constexpr auto known_types = std::to_array<NamedType>({
    {"BOOLEAN", TypeKind::boolean},
    {"TINYINT", TypeKind::integer, 8},
    {"UTINYINT", TypeKind::integer, 9},
    {"SMALLINT", TypeKind::integer, 16},
    {"USMALLINT", TypeKind::integer, 17},
    {"INTEGER", TypeKind::integer, 32},
    {"UINTEGER", TypeKind::integer, 33},
    {"BIGINT", TypeKind::integer, 64},
    {"UBIGINT", TypeKind::integer, 65},
    {"HUGEINT", TypeKind::integer, 128},
    {"UHUGEINT", TypeKind::integer, 129},
    {"FLOAT", TypeKind::floating, 32},
    {"DOUBLE", TypeKind::floating, 64},
    {"VARCHAR", TypeKind::text},
    {"BLOB", TypeKind::binary},
    {"DATE", TypeKind::date},
    {"TIME", TypeKind::time, Column::unlimited, 6},
    {"TIME_NS", TypeKind::time, Column::unlimited, 9},
    {"TIMESTAMP_S", TypeKind::timestamp, Column::unlimited, 0},
    {"TIMESTAMP_MS", TypeKind::timestamp, Column::unlimited, 3},
    {"TIMESTAMP", TypeKind::timestamp, Column::unlimited, 6},
    {"TIMESTAMP_NS", TypeKind::timestamp, Column::unlimited, 9},
    {"TIMESTAMP WITH TIME ZONE", TypeKind::timestamp_tz, Column::unlimited, 6},
});

constexpr int microsecond_digits = 6;

/// Whether the error says that this relation is missing, and not a table that it reads.
bool says_missing(const Error& error, const std::string& exact_name) {
  const std::string message = to_lower(error.what());
  const std::string name = to_lower(exact_name);
  return error.kind == ErrorKind::not_found && (message.contains(formatted("with name {} does not", name)) ||
                                                message.contains(formatted(".{}\" does not", name)));
}

}  // namespace

Column to_column(std::string name, std::string type) {
  Column column{.name = std::move(name), .type = std::move(type)};
  const std::string_view spelled = column.type;
  constexpr std::string_view decimal = "DECIMAL(";
  const bool is_known = apply_named_type(column, known_types, spelled);
  const bool is_usual_integer = column.length == 16 || column.length == 32 || column.length == 64;
  const bool is_coarse = column.kind == TypeKind::timestamp && column.scale < microsecond_digits;
  if ((column.kind == TypeKind::integer && !is_usual_integer) || is_coarse) column.own_type = column.type;
  // Arrow's decimal is signed, so half of its values would come out negative.
  column.irregular = spelled == "UHUGEINT";
  if (is_known) return column;
  if (spelled.starts_with(decimal) && spelled.ends_with(')')) {
    const auto digits = split(spelled.substr(decimal.size(), spelled.size() - decimal.size() - 1), ',');
    column.kind = TypeKind::decimal;
    column.length = to_integer(digits.at(0));
    column.scale = static_cast<int>(to_integer(digits.at(1)));
  } else {
    column.own_type = column.type;
    // Arrow drops a TIMETZ's offset, and gives a BIT as bytes. Text would lose only which member a union holds.
    column.irregular = !spelled.contains("UNION(");
    if (spelled == "UUID" || spelled == "JSON") column.family = to_lower(spelled);
    column.compares_exactly = !column.family.empty() || (spelled.starts_with("ENUM(") && spelled.ends_with(')'));
  }
  return column;
}

DuckDialect::DuckDialect(const Options& options) {
  if (options.flag("linked")) {
    database_ = std::make_shared<const DatabaseFacts>(options.text("database"));
  } else {
    database_ = open_database(options);
  }
}

std::string DuckDialect::now_ms() const { return "epoch_ms(now())"; }

std::string DuckDialect::in_schema(const Relation& schema) const {
  return formatted("lower(database_name) = lower({}) AND lower(schema_name) = lower({})",
                   text_literal(schema.catalog.empty() ? database_->catalog : exact(schema.catalog)),
                   schema.schema.empty() ? "current_schema()" : text_literal(exact(schema.schema)));
}

std::vector<Table> DuckDialect::list_tables(Connection& connection, const Relation& schema) const {
  std::vector<Table> tables;
  for (const Row& row :
       connection.fetch(formatted("SELECT table_name, 'table' FROM duckdb_tables() WHERE {0} UNION ALL "
                                  "SELECT view_name, 'view' FROM duckdb_views() WHERE {0} AND NOT internal ORDER BY 1",
                                  in_schema(schema)))) {
    tables.push_back(
        {.name = row.at(0).value_or(""), .kind = row.at(1) == "view" ? TableKind::view : TableKind::table});
  }
  return tables;
}

TableKind DuckDialect::listed_kind(Connection& connection, const Relation& relation) const {
  for (const Table& table : list_tables(connection, relation)) {
    if (equals_ignoring_case(table.name, exact(relation.name))) return table.kind;
  }
  return TableKind::missing;
}

// DuckDB's catalog functions list every table before they filter, so this binds a query instead. Only a table has the
// hidden column rowid. The catalog is read only for a view that does not bind, or a column that is called rowid.
Table DuckDialect::describe_table(Connection& connection, const Relation& relation) const {
  Table table{.name = exact(relation.name)};
  const std::string from = this->relation(relation);
  try {
    table.columns = connection.describe("SELECT *, rowid FROM " + from);
    table.columns.pop_back();
    table.kind = find_column(table.columns, "rowid") == nullptr ? TableKind::table : listed_kind(connection, relation);
    return table;
  } catch (const Error& error) {
    if (says_missing(error, table.name)) return table;
    if (error.kind != ErrorKind::fatal && error.kind != ErrorKind::not_found) throw;
    if (!std::string_view{error.what()}.contains("\"rowid\" not found")) {
      // A view that no longer binds has no columns, but can still be replaced.
      table.kind = listed_kind(connection, relation);
      if (table.kind == TableKind::table) throw;
      return table;
    }
  }
  table.kind = TableKind::view;
  table.columns = connection.describe("SELECT * FROM " + from);
  return table;
}

std::vector<std::string> DuckDialect::primary_key(Connection& connection, const Relation& table) const {
  std::vector<std::string> names;
  for (const Row& row :
       connection.fetch(formatted("SELECT unnest(constraint_column_names) FROM duckdb_constraints() "
                                  "WHERE constraint_type = 'PRIMARY KEY' AND {} AND lower(table_name) = lower({})",
                                  in_schema(table), text_literal(exact(table.name))))) {
    names.push_back(row.at(0).value_or(""));
  }
  return names;
}

// DuckDB keeps the letter case of a name, and ignores it when it looks one up.
std::string DuckDialect::fold(std::string_view plain_name) const { return std::string{plain_name}; }

// DuckDB refuses `a.b` as ambiguous when `a` is both a schema and a catalog.
std::string DuckDialect::relation(const Relation& relation) const {
  const std::string schema = to_lower(exact(relation.schema));
  const bool ambiguous = schema == to_lower(database_->catalog) || schema == "temp" || schema == "system";
  if (!ambiguous || !relation.catalog.empty()) return Dialect::relation(relation);
  return Dialect::relation({quote(database_->catalog), relation.schema, relation.name});
}

std::string DuckDialect::literal(const Column& type, std::string_view value) const {
  if (type.kind == TypeKind::binary) return formatted("from_hex({})", text_literal(value));
  if (type.kind == TypeKind::timestamp && type.scale > microsecond_digits) return "TIMESTAMP_NS " + text_literal(value);
  return Dialect::literal(type, value);
}

std::string DuckDialect::type_for(const Column& foreign) const {
  const bool nanoseconds = foreign.scale > microsecond_digits;
  if (foreign.kind == TypeKind::text && foreign.family == "uuid") return "UUID";
  if (foreign.kind == TypeKind::text && (foreign.family == "json" || foreign.family == "jsonb")) return "JSON";
  if (foreign.kind == TypeKind::text) return "VARCHAR";
  if (foreign.kind == TypeKind::timestamp && nanoseconds) return "TIMESTAMP_NS";
  if (foreign.kind == TypeKind::time && nanoseconds) return "TIME_NS";
  if (foreign.kind == TypeKind::timestamp_tz && nanoseconds) {
    throw Error{ErrorKind::fatal, formatted("column {} has a time zone and nanoseconds, and no DuckDB type holds both; "
                                            "cast it to microseconds or to a timestamp without a zone",
                                            foreign.name)};
  }
  if (foreign.kind == TypeKind::integer && foreign.length > 64) return foreign.length > 128 ? "UHUGEINT" : "HUGEINT";
  return Dialect::type_for(foreign);
}

// `=` follows the column's collation. Bytes have none, and the first comparison still lets DuckDB skip row groups.
std::string DuckDialect::condition(const Condition& condition) const {
  std::string sql = Dialect::condition(condition);
  if (condition.test != Test::identical || condition.column.kind != TypeKind::text) return sql;
  return formatted("{} AND encode({}) = encode({})", sql, quote(condition.column.name), text_literal(condition.value));
}

// hash() ignores collations, so text is folded to keep values that NOCASE or NOACCENT makes equal in one slot.
std::string DuckDialect::hash_slot(const Column& column, int modulus) const {
  const std::string name = quote(column.name);
  return formatted("hash({}) % {}", column.kind == TypeKind::text ? formatted("strip_accents(lower({}))", name) : name,
                   modulus);
}

std::vector<std::string> DuckDialect::checksum_aggregates(const std::vector<Column>& columns) const {
  // hash() folds the halves of a 128-bit number together, so it takes -1 for 0. It also equates 24 hours and a day.
  const auto value = [&](const Column& column) {
    // A union's text leaves out its tag.
    if (column.type.contains("UNION(")) return formatted("CAST({0} AS VARCHAR), {0}", quote(column.name));
    const bool is_wide = column.length > (column.kind == TypeKind::decimal ? 18 : 64);
    return is_wide || column.kind == TypeKind::other ? formatted("CAST({} AS VARCHAR)", quote(column.name))
                                                     : quote(column.name);
  };
  return {"count(*)", formatted("sum(hash(hash({})))", join(columns, ", ", value))};
}

// Unlike EXTRACT, this needs no calendar for a zoned column.
std::string DuckDialect::time_group(const Column& time, std::int64_t step) const {
  if (time.kind != TypeKind::timestamp && time.kind != TypeKind::timestamp_tz) return Dialect::time_group(time, step);
  return formatted("floor(epoch_us({}) / {}000000)", quote(time.name), step);
}

}  // namespace sluice::duck
