// What this file says of Snowflake comes from its documentation. It was tested on a stand-in, not on Snowflake itself.

#include <algorithm>
#include <map>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "plugins/ddl/grants.hpp"
#include "plugins/ddl/statements.hpp"
#include "plugins/snowflake/dialect.hpp"
#include "plugins/snowflake/indexes.hpp"

namespace sluice::snowflake {
namespace {

constexpr std::size_t rows_per_show = 10'000;
// Listing a whole schema is slower than looking up one name.
constexpr std::size_t most_names_looked_up = 2;
constexpr std::size_t tables_per_count = 200;

/// A LIKE pattern for the name, with % for each character that might need escaping. It may match other names too.
std::string like_pattern(std::string name) {
  std::ranges::replace_if(name, [](char c) { return !is_plain_identifier(std::string{'a', c}); }, '%');
  return name;
}

/// The GRANT and REVOKE statements that give a table or view a TableSpec's `grants`. Reads nothing if there are none.
/// Shares and database roles keep what they have, as they do under dbt.
/// https://docs.snowflake.com/en/sql-reference/sql/grant-privilege
std::vector<std::string> grant_statements(Connection& connection, const Dialect& dialect, const Relation& relation,
                                          TableKind kind, const Options& grants) {
  if (grants.entries.empty()) return {};
  const std::string object = formatted("{} {}", kind == TableKind::view ? "VIEW" : "TABLE", dialect.relation(relation));
  std::vector<ddl::Grant> held;
  for (const Row& row :
       connection.fetch_columns("SHOW GRANTS ON " + object, {"privilege", "granted_to", "grantee_name"})) {
    const std::string role = row.at(2).value_or("");
    if (row[1] == "ROLE") held.push_back({row[0].value_or(""), role.starts_with('"') ? dialect.exact(role) : role});
  }
  const ddl::GrantRules rules{
      .privileges = {"SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "EVOLVE SCHEMA", "APPLYBUDGET"},
      .grantee_sql = [&](const std::string& role) { return "ROLE " + dialect.quote(role); }};
  return ddl::plan_grants(dialect, rules, object, grants, held);
}

// A transient table costs no Fail-safe storage. https://docs.snowflake.com/en/user-guide/tables-temp-transient
bool is_transient(const TableSpec& spec) {
  return spec.role == Role::stage || (spec.role == Role::target && !spec.hybrid && spec.options.flag("transient"));
}

std::string_view table_word(const TableSpec& spec) { return is_transient(spec) ? "TRANSIENT TABLE" : "TABLE"; }

std::string_view retention(const TableSpec& spec) {
  return spec.role == Role::stage ? " DATA_RETENTION_TIME_IN_DAYS = 0" : "";
}

bool needs_column_list(const TableSpec& spec) {
  return spec.role == Role::target && (spec.hybrid || !spec.cluster_by.empty());
}

}  // namespace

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
  std::map<Relation, std::vector<Listed>> schemas;
  std::vector<Listed> objects;
  for (const Relation& each : relations) {
    if (relations.size() <= most_names_looked_up) {
      objects.push_back(listed(connection, each));
      continue;
    }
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
    return column->type.empty() ? name(column->name) : quote(column->name);
  };
  return formatted("CREATE HYBRID {}, PRIMARY KEY ({}))", head, join(spec.key, ", ", key_column));
}

void SnowflakeDialect::create_table(Connection& connection, const TableSpec& spec) const {
  if (needs_column_list(spec)) {
    connection.execute(create_with_columns(connection, spec, "IF NOT EXISTS "), Step::define);
  } else if (is_transient(spec)) {
    const std::string body =
        spec.columns.empty()
            ? formatted("{} AS SELECT * FROM {} WHERE 1 = 0", retention(spec), derived_table(spec.query))
            : formatted(" ({}){}", column_definitions(spec.columns), retention(spec));
    connection.execute(formatted("CREATE TRANSIENT TABLE IF NOT EXISTS {}{}", relation(spec.relation), body),
                       Step::define);
  } else {
    Dialect::create_table(connection, spec);
  }
}

// A stage cannot be temporary, since another session publishes it.
std::int64_t SnowflakeDialect::stage(Connection& connection, const TableSpec& spec) const {
  const std::string table = relation(spec.relation);
  if (needs_column_list(spec)) {
    connection.execute(create_with_columns(connection, spec, ""), Step::define);
    return connection.execute(formatted("INSERT INTO {} {}", table, spec.query), Step::stage);
  }
  if (spec.overwrites) {
    connection.execute(formatted("CREATE OR REPLACE {} {} COPY GRANTS AS {}", table_word(spec), table, spec.query),
                       Step::stage);
    return -1;
  }
  connection.execute(formatted("CREATE {} {}{} AS {}", table_word(spec), table, retention(spec), spec.query),
                     Step::stage);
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
  // Grants and indexes go first, to the table whose own will survive: the old one if there is one, else the build.
  const bool replaces_table = old.kind == TableKind::table;
  const Relation& survivor = replaces_table ? target : build.relation;
  const bool hybrid = replaces_table ? old.hybrid : build.hybrid;
  Swap swap{.alone = grant_statements(connection, *this, survivor, TableKind::table, build.grants)};
  ddl::append(swap.alone, Indexes{connection, *this, survivor}.statements_for(build.indexes, hybrid));
  if (!replaces_table) {
    if (old.exists()) swap.alone.push_back("DROP VIEW IF EXISTS " + to);
    swap.alone.push_back(formatted("ALTER TABLE {} RENAME TO {}", from, to));
    return swap;
  }
  if (old.hybrid || build.hybrid) {
    swap.in_transaction = replace_rows(target, old, build);
    return swap;
  }
  // In a transient schema the build is transient too, and such a table has no permanent clone.
  const bool transient =
      is_transient(build) || std::ranges::contains(show(connection, "TABLES", build.relation, {"name", "kind"}),
                                                   Row{exact(build.relation.name), "TRANSIENT"});
  swap.alone.push_back(
      formatted("CREATE OR REPLACE {}TABLE {} CLONE {} COPY GRANTS", transient ? "TRANSIENT " : "", to, from));
  if (!build.cluster_by.empty()) swap.alone.push_back(formatted("ALTER TABLE {} RESUME RECLUSTER", to));
  return swap;
}

// A hybrid table cannot be cloned, so its rows are replaced.
std::vector<std::string> SnowflakeDialect::replace_rows(const Relation& target, const Table& old,
                                                        const TableSpec& build) const {
  if (!old.hybrid || !std::ranges::is_permutation(old.columns, build.columns)) {
    throw Error{ErrorKind::fatal,
                formatted("{} cannot {} in one step, because Snowflake cannot clone a hybrid table. It is unchanged: "
                          "drop or rename it, run `sluice retry`, and grant its rights again",
                          to_string(target), old.hybrid ? "change its columns" : "become a hybrid table")};
  }
  const std::vector<std::string> columns = column_names(build.columns);
  return {"DELETE FROM " + relation(target),
          insert_query(target, columns, select({.relation = build.relation, .columns = columns}))};
}

void SnowflakeDialect::configure(Connection& connection, const TableSpec& spec, TableKind kind) const {
  ddl::execute_all(connection, grant_statements(connection, *this, spec.relation, kind, spec.grants));
  if (spec.indexes.empty()) return;
  const bool hybrid = listed(connection, spec.relation).table.hybrid;
  ddl::execute_all(connection, Indexes{connection, *this, spec.relation}.statements_for(spec.indexes, hybrid));
}

void SnowflakeDialect::run_post_hook(Connection& connection, const Relation& table, const std::string& sql,
                                     const std::string& /*place*/) const {
  ddl::run_hook(connection, *this, table, sql,
                [&](const ddl::IndexStatement& hook) { Indexes{connection, *this, table}.add(hook); });
}

}  // namespace sluice::snowflake
