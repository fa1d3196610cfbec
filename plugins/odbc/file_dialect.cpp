#include "plugins/odbc/file_dialect.hpp"

#include <algorithm>
#include <map>

#include <sluice/sdk/text.hpp>

#include "plugins/odbc/sql_pattern.hpp"

namespace sluice::generic {
namespace {

bool is_timed(TypeKind kind) {
  return kind == TypeKind::time || kind == TypeKind::timestamp || kind == TypeKind::timestamp_tz;
}

/// The first pattern that is large enough for the column, filled in. Empty if there is none.
std::string by_size(const DialectFile::ByKind& patterns, const Column& column, std::vector<Option> values = {}) {
  const std::int64_t size = is_timed(column.kind) ? column.scale : column.length;
  values.insert(values.end(), {{"length", std::to_string(std::max<std::int64_t>(column.length, 1))},
                               {"scale", std::to_string(column.scale)}});
  for (const auto& [up_to, pattern] : patterns.at(column.kind)) {
    if (column.length == Column::unlimited && pattern.contains("{length}")) continue;
    if (up_to == Column::unlimited || (size != Column::unlimited && size <= up_to)) return fill(pattern, values);
  }
  return "";
}

/// On lines of its own, since it may end in a comment.
Option query_of(const std::string& query) { return {"query", formatted("\n{}\n", without_terminator(query))}; }

}  // namespace

std::string fold_name(Folding folding, std::string_view plain_name) {
  if (folding == Folding::none) return std::string{plain_name};
  return folding == Folding::lower ? to_lower(plain_name) : to_upper(plain_name);
}

std::string FileDialect::sql(std::string_view key, const std::vector<Option>& values) const {
  const std::vector<std::string>& statements = file_.sql.find(key)->second;
  return statements.empty() ? "" : fill(statements.front(), values);
}

// The type is respelled from [types], because a driver's own name for it need not be SQL.
Column FileDialect::column_of(const odbc::Described& described) const {
  Column column = odbc::standard_column(described);
  if (const auto stated = file_.kinds.find(to_lower(described.type_name)); stated != file_.kinds.end()) {
    column.kind = stated->second;
    if (column.kind != TypeKind::integer && column.kind != TypeKind::decimal) column.length = Column::unlimited;
  }
  if (std::string type = by_size(file_.types, column); !type.empty()) column.type = std::move(type);
  return column;
}

ErrorKind FileDialect::classify(const odbc::Diagnostic& diagnostic) const {
  for (const std::string& key : {formatted("code {}", diagnostic.native_code), diagnostic.sqlstate}) {
    if (const auto found = file_.errors.find(key); found != file_.errors.end()) return found->second;
  }
  return odbc::standard_kind(diagnostic);
}

std::vector<Table> FileDialect::list_tables(Connection& connection, const Relation& schema) const {
  std::vector<Table> tables;
  for (const Row& row : connection.fetch(sql("list_tables", {{"schema", text_literal(exact(schema.schema))}}))) {
    const bool is_view = to_lower(row.at(1).value_or("")).contains("view");
    tables.push_back({.name = row.at(0).value_or(""), .kind = is_view ? TableKind::view : TableKind::table});
  }
  return tables;
}

std::vector<Table> FileDialect::describe_tables(Connection& connection, const std::vector<Relation>& relations,
                                                Detail detail) const {
  std::map<Relation, std::vector<Table>> schemas;
  std::vector<Table> tables;
  for (const Relation& each : relations) {
    const auto [schema, is_new] = schemas.try_emplace(each.sibling(""));
    if (is_new) schema->second = list_tables(connection, each);
    const auto found = std::ranges::find(schema->second, exact(each.name), &Table::name);
    Table& table = tables.emplace_back(found != schema->second.end() ? *found : Table{.name = exact(each.name)});
    if (!table.exists() || detail == Detail::no_columns) continue;
    try {
      table.columns = connection.describe("SELECT * FROM " + relation(each));
    } catch (const Error& error) {
      // A view may no longer compile, and a table may just have been dropped.
      if (error.kind != ErrorKind::not_found && (table.kind != TableKind::view || error.kind != ErrorKind::fatal))
        throw;
      if (table.kind == TableKind::table) table.kind = TableKind::missing;
    }
  }
  return tables;
}

Table FileDialect::describe_table(Connection& connection, const Relation& relation) const {
  return describe_tables(connection, {relation}, Detail::all).front();
}

std::string FileDialect::fold(std::string_view plain_name) const { return fold_name(file_.folding, plain_name); }

std::string FileDialect::quote(std::string_view exact_name) const {
  const std::string closer = file_.name_quotes.substr(1);
  return formatted("{}{}{}", file_.name_quotes.front(), replace_all(exact_name, closer, closer + closer), closer);
}

std::string FileDialect::text_literal(std::string_view text) const {
  const std::string quoted = quoted_text(file_.rules.backslash_escapes ? replace_all(text, "\\", "\\\\") : text);
  const std::string stated = by_size(file_.literals, {.kind = TypeKind::text}, {{"text", quoted}});
  return stated.empty() ? quoted : stated;
}

std::string FileDialect::literal(const Column& type, std::string_view value) const {
  if (type.kind == TypeKind::text) return text_literal(value);
  const std::string_view utc = value.substr(0, value.rfind("+00"));
  const std::string stated = by_size(file_.literals, type, {{"text", text_literal(value)}, {"utc", text_literal(utc)}});
  return stated.empty() ? Dialect::literal(type, value) : stated;
}

std::string FileDialect::type_for(const Column& foreign) const {
  if (std::string type = by_size(file_.types, foreign); !type.empty()) return type;
  if (foreign.kind == TypeKind::other || foreign.kind == TypeKind::decimal)
    return type_for({.name = foreign.name, .kind = TypeKind::text});
  throw Error{ErrorKind::fatal,
              formatted("no type of this dialect holds column {} exactly; cast it to text or to a narrower type",
                        foreign.name)};
}

std::string FileDialect::cast(std::string_view expression, const Column& type) const {
  const std::string stated = by_size(file_.casts, type, {{"value", std::string{expression}}});
  return stated.empty() ? Dialect::cast(expression, type) : stated;
}

std::string FileDialect::condition(const Condition& condition) const {
  if (condition.test != Test::identical || condition.column.kind != TypeKind::text)
    return Dialect::condition(condition);
  return sql("identical", {{"column", quote(condition.column.name)}, {"value", text_literal(condition.value)}});
}

std::string FileDialect::hash_slot(const Column& column, int modulus) const {
  const std::string stated = sql("hash_slot", {{"column", quote(column.name)}, {"modulus", std::to_string(modulus)}});
  return stated.empty() ? Dialect::hash_slot(column, modulus) : stated;
}

std::string FileDialect::select(const Select& select) const {
  if (select.shape != Shape::first_row) return Dialect::select(select);
  Select all = select;
  all.shape = Shape::rows;
  return sql("first_row", {{"query", Dialect::select(all)}});
}

std::string FileDialect::select_row(std::string_view expressions) const {
  return sql("select_row", {{"values", std::string{expressions}}});
}

std::vector<std::string> FileDialect::checksum_aggregates(const std::vector<Column>& columns) const {
  const auto value = [&](const Column& column) {
    // A 32-bit float is often printed with too few digits.
    const std::string whole = column.kind == TypeKind::floating
                                  ? cast(quote(column.name), {.kind = column.kind, .length = 64})
                                  : quote(column.name);
    return sql("checksum_value", {{"column", whole}});
  };
  return {"COUNT(*)", sql("checksum", {{"values", join(columns, ", ", value)}})};
}

std::string FileDialect::time_group(const Column& time, std::int64_t step) const {
  if (!is_timed(time.kind)) return Dialect::time_group(time, step);
  return sql("time_group", {{"column", quote(time.name)}, {"step", std::to_string(step)}});
}

std::string FileDialect::delete_matching(const Relation& table, const Relation& stage,
                                         std::string_view condition) const {
  return sql("delete_matching",
             {{"table", relation(table)}, {"stage", relation(stage)}, {"condition", std::string{condition}}});
}

std::string FileDialect::update_matching(const Relation& table, const Relation& stage,
                                         const std::vector<std::string>& exact_columns,
                                         std::string_view condition) const {
  const auto assignment = [&](const std::string& column) {
    return sql("assignment", {{"table", relation(table)}, {"column", quote(column)}});
  };
  return sql("update_matching", {{"table", relation(table)},
                                 {"stage", relation(stage)},
                                 {"condition", std::string{condition}},
                                 {"assignments", join(exact_columns, ", ", assignment)}});
}

std::string FileDialect::alter_table(const Relation& table, Alteration alteration, const Column& column) const {
  if (alteration == Alteration::drop)
    return sql("drop_column", {{"table", relation(table)}, {"column", quote(column.name)}});
  const bool is_foreign = column.type.empty();
  return sql(alteration == Alteration::add ? "add_column" : "widen_column",
             {{"table", relation(table)},
              {"column", is_foreign ? name(column.name) : quote(column.name)},
              {"type", is_foreign ? type_for(column) : column.type}});
}

void FileDialect::create_schema(Connection& connection, const Relation& schema) const {
  connection.execute(sql("create_schema", {{"schema", relation(schema.sibling(""))}}), Step::define);
}

void FileDialect::create_table(Connection& connection, const TableSpec& spec) const {
  const bool is_state = spec.role == Role::state;
  const std::string_view from_columns = is_state ? "create_ledger" : "create_table";
  const std::string_view from_query = is_state ? "create_fence" : "create_empty";
  const auto key = [&](const std::string& column) { return name(column); };
  connection.execute(
      sql(spec.columns.empty() ? from_query : from_columns, {{"table", relation(spec.relation)},
                                                             {"columns", column_definitions(spec.columns)},
                                                             {"key", join(spec.key, ", ", key)},
                                                             query_of(spec.query)}),
      Step::define);
  index_event_time(connection, spec);
}

void FileDialect::index_event_time(Connection& connection, const TableSpec& spec) const {
  if (spec.role != Role::target || spec.event_time.empty() || sql("index_event_time").empty()) return;
  const std::vector<Column> columns = connection.describe("SELECT * FROM " + relation(spec.relation));
  const Column* time = find_column(columns, spec.event_time);
  // Few databases can index text of any length.
  if (time == nullptr || (time->kind == TypeKind::text && time->length == Column::unlimited)) return;
  connection.execute(sql("index_event_time", {{"table", relation(spec.relation)}, {"column", quote(time->name)}}),
                     Step::define);
}

std::int64_t FileDialect::stage(Connection& connection, const TableSpec& spec) const {
  connection.execute(sql("create_filled", {{"table", relation(spec.relation)}, query_of(spec.query)}), Step::stage);
  index_event_time(connection, spec);
  return -1;
}

void FileDialect::create_view(Connection& connection, const Relation& view, const std::string& query) const {
  connection.execute(sql("create_view", {{"view", relation(view)}, query_of(query)}), Step::define);
}

void FileDialect::drop(Connection& connection, const std::vector<Relation>& relations, TableKind kind) const {
  for (const Relation& each : relations) {
    connection.execute(sql(kind == TableKind::view ? "drop_view" : "drop_table",
                           {{"table", relation(each)}, {"view", relation(each)}}),
                       Step::define);
  }
}

Swap FileDialect::swap(Connection& /*connection*/, const Relation& target, const Table& old,
                       const TableSpec& build) const {
  // If a kill leaves a table of this name, the next run drops it.
  const Relation aside = build.relation.sibling(quoted_name(exact(build.relation.name) + fold("_old")));
  const std::vector<Option> names{{"table", relation(target)},
                                  {"build", relation(build.relation)},
                                  {"old", relation(aside)},
                                  {"name", name(target.name)},
                                  {"old_name", name(aside.name)}};
  std::vector<std::string> statements;
  if (old.kind == TableKind::table) {
    for (const std::string& pattern : file_.sql.at("swap")) statements.push_back(fill(pattern, names));
  } else {
    if (old.exists()) statements.push_back(sql("drop_view", {{"view", relation(target)}}));
    statements.push_back(sql("rename", names));
  }
  return file_.ddl_in_transactions ? Swap{.in_transaction = statements} : Swap{.alone = statements};
}

std::string FileDialect::mark_session(const std::string& invocation_id) const {
  return sql("mark_session", {{"run", text_literal(invocation_id)}});
}

void FileDialect::recover(Connection& connection, const std::string& invocation_id) const {
  const std::string find = sql("find_sessions", {{"run", text_literal(invocation_id)}});
  if (find.empty() || sql("end_session").empty()) return;
  for (const Row& row : connection.fetch(find)) {
    try {
      connection.execute(sql("end_session", {{"session", std::to_string(to_integer(row.at(0)))}}), Step::define);
    } catch (const Error& error) {
      if (error.kind == ErrorKind::not_found) continue;  // It has ended by itself.
      if (error.kind != ErrorKind::fatal) throw;
      connection.warn(
          formatted("a session of an earlier run could not be ended, so its locks may last: {}", error.what()));
    }
  }
}

}  // namespace sluice::generic
