#include "core/reuse/windows.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/wording.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

using std::chrono::sys_days;
/// The first window, and the one after the last.
using Run = std::pair<WindowStart, WindowStart>;

constexpr std::size_t most_runs = 200;
constexpr std::int64_t narrowest_range = 16;
constexpr std::int64_t greatest_key = std::int64_t{1} << 62;

sys_days day_of(WindowStart window) { return sys_days{std::chrono::days{window}}; }
WindowStart window_of(sys_days day) { return day.time_since_epoch().count(); }
std::string day_text(WindowStart window) { return date_text(std::chrono::local_days{std::chrono::days{window}}); }

/// A superset, for a week: the warehouse knows on which day its weeks start.
Run period_of(WindowStart window, sql::Grain grain) {
  if (grain == sql::Grain::week) return {window - 6, window + 7};
  const unsigned months = grain == sql::Grain::month ? 1 : grain == sql::Grain::quarter ? 3 : 12;
  const std::chrono::year_month_day date{day_of(window)};
  const auto first = date.year() / std::chrono::month{((unsigned{date.month()} - 1) / months * months) + 1};
  return {window_of(first / 1), window_of((first + std::chrono::months{months}) / 1)};
}

WindowStarts in_wider_ranges(const WindowStarts& windows, std::int64_t width) {
  WindowStarts wider;
  for (const WindowStart start : windows)
    wider.insert(start == null_window ? start : start - (((start % width) + width) % width));
  return wider;
}

/// Without the window of NULL.
std::vector<Run> runs_of(const WindowStarts& windows, std::int64_t width, std::optional<sql::Grain> cut = {}) {
  std::vector<Run> runs;
  for (const WindowStart start : windows) {
    if (start == null_window) continue;
    const bool is_cut = cut && (*cut <= sql::Grain::day || period_of(start, *cut).first == start);
    if (runs.empty() || runs.back().second != start || is_cut) runs.emplace_back(start, start);
    runs.back().second += std::max<std::int64_t>(width, 1);
  }
  return runs;
}

}  // namespace

void Windows::add(Windows more) {
  if (more.width > width) std::swap(*this, more);
  changed.merge(more.width == width ? std::move(more.changed) : in_wider_ranges(more.changed, width));
  held.merge(more.width == width ? std::move(more.held) : in_wider_ranges(more.held, width));
}

Windows Windows::widened(sql::Grain grain) const {
  Windows result = *this;
  if (width != 0 || grain <= sql::Grain::day) return result;
  for (const WindowStart window : changed) {
    if (window == null_window) continue;
    const auto [first, end] = period_of(window, grain);
    for (WindowStart day = first; day < end; ++day) result.changed.insert(day);
  }
  return result;
}

std::size_t Windows::changed_among_held() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(changed, [&](WindowStart each) { return held.contains(each); }));
}

std::string Windows::why_too_many() const {
  if (4 * changed_among_held() > held.size()) return "that concerns over a quarter of its windows";
  return runs_of(changed, width).size() > most_runs ? formatted("that concerns over {} separate windows", most_runs)
                                                    : "";
}

std::string Windows::text() const {
  std::string count = formatted("{} of {}", with_commas(static_cast<std::int64_t>(changed_among_held())),
                                counted(std::ssize(held), width == 0 ? "day" : "range"));
  if (width != 0) return count;
  constexpr std::size_t most_shown = 4;
  std::vector<std::string> shown;
  for (const auto& [first, end] : runs_of(changed, width))
    shown.push_back(end == first + 1 ? day_text(first) : formatted("{} to {}", day_text(first), day_text(end - 1)));
  if (changed.contains(null_window)) shown.emplace_back("no time");
  if (shown.size() > most_shown) {
    shown.resize(most_shown);
    shown.back() = "and more";
  }
  return formatted("{} ({})", count, join(shown, ", "));
}

std::vector<std::string> Windows::conditions(const Column& column, std::optional<sql::Grain> cut) const {
  const std::string name = quoted_name(column.name);
  const auto between = [&](const std::string& value, WindowStart first, WindowStart end) {
    return width != 0 ? formatted("{0} >= {1} AND {0} < {2}", value, first, end)
                      : formatted("{0} >= DATE '{1}' AND {0} < DATE '{2}'", value, day_text(first), day_text(end));
  };
  std::vector<std::string> all;
  for (const auto& [first, end] : runs_of(changed, width, cut)) {
    // A zone's midnight may come twice, so only the cast is exact. The wider range lets the warehouse prune.
    all.push_back(width != 0 || column.kind == TypeKind::date
                      ? between(name, first, end)
                      : formatted("{} AND {}", between(name, first - 2, end + 2),
                                  between(formatted("CAST({} AS DATE)", name), first, end)));
  }
  if (changed.contains(null_window)) all.push_back(name + " IS NULL");
  return all;
}

std::string window_of_row(const std::string& column, std::int64_t width) {
  if (width == 0) return formatted("(CAST({} AS DATE) - DATE '1970-01-01')", quoted_name(column));
  return formatted("({0} - MOD(MOD({0}, {1}) + {1}, {1}))", quoted_name(column), width);
}

std::int64_t width_for(double keys) {
  constexpr double ranges = 512;
  std::int64_t width = narrowest_range;
  while (static_cast<double>(width) * ranges < keys && width < greatest_key / 4) width *= 2;
  return width;
}

std::optional<WindowStart> read_window(const Cell& cell, std::int64_t width) {
  using std::chrono::year;
  if (!cell) return null_window;
  const auto [least, most] =
      width == 0 ? Run{window_of(year{1002} / 1 / 1), window_of(year{9998} / 1 / 1)} : Run{-greatest_key, greatest_key};
  const std::optional<std::int64_t> start = parse_integer(*cell);
  return start && least <= *start && *start < most ? start : std::nullopt;
}

}  // namespace sluice
