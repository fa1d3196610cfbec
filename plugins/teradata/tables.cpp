// What this file says of Teradata comes from its manuals, SQL Data Definition Language and SQL Request and Transaction
// Processing, at https://docs.teradata.com. It was tested on a stand-in, not on Teradata itself.

#include <algorithm>
#include <array>

#include <sluice/sdk/text.hpp>

#include "plugins/ddl/grants.hpp"
#include "plugins/ddl/statements.hpp"
#include "plugins/teradata/dialect.hpp"
#include "plugins/teradata/dictionary.hpp"

namespace sluice::teradata {
namespace {

constexpr int already_exists = 3803;
constexpr int database_exists = 5612;

/// Teradata has no IF NOT EXISTS. A failed DDL statement rolls its transaction back, so this must be outside one.
void define_unless_there(Connection& connection, const std::string& sql, int code_if_there) {
  try {
    connection.execute(sql, Step::define);
  } catch (const Error& error) {
    if (!has_code(error, code_if_there)) throw;
  }
}

struct Privilege {
  std::string_view name;
  std::string_view code;  ///< The dictionary's AccessRight.
};

// From the manual SQL Data Control Language.
constexpr auto privileges = std::to_array<Privilege>({{"SELECT", "R"},
                                                      {"INSERT", "I"},
                                                      {"UPDATE", "U"},
                                                      {"DELETE", "D"},
                                                      {"REFERENCES", "RF"},
                                                      {"SHOW", "SH"},
                                                      {"STATISTICS", "ST"}});

/// The GRANT and REVOKE statements that give a table or view a TableSpec's `grants`. Reads nothing if there are none.
std::vector<std::string> grant_statements(Connection& connection, const Dialect& dialect, const Relation& relation,
                                          const Options& grants) {
  if (grants.entries.empty()) return {};
  const std::vector<Dictionary::Right> rights = Dictionary{connection, dialect}.rights(relation);
  const auto grantee_sql = [&](const std::string& name) {
    return equals_ignoring_case(name, "PUBLIC") ? "PUBLIC" : dialect.quote(name);
  };
  ddl::GrantRules rules{.names_ignore_case = true, .grantee_sql = grantee_sql};
  std::vector<ddl::Grant> held;
  for (const Privilege& privilege : privileges) {
    rules.privileges.emplace_back(privilege.name);
    for (const auto& [holder, code] : rights) {
      if (code == privilege.code) held.push_back({std::string{privilege.name}, holder});
    }
  }
  return ddl::plan_grants(dialect, rules, dialect.relation(relation), grants, held);
}

/// A query's text is only as wide as its longest literal, so shorter text is no change of type.
bool holds(const Column& stored, const Column& built) {
  const bool both_varchar = stored.type.starts_with("VARCHAR") && built.type.starts_with("VARCHAR");
  return stored.type == built.type || (both_varchar && built.length <= stored.length);
}

Error cannot_swap(const Relation& target, const std::string& reason) {
  return {ErrorKind::fatal,
          formatted("{} cannot be replaced in one step, because {} and Teradata cannot swap tables. It is unchanged: "
                    "drop or rename it, run `sluice retry`, and grant its rights again",
                    to_string(target), reason)};
}

}  // namespace

std::vector<Table> TeradataDialect::list_tables(Connection& connection, const Relation& schema) const {
  return Dictionary{connection, *this}.tables(schema.sibling(""));
}

Table TeradataDialect::describe_table(Connection& connection, const Relation& relation) const {
  const std::string every_column = "SELECT * FROM " + this->relation(relation);
  Dictionary dictionary{connection, *this};
  const std::vector<Table> found = dictionary.tables(relation);
  if (found.empty()) return {.name = exact(relation.name)};
  Table table = found.front();
  try {
    // The dictionary has no types for a view's columns.
    table.columns = connection.describe(every_column);
  } catch (const Error& error) {
    // A view over a missing table has no columns, but can still be replaced.
    if (table.kind != TableKind::view || error.kind != ErrorKind::not_found) throw;
  }
  if (table.kind == TableKind::view) return table;
  if (const std::string column = dictionary.security_column(relation, table.columns); !column.empty()) {
    table.hidden_rows = formatted(
        "the row-level security constraint {} decides which rows a DELETE removes; drop that "
        "column, and restrict readers through a view",
        column);
  }
  // Only for DELETE. INSERT ... SELECT locks the table, whichever partition its rows are for.
  table.day_partition_column = dictionary.day_partition_column(relation, table.columns);
  if (!table.day_partition_column.empty()) table.delete_lock = Lock::partition;
  return table;
}

// Most Teradata tables state their key as a unique primary index.
std::vector<std::string> TeradataDialect::primary_key(Connection& connection, const Relation& table) const {
  std::vector<std::string> names;
  for (const StoredIndex& index : Dictionary{connection, *this}.indexes(table)) {
    if (index.is_primary() || (index.is_primary_index && index.unique)) names = index.columns;
  }
  for (std::string& each : names) each = exact(each);
  return names;
}

// A new database takes space from its owner, so the user must say how much.
void TeradataDialect::create_schema(Connection& connection, const Relation& schema) const {
  if (Dictionary{connection, *this}.has_database(schema)) return;
  if (perm_bytes_ == 0) {
    throw Error{ErrorKind::fatal, formatted("database {} does not exist; create it, or set the connection's "
                                            "`perm_bytes` for Sluice to create it with that much space",
                                            schema.schema)};
  }
  define_unless_there(connection, formatted("CREATE DATABASE {} AS PERM = {}", name(schema.schema), perm_bytes_),
                      database_exists);
}

// The primary index is always stated. Otherwise the first column is the index, and a batch, which has one date, would
// land on one AMP.
std::string TeradataDialect::primary_index(const TableSpec& spec) const {
  if (const std::vector<std::string> clauses = spec.options.list("index"); !clauses.empty()) return join(clauses, " ");
  std::vector<std::string> columns = spec.options.list("primary_index");
  if (columns.size() == 1 && !columns[0].starts_with('"')) columns = split(columns[0], ',');
  if (columns.empty()) columns = spec.key;
  if (columns.empty()) return "NO PRIMARY INDEX";
  // An UPDATE by the index locks only its row, which keeps the writers of a fence apart.
  return formatted("{}PRIMARY INDEX ({})", spec.role == Role::state ? "UNIQUE " : "",
                   join(columns, ", ", [&](const std::string& column) { return name(trim(column)); }));
}

// A SET table would refuse or drop duplicate rows.
std::string TeradataDialect::table_definition(const TableSpec& spec) const {
  const std::string body = spec.columns.empty()
                               ? formatted("AS (\n{}\n) WITH {}DATA", spec.query, spec.role == Role::state ? "" : "NO ")
                               : formatted("({})", column_definitions(spec.columns));
  return formatted("CREATE MULTISET TABLE {} {} {}", relation(spec.relation), body, primary_index(spec));
}

void TeradataDialect::create_table(Connection& connection, const TableSpec& spec) const {
  define_unless_there(connection, table_definition(spec), already_exists);
}

// In two steps, so that the query holds no lock on the dictionary while it runs. A stage is a permanent table, because
// a volatile one would be charged to spool, and hidden from the session that publishes it.
std::int64_t TeradataDialect::stage(Connection& connection, const TableSpec& spec) const {
  connection.execute(table_definition(spec), Step::define);
  return connection.execute(formatted("INSERT INTO {} {}", relation(spec.relation), spec.query), Step::stage);
}

// A table of that name makes this fail. The host then drops the table, unless the error is `unsupported`.
void TeradataDialect::create_view(Connection& connection, const Relation& view, const std::string& query) const {
  try {
    connection.execute(formatted("REPLACE VIEW {} AS {}", relation(view), query), Step::define);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::fatal && error.kind != ErrorKind::not_found) throw;
    Dictionary dictionary{connection, *this};
    if (!std::ranges::contains(dictionary.tables(view), TableKind::table, &Table::kind)) throw;
    const std::string rule = dictionary.any_rule(view);
    if (rule.empty()) throw;
    throw Error{ErrorKind::unsupported,
                formatted("{} was left as it is, because a view would not have {}; drop the table, or keep the model "
                          "a table",
                          to_string(view), rule)};
  }
}

void TeradataDialect::drop(Connection& connection, const std::vector<Relation>& relations, TableKind kind) const {
  for (const Relation& each : relations) {
    try {
      connection.execute(formatted("DROP {} {}", kind == TableKind::view ? "VIEW" : "TABLE", relation(each)),
                         Step::define);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::not_found) throw;
    }
  }
}

// A transaction may hold one DDL statement, as its last, so two renames cannot be atomic.
Swap TeradataDialect::swap(Connection& connection, const Relation& target, const Table& old,
                           const TableSpec& build) const {
  if (old.kind == TableKind::table) return swap_rows(connection, target, old, build);
  configure(connection, build, TableKind::table);  // Grants and indexes follow a rename.
  Swap swap;
  if (old.exists()) swap.alone.push_back("DROP VIEW " + relation(target));
  swap.alone.push_back(formatted("RENAME TABLE {} TO {}", relation(build.relation), relation(target)));
  return swap;
}

// The table stays, with its grants and indexes, and takes the build's rows. New columns are added before that, and old
// ones dropped after it, so no step loses data that the table is still meant to hold.
Swap TeradataDialect::swap_rows(Connection& connection, const Relation& target, const Table& old,
                                const TableSpec& build) const {
  if (!old.hidden_rows.empty()) {
    throw Error{ErrorKind::fatal, formatted("{} was left as it is, because {}", to_string(target), old.hidden_rows)};
  }
  const std::vector<Column> built = connection.describe("SELECT * FROM " + relation(build.relation));
  std::vector<Column> added;
  for (const Column& column : built) {
    const Column* stored = find_column(old.columns, column.name);
    if (stored == nullptr) {
      added.push_back(column);
    } else if (!holds(*stored, column)) {
      throw cannot_swap(target, formatted("column {} changes from {} to {},", column.name, stored->type, column.type));
    }
  }
  std::vector<Column> gone = old.columns;
  std::erase_if(gone, [&](const Column& column) { return find_column(built, column.name) != nullptr; });

  const std::string table = relation(target);
  const std::vector<std::string> names = column_names(built);
  const std::vector<std::string> refill{
      "DELETE FROM " + table, insert_query(target, names, select({.relation = build.relation, .columns = names}))};
  Swap swap{.alone = grant_statements(connection, *this, target, build.grants)};
  std::vector<std::string> after_refill;
  if (!gone.empty() || !build.indexes.empty()) {
    Indexes indexes{connection, *this, target};
    ddl::append(swap.alone, indexes.drop_unlisted(build.indexes));
    for (const Column& column : gone) {
      if (indexes.primary_index_uses(column.name)) {
        throw cannot_swap(target, formatted("it is indexed on {}, which is gone,", column.name));
      }
      ddl::append(swap.alone, indexes.drop_on(column.name));
    }
    // The old rows may not meet a new unique index. The new rows are tried on the build, while the table is unchanged.
    after_refill = indexes.create_missing(build.indexes);
    if (!after_refill.empty())
      configure(connection, {.relation = build.relation, .indexes = build.indexes}, TableKind::table);
  }
  if (!added.empty()) {
    const auto add = [&](const Column& column) { return "ADD " + column_definitions({column}); };
    swap.alone.push_back(formatted("ALTER TABLE {} {}", table, join(added, ", ", add)));
  }
  if (!gone.empty()) {
    const auto drop = [&](const Column& column) { return "DROP " + quote(column.name); };
    after_refill.push_back(formatted("ALTER TABLE {} {}", table, join(gone, ", ", drop)));
  }
  if (after_refill.empty()) {
    swap.in_transaction = refill;
    return swap;
  }
  // Statements in one request commit together or not at all.
  swap.alone.push_back(join(refill, ";\n"));
  ddl::append(swap.alone, after_refill);
  return swap;
}

void TeradataDialect::alter_column(Connection& connection, const Relation& table, Alteration alteration,
                                   const Column& column) const {
  if (alteration == Alteration::drop) {
    Indexes indexes{connection, *this, table};
    if (!indexes.primary_index_uses(column.name)) ddl::execute_all(connection, indexes.drop_on(column.name));
  }
  Dialect::alter_column(connection, table, alteration, column);
}

void TeradataDialect::configure(Connection& connection, const TableSpec& spec, TableKind kind) const {
  ddl::execute_all(connection, grant_statements(connection, *this, spec.relation, spec.grants));
  if (kind != TableKind::table || spec.indexes.empty()) return;
  Indexes indexes{connection, *this, spec.relation};
  ddl::execute_all(connection, indexes.drop_unlisted(spec.indexes));
  ddl::execute_all(connection, indexes.create_missing(spec.indexes));
}

void TeradataDialect::run_post_hook(Connection& connection, const Relation& table, const std::string& sql,
                                    const std::string& /*place*/) const {
  ddl::run_hook(connection, *this, table, sql, [&](const ddl::IndexStatement& hook) {
    ddl::execute_all(connection, Indexes{connection, *this, table}.add(hook));
  });
}

}  // namespace sluice::teradata
