#include "core/rows/comparison.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/rows/render.hpp"

namespace sluice {
namespace {

std::string side(Session& session, const ComparedRows& rows, bool expected) {
  std::string values;
  for (const auto& [index, column] : std::views::enumerate(rows.columns)) {
    values += formatted("{} AS sluice_{}, ", groupable(session, column), index);
  }
  // Some warehouses keep a sum in the type of its terms. Not all can cast to BIGINT, but all can to this.
  const auto flag = [&](bool is_set) {
    return session.cast_sql(is_set ? "1" : "0", {.type = "DECIMAL(18,0)", .kind = TypeKind::decimal, .length = 18});
  };
  return formatted("SELECT {}{} AS sluice_wanted, {} AS sluice_held FROM (\n{}\n) sluice_side", values, flag(expected),
                   flag(!expected), rows.query);
}

}  // namespace

std::string groupable(Session& session, const Column& column, std::string_view prefix) {
  const std::string name = std::string{prefix} + session.relation_sql({.name = quoted_name(column.name)});
  return column.group_as.empty() ? name : session.cast_sql(name, {.type = column.group_as, .kind = TypeKind::text});
}

// Snowflake has no EXCEPT ALL, and a join would need a test for NULL on each column. GROUP BY takes NULLs as equal.
std::string counted_rows_sql(Session& session, const ComparedRows& expected, const ComparedRows& actual) {
  const std::string columns = join(std::views::iota(std::size_t{0}, actual.columns.size()), ", ",
                                   [](std::size_t index) { return formatted("sluice_{}", index); });
  return formatted(
      "SELECT {0}, SUM(sluice_wanted) AS sluice_w, SUM(sluice_held) AS sluice_h FROM ({1}{2}) sluice_both GROUP BY {0}",
      columns, side(session, actual, false),
      expected.query.empty() ? "" : " UNION ALL " + side(session, expected, true));
}

Difference compare_rows(Session& session, const ComparedRows& expected, const ComparedRows& actual) {
  if (expected.query.empty()) return {.extra = count_rows(session, {.query = actual.query})};
  const Row sums =
      session
          .fetch(formatted(
              "SELECT COALESCE(SUM(sluice_w), 0) AS sluice_expected, "
              "COALESCE(SUM(CASE WHEN sluice_w > sluice_h THEN sluice_w - sluice_h ELSE 0 END), 0) AS sluice_missing, "
              "COALESCE(SUM(CASE WHEN sluice_h > sluice_w THEN sluice_h - sluice_w ELSE 0 END), 0) AS sluice_extra "
              "FROM ({}) sluice_groups",
              counted_rows_sql(session, expected, actual)))
          .at(0);
  return {to_integer(sums.at(0)), to_integer(sums.at(1)), to_integer(sums.at(2))};
}

}  // namespace sluice
