// What this file says of Snowflake comes from its documentation. It was tested on a stand-in, not on Snowflake itself.

#include <algorithm>
#include <map>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "plugins/ddl/statements.hpp"
#include "plugins/snowflake/dialect.hpp"
#include "plugins/snowflake/indexes.hpp"
#include "plugins/snowflake/schema_facts.hpp"

namespace sluice::snowflake {
namespace {

constexpr std::size_t rows_per_show = 10'000;
// Listing a whole schema is slower than looking up one name.
constexpr std::size_t most_names_looked_up = 2;
constexpr std::size_t tables_per_count = 200;
constexpr std::string_view placeholder = "SLUICE_PLACEHOLDER";

/// A LIKE pattern for the name, with % for each character that might need escaping. It may match other names too.
std::string like_pattern(std::string name) {
  std::ranges::replace_if(name, [](char c) { return !is_plain_identifier(std::string{'a', c}); }, '%');
  return name;
}

std::string_view retention(const TableSpec& spec) {
  return spec.role == Role::stage ? " DATA_RETENTION_TIME_IN_DAYS = 0" : "";
}

bool needs_column_list(const TableSpec& spec) {
  return spec.role == Role::target && (spec.hybrid || !spec.cluster_by.empty());
}

}  // namespace

// A transient table costs no Fail-safe storage. https://docs.snowflake.com/en/user-guide/tables-temp-transient
bool is_transient(const TableSpec& spec) {
  return spec.role == Role::stage || (spec.role == Role::target && !spec.hybrid && spec.options.flag("transient"));
}

std::string_view table_word(const TableSpec& spec) { return is_transient(spec) ? "TRANSIENT TABLE" : "TABLE"; }

// SHOW is quicker than INFORMATION_SCHEMA. Its columns vary by release, so they are picked by name.
// https://docs.snowflake.com/en/sql-reference/sql/show-objects
Rows SnowflakeDialect::show(Connection& connection, std::string_view what, const Relation& like,
                            const std::vector<std::string>& columns) const {
  const std::string filter = like.name.empty() ? "" : formatted(" LIKE '{}'", like_pattern(exact(like.name)));
  const std::string head =
      formatted("SHOW {}{} IN SCHEMA {} LIMIT {}", what, filter, relation(like.sibling("")), rows_per_show);
  Rows all = connection.fetch_columns(head, columns);
  for (bool is_full = all.size() == rows_per_show; is_full;) {
    const Cell last = all.back().at(0);
    Rows page = connection.fetch_columns(formatted("{} FROM {}", head, text_literal(last.value_or(""))), columns);
    is_full = page.size() == rows_per_show;
    std::erase_if(page, [&](const Row& row) { return row.at(0) == last; });
    std::ranges::move(page, std::back_inserter(all));
  }
  return all;
}

bool SnowflakeDialect::scans_whole_table(Connection& connection, const Relation& table,
                                         const std::string& exact_column) const {
  for (const Row& row : show(connection, "TABLES", table, {"name", "cluster_by"})) {
    if (row.at(0) == exact(table.name)) return !to_upper(row.at(1).value_or("")).contains(to_upper(exact_column));
  }
  return false;
}

std::vector<SnowflakeDialect::Listed> SnowflakeDialect::objects_like(Connection& connection,
                                                                     const Relation& like) const {
  std::vector<Listed> objects;
  try {
    for (const Row& row : show(connection, "OBJECTS", like, {"name", "kind", "is_hybrid", "rows"})) {
      const bool hybrid = row.at(2) == "Y";
      const Table table{.name = row.at(0).value_or(""),
                        .kind = row.at(1).value_or("").contains("VIEW") ? TableKind::view : TableKind::table,
                        .hybrid = hybrid,
                        .delete_lock = hybrid ? Lock::row : Lock::unknown};
      objects.push_back({table, parse_integer(row.at(3).value_or("")).value_or(0)});
    }
  } catch (const Error& error) {
    if (error.kind != ErrorKind::not_found) throw;
  }
  return objects;
}

SnowflakeDialect::Listed SnowflakeDialect::listed(Connection& connection, const Relation& relation) const {
  const std::string name = exact(relation.name);
  for (const Listed& object : objects_like(connection, relation)) {
    if (object.table.name == name) return object;
  }
  return {.table = {.name = name}};
}

std::vector<Table> SnowflakeDialect::list_tables(Connection& connection, const Relation& schema) const {
  std::vector<Table> tables;
  for (const Listed& object : objects_like(connection, schema.sibling(""))) tables.push_back(object.table);
  return tables;
}

std::vector<SnowflakeDialect::Listed> SnowflakeDialect::listed(Connection& connection,
                                                               const std::vector<Relation>& relations) const {
  if (relations.size() > most_names_looked_up) return listed_by_schema(connection, relations);
  std::vector<Listed> objects;
  objects.reserve(relations.size());
  for (const Relation& each : relations) objects.push_back(listed(connection, each));
  return objects;
}

std::vector<SnowflakeDialect::Listed> SnowflakeDialect::listed_by_schema(Connection& connection,
                                                                         const std::vector<Relation>& relations) const {
  std::map<Relation, std::vector<Listed>> schemas;
  std::vector<Listed> objects;
  for (const Relation& each : relations) {
    const auto [schema, is_new] = schemas.try_emplace(each.sibling(""));
    if (is_new) schema->second = objects_like(connection, schema->first);
    const std::string name = exact(each.name);
    const auto found = std::ranges::find(schema->second, name, [](const Listed& object) { return object.table.name; });
    objects.push_back(found != schema->second.end() ? *found : Listed{.table = {.name = name}});
  }
  return objects;
}

// A row access policy filters DELETE as it does SELECT. Neither SHOW nor DESCRIBE names it, but SHOW counts every row.
// Without a policy, COUNT(*) is answered from metadata. https://docs.snowflake.com/en/user-guide/security-row-intro
void SnowflakeDialect::find_hidden_rows(Connection& connection, const std::vector<Relation>& relations,
                                        std::vector<Listed>& objects) const {
  std::vector<std::size_t> counted;
  for (std::size_t i = 0; i < relations.size(); ++i) {
    const Table& table = objects[i].table;
    const bool is_model =
        std::ranges::contains(project_models_.entries, Option{relations[i].schema, relations[i].name});
    if (is_model && table.kind == TableKind::table && !table.hybrid && objects[i].rows > 0) counted.push_back(i);
  }
  const auto count = [&](std::size_t i) { return formatted("SELECT {}, COUNT(*) FROM {}", i, relation(relations[i])); };
  for (const auto some : counted | std::views::chunk(tables_per_count)) {
    for (const Row& row : connection.fetch(join(some, " UNION ALL ", count))) {
      const auto i = static_cast<std::size_t>(to_integer(row.at(0)));
      const std::int64_t hidden = objects.at(i).rows - to_integer(row.at(1));
      // SHOW is repeated, since a commit between the two counts would also make them differ.
      if (hidden <= 0 || listed(connection, relations[i]).rows != objects[i].rows) continue;
      objects[i].table.hidden_rows =
          formatted("a row access policy hides {} of its {} rows from this role; let the policy show it every row",
                    hidden, objects[i].rows);
    }
  }
}

std::vector<Column> SnowflakeDialect::columns_of(Connection& connection, const Relation& relation,
                                                 TableKind kind) const {
  try {
    return to_columns(connection.fetch("DESCRIBE TABLE " + this->relation(relation)));
  } catch (const Error& error) {
    if (kind == TableKind::table || (error.kind != ErrorKind::fatal && error.kind != ErrorKind::not_found)) throw;
    return {};
  }
}

std::vector<Table> SnowflakeDialect::describe_tables(Connection& connection, const std::vector<Relation>& relations,
                                                     Detail detail) const {
  std::vector<Listed> objects(relations.size());
  if (detail != Detail::only_columns) {
    objects = listed(connection, relations);
    find_hidden_rows(connection, relations, objects);
  }
  std::vector<Table> tables;
  for (const auto& [each, object] : std::views::zip(relations, objects)) {
    Table& table = tables.emplace_back(object.table);
    if (detail == Detail::only_columns || (detail == Detail::all && table.exists())) {
      table.columns = columns_of(connection, each, table.kind);
    }
  }
  return tables;
}

Table SnowflakeDialect::describe_table(Connection& connection, const Relation& relation) const {
  return describe_tables(connection, {relation}, Detail::all).front();
}

// Only a hybrid table enforces its key. https://docs.snowflake.com/en/sql-reference/constraints-overview
std::vector<std::string> SnowflakeDialect::primary_key(Connection& connection, const Relation& table) const {
  if (!listed(connection, table).table.hybrid) return {};
  Rows rows =
      connection.fetch_columns("SHOW PRIMARY KEYS IN TABLE " + relation(table), {"key_sequence", "column_name"});
  std::ranges::sort(rows, {}, [](const Row& row) { return to_integer(row.at(0)); });
  std::vector<std::string> names;
  for (const Row& row : rows) names.push_back(row.at(1).value_or(""));
  return names;
}

// Even with IF NOT EXISTS, CREATE SCHEMA needs a right that a loader often lacks.
void SnowflakeDialect::create_schema(Connection& connection, const Relation& schema) const {
  try {
    show(connection, "OBJECTS", schema.sibling("sluice"), {"name"});
  } catch (const Error& error) {
    if (error.kind != ErrorKind::not_found) throw;
    Dialect::create_schema(connection, schema);
  }
}

// Hybrid and clustered tables need their columns spelled out.
// https://docs.snowflake.com/en/user-guide/tables-hybrid-limitations
std::string SnowflakeDialect::create_with_columns(Connection& connection, const TableSpec& spec,
                                                  std::string_view if_not_exists) const {
  if (spec.hybrid && spec.key.empty()) {
    throw Error{ErrorKind::fatal, "a hybrid table needs a primary key; set unique_key, or remove `hybrid`"};
  }
  if (spec.hybrid && !spec.cluster_by.empty()) {
    throw Error{ErrorKind::fatal, "a hybrid table cannot be clustered; remove cluster_by, or `hybrid`"};
  }
  const std::vector<Column> columns = spec.columns.empty() ? connection.describe(spec.query) : spec.columns;
  const std::string head =
      formatted("{} {}{} ({}", table_word(spec), if_not_exists, relation(spec.relation), column_definitions(columns));
  if (!spec.hybrid) return formatted("CREATE {}) CLUSTER BY ({})", head, join(spec.cluster_by, ", "));

  const auto key_column = [&](const std::string& key) {
    const Column* column = find_column(columns, key);
    if (column == nullptr) column = find_column(columns, exact(key));
    if (column == nullptr)
      throw Error{ErrorKind::fatal, formatted("unique_key `{}` is not a column of the model", key)};
    if (column->type.empty() ? column->kind == TypeKind::timestamp_tz : column->type.starts_with("TIMESTAMP_TZ")) {
      throw Error{ErrorKind::fatal, formatted("unique_key `{}` is a TIMESTAMP_TZ, which cannot key a hybrid table; "
                                              "cast it to TIMESTAMP_LTZ, or remove `hybrid`",
                                              key)};
    }
    return column->type.empty() ? name(column->name) : quote(column->name);
  };
  return formatted("CREATE HYBRID {}, PRIMARY KEY ({}))", head, join(spec.key, ", ", key_column));
}

// A table that is created with COPY GRANTS should get no future grants, and that is checked. The real table then
// replaces it, and copies its lack of grants. https://docs.snowflake.com/en/sql-reference/sql/create-table
std::string SnowflakeDialect::reserve_closed(Connection& connection, const TableSpec& spec) const {
  const std::string head = formatted("CREATE OR REPLACE {} {}", table_word(spec), relation(spec.relation));
  connection.execute(formatted("{}{} COPY GRANTS AS SELECT 0 AS {}", head, retention(spec), placeholder), Step::define);
  SchemaFacts{connection, *this, spec.relation}.close(spec.relation);
  return head;
}

void SnowflakeDialect::create_table(Connection& connection, const TableSpec& spec) const {
  SchemaFacts facts{connection, *this, spec.relation};
  const auto body = [&](std::string_view option) {
    return spec.columns.empty()
               ? formatted("{}{} AS SELECT * FROM {} WHERE 1 = 0", retention(spec), option, derived_table(spec.query))
               : formatted(" ({}){}{}", column_definitions(spec.columns), retention(spec), option);
  };
  if (needs_column_list(spec)) {
    connection.execute(create_with_columns(connection, spec, "IF NOT EXISTS "), Step::define);
    if (spec.is_private()) facts.close(spec.relation);
  } else if (spec.is_private() && !facts.future_grants().empty()) {
    const std::vector<Column> stored = columns_of(connection, spec.relation, TableKind::missing);
    if (stored.empty() || stored.front().name == placeholder)
      connection.execute(reserve_closed(connection, spec) + body(" COPY GRANTS"), Step::define);
  } else if (is_transient(spec)) {
    connection.execute(formatted("CREATE TRANSIENT TABLE IF NOT EXISTS {}{}", relation(spec.relation), body("")),
                       Step::define);
  } else {
    Dialect::create_table(connection, spec);
  }
}

// A stage cannot be temporary, since another session publishes it.
std::int64_t SnowflakeDialect::stage(Connection& connection, const TableSpec& spec) const {
  const std::string table = relation(spec.relation);
  SchemaFacts facts{connection, *this, spec.relation};
  if (needs_column_list(spec)) {
    connection.execute(create_with_columns(connection, spec, ""), Step::define);
    if (spec.is_private()) facts.close(spec.relation);
    return connection.execute(formatted("INSERT INTO {} {}", table, spec.query), Step::stage);
  }
  if (spec.overwrites) {
    overwrite(connection, spec);
  } else if (spec.is_private() && !facts.future_grants().empty()) {
    connection.execute(
        formatted("{}{} COPY GRANTS AS {}", reserve_closed(connection, spec), retention(spec), spec.query),
        Step::stage);
  } else {
    connection.execute(formatted("CREATE {} {}{} AS {}", table_word(spec), table, retention(spec), spec.query),
                       Step::stage);
  }
  return -1;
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

void SnowflakeDialect::configure(Connection& connection, const TableSpec& spec, TableKind kind) const {
  // A build that dbt has made is no more open than dbt's own table would be, so it may stay as it is.
  if (spec.is_build) SchemaFacts{connection, *this, spec.relation}.try_to_close(spec.relation);
  ddl::execute_all(connection, grant_statements(connection, *this, spec.relation, kind, spec.grants));
  if (spec.indexes.empty()) return;
  const bool hybrid = listed(connection, spec.relation).table.hybrid;
  ddl::execute_all(connection, Indexes{connection, *this, spec.relation}.statements_for(spec.indexes, hybrid));
}

void SnowflakeDialect::run_post_hook(Connection& connection, const Relation& table, const std::string& sql,
                                     const std::string& /*place*/) const {
  SchemaFacts{connection, *this, table}.forget(table);
  ddl::run_hook(connection, *this, table, sql,
                [&](const ddl::IndexStatement& hook) { Indexes{connection, *this, table}.add(hook); });
}

}  // namespace sluice::snowflake
