#include "plugins/odbc/mariadb/dialect.hpp"

#include <algorithm>

#include <sluice/rows/spelling.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice::generic::mariadb {
namespace {

/// Under it, only the same characters are equal.
constexpr std::string_view exact_collation = "utf8mb4_nopad_bin";

}  // namespace

std::string MariaDbDialect::is_table(const Relation& table, std::string_view schema_column,
                                     std::string_view name_column) const {
  return formatted("{} = {} AND {} = {}", schema_column,
                   table.schema.empty() ? "DATABASE()" : text_literal(exact(table.schema)), name_column,
                   text_literal(exact(table.name)));
}

// The driver describes the columns, as it does a query's. The catalog adds their declared types, and the invisible
// ones.
Table MariaDbDialect::describe_one(Connection& connection, const Relation& table, Detail detail) const {
  Table described{.name = exact(table.name)};
  const Rows kinds = connection.fetch("SELECT table_type FROM information_schema.tables WHERE " + is_table(table));
  if (kinds.empty()) return described;
  described.kind = kinds[0].at(0).value_or("").contains("VIEW") ? TableKind::view : TableKind::table;
  if (detail == Detail::no_columns) return described;

  const Rows declared = connection.fetch(
      formatted("SELECT column_name, column_type, collation_name FROM information_schema.columns WHERE {} "
                "ORDER BY ordinal_position",
                is_table(table)));
  const auto name_of = [&](const Row& row) { return quote(row.at(0).value_or("")); };
  try {
    described.columns = connection.describe(
        formatted("SELECT {} FROM {}", declared.empty() ? "*" : join(declared, ", ", name_of), relation(table)));
  } catch (const Error& error) {
    // A view may no longer compile, and a table may just have been dropped.
    const bool is_view = described.kind == TableKind::view;
    if (error.kind != ErrorKind::not_found && (!is_view || error.kind != ErrorKind::fatal)) throw;
    if (!is_view) described.kind = TableKind::missing;
  }
  for (std::size_t i = 0; i < std::min(declared.size(), described.columns.size()); ++i) {
    Column& column = described.columns[i];
    const Cell& collation = declared[i].at(2);
    const std::string type = declared[i].at(1).value_or("");
    if (column.kind != TypeKind::decimal) column.own_type = type + (collation ? " COLLATE " + *collation : "");
    if (type == "uuid") column.family = type;
    column.compares_exactly = collation == exact_collation;
    if (column.kind == TypeKind::timestamp_tz) column.own_type += " NULL";
  }
  return described;
}

std::vector<Table> MariaDbDialect::describe_tables(Connection& connection, const std::vector<Relation>& relations,
                                                   Detail detail) const {
  std::vector<Table> tables;
  tables.reserve(relations.size());
  for (const Relation& each : relations) tables.push_back(describe_one(connection, each, detail));
  return tables;
}

bool MariaDbDialect::scans_whole_table(Connection& connection, const Relation& table,
                                       const std::string& exact_column) const {
  return !connection
              .fetch(formatted("SELECT 1 FROM information_schema.tables WHERE {0} AND engine IS NOT NULL AND "
                               "create_options NOT LIKE '%partitioned%' AND NOT EXISTS (SELECT 1 FROM "
                               "information_schema.statistics WHERE {0} AND seq_in_index = 1 AND column_name = {1})",
                               is_table(table), text_literal(exact_column)))
              .empty();
}

// A stored function is reached without its schema only if no built-in one has its name.
SessionFacts MariaDbDialect::describe_session(Connection& connection) const {
  const Rows session = connection.fetch(
      "SELECT CONCAT_WS(' ', CURRENT_USER(), CURRENT_ROLE(), DATABASE(), @@version, @@time_zone, @@system_time_zone, "
      "@@sql_mode, @@collation_connection, @@lc_time_names, @@div_precision_increment, @@default_week_format, "
      "@@group_concat_max_len)");
  return {.settings = row_text(session.at(0))};
}

// A column's collation is no part of its described type.
std::vector<Watch> MariaDbDialect::watch(Connection& connection, const std::vector<Relation>& relations,
                                         WatchExtras extras) const {
  std::vector<Watch> watches = FileDialect::watch(connection, relations, extras);
  for (std::size_t i = 0; i < watches.size(); ++i) {
    for (const Row& row : connection.fetch(
             formatted("SELECT collation_name FROM information_schema.columns WHERE {} ORDER BY ordinal_position",
                       is_table(relations[i]))))
      watches[i].shape += " " + row_text(row);
    for (const Row& row : connection.fetch(formatted(
             "SELECT COALESCE(table_rows, -1) FROM information_schema.tables WHERE {}", is_table(relations[i]))))
      watches[i].rows = to_integer(row.at(0));
  }
  return watches;
}

Column MariaDbDialect::column_of(const odbc::Described& described) const {
  Column column = FileDialect::column_of(described);
  if (column.kind == TypeKind::text)
    column.group_as = formatted("CHAR CHARACTER SET utf8mb4 COLLATE {}", exact_collation);
  // A date may have zeros in it, and a TIME runs from -838 to 838 hours.
  column.irregular = column.kind == TypeKind::date || column.kind == TypeKind::time ||
                     column.kind == TypeKind::timestamp || column.kind == TypeKind::timestamp_tz;
  return column;
}

std::string MariaDbDialect::literal(const Column& type, std::string_view value) const {
  // BOOLEAN is an integer here, and the word 'true' would be read as 0.
  if (type.kind == TypeKind::integer && (value == "true" || value == "false")) return value == "true" ? "1" : "0";
  if (type.kind != TypeKind::floating || type.length != 32) return FileDialect::literal(type, value);
  // The shortest spelling of the greatest FLOAT is out of its range, so it is spelled as a double.
  return formatted("CAST({} AS DOUBLE)", text_literal(rows::widened_float_text(value)));
}

std::string MariaDbDialect::cast(std::string_view expression, const Column& type) const {
  if (type.type.contains(" COLLATE ")) return formatted("CAST({} AS {})", expression, type.type);
  return FileDialect::cast(expression, type);
}

void check_can_roll_back(Connection& connection, const MariaDbDialect& dialect, const Relation& table) {
  const Rows engines =
      connection.fetch(formatted("SELECT engine FROM information_schema.tables WHERE {} AND engine NOT IN "
                                 "(SELECT engine FROM information_schema.engines WHERE transactions = 'YES')",
                                 dialect.is_table(table)));
  if (engines.empty()) return;
  throw Error{ErrorKind::fatal,
              formatted("{} has the engine {}, which cannot roll back, so a failed load would lose rows; run "
                        "ALTER TABLE {} ENGINE = InnoDB",
                        to_string(table), engines[0].at(0).value_or(""), dialect.relation(table))};
}

}  // namespace sluice::generic::mariadb
