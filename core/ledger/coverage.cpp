#include "core/ledger/coverage.hpp"

#include <algorithm>
#include <ranges>

namespace sluice {

void Coverage::split_at(Instant instant) {
  const auto after = by_start_.lower_bound(instant);
  if (after == by_start_.begin()) return;
  Stretch& before = std::prev(after)->second;
  if (before.interval.end <= instant) return;
  by_start_.emplace_hint(after, instant, Stretch{{instant, before.interval.end}, before.load});
  before.interval.end = instant;
}

void Coverage::join_at(Instant instant) {
  const auto after = by_start_.find(instant);
  if (after == by_start_.end() || after == by_start_.begin()) return;
  Stretch& before = std::prev(after)->second;
  if (before.interval.end != instant || before.load != after->second.load) return;
  before.interval.end = after->second.interval.end;
  by_start_.erase(after);
}

void Coverage::clear(const Interval& interval) {
  if (interval.empty()) return;
  split_at(interval.start);
  split_at(interval.end);
  by_start_.erase(by_start_.lower_bound(interval.start), by_start_.lower_bound(interval.end));
}

void Coverage::set(const Interval& interval, const Load& load) {
  if (interval.empty()) return;
  clear(interval);
  by_start_.emplace(interval.start, Stretch{interval, load});
  join_at(interval.end);
  join_at(interval.start);
}

void Coverage::set(LoadRun run) {
  if (run.fingerprints.empty()) set(run.window, run.load);
  Instant start = run.window.start;
  for (auto& [seconds, fingerprint] : run.fingerprints) {
    const Instant end = start + std::chrono::seconds{seconds};
    run.load.fingerprint = std::move(fingerprint);
    set({std::exchange(start, end), end}, run.load);
  }
}

std::vector<LoadRun> Coverage::runs(const Interval& range) const {
  std::vector<LoadRun> runs;
  for (auto& [interval, load] : within(range)) {
    Fingerprint fingerprint = std::exchange(load.fingerprint, {});
    if (runs.empty() || runs.back().window.end != interval.start || runs.back().load != load)
      runs.push_back({interval, std::move(load)});
    runs.back().window.end = interval.end;
    runs.back().fingerprints.emplace_back((interval.end - interval.start).count(), std::move(fingerprint));
  }
  for (LoadRun& run : runs) {
    if (run.fingerprints.size() == 1 && run.fingerprints.front().second.text().empty()) run.fingerprints.clear();
  }
  return runs;
}

IntervalSet Coverage::time() const {
  IntervalSet time;
  for (const Stretch& stretch : by_start_ | std::views::values) time.add(stretch.interval);
  return time;
}

std::vector<Coverage::Stretch> Coverage::within(const Interval& range) const {
  std::vector<Stretch> found;
  auto next = by_start_.upper_bound(range.start);
  if (next != by_start_.begin()) --next;
  for (; next != by_start_.end() && next->first < range.end; ++next) {
    const auto& [interval, load] = next->second;
    if (!interval.overlaps(range)) continue;
    found.push_back({interval.within(range), load});
  }
  return found;
}

}  // namespace sluice
