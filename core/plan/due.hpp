#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/plan/request.hpp"
#include "core/plan/staleness.hpp"

namespace sluice {

/// Where a model stands at `now`. The sets do not overlap.
struct WindowStatus {
  IntervalSet done;
  IntervalSet open;     ///< Loaded before the window had ended, or before its input had reached its end.
  IntervalSet stale;    ///< Loaded from rows that have been republished since.
  IntervalSet missing;  ///< From `begin` to `end` or now, and never loaded.
  IntervalSet owed;     ///< A run began to load it again, and has not finished.
  IntervalSet changed;  ///< The rows that it read have another fingerprint now.
  IntervalSet frozen;   ///< Loaded, and kept as it is by `frozen_before`.
  IntervalSet purged;   ///< Kept as it is, since its input no longer reaches back to it.
};

WindowStatus window_status(const TimeFacts& facts, Instant now);

enum class Why { requested, missing, open, stale, lookback, owed, follows, changed, outdated, unchecked };
std::string_view to_string(Why why);

struct Batch {
  std::string id;
  Window window;
  Why why = Why::missing;
  bool ended = true;      ///< By the clock.
  bool closed = true;     ///< And its input has reached its end.
  bool routine = false;   ///< It is in the lookback.
  bool restates = false;  ///< It changes the past, where readers do not look by themselves.
  bool compares = false;  ///< Its rows may well be as they were, so they are replaced only if they differ.
};

inline constexpr std::size_t max_batches = 1'000'000;

/// What a request with a range asks for, or else the model's life so far, in whole windows. It may be empty.
Interval requested_time(const TimeFacts& facts, const Request& request);
/// The time that a rebuild loads anew. Without a range it covers all that the table has, however old the request is.
Interval rebuilt_time(const TimeFacts& facts, const Request& request);

/// The windows that an earlier definition built, and that could be loaded again.
IntervalSet outdated_windows(const TimeFacts& facts, Instant now);

/// The windows to load, in order. Throws ConfigError if there are over `max_batches`.
std::vector<Batch> due_batches(const TimeFacts& facts, const Request& request, bool rebuilding);

}  // namespace sluice
