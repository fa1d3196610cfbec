#include "core/time/interval_set.hpp"

#include <algorithm>
#include <iterator>

namespace sluice {

void IntervalSet::add(const Interval& interval) {
  if (interval.empty()) return;
  Interval merged = interval;
  auto at = ends_by_start_.upper_bound(interval.start);
  if (at != ends_by_start_.begin() && std::prev(at)->second >= interval.start) --at;
  while (at != ends_by_start_.end() && at->first <= interval.end) {
    merged = {std::min(merged.start, at->first), std::max(merged.end, at->second)};
    at = ends_by_start_.erase(at);
  }
  ends_by_start_.emplace_hint(at, merged.start, merged.end);
}

void IntervalSet::remove(const Interval& interval) {
  if (interval.empty()) return;
  auto at = ends_by_start_.upper_bound(interval.start);
  if (at != ends_by_start_.begin() && std::prev(at)->second > interval.start) --at;
  while (at != ends_by_start_.end() && at->first < interval.end) {
    const Interval cut{at->first, at->second};
    at = ends_by_start_.erase(at);
    if (cut.start < interval.start) ends_by_start_.emplace_hint(at, cut.start, interval.start);
    if (cut.end > interval.end) ends_by_start_.emplace_hint(at, interval.end, cut.end);
  }
}

bool IntervalSet::covers(const Interval& interval) const {
  if (interval.empty()) return true;
  const auto after = ends_by_start_.upper_bound(interval.start);
  return after != ends_by_start_.begin() && std::prev(after)->second >= interval.end;
}

bool IntervalSet::overlaps(const Interval& interval) const {
  if (interval.empty()) return false;
  const auto after = ends_by_start_.lower_bound(interval.end);
  return after != ends_by_start_.begin() && std::prev(after)->second > interval.start;
}

std::vector<Interval> IntervalSet::intervals() const {
  std::vector<Interval> all;
  all.reserve(ends_by_start_.size());
  for (const auto& [start, end] : ends_by_start_) all.push_back({start, end});
  return all;
}

}  // namespace sluice
