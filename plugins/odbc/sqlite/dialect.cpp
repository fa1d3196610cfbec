#include <charconv>
#include <cmath>

#include <sluice/sdk/text.hpp>

#include "plugins/odbc/sqlite/source.hpp"
#include "plugins/odbc/sqlite/values.hpp"

namespace sluice::generic::sqlite {
namespace {

/// SQL for the number that the text spells. Nothing if it spells none.
std::optional<std::string> number_sql(std::string_view text) {
  if (parse_integer(text)) return std::string{text};
  double value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc{} || end != text.data() + text.size() || std::isnan(value)) return std::nullopt;
  return exact_float_sql(value);
}

class SqliteDialect final : public Dialect {
 public:
  [[nodiscard]] std::string now_ms() const override {
    return "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)";
  }

  std::vector<Table> list_tables(Connection& connection, const Relation& schema) const override {
    std::vector<Table> tables;
    for (const Row& row : connection.fetch(formatted("SELECT name, type FROM {} WHERE type IN ('table', 'view')",
                                                     relation(schema.sibling("sqlite_master")))))
      tables.push_back(
          {.name = row.at(0).value_or(""), .kind = row.at(1) == "view" ? TableKind::view : TableKind::table});
    return tables;
  }

  Table describe_table(Connection& connection, const Relation& table) const override {
    try {
      return {.name = exact(table.name),
              .kind = TableKind::table,
              .columns = connection.describe("SELECT * FROM " + relation(table))};
    } catch (const Error& error) {
      if (error.kind != ErrorKind::not_found) throw;
      return {.name = exact(table.name)};
    }
  }

  [[nodiscard]] std::string fold(std::string_view plain_name) const override { return std::string{plain_name}; }

  [[nodiscard]] std::string literal(const Column& type, std::string_view value) const override {
    switch (type.kind) {
      case TypeKind::boolean: return value == "true" || value == "1" ? "1" : "0";
      case TypeKind::binary: return "x" + text_literal(value);
      case TypeKind::integer:
      case TypeKind::decimal:
      case TypeKind::floating: return number_sql(value).value_or(text_literal(value));
      default: return text_literal(value);
    }
  }

  // SQLite's own cast would round a float. The connection spells numbers exactly where a column declares no type.
  [[nodiscard]] std::string cast(std::string_view expression, const Column& type) const override {
    if (type.kind != TypeKind::text) return Dialect::cast(expression, type);
    std::string stored = formatted("CASE typeof({0}) WHEN 'blob' THEN lower(hex({0})) ELSE {0} END", expression);
    const TypeKind from = declared_column("", type.family).kind;
    if (from != TypeKind::date && from != TypeKind::timestamp) return stored;
    const std::string column{expression};
    const std::string time = formatted("{} || {}", whole_seconds_sql(column), fraction_sql(column));
    return formatted("coalesce({}, {})",
                     from == TypeKind::date ? formatted("replace({}, ' 00:00:00', '')", time) : time, stored);
  }

  [[nodiscard]] std::string condition(const Condition& condition) const override {
    const TypeKind kind = condition.column.kind;
    if (kind == TypeKind::date || kind == TypeKind::timestamp) return time_condition(condition);
    const std::string column = quote(condition.column.name);
    const std::string value = literal(condition.column, condition.value);
    // Without a type, SQLite puts every number before every text.
    if (condition.column.type == no_type && (condition.test == Test::at_least || condition.test == Test::before))
      return formatted("CAST({} AS TEXT) {} {}", column, condition.test == Test::before ? "<" : ">=", value);
    if (condition.test != Test::equals && condition.test != Test::identical) return Dialect::condition(condition);
    switch (kind) {
      case TypeKind::text: return text_condition(column, condition.value);
      case TypeKind::binary: return formatted("CAST({} AS BLOB) = {}", column, value);
      case TypeKind::boolean:
        return formatted("lower({}) IN ({})", column,
                         value == "1" ? "'1', '1.0', 't', 'true'" : "'0', '0.0', 'f', 'false'");
      case TypeKind::time: return formatted("{} = {}", time_of_day(column), time_of_day(value));
      default: return Dialect::condition(condition);
    }
  }

  // A collation would put values in one group that the copy keeps apart.
  [[nodiscard]] std::string select(const Select& select) const override {
    std::string sql = Dialect::select(select);
    if (select.shape != Shape::group_counts) return sql;
    sql.resize(sql.size() - column_list(select.columns).size());
    return sql + join(select.columns, ", ", [&](const std::string& each) {
             return formatted("{0} COLLATE BINARY, typeof({0})", quote(each));
           });
  }

 private:
  /// Without the zeros that may end a time, or be left out.
  static std::string time_of_day(const std::string& value) { return formatted("rtrim({}, '0:.')", value); }

  /// A column without a type may hold the number itself.
  [[nodiscard]] std::string text_condition(const std::string& column, const std::string& value) const {
    std::string text = formatted("{0} = {1} COLLATE BINARY AND typeof({0}) = 'text'", column, text_literal(value));
    const auto number = number_sql(value);
    const bool is_integer = parse_integer(value).has_value();
    if (!number || (is_integer && std::to_string(*parse_integer(value)) != value)) return text;
    return formatted("({0} OR {1} = {2} AND typeof({1}) = '{3}')", text, column, *number,
                     is_integer ? "integer" : "real");
  }

  // The first comparison in a range lets an index help. An offset moves a time by under a day, and numbers sort before
  // all text.
  [[nodiscard]] std::string time_condition(const Condition& condition) const {
    const std::string column = quote(condition.column.name);
    const std::string seconds = whole_seconds_sql(column);
    const std::size_t point = condition.value.find('.');
    const std::string value = formatted("datetime({})", text_literal(condition.value.substr(0, point)));
    switch (condition.test) {
      case Test::at_least:
        return formatted("({0} >= date({2}, '-1 day') OR {0} < '') AND {1} >= {2}", column, seconds, value);
      case Test::before:
        return formatted("{0} < coalesce(date({2}, '+2 days'), 'z') AND {1} < {2}", column, seconds, value);
      // So a value that is no time is read with the rows that have none, and fails there.
      case Test::is_null: return seconds + " IS NULL";
      case Test::equals:
      case Test::identical:
        return formatted("{} = {} AND {} = {}", seconds, value, fraction_sql(column),
                         text_literal(point == std::string::npos ? "" : condition.value.substr(point)));
      default: return Dialect::condition(condition);
    }
  }
};

}  // namespace

std::unique_ptr<Dialect> make_dialect() { return std::make_unique<SqliteDialect>(); }

}  // namespace sluice::generic::sqlite
