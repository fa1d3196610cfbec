#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/time/interval_set.hpp"
#include "core/time/zone.hpp"

namespace sluice {

enum class Unit { minute, hour, day, week, month, year };

/// A length on the wall clock, such as "5 days".
struct Span {
  int count = 0;
  Unit unit = Unit::day;
  bool operator==(const Span&) const = default;
};

/// Moves by `times` spans, which may be negative. A day that the month lacks becomes its last day.
WallClock shift(WallClock time, Span span, int times);

/// A stretch of time, both as instants (for zoned columns) and on the wall clock (for dates and zoneless columns).
/// Adjacent windows meet exactly in both forms.
struct Window {
  Interval instants;
  WallClock wall_start;
  WallClock wall_end;
  bool operator==(const Window&) const = default;
};

/// Cuts time into a model's batches. Boundaries lie on a fixed wall-clock grid, so a day may last 23 or 25 hours. When
/// clocks go back, the repeated time joins the window in progress; a window that clocks skip entirely does not exist.
class Calendar {
 public:
  /// The grid passes through `anchor` rounded down to the size's unit, so "5 days" never drifts.
  Calendar(Zone zone, Span size, Instant anchor, std::chrono::weekday week_start = std::chrono::Monday);

  [[nodiscard]] const Zone& zone() const { return zone_; }
  [[nodiscard]] Span size() const { return size_; }

  /// The window that contains the instant.
  [[nodiscard]] Window window_at(Instant instant) const;
  /// The range, rounded outwards to boundaries, as one window. The range must not be empty.
  [[nodiscard]] Window round_out(const Interval& range) const;
  /// The range itself, which need not start or end on a boundary. It must not be empty.
  [[nodiscard]] Window part(const Interval& range) const;
  /// Every window that overlaps the range, in order. Throws std::length_error, quickly, if there are over `limit`.
  [[nodiscard]] std::vector<Window> windows(const Interval& range, std::size_t limit) const;
  /// Starts `before` earlier and ends `after` later, on the wall clock.
  [[nodiscard]] Window widen(const Window& window, Span before, Span after) const;
  /// Counts windows from a fixed date, so that calendars with the same grid agree whatever their anchors.
  [[nodiscard]] std::int64_t ordinal(const Window& window) const;
  /// dbt's batch id: 2024, 202401, 20240131 (days and weeks), 20240131T09, or 20240131T0930 for minutes.
  [[nodiscard]] std::string id(const Window& window) const;

 private:
  Zone zone_;
  Span size_;
  WallClock origin_;
};

}  // namespace sluice
