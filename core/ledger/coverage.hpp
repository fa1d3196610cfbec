#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/ledger/entry.hpp"
#include "core/ledger/fingerprint.hpp"

namespace sluice {

/// The circumstances in which a stretch of time was published.
struct Load {
  bool closed = true;  ///< False if the window had not ended, so that more rows may come.
  Grant version = 0;
  std::string definition;
  std::string inputs;  ///< See InputVersions.
  std::string request;
  std::string zone;
  Fingerprint fingerprint;

  bool operator==(const Load&) const = default;
};

/// Which stretches of time a table holds, each with its latest load.
class Coverage {
 public:
  struct Stretch {
    Interval interval;
    Load load;
  };

  void set(const Interval& interval, const Load& load);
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

 private:
  void split_at(Instant instant);
  void join_at(Instant instant);

  std::map<Instant, Stretch> by_start_;
};

}  // namespace sluice
