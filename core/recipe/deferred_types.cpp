#include "core/recipe/deferred_types.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/recipe/read_columns.hpp"

namespace sluice {
namespace {

/// A source spells a zoned timestamp in UTC, and may leave the offset out.
std::string typed(const Column& column, const std::string& text) {
  if (column.kind != TypeKind::timestamp_tz) return formatted("TRY_CAST({} AS {})", text, column.type);
  return formatted("TRY_CAST(regexp_replace({}, '\\+00(:00)?$', '') || '+00' AS {})", text, column.type);
}

/// DuckDB's casts round, and read many spellings. This is true only of NULL and of text that converts exactly.
std::string is_regular(const Column& column, const std::string& text) {
  const auto matches = [&](std::string_view pattern) {
    return formatted("regexp_full_match({}, '{}')", text, pattern);
  };
  const std::string clock = formatted(R"(([01]\d|2[0-3]):\d\d(:\d\d(\.\d{{1,{}}}0*)?)?)", std::max(column.scale, 1));
  const std::string day = R"(([1-9]\d\d\d|0[1-9]\d\d|00[1-9]\d|000[1-9])-\d\d-\d\d)";
  const std::string is_exact = [&]() -> std::string {
    switch (column.kind) {
      case TypeKind::integer: return matches(R"(-?\d+)");
      case TypeKind::decimal:
        return formatted("TRY_CAST({} AS DOUBLE) = CAST(CAST({} AS VARCHAR) AS DOUBLE)", text, typed(column, text));
      case TypeKind::floating:
        return formatted("(NOT {} OR TRY_CAST({} AS HUGEINT) = TRY_CAST({} AS HUGEINT))", matches(R"(-?\d{16,19})"),
                         text, typed(column, text));
      case TypeKind::date: return matches(day);
      case TypeKind::time: return matches(clock);
      case TypeKind::timestamp:
      case TypeKind::timestamp_tz: return matches(formatted(R"({} {}(\+00(:00)?)?)", day, clock));
      default: return "true";
    }
  }();
  return formatted("({} IS NULL OR coalesce({} IS NOT NULL AND {}, false))", text, typed(column, text), is_exact);
}

std::string converted(const Column& column) {
  const std::string name = quoted_name(column.name);
  const std::string advice =
      formatted(R"(', which is no {}; start the recipe's steps with {{ cast = {{ "{}" = "VARCHAR" }} }}, or with a )"
                "`filter` that leaves the row out",
                column.type, column.name);
  return formatted("CASE WHEN {} THEN {} ELSE error({} || left({}, 80) || {}) END AS {}", is_regular(column, name),
                   typed(column, name), quoted_text(formatted("column {} has the value '", column.name)), name,
                   quoted_text(advice), name);
}

}  // namespace

std::string DeferredTypes::convert_for(const RecipeStep* step, const std::vector<Column>& input) {
  std::vector<Column> due;
  std::erase_if(columns_, [&](const Column& column) {
    if (find_column(input, column.name) == nullptr) return true;
    const bool is_cast =
        step != nullptr && step->kind == RecipeStep::Kind::cast && has_name(step->columns, column.name);
    if (!is_cast && step != nullptr && passes_irregular_values(*step)) return false;
    // A cast reads the text itself, unless what it gives depends on the zone.
    if (!is_cast) {
      due.push_back(column);
    } else if (column.kind == TypeKind::timestamp_tz) {
      const auto is_it = [&](const std::string& name) { return equals_ignoring_case(name, column.name); };
      const auto place = static_cast<std::size_t>(std::ranges::find_if(step->columns, is_it) - step->columns.begin());
      if (!has_name({"varchar", "text", "string"}, step->values[place])) due.push_back(column);
    }
    return true;
  });
  return due.empty() ? "" : formatted("SELECT * REPLACE ({}) FROM input", join(due, ", ", converted));
}

std::vector<std::string> DeferredTypes::filters(const RecipeStep& step) const {
  std::vector<std::string> types;
  std::vector<std::string> texts;
  std::vector<std::string> restored;
  std::vector<std::string> regular;
  std::vector<std::string> copies;
  for (const Column& column : columns_) {
    if (!mentions(step.sql, column.name) && !mentions(step.sql, "columns")) continue;
    const std::string name = quoted_name(column.name);
    const std::string copy = formatted("sluice_text_{}", texts.size());
    types.push_back(formatted("{} AS {}", typed(column, name), name));
    texts.push_back(formatted("{} AS {}", name, copy));
    restored.push_back(formatted("{} AS {}", copy, name));
    regular.push_back(is_regular(column, name));
    copies.push_back(copy);
  }
  if (types.empty()) return {};
  const std::string condition = formatted("(\n{}\n)", step.sql);
  const auto by_type = [&](const std::string& rows) {
    return formatted(
        "SELECT * EXCLUDE ({}) REPLACE ({}) FROM (SELECT * REPLACE ({}), {} FROM input WHERE {}) input WHERE {}",
        join(copies, ", "), join(restored, ", "), join(types, ", "), join(texts, ", "), rows, condition);
  };
  const std::string all_regular = join(regular, " AND ");
  return {// Regular values are compared in their type, and the others as text.
          formatted("{} UNION ALL SELECT * FROM input WHERE CASE WHEN {} THEN false ELSE {} END", by_type(all_regular),
                    all_regular, condition),
          // The filter needs the type, as `year(day) > 0` does. What does not convert is NULL to it.
          by_type("true"),
          // It needs text, as `day <> '0000-00-00'` does.
          formatted("SELECT * FROM input WHERE {}", condition)};
}

}  // namespace sluice
