#pragma once

#include <map>
#include <utility>
#include <vector>

#include "core/ledger/load.hpp"

namespace sluice {

/// The consecutive parts of a window, each as its length in seconds and its fingerprint.
using WindowFingerprints = std::vector<std::pair<std::int64_t, Fingerprint>>;

/// Neighbouring windows whose loads differ at most in their fingerprints. The ledger stores loads in this form.
struct LoadRun {
  Interval window;
  Load load;
  WindowFingerprints fingerprints;
};

/// Which stretches of time a table holds, each with its latest load.
class Coverage {
 public:
  struct Stretch {
    Interval interval;
    Load load;

    bool operator==(const Stretch&) const = default;
  };

  void set(const Interval& interval, const Load& load);
  void set(LoadRun run);
  void clear(const Interval& interval);
  /// Calls `change` with each load in the range.
  void edit(const Interval& range, const auto& change) {
    for (auto [interval, load] : within(range)) {
      change(load);
      set(interval, load);
    }
  }

  [[nodiscard]] bool empty() const { return by_start_.empty(); }
  /// In order, cut to `range`. Neighbours with equal loads are one stretch.
  [[nodiscard]] std::vector<Stretch> within(const Interval& range = all_time) const;
  [[nodiscard]] std::vector<LoadRun> runs(const Interval& range = all_time) const;
  [[nodiscard]] IntervalSet time() const;
  bool operator==(const Coverage&) const = default;

 private:
  void split_at(Instant instant);
  void join_at(Instant instant);

  std::map<Instant, Stretch> by_start_;
};

}  // namespace sluice
