// Making, changing and replacing tables and views.

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "plugins/ddl/statements.hpp"
#include "plugins/odbc/mariadb/dialect.hpp"
#include "plugins/odbc/mariadb/rebuild.hpp"

namespace sluice::generic::mariadb {
namespace {

/// The server allows a row's VARCHARs 65,535 bytes. InnoDB keeps those of up to 255 bytes in half a page, and of a
/// longer value only a pointer. Past either limit, the columns that cost most become LONGTEXT.
std::vector<Column> fitted_to_a_row(std::vector<Column> columns, const TableSpec& spec) {
  struct Limit {
    std::int64_t row_bytes;
    std::int64_t longest_in_row;
  };
  constexpr std::int64_t pointer_bytes = 42;
  constexpr std::int64_t longest_varchar = 512;
  for (const Limit limit : {Limit{65'000, INT64_MAX}, Limit{7'900, 255}}) {
    const auto cost = [&](const Column& column) {
      if (column.kind != TypeKind::text && column.kind != TypeKind::binary)
        return column.kind == TypeKind::decimal ? std::max<std::int64_t>(column.length / 2, 8) + 1 : 9;
      const std::int64_t bytes = column.length * (column.kind == TypeKind::text ? 4 : 1);
      const bool is_long = column.length == Column::unlimited || column.length > longest_varchar;
      return is_long || bytes > limit.longest_in_row ? pointer_bytes : bytes + 2;
    };
    std::int64_t total = 0;
    std::vector<Column*> movable;
    for (Column& column : columns) {
      total += cost(column);
      if (cost(column) > pointer_bytes && column.own_type.empty() &&
          !equals_ignoring_case(column.name, spec.event_time))
        movable.push_back(&column);
    }
    std::ranges::stable_sort(movable, std::greater{}, [&](const Column* column) { return cost(*column); });
    for (Column* column : movable) {
      if (total <= limit.row_bytes) break;
      total -= cost(*column) - pointer_bytes;
      column->length = Column::unlimited;
      column->type.clear();
    }
  }
  return columns;
}

/// A key that this user cannot see follows a renamed table, and then stops its DROP. The server undoes the swap itself,
/// so a kill cannot come between.
std::string guarded_swap(const std::string& table, const std::string& build, const std::string& aside) {
  return formatted(
      "BEGIN NOT ATOMIC RENAME TABLE {0} TO {2}, {1} TO {0}; BEGIN DECLARE EXIT HANDLER FOR 1217, 1451 BEGIN "
      "RENAME TABLE {0} TO {1}, {2} TO {0}; SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'a foreign key points at the "
      "table; grant Sluice SELECT on the table that has the key, or drop the key'; END; DROP TABLE {2}; END; END",
      table, build, aside);
}

}  // namespace

// CREATE TABLE AS takes defaults from the tables that it reads, and a rebuild would keep them as somebody's own.
void MariaDbDialect::drop_copied_defaults(Connection& connection, const Relation& table) const {
  std::vector<std::string> clauses;
  for (const ColumnDefinition& column : TableDefinition::read(connection, relation(table)).columns) {
    const std::vector<ddl::Token> attributes = tokenize(column.attributes);
    const std::string comment = ddl::text_of(column.attributes, ddl::from_first(attributes, {"comment"}));
    if (column.has_attributes() && !column.attributes.ends_with("NULL " + comment))
      clauses.push_back(formatted("MODIFY {} {} NULL {}", quote(column.name), column.type, comment));
  }
  if (!clauses.empty())
    connection.execute(formatted("ALTER TABLE {} {}", relation(table), join(clauses, ", ")), Step::define);
}

void MariaDbDialect::create_table(Connection& connection, const TableSpec& spec) const {
  const bool copies_defaults = spec.role == Role::target && spec.columns.empty() &&
                               !describe_one(connection, spec.relation, Detail::no_columns).exists();
  TableSpec fitted = spec;
  if (spec.role != Role::state) fitted.columns = fitted_to_a_row(spec.columns, spec);
  FileDialect::create_table(connection, fitted);
  if (copies_defaults) drop_copied_defaults(connection, spec.relation);
}

// A table that is to stay is made empty first, as otherwise it would take NOT NULL from the tables that it reads.
std::int64_t MariaDbDialect::stage(Connection& connection, const TableSpec& spec) const {
  if (spec.role != Role::target) return FileDialect::stage(connection, spec);
  if (describe_one(connection, spec.relation, Detail::no_columns).exists())
    throw Error{ErrorKind::fatal, formatted("the table {} already exists", to_string(spec.relation))};
  FileDialect::create_table(connection, spec);
  try {
    drop_copied_defaults(connection, spec.relation);
    return connection.execute(formatted("INSERT INTO {} {}", relation(spec.relation), spec.query), Step::stage);
  } catch (const Error& error) {
    if (error.kind == ErrorKind::fatal) drop(connection, {spec.relation}, TableKind::table);
    throw;
  }
}

void MariaDbDialect::create_view(Connection& connection, const Relation& view, const std::string& query) const {
  const Rows old = connection.fetch(
      "SELECT algorithm, security_type, check_option, NULLIF(definer, CURRENT_USER()) FROM information_schema.views "
      "WHERE " +
      is_table(view));
  if (old.empty()) return FileDialect::create_view(connection, view, query);
  const Row& options = old.front();
  std::string definer;
  // The view reads with its definer's rights. If Sluice may not act as that account, the server refuses.
  if (const Cell& account = options.at(3); account && options.at(1) == "DEFINER") {
    const std::size_t at = account->rfind('@');
    const std::string host = at == std::string::npos ? "" : account->substr(at + 1);
    definer = formatted(" DEFINER = {}{}", quote(account->substr(0, at)), host.empty() ? "" : "@" + quote(host));
  }
  const std::string check = options.at(2).value_or("NONE");
  connection.execute(
      formatted("CREATE OR REPLACE ALGORITHM = {}{} SQL SECURITY {} VIEW {} AS\n{}\n{}",
                options.at(0).value_or("UNDEFINED"), definer, options.at(1).value_or("DEFINER"), relation(view),
                without_terminator(query), check == "NONE" ? "" : formatted("WITH {} CHECK OPTION", check)),
      Step::define);
}

// MODIFY forgets whatever it does not repeat.
void MariaDbDialect::alter_column(Connection& connection, const Relation& table, Alteration alteration,
                                  const Column& column) const {
  Column changed = column;
  if (alteration == Alteration::widen) {
    const TableDefinition definition = TableDefinition::read(connection, relation(table));
    if (const ColumnDefinition* old = definition.column(column.name)) {
      const std::size_t collate = old->type.rfind(" COLLATE ");
      if (changed.type.empty()) changed.type = type_for(column);
      changed.type +=
          formatted("{} {}", collate == std::string::npos ? "" : old->type.substr(collate), old->attributes);
    }
  }
  Dialect::alter_column(connection, table, alteration, changed);
}

Swap MariaDbDialect::replace_table(Connection& connection, const Relation& target, const Table& old,
                                   const TableSpec& build) const {
  const Rebuild rebuild{connection, *this, target, old, build};
  const std::string drop_build = "DROP TABLE IF EXISTS " + relation(build.relation);
  if (rebuild.must_stay()) {
    Swap swap{.in_transaction = rebuild.refill()};
    sync_indexes(connection, target, target, build.indexes);
    swap.in_transaction.push_back(drop_build);  // The connection holds it back until the commit.
    return swap;
  }
  const auto named = [&](std::string_view ending) {
    return build.relation.sibling(quoted_name(formatted("{}_{}", exact(build.relation.name), ending)));
  };
  TableSpec ready = build;
  if (rebuild.has_additions()) {
    ready.relation = named("new");
    rebuild.copy_with_additions(ready.relation);
  }
  Swap swap = FileDialect::swap(connection, target, old, ready);
  if (rebuild.has_index())
    swap.alone = {guarded_swap(relation(target), relation(ready.relation), relation(named("old")))};
  if (ready.relation != build.relation) swap.alone.push_back(drop_build);
  return swap;
}

Swap MariaDbDialect::swap(Connection& connection, const Relation& target, const Table& old,
                          const TableSpec& build) const {
  if (old.kind == TableKind::view &&
      !connection
           .fetch("SELECT 1 FROM information_schema.views WHERE security_type = 'INVOKER' AND " + is_table(target))
           .empty()) {
    throw Error{ErrorKind::fatal,
                formatted("the view {} reads with each reader's own rights, and a table would show its rows to all who "
                          "may read the view; if that is meant, run DROP VIEW {}",
                          to_string(target), relation(target))};
  }
  if (!build.indexes.empty()) sync_indexes(connection, build.relation, target, build.indexes);
  Swap swap = old.kind == TableKind::table ? replace_table(connection, target, old, build)
                                           : FileDialect::swap(connection, target, old, build);
  // Grants go by name, so they outlast a swap, and are set before it. Only a GRANT needs the table to exist.
  for (const std::string& statement : grant_statements(connection, target, build.grants)) {
    if (old.exists() || statement.starts_with("REVOKE")) {
      connection.execute(statement, Step::define);
    } else {
      swap.alone.push_back(statement);
    }
  }
  return swap;
}

}  // namespace sluice::generic::mariadb
