#pragma once

#include <chrono>
#include <map>
#include <vector>

namespace sluice {

using Instant = std::chrono::sys_seconds;
using Seconds = std::chrono::duration<double>;

/// By the real clock.
inline Instant present() { return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()); }

/// Half-open: [start, end).
struct Interval {
  Instant start;
  Instant end;

  [[nodiscard]] bool empty() const { return end <= start; }
  [[nodiscard]] bool overlaps(const Interval& other) const {
    return std::max(start, other.start) < std::min(end, other.end);
  }
  /// May be empty.
  [[nodiscard]] Interval within(const Interval& other) const {
    return {std::max(start, other.start), std::min(end, other.end)};
  }
  auto operator<=>(const Interval&) const = default;
};

/// Years 1 to 9999, which is as far as warehouses' dates go.
inline constexpr Interval all_time{std::chrono::sys_days{std::chrono::year{1} / 1 / 1},
                                   std::chrono::sys_days{std::chrono::year{10000} / 1 / 1}};

/// Older than any table's rows, and still a time that every warehouse and format can write.
inline constexpr Instant long_ago = std::chrono::sys_days{std::chrono::year{1001} / 1 / 1};

/// A set of instants. Each operation takes logarithmic time, plus the intervals that it touches.
class IntervalSet {
 public:
  void add(const Interval& interval);
  void remove(const Interval& interval);
  void add_all(const IntervalSet& more) {
    for (const auto& [start, end] : more.ends_by_start_) add(Interval{start, end});
  }
  void remove_all(const IntervalSet& less) {
    for (const auto& [start, end] : less.ends_by_start_) remove(Interval{start, end});
  }

  [[nodiscard]] bool empty() const { return ends_by_start_.empty(); }
  /// True of an empty interval.
  [[nodiscard]] bool covers(const Interval& interval) const;
  [[nodiscard]] bool overlaps(const Interval& interval) const;
  /// In order, none empty, and no two touching.
  [[nodiscard]] std::vector<Interval> intervals() const;

  bool operator==(const IntervalSet&) const = default;

 private:
  std::map<Instant, Instant> ends_by_start_;
};

}  // namespace sluice
