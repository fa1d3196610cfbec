#include "plugins/postgres/describe.hpp"

#include <ranges>

#include <sluice/sdk/dialect.hpp>
#include <sluice/sdk/text.hpp>

#include "plugins/postgres/column_type.hpp"

namespace sluice::postgres {
namespace {

// A row for each column: the query's NULLs, whose description has their modifiers, and then that column's type. In a
// record's binary form, four bytes give the number of fields, and each NULL field has four for its type and four for
// its length.
constexpr std::string_view types_query = R"(
SELECT no_rows.*, base.* FROM {} ON false, record_send(ROW(no_rows.*)) AS sent (bytes),
  generate_series(5, length(sent.bytes), 8) AS field (place),
  LATERAL (SELECT ('x' || encode(substr(sent.bytes, field.place, 4), 'hex'))::bit(32)::bigint::oid) declared (type),
  LATERAL ({}) base ORDER BY field.place)";

/// The type with its modifier, for the usual types. Empty for one that only the server can spell.
std::string with_modifier(const ColumnType& type, int modifier) {
  constexpr int header_bytes = 4;
  const int size = modifier - header_bytes;
  const std::string& name = type.bare_name;
  if (name == "character varying") return formatted("{}({})", name, size);
  if (name == "bpchar") return formatted("character({})", size);
  if (name == "numeric") {
    // The scale is an 11-bit signed number.
    constexpr int scale_range = 2048;
    const int scale = size % scale_range;
    return formatted("numeric({},{})", size >> 16, scale < scale_range / 2 ? scale : scale - scale_range);
  }
  const bool is_time = name.starts_with("time") && name.ends_with(" time zone");
  return is_time ? std::string{name}.insert(name.find(' '), formatted("({})", modifier)) : "";
}

}  // namespace

std::string derived_table(std::string_view query) { return Dialect::derived_table(without_terminator(query)); }

std::string numbered_columns(std::size_t count) {
  return join(std::views::iota(std::size_t{0}, count), ", ", [](std::size_t i) { return formatted("c{}", i); });
}

std::vector<Column> describe_query(std::string_view query, const std::function<Result(const std::string&)>& select) {
  const std::string one_row_of_nulls =
      formatted("(SELECT) one LEFT JOIN (SELECT * FROM {} LIMIT 0) no_rows", derived_table(query));
  const Result result = select(formatted(types_query, one_row_of_nulls, ColumnType::query("declared.type", "-1")));
  const Rows rows = result.rows();
  const std::vector<Result::Field> fields = result.fields();

  std::vector<ColumnType> types;
  std::vector<std::size_t> unspelled;
  for (const auto& [field, row] : std::views::zip(fields, rows)) {
    ColumnType& type = types.emplace_back(ColumnType::read(std::span{row}.subspan(rows.size())));
    if (type.is_domain || field.modifier < 0) continue;
    type.name = with_modifier(type, field.modifier);
    if (type.name.empty()) unspelled.push_back(types.size() - 1);
  }
  if (!unspelled.empty()) {
    const auto spelling = [&](std::size_t i) {
      return formatted("format_type({}, {})", fields[i].type, fields[i].modifier);
    };
    const Row names = select("SELECT " + join(unspelled, ", ", spelling)).rows().at(0);
    for (const auto& [index, name] : std::views::zip(unspelled, names)) types[index].name = name.value_or("");
  }

  std::vector<Column> columns;
  for (const auto& [field, type] : std::views::zip(fields, types)) columns.push_back(to_column(field.name, type));
  return columns;
}

}  // namespace sluice::postgres
