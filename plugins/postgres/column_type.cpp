#include "plugins/postgres/column_type.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <sluice/sdk/named_type.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice::postgres {
namespace {

constexpr auto known_types = std::to_array<NamedType>({
    {"boolean", TypeKind::boolean},
    {"smallint", TypeKind::integer, 16},
    {"integer", TypeKind::integer, 32},
    {"bigint", TypeKind::integer, 64},
    {"numeric", TypeKind::decimal},
    {"real", TypeKind::floating, 32},
    {"double precision", TypeKind::floating, 64},
    {"text", TypeKind::text},
    {"character varying", TypeKind::text},
    {"bpchar", TypeKind::text},
    {"name", TypeKind::text},
    {"uuid", TypeKind::text},
    {"json", TypeKind::text},
    {"jsonb", TypeKind::text},
    {"xml", TypeKind::text},
    {"bytea", TypeKind::binary},
    {"date", TypeKind::date},
    {"time without time zone", TypeKind::time, Column::unlimited, 6},
    {"timestamp without time zone", TypeKind::timestamp, Column::unlimited, 6},
    {"timestamp with time zone", TypeKind::timestamp_tz, Column::unlimited, 6},
});

void apply_modifier(Column& column, const std::vector<std::string>& numbers) {
  const std::int64_t first = to_integer(numbers.front());
  if (column.kind == TypeKind::text) {
    column.length = first;
  } else if (column.kind == TypeKind::decimal) {
    // A scale may be negative, or larger than the precision. The column then has the digits that its values need.
    const std::int64_t scale = to_integer(numbers.back());
    column.length = scale < 0 ? first - scale : std::max(first, scale);
    column.scale = static_cast<int>(std::max<std::int64_t>(scale, 0));
    if (scale < 0) column.family = column.type;  // It rounds whole numbers.
  } else {
    column.scale = static_cast<int>(first);
  }
}

/// Values of these types, and arrays of them, cannot be grouped.
bool lacks_equality(std::string_view name) {
  constexpr std::array types{"json", "jsonpath", "xml", "point", "line", "lseg", "box", "path", "polygon", "circle"};
  return std::ranges::contains(types, name.substr(0, name.find('[')));
}

bool is_citext(std::string_view name) { return name == "citext" || name.ends_with(".citext"); }

/// The other text types pad, cut, normalize or refuse some strings.
bool keeps_any_text(std::string_view name) { return name == "text" || name == "character varying" || is_citext(name); }

/// Every numeric does, since it may hold NaN.
bool needs_own_type(const Column& column) {
  constexpr int full_precision = 6;
  switch (column.kind) {
    case TypeKind::other:
    case TypeKind::decimal: return true;
    case TypeKind::text: return column.type != "text" && !column.type.starts_with("character varying(");
    case TypeKind::time:
    case TypeKind::timestamp:
    case TypeKind::timestamp_tz: return column.scale != full_precision;
    default: return false;
  }
}

}  // namespace

// LIMIT 1 keeps the planner's cost estimate low, so that it does not start JIT compilation.
std::string ColumnType::query(std::string_view oid_sql, std::string_view modifier_sql) {
  return formatted(R"(
WITH RECURSIVE chain (id, modifier) AS (
  SELECT {0}, {1}
  UNION ALL SELECT typbasetype, typtypmod FROM chain JOIN pg_type ON oid = id WHERE typtype = 'd')
SELECT format_type(id, modifier) AS name, format_type(id, -1) AS bare_name, (typtype = 'e')::text AS is_enum,
       (id <> {0})::text AS is_domain, (typmodin::oid <> 0)::text AS takes_modifier
FROM chain, LATERAL (SELECT typtype, typmodin FROM pg_type WHERE oid = id LIMIT 1) t WHERE typtype <> 'd' LIMIT 1)",
                   oid_sql, modifier_sql);
}

ColumnType ColumnType::read(std::span<const Cell> cells) {
  return {.name = cells[0].value_or(""),
          .bare_name = cells[1].value_or(""),
          .is_enum = cells[2] == "true",
          .is_domain = cells[3] == "true",
          .takes_modifier = cells[4] == "true"};
}

Column to_column(std::string name, const ColumnType& type) {
  Column column{.name = std::move(name), .type = type.name};
  const bool has_modifier = type.name != type.bare_name;
  if (type.is_enum || is_citext(type.bare_name)) {
    column.kind = TypeKind::text;
  } else if (apply_named_type(column, known_types, type.bare_name)) {
    const std::size_t open = type.name.find('(');
    if (has_modifier) apply_modifier(column, split(type.name.substr(open + 1, type.name.find(')') - open - 1), ','));
  } else if (type.takes_modifier) {
    column.family = type.bare_name;
    if (has_modifier) column.length = 0;
  }
  if (column.kind == TypeKind::text && !keeps_any_text(type.bare_name)) column.family = type.bare_name;
  if (lacks_equality(type.bare_name)) column.group_as = "TEXT";
  if (needs_own_type(column)) column.own_type = column.type;
  return column;
}

}  // namespace sluice::postgres
