// The dialect's operations that replace a table, a view or a column while other things depend on it.

#include <algorithm>

#include <sluice/sdk/text.hpp>
#include <sluice/sdk/transaction.hpp>

#include "plugins/ddl/statements.hpp"
#include "plugins/postgres/dialect.hpp"
#include "plugins/postgres/hidden_rows.hpp"
#include "plugins/postgres/privileges.hpp"
#include "plugins/postgres/replacement.hpp"
#include "plugins/postgres/syntax.hpp"
#include "plugins/postgres/table_config.hpp"

namespace sluice::postgres {
namespace {

using ddl::append;

/// Runs the DDL, and warns of the views that it turned into placeholders.
void apply(Connection& connection, const Replacement& replacement, const Ddl& ddl) {
  std::vector<std::string> warnings;
  in_transaction(connection, [&] {
    connection.execute(yielding_to_readers(ddl), Step::define);
    warnings = replacement.dependents().placeholder_warnings(connection);
  });
  for (const std::string& warning : warnings) connection.warn(warning);
}

/// Warns of the views that the DDL would turn into placeholders. It tries the DDL and rolls back, because the SDK runs
/// the real swap and calls nothing afterwards.
void warn_of_placeholders(Connection& connection, const Replacement& replacement, const Ddl& ddl) {
  connection.begin();
  try {
    connection.execute(yielding_to_readers(ddl), Step::define);
    for (const std::string& warning : replacement.dependents().placeholder_warnings(connection))
      connection.warn(warning);
  } catch (const Error&) {
    connection.rollback();
    throw;
  }
  connection.rollback();
}

/// Each key is an exact name, and its value the SQL that computes the column.
std::vector<Option> generated_columns(Connection& connection, const std::string& table) {
  constexpr std::string_view query = R"(
SELECT attname::text, format('CAST(%s AS %s)', pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod))
FROM pg_attribute JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
WHERE attrelid = {}::regclass AND attgenerated <> '')";
  std::vector<Option> columns;
  for (const Row& row : connection.fetch(catalog_read(formatted(query, quoted_text(table)))))
    columns.push_back({row.at(0).value_or(""), row.at(1).value_or("")});
  return columns;
}

std::vector<Column> stored_columns(std::vector<Column> columns, const std::vector<Option>& generated) {
  std::erase_if(columns, [&](const Column& each) { return std::ranges::contains(generated, each.name, &Option::key); });
  return columns;
}

/// The server computes a generated column itself, so a model that gives one must give the same values.
void check_generated(Connection& connection, const std::string& table, const std::string& build,
                     const std::vector<Column>& given, const std::vector<Option>& generated) {
  for (const auto& [name, expression] : generated) {
    if (!std::ranges::contains(given, name, &Column::name)) continue;
    const Rows other =
        connection.fetch(formatted("SELECT 1 FROM {} WHERE to_jsonb({}) IS DISTINCT FROM to_jsonb({}) LIMIT 1", build,
                                   quoted_name(name), expression));
    if (other.empty()) continue;
    throw Error{ErrorKind::fatal, formatted("{} was left as it is, because its column {} is generated, and the model "
                                            "gives other values for it; leave the column out of the model",
                                            table, name)};
  }
}

}  // namespace

void PostgresDialect::alter_column(Connection& connection, const Relation& table, Alteration alteration,
                                   const Column& column) const {
  const std::string target = relation(table);
  const std::string alter = alter_table(table, alteration, column);
  if (alteration == Alteration::add) return execute_yielding(connection, alter, target);
  std::vector<std::string> change;
  if (alteration == Alteration::drop) change = release_column(connection, target, column.name);
  change.push_back(alter);
  const Replacement replacement{connection, target, project_, column.name};
  Ddl ddl = replacement.around(change);
  append(ddl.steps, replacement.restore(TableKind::table, {}));
  apply(connection, replacement, ddl);
}

void PostgresDialect::replace_with_view(Connection& connection, const Relation& view, const std::string& query) const {
  const std::vector<Column> columns = connection.describe(query);
  const Replacement replacement{connection, relation(view), project_};
  try {
    Ddl ddl = replacement.around({formatted("CREATE VIEW {} AS {}", relation(view), query)});
    append(ddl.steps, replacement.restore(TableKind::view, columns));
    apply(connection, replacement, ddl);
  } catch (Error& error) {
    // After a fatal error, the host would drop the table and ask again.
    if (error.kind == ErrorKind::fatal && !replacement.dependents().root().is_view())
      error.kind = ErrorKind::unsupported;
    throw;
  }
  replacement.warn_of_foreign_keys(connection);
}

Swap PostgresDialect::swap(Connection& connection, const Relation& target, const Table& old,
                           const TableSpec& build) const {
  const std::string grants = build.grants.entries.empty() ? "" : grant_statement(*this, target, build.grants);
  Swap swap;
  if (old.exists()) {
    swap.in_transaction = replace_existing(connection, target, old, build);
  } else {
    if (!build.indexes.empty()) sync_indexes(connection, *this, build, target);
    swap = Dialect::swap(connection, target, old, build);
    swap.in_transaction.push_back(grant_defaults(relation(target)));
  }
  if (!grants.empty()) swap.in_transaction.push_back(grants);
  return swap;
}

std::vector<std::string> PostgresDialect::replace_existing(Connection& connection, const Relation& target,
                                                           const Table& old, const TableSpec& build) const {
  const std::string table = relation(target);
  const std::vector<Column>& columns = build.columns;
  // The indexes are built before the catalog is read, so that what is read is fresh when the locks are taken.
  if (!build.indexes.empty()) {
    std::vector<Key> carried_over = read_keys(connection, table);
    std::erase_if(carried_over, [](const Key& key) { return key.is_ours(); });
    sync_indexes(connection, *this, build, target, carried_over);
  }
  Replacement replacement{connection, table, project_};
  if (build.has_own_keys) replacement.forget_keys();
  if (replacement.only_refill_is_safe() && old.kind == TableKind::table) {
    const std::vector<Option> generated = generated_columns(connection, table);
    if (stored_columns(columns, generated) == stored_columns(old.columns, generated)) {
      check_generated(connection, table, relation(build.relation), columns, generated);
      return refill(connection, target, old, build, stored_columns(columns, generated), replacement);
    }
  }

  Ddl ddl = replacement.around({formatted("ALTER TABLE {} RENAME TO {}", relation(build.relation), name(target.name))});
  const bool keeps_columns =
      std::ranges::all_of(old.columns, [&](const Column& column) { return std::ranges::contains(columns, column); });
  if (!keeps_columns && !replacement.dependents().views().empty()) warn_of_placeholders(connection, replacement, ddl);
  append(ddl.steps, replacement.restore(TableKind::table, columns));
  replacement.warn_of_foreign_keys(connection);
  return {yielding_to_readers(ddl)};
}

std::vector<std::string> PostgresDialect::refill(Connection& connection, const Relation& target, const Table& old,
                                                 const TableSpec& build, const std::vector<Column>& columns,
                                                 const Replacement& replacement) const {
  if (!old.hidden_rows.empty()) throw Error{ErrorKind::fatal, old.hidden_rows};
  const std::string table = relation(target);
  const std::string built = relation(build.relation);
  if (build.has_own_keys) {
    connection.warn(formatted("{} keeps its old indexes and constraints, as only its rows can be replaced", table));
  }
  // The old rows may not fit a new unique index, nor the new rows an old one.
  const IndexChanges indexes = plan_indexes(connection, *this, {.relation = target, .indexes = build.indexes}, target);
  Ddl drops{.table = table, .steps = replacement.foreign_key_drops()};
  append(drops.steps, indexes.drops);
  replacement.warn_of_foreign_keys(connection);

  std::vector<std::string> statements;
  if (!drops.steps.empty()) statements.push_back(yielding_to_readers(drops));
  statements.push_back(with_survivor_check("DELETE FROM " + table));
  statements.push_back(formatted("INSERT INTO {0} ({1}) OVERRIDING SYSTEM VALUE SELECT {1} FROM {2}", table,
                                 column_list(column_names(columns)), built));
  append(statements, indexes.creations);
  statements.push_back("DROP TABLE " + built);
  return statements;
}

}  // namespace sluice::postgres
