#include <algorithm>

#include <sluice/sdk/dialect.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

bool is_plain_number(std::string_view value) {
  if (value.starts_with('-')) value.remove_prefix(1);
  return value.find_first_of("0123456789") == 0 && value.find_first_not_of("0123456789.") == std::string_view::npos &&
         std::ranges::count(value, '.') <= 1;
}

std::string_view keyword(TableKind kind) { return kind == TableKind::view ? "VIEW" : "TABLE"; }

std::string integer_type(std::int64_t bits) {
  if (bits < 0 || bits > 64) return "DECIMAL(38,0)";
  if (bits > 32) return "BIGINT";
  return bits > 16 ? "INTEGER" : "SMALLINT";
}

}  // namespace

std::vector<Table> Dialect::describe_tables(Connection& connection, const std::vector<Relation>& relations,
                                            Detail /*detail*/) const {
  std::vector<Table> tables;
  tables.reserve(relations.size());
  for (const Relation& each : relations) tables.push_back(describe_table(connection, each));
  return tables;
}

std::vector<std::string> Dialect::primary_key(Connection& connection, const Relation& table) const {
  return connection.primary_key({exact(table.catalog), exact(table.schema), exact(table.name)});
}

std::string Dialect::fold(std::string_view plain_name) const { return to_lower(plain_name); }

std::string Dialect::quote(std::string_view exact_name) const { return quoted_name(exact_name); }

std::string Dialect::exact(std::string_view typed_name) const {
  if (typed_name.size() > 2 && typed_name.starts_with('"') && typed_name.ends_with('"')) {
    return replace_all(typed_name.substr(1, typed_name.size() - 2), "\"\"", "\"");
  }
  return is_plain_identifier(typed_name) ? fold(typed_name) : std::string{typed_name};
}

std::string Dialect::relation(const Relation& relation) const {
  std::vector<std::string> parts{relation.catalog, relation.schema, relation.name};
  std::erase(parts, "");
  return join(parts, ".", [&](const std::string& part) { return name(part); });
}

std::string Dialect::text_literal(std::string_view text) const { return quoted_text(text); }

std::string Dialect::literal(const Column& type, std::string_view value) const {
  std::string text = text_literal(value);
  switch (type.kind) {
    case TypeKind::text: return text;
    case TypeKind::boolean: return value == "true" || value == "1" ? "TRUE" : "FALSE";
    case TypeKind::date: return "DATE " + text;
    case TypeKind::timestamp: return "TIMESTAMP " + text;
    case TypeKind::timestamp_tz: return "TIMESTAMP WITH TIME ZONE " + text;
    case TypeKind::integer:
    case TypeKind::decimal:
      if (is_plain_number(value)) return std::string{value};
      break;
    default: break;
  }
  return cast(text, type);
}

std::string Dialect::cast(std::string_view expression, const Column& type) const {
  return formatted("CAST({} AS {})", expression, type.type.empty() ? type_for(type) : type.type);
}

std::string Dialect::type_for(const Column& foreign) const {
  const bool unlimited = foreign.length == Column::unlimited;
  constexpr int microsecond_digits = 6;
  const bool too_fine = foreign.kind != TypeKind::decimal && foreign.scale > microsecond_digits;
  switch (too_fine ? TypeKind::other : foreign.kind) {
    case TypeKind::boolean: return "BOOLEAN";
    case TypeKind::integer: return integer_type(foreign.length);
    case TypeKind::decimal:
      if (unlimited || foreign.length > 38) return type_for({.name = foreign.name, .kind = TypeKind::text});
      return formatted("DECIMAL({},{})", foreign.length, foreign.scale);
    case TypeKind::floating: return foreign.length == 32 ? "REAL" : "DOUBLE PRECISION";
    case TypeKind::text: return unlimited ? "TEXT" : formatted("VARCHAR({})", foreign.length);
    case TypeKind::binary: return "BLOB";
    case TypeKind::date: return "DATE";
    case TypeKind::time: return "TIME";
    case TypeKind::timestamp: return "TIMESTAMP";
    case TypeKind::timestamp_tz: return "TIMESTAMP WITH TIME ZONE";
    case TypeKind::other: break;
  }
  throw Error{ErrorKind::fatal,
              formatted("no type here holds column {} exactly; cast it to text or to a narrower type", foreign.name)};
}

std::string Dialect::condition(const Condition& condition) const {
  const std::string column = quote(condition.column.name);
  const auto compare = [&](std::string_view sign) {
    return formatted("{} {} {}", column, sign, literal(condition.column, condition.value));
  };
  switch (condition.test) {
    case Test::at_least: return compare(">=");
    case Test::before: return compare("<");
    case Test::equals:
    case Test::identical: return compare("=");
    case Test::differs: break;
    case Test::is_null: return column + " IS NULL";
    case Test::hash_slot:
      return formatted("{} = {}", hash_slot(condition.column, condition.modulus), to_integer(condition.value));
  }
  throw Error{ErrorKind::fatal, "this adapter does not know that kind of condition; rebuild it with a newer SDK"};
}

std::string Dialect::hash_slot(const Column& /*column*/, int /*modulus*/) const {
  throw Error{ErrorKind::unsupported, "this adapter cannot split rows by hash; remove split_by"};
}

std::string Dialect::predicate(const Slice& slice) const {
  if (slice.empty()) return "1 = 1";
  return join(slice, " AND ", [&](const Condition& each) {
    if (each.test == Test::differs) return formatted("NOT ({})", condition({each.column, Test::identical, each.value}));
    if (each.alternatives.empty()) return condition(each);
    const auto passes = [&](const std::string& value) {
      return formatted("({})", condition({each.column, each.test, value}));
    };
    return formatted("({} OR {})", passes(each.value), join(each.alternatives, " OR ", passes));
  });
}

std::string Dialect::derived_table(std::string_view query) { return formatted("(\n{}\n) sluice_rows", query); }

std::string Dialect::column_list(const std::vector<std::string>& exact_columns) const {
  return join(exact_columns, ", ", [&](const std::string& column) { return quote(column); });
}

std::string Dialect::column_definitions(const std::vector<Column>& columns) const {
  return join(columns, ", ", [&](const Column& column) {
    if (!column.type.empty()) return formatted("{} {}", quote(column.name), column.type);
    // Folding would make one name of two that differ only by letter case.
    const auto is_twin = [&](const Column& other) { return equals_ignoring_case(other.name, column.name); };
    return formatted("{} {}", std::ranges::count_if(columns, is_twin) > 1 ? quote(column.name) : name(column.name),
                     column.own_type.empty() ? type_for(column) : column.own_type);
  });
}

std::string Dialect::where_clause(const Select& select) const {
  if (select.alarm.empty()) return select.where.empty() ? "" : " WHERE " + predicate(select.where);
  // A planner expects most rows to pass `<>`, so the check does not distort its estimates.
  const std::string word =
      formatted("CASE WHEN {} THEN '1' ELSE {} END", predicate(select.where), text_literal(select.alarm));
  return formatted(" WHERE {} <> 0", cast(word, {.type = "INTEGER", .kind = TypeKind::integer, .length = 32}));
}

std::string Dialect::select(const Select& select) const {
  const std::string columns = select.columns.empty() ? "*" : column_list(select.columns);
  const std::string from =
      (select.query.empty() ? relation(select.relation) : derived_table(select.query)) + where_clause(select);
  switch (select.shape) {
    case Shape::rows: return formatted("SELECT {} FROM {}", columns, from);
    case Shape::first_row: return formatted("SELECT {} FROM {} LIMIT 1", columns, from);
    case Shape::count: return formatted("SELECT COUNT(*) AS sluice_count FROM {}", from);
    case Shape::group_counts:
      return formatted("SELECT {0}, COUNT(*) AS sluice_count FROM {1} GROUP BY {0}", columns, from);
  }
  throw Error{ErrorKind::fatal, "this adapter does not know that kind of query; rebuild it with a newer SDK"};
}

std::string Dialect::select_row(std::string_view expressions) const { return formatted("SELECT {}", expressions); }

std::vector<std::string> Dialect::checksum_aggregates(const std::vector<Column>& /*columns*/) const {
  throw Error{ErrorKind::unsupported, "this adapter declares checksums, but its dialect has no checksum_aggregates"};
}

std::string Dialect::time_group(const Column& time, std::int64_t step) const {
  std::string column = quote(time.name);
  switch (time.kind) {
    case TypeKind::date: return column;
    case TypeKind::text: return formatted("SUBSTR({}, 1, {})", column, step);
    case TypeKind::floating: return formatted("FLOOR({} / {})", column, step);
    // Some warehouses round a quotient.
    case TypeKind::integer:
    case TypeKind::decimal: return formatted("{0} - MOD({0}, {1})", column, step);
    default: return formatted("FLOOR(EXTRACT(EPOCH FROM {}) / {})", column, step);
  }
}

std::string Dialect::checksums(const Checksums& checksums) const {
  std::vector<std::string> groups;
  groups.reserve(checksums.key.size() + 1);
  for (const std::string& column : checksums.key) groups.push_back(quote(column));
  std::vector<std::string> shown = groups;
  if (!checksums.time.name.empty()) {
    groups.push_back(time_group(checksums.time, checksums.time_step));
    shown.push_back(formatted("MIN({0}) AS sluice_first, MAX({0}) AS sluice_last", quote(checksums.time.name)));
  }
  for (const std::string& aggregate : checksum_aggregates(checksums.columns)) {
    shown.push_back(formatted("{} AS sluice_{}", aggregate, shown.size()));
  }
  return formatted("SELECT {} FROM {}{}{}{}", join(shown, ", "),
                   checksums.query.empty() ? relation(checksums.relation) : derived_table(checksums.query),
                   where_clause({.where = checksums.where}), groups.empty() ? "" : " GROUP BY ", join(groups, ", "));
}

Watch Dialect::watch_of(const Relation& relation, const Table& table) const {
  Watch watch{{exact(relation.catalog), exact(relation.schema), exact(relation.name)}, table.kind};
  if (!table.exists()) return watch;
  if (table.columns.empty()) {
    watch.obstacle = "it cannot be read";
    return watch;
  }
  watch.shape = join(table.columns, ", ", [&](const Column& each) { return quote(each.name) + " " + each.type; });
  watch.checksum_sql = checksums({.relation = relation, .columns = table.columns});
  watch.columns = table.columns;
  return watch;
}

std::string Dialect::window_checksums(const std::vector<Column>& columns, std::string_view query) const {
  const std::string window = quote("sluice_window");
  const std::string rows = formatted("SELECT {} AS {}, {} FROM {}", SLUICE_WINDOW_OF_ROW, window,
                                     column_list(column_names(columns)), derived_table(query));
  return formatted(
      "SELECT * FROM (SELECT sluice_sums.*, CASE WHEN ROW_NUMBER() OVER (ORDER BY {}) > {} THEN 1 ELSE 0 END AS "
      "sluice_excess FROM ({}) sluice_sums) sluice_windows WHERE sluice_excess = 0",
      window, SLUICE_MOST_WINDOWS + 1, checksums({.key = {"sluice_window"}, .columns = columns, .query = rows}));
}

Published Dialect::remove_windows(Connection& connection, const Relation& table, const std::string& condition) const {
  connection.execute(delete_rows(table, condition), Step::remove);
  check_removed(connection, table, condition);
  return {};
}

std::vector<Watch> Dialect::watch(Connection& connection, const std::vector<Relation>& relations,
                                  WatchExtras /*extras*/) const {
  const std::vector<Table> tables = describe_tables(connection, relations, Detail::all);
  std::vector<Watch> watches;
  watches.reserve(relations.size());
  for (std::size_t i = 0; i < relations.size(); ++i) {
    watches.push_back(watch_of(relations[i], tables.at(i)));
    if (watches.back().kind == TableKind::view) watches.back().obstacle = "it is a view whose query is not known";
  }
  return watches;
}

SessionFacts Dialect::describe_session(Connection& /*connection*/) const {
  return {.obstacle = "the adapter does not describe its sessions"};
}

std::string Dialect::insert_rows(const Relation& table, const std::vector<std::string>& exact_columns,
                                 const std::vector<std::vector<std::string>>& rows) const {
  const auto tuple = [](const std::vector<std::string>& row) { return formatted("({})", join(row, ", ")); };
  return insert_query(table, exact_columns, "VALUES " + join(rows, ", ", tuple));
}

std::string Dialect::insert_query(const Relation& table, const std::vector<std::string>& exact_columns,
                                  std::string_view query) const {
  return formatted("INSERT INTO {} ({}) {}", relation(table), column_list(exact_columns), query);
}

std::string Dialect::delete_rows(const Relation& table, std::string_view predicate) const {
  return formatted("DELETE FROM {} WHERE {}", relation(table), predicate);
}

std::string Dialect::update_rows(const Relation& table, std::string_view assignments,
                                 std::string_view predicate) const {
  return formatted("UPDATE {} SET {} WHERE {}", relation(table), assignments, predicate);
}

std::string Dialect::delete_matching(const Relation& table, const Relation& stage, std::string_view condition) const {
  return delete_rows(table, formatted("EXISTS (SELECT 1 FROM {} sluice_new WHERE {})", relation(stage), condition));
}

std::string Dialect::update_matching(const Relation& table, const Relation& stage,
                                     const std::vector<std::string>& exact_columns, std::string_view condition) const {
  const auto assignment = [&](const std::string& column) { return formatted("{0} = sluice_new.{0}", quote(column)); };
  return formatted("UPDATE {} SET {} FROM {} sluice_new WHERE {}", relation(table),
                   join(exact_columns, ", ", assignment), relation(stage), condition);
}

std::string Dialect::alter_table(const Relation& table, Alteration alteration, const Column& column) const {
  const std::string head = "ALTER TABLE " + relation(table);
  if (alteration == Alteration::add) return formatted("{} ADD COLUMN {}", head, column_definitions({column}));
  if (alteration == Alteration::drop) return formatted("{} DROP COLUMN {}", head, quote(column.name));
  return formatted("{} ALTER COLUMN {} SET DATA TYPE {}", head, quote(column.name), column.type);
}

void Dialect::alter_column(Connection& connection, const Relation& table, Alteration alteration,
                           const Column& column) const {
  connection.execute(alter_table(table, alteration, column), Step::define);
}

void Dialect::run_post_hook(Connection& connection, const Relation& /*table*/, const std::string& sql,
                            const std::string& /*place*/) const {
  connection.execute(sql, Step::user);
}

void Dialect::create_schema(Connection& connection, const Relation& schema) const {
  connection.execute("CREATE SCHEMA IF NOT EXISTS " + relation(schema.sibling("")), Step::define);
}

void Dialect::create_table(Connection& connection, const TableSpec& spec) const {
  const std::string head = "CREATE TABLE IF NOT EXISTS " + relation(spec.relation);
  if (!spec.columns.empty()) {
    connection.execute(formatted("{} ({})", head, column_definitions(spec.columns)), Step::define);
    return;
  }
  const std::string_view limit = spec.role == Role::state ? "" : " WHERE 1 = 0";
  connection.execute(formatted("{} AS SELECT * FROM {}{}", head, derived_table(spec.query), limit), Step::define);
}

std::int64_t Dialect::stage(Connection& connection, const TableSpec& spec) const {
  return connection.execute(formatted("CREATE TABLE {} AS {}", relation(spec.relation), spec.query), Step::stage);
}

void Dialect::create_view(Connection& connection, const Relation& view, const std::string& query) const {
  connection.execute(formatted("CREATE OR REPLACE VIEW {} AS {}", relation(view), query), Step::define);
}

void Dialect::drop(Connection& connection, const std::vector<Relation>& relations, TableKind kind) const {
  for (const Relation& each : relations) {
    connection.execute(formatted("DROP {} IF EXISTS {}", keyword(kind), relation(each)), Step::define);
  }
}

Swap Dialect::swap(Connection& /*connection*/, const Relation& target, const Table& old, const TableSpec& build) const {
  Swap swap;
  if (old.exists()) swap.in_transaction.push_back(formatted("DROP {} {}", keyword(old.kind), relation(target)));
  swap.in_transaction.push_back(formatted("ALTER TABLE {} RENAME TO {}", relation(build.relation), name(target.name)));
  return swap;
}

}  // namespace sluice
