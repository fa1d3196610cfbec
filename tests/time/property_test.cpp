#include "tests/support/property.hpp"

#include <array>
#include <bitset>
#include <set>

#include "core/time/calendar.hpp"
#include "core/time/interval_set.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;
using std::chrono::seconds;
using testing::any_between;
using testing::check_property;

struct ClockChange {
  std::string_view zone;
  std::string_view instant;
};

constexpr auto clock_changes = std::to_array<ClockChange>({
    {"UTC", "2024-02-29T00:00Z"},
    {"America/New_York", "2024-03-10T07:00Z"},
    {"America/New_York", "2024-11-03T06:00Z"},
    {"America/Sao_Paulo", "2018-11-04T03:00Z"},    // Skips midnight.
    {"America/Sao_Paulo", "2019-02-17T02:00Z"},    // Goes back from midnight to the day before.
    {"Australia/Lord_Howe", "2024-04-06T15:00Z"},  // Moves by half an hour.
    {"Australia/Lord_Howe", "2024-10-05T15:30Z"},
    {"Pacific/Apia", "2011-12-30T10:00Z"},    // Skips a day.
    {"Asia/Kathmandu", "1985-12-31T18:30Z"},  // Skips the year's first 15 minutes.
});

struct Scenario {
  Calendar calendar;
  Interval range;
};

/// A range of up to a few dozen windows, around a clock change.
Scenario any_scenario() {
  constexpr std::array<seconds, 6> unit_lengths{1min, 1h, 24h, 7 * 24h, 30 * 24h, 365 * 24h};
  const ClockChange& change = clock_changes.at(any_between(0, clock_changes.size() - 1));
  const Instant middle = parse_instant(change.instant, Zone{});
  const Span size{static_cast<int>(any_between(0, 1) * any_between(0, 14)) + 1, static_cast<Unit>(any_between(0, 5))};
  const std::int64_t reach =
      20 * unit_lengths.at(static_cast<std::size_t>(size.unit)).count() * (size.unit == Unit::minute ? 5 : 1);
  const Instant anchor = middle + seconds{any_between(-100'000'000, 100'000'000)};
  const std::chrono::weekday week_start{static_cast<unsigned>(any_between(0, 6))};
  return {{Zone::named(change.zone), size, anchor, week_start},
          {middle - seconds{any_between(0, reach)}, middle + seconds{any_between(1, reach)}}};
}

TEST_CASE("windows tile a range, as instants and on the wall clock, and have distinct ids") {
  check_property(
      [] {
        const auto [calendar, range] = any_scenario();
        const std::vector<Window> windows = calendar.windows(range, 1'000);
        RC_ASSERT(windows.front().instants.start <= range.start);
        RC_ASSERT(windows.back().instants.end >= range.end);
        std::set<std::string> ids;
        for (std::size_t at = 0; at < windows.size(); ++at) {
          RC_ASSERT(windows[at].instants.overlaps(range));
          RC_ASSERT(windows[at].wall_start < windows[at].wall_end);
          RC_ASSERT(ids.insert(calendar.id(windows[at])).second);
          if (at == 0) continue;
          RC_ASSERT(windows[at - 1].instants.end == windows[at].instants.start);
          RC_ASSERT(windows[at - 1].wall_end == windows[at].wall_start);
        }
      },
      500);
}

TEST_CASE("every instant of a window leads back to that window") {
  check_property(
      [] {
        const auto [calendar, range] = any_scenario();
        for (const Window& window : calendar.windows(range, 1'000)) {
          const auto [start, end] = window.instants;
          RC_ASSERT(calendar.window_at(start) == window);
          RC_ASSERT(calendar.window_at(start + ((end - start) / 2)) == window);
          RC_ASSERT(calendar.window_at(end - 1s) == window);
          RC_ASSERT(calendar.zone().wall_clock(start - 1s) < window.wall_start);
          RC_ASSERT(calendar.zone().wall_clock(start) >= window.wall_start);
        }
      },
      500);
}

TEST_CASE("rounding out gives the span of a range's windows, and then changes nothing") {
  check_property([] {
    const auto [calendar, range] = any_scenario();
    const std::vector<Window> windows = calendar.windows(range, 1'000);
    const Window whole = calendar.round_out(range);
    const Window expected{{windows.front().instants.start, windows.back().instants.end},
                          windows.front().wall_start,
                          windows.back().wall_end};
    RC_ASSERT(whole == expected);
    RC_ASSERT(calendar.round_out(whole.instants) == whole);
    RC_ASSERT(calendar.widen(whole, {}, {}) == whole);
  });
}

constexpr std::int64_t horizon = 40;
using Bits = std::bitset<horizon>;

/// Sometimes empty or reversed.
Interval any_interval() {
  const Instant start{seconds{any_between(0, horizon)}};
  return {start, std::min(start + seconds{any_between(-2, 15)}, Instant{seconds{horizon}})};
}

Bits bits_of(const Interval& interval) {
  Bits bits;
  for (Instant at = interval.start; at < interval.end; ++at) bits.set(at.time_since_epoch().count());
  return bits;
}

TEST_CASE("an interval set agrees with a set of single seconds") {
  check_property([] {
    IntervalSet set;
    Bits expected;
    for (std::int64_t steps = any_between(1, 20); steps > 0; --steps) {
      const Interval change = any_interval();
      if (any_between(0, 2) > 0) {
        set.add(change);
        expected |= bits_of(change);
      } else {
        set.remove(change);
        expected &= ~bits_of(change);
      }
      Bits held;
      Instant previous_end{-1s};
      for (const Interval& interval : set.intervals()) {
        RC_ASSERT(!interval.empty());
        RC_ASSERT(std::exchange(previous_end, interval.end) < interval.start);
        held |= bits_of(interval);
      }
      RC_ASSERT(held == expected);
      RC_ASSERT(set.empty() == expected.none());
      const Interval probe = any_interval();
      RC_ASSERT(set.covers(probe) == (bits_of(probe) & ~expected).none());
      RC_ASSERT(set.overlaps(probe) == (bits_of(probe) & expected).any());
    }
  });
}

}  // namespace
}  // namespace sluice
