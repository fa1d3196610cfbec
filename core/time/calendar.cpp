#include "core/time/calendar.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <utility>

#include <sluice/sdk/text.hpp>

#include "core/time/spelling.hpp"

namespace sluice {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;

// Arithmetic stops here: outside all_time, and well inside what std::chrono::year can hold.
constexpr std::int64_t farthest_year = 30'000;

std::int64_t floor_divide(std::int64_t dividend, std::int64_t divisor) {
  return (dividend / divisor) - (dividend % divisor < 0 ? 1 : 0);
}

bool counts_months(Unit unit) { return unit == Unit::month || unit == Unit::year; }

/// In months for months and years, whose lengths vary, and otherwise in seconds.
std::int64_t unit_length(Unit unit) {
  switch (unit) {
    case Unit::minute: return 60;
    case Unit::hour: return 3'600;
    case Unit::day: return 86'400;
    case Unit::week: return 604'800;
    case Unit::month: return 1;
    case Unit::year: break;
  }
  return 12;
}

std::int64_t month_number(WallClock time) {
  const chrono::year_month_day date{chrono::floor<chrono::days>(time)};
  return (std::int64_t{static_cast<int>(date.year())} * 12) + static_cast<unsigned>(date.month()) - 1;
}

WallClock add_months(WallClock time, std::int64_t months) {
  const std::int64_t number = std::clamp(month_number(time) + months, -farthest_year * 12, farthest_year * 12);
  const std::int64_t year = floor_divide(number, 12);
  const chrono::year_month month{chrono::year{static_cast<int>(year)},
                                 chrono::month{static_cast<unsigned>(number - (year * 12) + 1)}};
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::day day = std::min(chrono::year_month_day{midnight}.day(), (month / chrono::last).day());
  return chrono::local_days{month / day} + (time - midnight);
}

WallClock add_units(WallClock time, Unit unit, std::int64_t count) {
  constexpr std::int64_t farthest_second = farthest_year * 365 * 86'400;
  const std::int64_t most = farthest_second / unit_length(unit);
  const std::int64_t amount = std::clamp(count, -most, most) * unit_length(unit);
  return counts_months(unit) ? add_months(time, amount) : time + chrono::seconds{amount};
}

WallClock round_down(WallClock time, Unit unit, chrono::weekday week_start) {
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date{midnight};
  switch (unit) {
    case Unit::minute: return chrono::floor<chrono::minutes>(time);
    case Unit::hour: return chrono::floor<chrono::hours>(time);
    case Unit::day: return midnight;
    case Unit::week: return midnight - (chrono::weekday{midnight} - week_start);
    case Unit::month: return chrono::local_days{date.year() / date.month() / 1};
    case Unit::year: break;
  }
  return chrono::local_days{date.year() / 1 / 1};
}

/// A numbered point of the grid, and the instant at which clocks first reach it.
struct Boundary {
  std::int64_t index = 0;
  WallClock wall;
  Instant instant;
};

struct Grid {
  Zone zone;
  Span size;
  WallClock origin;

  [[nodiscard]] Boundary point(std::int64_t index) const {
    const WallClock wall = add_units(origin, size.unit, index * size.count);
    return {index, wall, zone.first_instant(wall)};
  }

  /// The last point that clocks have reached by this instant.
  [[nodiscard]] Boundary at_or_before(Instant instant) const {
    const WallClock wall = zone.wall_clock(instant);
    const std::int64_t distance =
        counts_months(size.unit) ? month_number(wall) - month_number(origin) : (wall - origin).count();
    return last_reached(point(floor_divide(distance, size.count * unit_length(size.unit))), instant);
  }

  [[nodiscard]] Boundary after(const Boundary& boundary) const {
    const Boundary next = point(boundary.index + 1);
    // Only a point that clocks skipped can share its instant with later ones.
    return zone.wall_clock(next.instant) == next.wall ? next : last_reached(next, next.instant);
  }

  /// Goes past `reached` only where clocks have skipped points, or have passed them and gone back.
  [[nodiscard]] Boundary last_reached(Boundary reached, Instant instant) const {
    for (Boundary next = point(reached.index + 1); next.instant <= instant && next.wall > reached.wall;
         next = point(next.index + 1)) {
      reached = next;
    }
    return reached;
  }
};

Window between(const Boundary& start, const Boundary& end) {
  return {{start.instant, end.instant}, start.wall, end.wall};
}

std::string_view id_format(Unit unit) {
  switch (unit) {
    case Unit::minute: return "%Y%m%dT%H%M";
    case Unit::hour: return "%Y%m%dT%H";
    case Unit::day:
    case Unit::week: return "%Y%m%d";
    case Unit::month: return "%Y%m";
    case Unit::year: break;
  }
  return "%Y";
}

}  // namespace

WallClock shift(WallClock time, Span span, int times) {
  return add_units(time, span.unit, std::int64_t{span.count} * times);
}

Calendar::Calendar(Zone zone, Span size, Instant anchor, chrono::weekday week_start)
    : zone_{zone}, size_{size}, origin_{round_down(zone.wall_clock(anchor), size.unit, week_start)} {
  if (size.count < 1) throw std::invalid_argument{"a batch cannot be empty; give it a size such as \"day\""};
}

Window Calendar::window_at(Instant instant) const {
  const Grid grid{zone_, size_, origin_};
  const Boundary start = grid.at_or_before(instant);
  return between(start, grid.after(start));
}

Window Calendar::round_out(const Interval& range) const {
  const Grid grid{zone_, size_, origin_};
  return between(grid.at_or_before(range.start), grid.after(grid.at_or_before(range.end - 1s)));
}

// Where clocks skip an hour, a boundary's wall clock is not the zone's.
Window Calendar::part(const Interval& range) const {
  const Window whole = round_out(range);
  return {range, range.start == whole.instants.start ? whole.wall_start : zone_.wall_clock(range.start),
          range.end == whole.instants.end ? whole.wall_end : zone_.wall_clock(range.end)};
}

std::vector<Window> Calendar::windows(const Interval& range, std::size_t limit) const {
  if (range.empty()) return {};
  const auto too_many = [&] {
    return std::length_error{formatted("the range holds over {} batches of {}", limit, to_string(size_))};
  };
  const Grid grid{zone_, size_, origin_};
  Boundary start = grid.at_or_before(range.start);
  const auto points = static_cast<std::size_t>(grid.at_or_before(range.end - 1s).index - start.index + 1);
  // Skipped points make no window. They are at most a day's minutes at once, and far from half of a longer range.
  constexpr std::size_t minutes_a_day = 1'440;
  if (points / 2 > minutes_a_day && (points / 2) - minutes_a_day > limit) throw too_many();

  std::vector<Window> found;
  found.reserve(std::min(points, limit));
  while (start.instant < range.end) {
    if (found.size() == limit) throw too_many();
    const Boundary end = grid.after(start);
    found.push_back(between(std::exchange(start, end), end));
  }
  return found;
}

Window Calendar::widen(const Window& window, Span before, Span after) const {
  // Widening stops at the ends of all_time, since no warehouse could read a bound beyond them.
  constexpr WallClock earliest{all_time.start.time_since_epoch()};
  constexpr WallClock latest{all_time.end.time_since_epoch()};
  Window wide = window;
  if (const WallClock start = std::max(shift(window.wall_start, before, -1), earliest); start < window.wall_start) {
    wide.wall_start = start;
    wide.instants.start = zone_.first_instant(start);
  }
  if (const WallClock end = std::min(shift(window.wall_end, after, 1), latest); end > window.wall_end) {
    wide.wall_end = end;
    wide.instants.end = zone_.first_instant(end);
  }
  return wide;
}

std::int64_t Calendar::ordinal(const Window& window) const {
  const WallClock start = window.wall_start;
  return floor_divide(counts_months(size_.unit) ? month_number(start) : start.time_since_epoch().count(),
                      size_.count * unit_length(size_.unit));
}

std::string Calendar::id(const Window& window) const { return format_time(window.wall_start, id_format(size_.unit)); }

}  // namespace sluice
