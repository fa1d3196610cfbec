// Changing and replacing tables that have indexes, keys or comments.

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>
#include <sluice/sdk/transaction.hpp>

#include "plugins/ddl/statements.hpp"
#include "plugins/duckdb/database.hpp"
#include "plugins/duckdb/dialect.hpp"
#include "plugins/duckdb/rules.hpp"
#include "plugins/duckdb/table_definition.hpp"

namespace sluice::duck {
namespace {

using ddl::IndexDefinition;

/// ART is DuckDB's default, and does the work of other warehouses' B-trees.
StoredIndex as_stored(IndexDefinition index, std::string_view comment) {
  if (index.type == "art" || index.type == "btree") index.type.clear();
  return {std::move(index), std::string{comment}};
}

void warn_of_lost(Connection& connection, const std::vector<IndexDefinition>& lost, std::string_view column) {
  for (const IndexDefinition& index : lost) {
    connection.warn(formatted("{} is left out, since column {} is gone", index.description(), column));
  }
}

/// Replaces a table by a copy with another definition, in one transaction. DuckDB cannot drop a key at all, and an
/// index that is dropped goes on blocking ALTER TABLE until that commits.
void redefine(Connection& connection, const Dialect& dialect, const Relation& table, const TableDefinition& definition,
              const Attachments& attachments) {
  const Relation copy = table.sibling(quoted_name(dialect.exact(table.name) + "__sluice_copy"));
  const std::vector<std::string> columns = definition.stored_columns();
  std::vector<std::string> script{
      formatted("CREATE TABLE {} ({})", dialect.relation(copy), definition.sql()),
      dialect.insert_query(copy, columns, dialect.select({.relation = table, .columns = columns})),
      "DROP TABLE " + dialect.relation(table),
      formatted("ALTER TABLE {} RENAME TO {}", dialect.relation(copy), dialect.name(table.name))};
  std::ranges::move(attachments.statements(dialect, table), std::back_inserter(script));
  in_transaction(connection, [&] { connection.execute(join(script, ";\n"), Step::define); });
}

void add_primary_key(Connection& connection, const Dialect& dialect, const Relation& table, Attachments has,
                     const ddl::IndexStatement& hook) {
  const auto old = std::ranges::find_if(has.keys, &IndexDefinition::is_primary);
  if (old != has.keys.end() && old->is_like(hook.index)) return;
  if (old == has.keys.end() && has.indexes.empty()) {
    connection.execute(hook.sql, Step::user);
    return;
  }
  // An index blocks ADD PRIMARY KEY, as another primary key does.
  TableDefinition definition{has.create_table};
  definition.drop_primary_key();
  has.keys = {hook.index};
  redefine(connection, dialect, table, definition, has);
}

void add_index(Connection& connection, const Dialect& dialect, const Relation& table, const Attachments& has,
               const ddl::IndexStatement& hook) {
  const StoredIndex wanted = as_stored(hook.index, made_by_hook);
  const bool name_matters = !wanted.name.empty() && wanted.form == IndexDefinition::Form::index;
  if (!name_matters && has.covers(wanted)) return;
  for (const StoredIndex& index : has.indexes) {
    if (index.has_name_of(wanted) && index.is_like(wanted)) {
      if (index.comment.empty())
        ddl::execute_all(connection, {comment_on_index(dialect, table, index.name, made_by_hook)});
      return;
    }
  }
  // The hook was edited: its index has the same name and other columns, or the same columns and another name.
  for (const StoredIndex& index : has.indexes) {
    if (index.has_name_of(wanted) || (index.comment == made_by_hook && index.is_like(wanted))) {
      connection.execute(drop_index(dialect, table, index.name), Step::define);
    }
  }
  try {
    ddl::execute_all(connection, create_index(dialect, table, wanted));
  } catch (const Error& error) {
    if (!hook.if_not_exists || !std::string_view{error.what()}.contains("already exists")) throw;
    // Another table has an index of that name, and this table must not go without its own.
    StoredIndex renamed = wanted;
    renamed.name.clear();
    ddl::execute_all(connection, create_index(dialect, table, renamed));
  }
}

}  // namespace

Rows DuckDialect::read_catalog(Connection& connection, const std::string& query) const {
  return connection.fetch(query);
}

// The catalog functions list every table before they filter. So the whole database is checked once, and if it has no
// attachments, no table is looked up.
Attachments DuckDialect::attachments_of(Connection& connection, const Relation& table) const {
  using enum Database::Attached;
  if (auto seen = unknown; database_->attached == seen) {
    const Rows any = read_catalog(
        connection,
        formatted("FROM ({}) WHERE kind <> 'table' OR comment IS NOT NULL LIMIT 1", Attachments::query("true")));
    database_->attached.compare_exchange_strong(seen, any.empty() ? nothing : maybe);
  }
  if (database_->attached == nothing) return {};
  const std::string filter =
      formatted("{} AND lower(table_name) = lower({})", in_schema(table), text_literal(exact(table.name)));
  return Attachments::from_rows(*this, read_catalog(connection, Attachments::query(filter)));
}

void DuckDialect::alter_column(Connection& connection, const Relation& table, Alteration alteration,
                               const Column& column) const {
  Attachments has = alteration == Alteration::add ? Attachments{} : attachments_of(connection, table);
  if (alteration == Alteration::drop) check_column_may_go(relation(table), has, column.name);
  try {
    Dialect::alter_column(connection, table, alteration, column);
    return;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::fatal || !has.has_indexes()) throw;
  }
  TableDefinition definition{has.create_table};
  std::vector<IndexDefinition> lost;
  if (alteration == Alteration::drop) {
    definition.drop_column(column.name);
    lost = has.remove_column(column.name);
  } else {
    definition.set_type(column);
  }
  has.keys.clear();  // They are part of the definition.
  redefine(connection, *this, table, definition, has);
  warn_of_lost(connection, lost, column.name);
}

DuckDialect::Inheritance DuckDialect::carry_over(Connection& connection, Attachments kept, const Relation& target,
                                                 const Table& old, const TableSpec& build) const {
  // The model and its hooks add these again if they still want them.
  std::erase_if(kept.indexes, [](const StoredIndex& index) { return index.is_ours(); });
  Inheritance inheritance;
  if (kept.has_rules || kept.has_indexes() || !kept.column_comments.empty()) {
    TableDefinition definition{kept.create_table};
    const std::vector<Column> built = describe_table(connection, build.relation).columns;
    for (const Column& column : old.columns) {
      const bool is_given = find_column(built, column.name) != nullptr;
      const bool is_generated = definition.generates(column.name);
      if (is_given && is_generated)
        throw left_as_it_is(relation(target), formatted("the model gives column {}, which is generated", column.name));
      if (is_given || is_generated) continue;
      check_column_may_go(relation(target), kept, column.name);
      warn_of_lost(connection, kept.remove_column(column.name), column.name);
    }
    if (kept.has_rules) {
      check_rows_fit(connection, relation(target), kept, relation(build.relation));
      definition.take_columns_of(TableDefinition{attachments_of(connection, build.relation).create_table});
      const std::vector<std::string> names = column_names(built);
      inheritance.remake = {"DROP TABLE " + relation(target),
                            formatted("CREATE TABLE {} ({})", relation(target), definition.sql()),
                            insert_query(target, names, select({.relation = build.relation, .columns = names}))};
    }
  }
  for (const Index& index : build.indexes) {
    database_->attached = Database::Attached::maybe;
    const StoredIndex wanted = as_stored(ddl::declared_index(*this, target, index), made_by_model);
    if (!kept.covers(wanted)) kept.indexes.push_back(wanted);
  }
  kept.keys.clear();  // They are part of the definition.
  inheritance.attach = kept.statements(*this, target);
  return inheritance;
}

Swap DuckDialect::swap(Connection& connection, const Relation& target, const Table& old, const TableSpec& build) const {
  const bool inherits = old.kind == TableKind::table && !build.has_own_keys;
  const auto [remake, attach] =
      carry_over(connection, inherits ? attachments_of(connection, target) : Attachments{}, target, old, build);
  Swap swap = remake.empty() ? Dialect::swap(connection, target, old, build) : Swap{.in_transaction = remake};
  if (!remake.empty()) swap.in_transaction.push_back("DROP TABLE " + relation(build.relation));
  ddl::append(swap.in_transaction, attach);
  return swap;
}

// A table of that name makes this fail. The host then drops the table, unless the error is `unsupported`.
void DuckDialect::create_view(Connection& connection, const Relation& view, const std::string& query) const {
  try {
    Dialect::create_view(connection, view, query);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::fatal && error.kind != ErrorKind::not_found) throw;
    const Attachments has = attachments_of(connection, view);
    const auto is_rule = [](const StoredIndex& index) { return index.unique && !index.is_ours(); };
    if (has.create_table.empty() || (!has.has_rules && std::ranges::none_of(has.indexes, is_rule))) throw;
    throw left_as_it_is(relation(view), "a view would not have its constraints and defaults", ErrorKind::unsupported);
  }
}

void DuckDialect::configure(Connection& connection, const TableSpec& spec, TableKind kind) const {
  if (kind != TableKind::table) return;
  Attachments has = attachments_of(connection, spec.relation);
  const auto to_stored = [&](const Index& index) {
    return as_stored(ddl::declared_index(*this, spec.relation, index), made_by_model);
  };
  const auto wanted = spec.indexes | std::views::transform(to_stored) | std::ranges::to<std::vector>();
  for (const StoredIndex& index : wanted) {
    if (has.covers(index)) continue;
    database_->attached = Database::Attached::maybe;
    in_transaction(connection,
                   [&] { connection.execute(join(create_index(*this, spec.relation, index), ";\n"), Step::define); });
    has.indexes.push_back(index);
  }
  for (const StoredIndex& index : has.indexes) {
    const bool is_wanted = std::ranges::any_of(wanted, [&](const StoredIndex& each) { return each.is_like(index); });
    if (index.comment == made_by_model && !is_wanted) {
      connection.execute(drop_index(*this, spec.relation, index.name), Step::define);
    }
  }
}

void DuckDialect::run_post_hook(Connection& connection, const Relation& table, const std::string& sql,
                                const std::string& /*place*/) const {
  ddl::run_hook(connection, *this, table, sql, [&](const ddl::IndexStatement& hook) {
    database_->attached = Database::Attached::maybe;
    const Attachments has = attachments_of(connection, table);
    if (hook.index.is_primary()) {
      add_primary_key(connection, *this, table, has, hook);
    } else {
      add_index(connection, *this, table, has, hook);
    }
  });
}

}  // namespace sluice::duck
