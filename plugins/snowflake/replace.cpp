// Replacing tables and views. CREATE OR REPLACE keeps at most an object's grants, so one that has policies, tags,
// constraints or defaults is replaced in another way. Tested on a stand-in, not on Snowflake itself.

#include <algorithm>

#include <sluice/sdk/text.hpp>
#include <sluice/sdk/transaction.hpp>

#include "plugins/ddl/statements.hpp"
#include "plugins/snowflake/dialect.hpp"
#include "plugins/snowflake/indexes.hpp"
#include "plugins/snowflake/schema_facts.hpp"

namespace sluice::snowflake {
namespace {

using Object = SchemaFacts::Object;

/// False if the name is taken. A new object gets the schema's future grants, which COPY GRANTS would keep from it.
bool create_new(Connection& connection, const std::string& sql, Step step) {
  try {
    connection.execute(sql, step);
    return true;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::fatal || !std::string_view{error.what()}.contains("already exists")) throw;
    return false;
  }
}

/// After a fatal error from `create_view`, the host would drop a table of that name and ask again.
Error left_as_it_is(const Relation& relation, const std::string& reason) {
  return {ErrorKind::unsupported, formatted("{} was left as it is, because {}", to_string(relation), reason)};
}

void check_may_change_kind(const Relation& relation, const Definition& old) {
  if (old.any_rule().empty()) return;
  const bool is_view = old.kind == TableKind::view;
  throw left_as_it_is(relation, formatted("a {} would not have {}; remove that, or keep the model a {}",
                                          is_view ? "table" : "view", old.any_rule(), is_view ? "view" : "table"));
}

/// Whether the types differ at most in a length, which ALTER TABLE can raise.
bool differs_by_length(const Column& stored, const Column& built) {
  const bool has_length = stored.kind == TypeKind::text || stored.kind == TypeKind::decimal;
  return has_length && stored.kind == built.kind && stored.scale == built.scale;
}

bool is_longer(const Column& one, const Column& other) {
  return other.length != Column::unlimited && (one.length == Column::unlimited || one.length > other.length);
}

}  // namespace

// A column that is gone may only have been renamed, and its successor would then lack the policy.
std::vector<std::string> SnowflakeDialect::make_room(const Relation& target, const Table& old,
                                                     const std::vector<Column>& columns,
                                                     const std::string& rule) const {
  if (!old.hidden_rows.empty()) throw left_as_it_is(target, old.hidden_rows);
  const auto refuse = [&](const std::string& change) {
    return left_as_it_is(target, formatted("{}, and a new table would not have {}; alter the table to match the model, "
                                           "or drop it",
                                           change, rule));
  };
  for (const Column& stored : old.columns) {
    if (!std::ranges::contains(columns, stored.name, &Column::name))
      throw refuse(formatted("column {} is gone", stored.name));
  }
  std::vector<std::string> statements;
  for (const Column& column : columns) {
    const auto stored = std::ranges::find(old.columns, column.name, &Column::name);
    if (stored == old.columns.end()) {
      statements.push_back(alter_table(target, Alteration::add, column));
    } else if (differs_by_length(*stored, column)) {
      if (is_longer(column, *stored)) statements.push_back(alter_table(target, Alteration::widen, column));
    } else if (stored->type != column.type) {
      throw refuse(formatted("column {} changes from {} to {}", column.name, stored->type, column.type));
    }
  }
  return statements;
}

std::vector<std::string> SnowflakeDialect::refill(const Relation& target, const std::vector<Column>& columns,
                                                  Select rows) const {
  rows.columns = column_names(columns);
  return {"DELETE FROM " + relation(target), insert_query(target, rows.columns, select(rows))};
}

void SnowflakeDialect::overwrite(Connection& connection, const TableSpec& spec) const {
  const std::string table = formatted("{} {}", table_word(spec), relation(spec.relation));
  const std::string create = formatted("CREATE {} AS {}", table, spec.query);
  const Object object = SchemaFacts{connection, *this, spec.relation}.look_up(spec.relation);
  if (object == Object::not_seen && create_new(connection, create, Step::stage)) return;

  const auto old = object == Object::plain_table ? Definition{} : definition_of(connection, *this, spec.relation);
  if (!old) {
    connection.execute(create, Step::stage);
  } else if (old->any_rule().empty()) {
    connection.execute(formatted("CREATE OR REPLACE {} COPY GRANTS AS {}", table, spec.query), Step::stage);
  } else {
    const std::vector<Column> columns = connection.describe(spec.query);
    ddl::execute_all(connection,
                     make_room(spec.relation, describe_table(connection, spec.relation), columns, old->any_rule()));
    in_transaction(connection,
                   [&] { ddl::execute_all(connection, refill(spec.relation, columns, {.query = spec.query})); });
  }
}

void SnowflakeDialect::create_view(Connection& connection, const Relation& view, const std::string& query) const {
  const std::string create = formatted("CREATE VIEW {} AS {}", relation(view), query);
  const Object object = SchemaFacts{connection, *this, view}.look_up(view);
  if (object == Object::not_seen && create_new(connection, create, Step::define)) return;

  const auto old =
      object == Object::plain_view ? Definition{.kind = TableKind::view} : definition_of(connection, *this, view);
  if (!old) {
    connection.execute(create, Step::define);
  } else if (old->kind == TableKind::view) {
    connection.execute(formatted("{} AS {}", replace_view(connection, view, *old, query), query), Step::define);
  } else {
    check_may_change_kind(view, *old);
    replace_table_with_view(connection, view, query);
  }
}

// https://docs.snowflake.com/en/sql-reference/sql/create-view
std::string SnowflakeDialect::replace_view(Connection& connection, const Relation& view, const Definition& old,
                                           const std::string& query) const {
  std::string columns;
  if (!old.column_rules.empty()) {
    const std::vector<std::string> names = column_names(connection.describe(query));
    for (const auto& [name, rules] : old.column_rules) {
      if (std::ranges::contains(names, name)) continue;
      throw left_as_it_is(view, formatted("column {} is gone, which has `{}`; remove that first", name, rules));
    }
    columns = formatted(" ({})", join(names, ", ", [&](const std::string& name) {
                          const auto found = std::ranges::find(old.column_rules, name, &Option::key);
                          return found == old.column_rules.end() ? quote(name) : quote(name) + " " + found->value;
                        }));
  }
  if (columns.contains("#UNKNOWN_") || old.clauses.contains("#UNKNOWN_")) {
    throw left_as_it_is(view,
                        "it has a policy or a tag that this role may not apply; grant the role the APPLY privilege for "
                        "it, or leave the model out with --exclude");
  }
  return formatted("CREATE OR REPLACE {}VIEW {}{} COPY GRANTS{}{}", old.is_secure ? "SECURE " : "", relation(view),
                   columns, old.clauses.empty() ? "" : " ", old.clauses);
}

// The view is made aside, and has the table's grants in place of the future grants before it shows any row.
void SnowflakeDialect::replace_table_with_view(Connection& connection, const Relation& view,
                                               const std::string& query) const {
  const Relation aside = view.sibling(quoted_name("SLUICE_ASIDE_" + exact(view.name)));
  const std::string name = relation(aside);
  std::vector<std::string> statements;
  connection.execute(formatted("CREATE OR REPLACE VIEW {} AS SELECT 0 AS n", name), Step::define);
  try {
    for (const Grant& grant : read_grants(connection, *this, aside, TableKind::view))
      statements.push_back(formatted("REVOKE ALL ON VIEW {} FROM {}", name, grant.grantee));
    ddl::append(statements,
                pass_on(*this, read_grants(connection, *this, view, TableKind::table), aside, TableKind::view));
    ddl::append(statements, {formatted("CREATE OR REPLACE VIEW {} COPY GRANTS AS {}", name, query),
                             "DROP TABLE " + relation(view)});
    ddl::execute_all(connection, statements);
  } catch (Error& error) {
    drop(connection, {aside}, TableKind::view);
    if (error.kind == ErrorKind::fatal || error.kind == ErrorKind::not_found) error.kind = ErrorKind::unsupported;
    throw;
  }
  connection.execute(formatted("ALTER VIEW {} RENAME TO {}", name, relation(view)), Step::define);
}

// DDL commits, so it all goes in `alone`.
Swap SnowflakeDialect::swap(Connection& connection, const Relation& target, const Table& old,
                            const TableSpec& build) const {
  Definition had;
  if (old.exists() && !old.hybrid) had = definition_of(connection, *this, target).value_or(Definition{});

  // Grants and indexes go first, to the table whose own will survive: the old one if there is one, else the build.
  const bool replaces_table = old.kind == TableKind::table;
  const Relation& survivor = replaces_table ? target : build.relation;
  const bool hybrid = replaces_table ? old.hybrid : build.hybrid;
  Swap swap{.alone = grant_statements(connection, *this, survivor, TableKind::table, build.grants)};
  ddl::append(swap.alone, Indexes{connection, *this, survivor}.statements_for(build.indexes, hybrid));
  if (!replaces_table) {
    check_may_change_kind(target, had);
    const std::vector<Grant> grants = old.exists() ? read_grants(connection, *this, target, TableKind::view)
                                                   : SchemaFacts{connection, *this, target}.future_grants();
    ddl::append(swap.alone, pass_on(*this, grants, build.relation, TableKind::table, build.grants));
    if (old.exists()) swap.alone.push_back("DROP VIEW IF EXISTS " + relation(target));
    swap.alone.push_back(formatted("ALTER TABLE {} RENAME TO {}", relation(build.relation), relation(target)));
  } else if (old.hybrid || build.hybrid) {
    check_hybrid_fits(target, old, build);
    swap.in_transaction = refill(target, build.columns, {.relation = build.relation});
  } else if (!had.any_rule().empty()) {
    ddl::append(swap.alone, make_room(target, old, build.columns, had.any_rule()));
    if (!build.cluster_by.empty())
      swap.alone.push_back(formatted("ALTER TABLE {} CLUSTER BY ({})", relation(target), join(build.cluster_by, ", ")));
    swap.in_transaction = refill(target, build.columns, {.relation = build.relation});
  } else {
    ddl::append(swap.alone, clone_over(connection, target, build));
  }
  return swap;
}

// A clone is atomic and can keep the old table's grants, which SWAP WITH would not. It starts with its reclustering
// suspended. https://docs.snowflake.com/en/sql-reference/sql/create-clone
std::vector<std::string> SnowflakeDialect::clone_over(Connection& connection, const Relation& target,
                                                      const TableSpec& build) const {
  // The build is asked, since a transient schema makes it transient, and it may be from an earlier run.
  bool transient = is_transient(build);
  bool clustered = !build.cluster_by.empty();
  for (const Row& row : show(connection, "TABLES", build.relation, {"name", "kind", "cluster_by"})) {
    if (row.at(0) != exact(build.relation.name)) continue;
    transient = transient || row.at(1) == "TRANSIENT";
    clustered = clustered || !row.at(2).value_or("").empty();
  }
  std::vector<std::string> statements{formatted("CREATE OR REPLACE {}TABLE {} CLONE {} COPY GRANTS",
                                                transient ? "TRANSIENT " : "", relation(target),
                                                relation(build.relation))};
  if (clustered) statements.push_back(formatted("ALTER TABLE {} RESUME RECLUSTER", relation(target)));
  return statements;
}

// A hybrid table cannot be cloned, so its rows are replaced.
void SnowflakeDialect::check_hybrid_fits(const Relation& target, const Table& old, const TableSpec& build) {
  if (old.hybrid && std::ranges::is_permutation(old.columns, build.columns)) return;
  throw Error{ErrorKind::fatal,
              formatted("{} cannot {} in one step, because Snowflake cannot clone a hybrid table. It is unchanged: "
                        "drop or rename it, run `sluice retry`, and grant its rights again",
                        to_string(target), old.hybrid ? "change its columns" : "become a hybrid table")};
}

}  // namespace sluice::snowflake
