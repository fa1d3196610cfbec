#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ledger/coverage.hpp"
#include "core/plan/timed_inputs.hpp"

// How far a model's inputs reach in time, and so which of its windows are complete.

namespace sluice {

/// The times of a table's oldest and newest rows. With no rows, it begins at the end of time and ends at its start.
struct Extent {
  Instant first = all_time.end;
  Instant after_first = all_time.end;  ///< The next time that the column can tell from `first`, at least a second on.
  Instant last = all_time.start;       ///< Rows that are dated in the future do not count.
  std::optional<std::string> misspelled;  ///< A value that is no time in the column's `event_time_format`.
};

struct InputReach : TimedInput {
  /// For a batched input, `first` is where its ledger shows its own inputs to have begun.
  Extent extent;
  /// Its ledger does not show that, as after `adopt`, so `first` is only a bound. A later start then proves no purge.
  bool is_start_a_bound = false;
  /// For an input that has gone quiet, its rows in the window of its newest one.
  std::optional<std::int64_t> newest_rows;

  /// The time of it that a window reads.
  [[nodiscard]] Interval read_by(const Calendar& calendar, const Interval& window) const;
};

/// What a model's inputs could not give again. Only windows that would otherwise be loaded or questioned are looked at.
struct Purge {
  IntervalSet kept;          ///< The time that keeps its rows: whole windows, and the first part of some.
  IntervalSet incomplete;    ///< The kept time that lacks rows which have arrived since it was loaded.
  Instant until = long_ago;  ///< For the ledger to remember.
  std::string ambiguity;     ///< Set if a purge cannot be told from a deletion. It names both cures.

  [[nodiscard]] Instant first_not_kept(const Interval& window) const;
};

struct Reach {
  std::vector<InputReach> inputs;
  Purge purge;
  std::string failure;          ///< Why the model cannot be loaded safely, if it cannot.
  bool is_provisional = false;  ///< Some of this can be known only at the model's turn.

  /// Whether every input has a row beyond what the window reads.
  [[nodiscard]] bool has_passed(const Calendar& calendar, const Interval& window) const;
  /// Notes how far the inputs reach, for a load that starts now.
  void note_in(InputsRead& read, bool stays_open) const;
  /// The open windows for which nothing has arrived since they were loaded.
  [[nodiscard]] IntervalSet still_waiting(const Calendar& calendar, const Coverage& loaded) const;
};

/// Where the inputs began at the first load that recorded it. The start of time if none did.
Instant earliest_recorded_start(const Coverage& loaded);
/// How far the inputs' start was seen to have moved on between the loads. Nothing if it has not.
std::optional<Instant> latest_recorded_start(const Coverage& loaded);

/// A batched input with this ledger. Before its start it has no windows, or windows that were loaded after a purge.
InputReach reach_of_batched(const TimedInput& input, const Coverage& loaded);

}  // namespace sluice
