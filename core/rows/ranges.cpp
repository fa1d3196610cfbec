#include "core/rows/ranges.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/state/window_counts.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

constexpr int most_scans = 5;
constexpr std::size_t probes_per_scan = 512;
/// A range ends where a cell does, so cells must be this much smaller.
constexpr std::int64_t cells_per_range = 8;

/// Rows whose values lie between two that the server has spelled.
struct HistogramCell {
  std::string first;
  std::string last;
  std::int64_t rows = 0;
};

bool is_time(const Column& column) {
  return column.kind == TypeKind::date || column.kind == TypeKind::timestamp || column.kind == TypeKind::timestamp_tz;
}

/// Where a value lies, roughly. Only the balance depends on it.
double position_of(const Column& column, const std::string& value, double if_infinite) {
  if (is_time(column)) {
    try {
      constexpr std::size_t to_the_second = 19;
      return static_cast<double>(parse_instant(value.substr(0, to_the_second), Zone{}).time_since_epoch().count());
    } catch (const std::invalid_argument&) {
      return if_infinite;
    }
  }
  double number = NAN;
  std::from_chars(value.data(), std::to_address(value.end()), number);
  return std::isfinite(number) ? number : if_infinite;
}

std::string value_at(const Column& column, double position) {
  if (column.kind == TypeKind::floating) return formatted("{}", position);
  if (!is_time(column)) return formatted("{:.{}f}", position, column.length == Column::unlimited ? 6 : column.scale);
  const WallClock time{std::chrono::seconds{std::llround(position)}};
  if (column.kind == TypeKind::date) return date_text(time);
  return timestamp_text(time) + (column.kind == TypeKind::timestamp_tz ? "+00:00" : "");
}

/// The cells' own bounds, and more within those that have too many rows. Empty if none can be divided.
std::vector<std::string> finer_bounds(const Column& column, const std::vector<HistogramCell>& cells,
                                      std::int64_t most_rows) {
  const auto is_crowded = [&](const HistogramCell& cell) { return cell.rows > most_rows && cell.first != cell.last; };
  const auto threads_saturated = static_cast<std::size_t>(std::ranges::count_if(cells, is_crowded));
  std::vector<std::string> bounds;
  if (threads_saturated == 0) return bounds;
  const std::size_t parts = std::max<std::size_t>(2, probes_per_scan / threads_saturated);
  for (const HistogramCell& cell : cells) {
    bounds.push_back(cell.first);
    if (!is_crowded(cell)) continue;
    constexpr double far = 4e9;
    const double low = position_of(column, cell.first, -far);
    const double high = position_of(column, cell.last, std::max(low, 0.0) + far);
    // Amounts and sizes span many powers of ten, and most are small.
    const bool by_ratio = !is_time(column) && high > 1e6 * std::max(std::abs(low), 1.0);
    for (std::size_t part = 1; part < parts; ++part) {
      const double share = static_cast<double>(part) / static_cast<double>(parts);
      std::string bound = value_at(column, by_ratio ? std::sinh(std::lerp(std::asinh(low), std::asinh(high), share))
                                                    : std::lerp(low, high, share));
      if (bound != bounds.back()) bounds.push_back(std::move(bound));
    }
  }
  return bounds;
}

/// Joins neighbouring cells for as long as they stay within so many rows.
std::vector<HistogramCell> joined(const std::vector<HistogramCell>& cells, std::int64_t most_rows) {
  std::vector<HistogramCell> fewer;
  for (const HistogramCell& cell : cells) {
    if (fewer.empty() || fewer.back().rows + cell.rows > most_rows) {
      fewer.push_back(cell);
    } else {
      fewer.back().last = cell.last;
      fewer.back().rows += cell.rows;
    }
  }
  return fewer;
}

}  // namespace

bool can_be_cut_into_ranges(const Column& column) {
  return is_time(column) || column.kind == TypeKind::integer || column.kind == TypeKind::decimal ||
         column.kind == TypeKind::floating;
}

Ranges balanced_ranges(Session& session, const Relation& table, const Column& column,
                       const std::function<int(std::int64_t)>& wanted) {
  const std::string name = session.relation_sql({.name = quoted_name(column.name)});
  const std::string values = session.select_sql({.relation = table, .columns = {column.name}});
  const std::string summary =
      formatted("MIN({0}) AS sluice_first, MAX({0}) AS sluice_last, COUNT({0}) AS sluice_count", name);
  const auto cell_of = [](const Row& row) {
    return HistogramCell{row.at(0).value_or(""), row.at(1).value_or(""), to_integer(row.at(2))};
  };

  const Row all =
      session.fetch(formatted("SELECT {}, COUNT(*) AS sluice_all FROM ({}) sluice_values", summary, values)).at(0);
  std::vector<HistogramCell> cells{cell_of(all)};
  const std::int64_t rows = cells.front().rows;
  const int count = wanted(rows);
  const std::int64_t cell_rows = std::max<std::int64_t>(1, rows / (count * cells_per_range));
  for (int scan = 1; scan < most_scans && count > 1; ++scan) {
    const std::vector<std::string> bounds = finer_bounds(column, joined(cells, cell_rows), cell_rows);
    if (bounds.empty()) break;
    const Rows counted =
        session.fetch(formatted("SELECT {0}, sluice_cell FROM (SELECT {1}, {2} AS sluice_cell FROM ({3}) sluice_values "
                                "WHERE {1} IS NOT NULL) sluice_cells GROUP BY sluice_cell ORDER BY sluice_cell",
                                summary, name, position_among(session, column, bounds), values));
    cells = counted | std::views::transform(cell_of) | std::ranges::to<std::vector>();
  }

  Ranges ranges{.column = column, .nulls = to_integer(all.at(3)) - rows};
  std::int64_t before = 0;
  for (const HistogramCell& cell : cells) {
    const bool is_full = (before + (cell.rows / 2)) * count >= rows * std::ssize(ranges.ranges);
    if (ranges.ranges.empty() || (is_full && std::ssize(ranges.ranges) < count)) ranges.ranges.push_back({cell.first});
    ranges.ranges.back().rows += cell.rows;
    before += cell.rows;
  }
  return ranges;
}

}  // namespace sluice
