#pragma once

// The windows in which a plain table is reloaded: days, or ranges of an integer key. Pure.

#include <sluice/sdk/types.hpp>

#include "core/ledger/change_log.hpp"
#include "core/sql/reading.hpp"

namespace sluice {

struct Windows {
  std::int64_t width = 0;  ///< As in ColumnLog.
  WindowStarts changed;
  WindowStarts held;  ///< About those that have rows, or had.

  /// Both are days, or both are ranges.
  void add(Windows more);
  /// With each changed day, the rest of its week, month, quarter or year.
  [[nodiscard]] Windows widened(sql::Grain grain) const;
  [[nodiscard]] std::size_t changed_among_held() const;
  /// Empty if it is better to reload them than to rebuild the table.
  [[nodiscard]] std::string why_too_many() const;
  /// As in "3 of 365 days (2024-01-05, 2024-03-01 to 2024-03-02)". Keys are not shown.
  [[nodiscard]] std::string text() const;
  /// A condition for each run of changed windows. With a grain, the runs are cut into windows of that.
  [[nodiscard]] std::vector<std::string> conditions(const Column& column, std::optional<sql::Grain> cut = {}) const;
};

/// The SQL that gives a row's window.
std::string window_of_row(const std::string& column, std::int64_t width);
/// A width that cuts so many keys into a few hundred ranges.
std::int64_t width_for(double keys);
/// Nothing for a value that no condition could name.
std::optional<WindowStart> read_window(const Cell& cell, std::int64_t width);

}  // namespace sluice
