// Which windows of a table have changed between its versions.
//
// Like a BuildRecord, a log names the versions that it describes. So it stays true, and losing one costs a rebuild.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/base/digest.hpp"

namespace sluice {

/// A day, counted from 1970, or the least key of a range.
using WindowStart = std::int64_t;
using WindowStarts = std::set<WindowStart>;
/// A digest of each window that has rows. It is empty if it is not known.
using WindowSums = std::map<WindowStart, std::string>;

inline constexpr WindowStart null_window = std::numeric_limits<WindowStart>::min();

/// For the windows of one column.
struct ColumnLog {
  /// What changed from a version to the next step's, or to the log's own.
  struct Step {
    std::string from;
    WindowStarts windows;

    bool operator==(const Step&) const = default;
  };

  std::string basis;       ///< A digest of the table's columns and the session, which decide a row's window.
  std::int64_t width = 0;  ///< Of a range of keys, as a power of two. 0 for days.
  std::string version;
  WindowSums sums;
  bool has_every_window = false;  ///< Otherwise `sums` only shows about how many there are.
  std::vector<Step> steps;

  /// Nothing if that is not known.
  [[nodiscard]] std::optional<WindowStarts> changed_since(const std::string& earlier) const;
  /// The table has been scanned.
  void note_sums(const std::string& now, WindowSums scanned);
  /// Only these windows were written.
  void note_written(const std::string& now, const WindowStarts& windows);

  bool operator==(const ColumnLog&) const = default;
};

struct ChangeLog {
  std::map<std::string, ColumnLog> columns;

  bool operator==(const ChangeLog&) const = default;
};

/// The windows that are in only one, differ, or are not known.
WindowStarts differing_windows(const WindowSums& one, const WindowSums& other);

/// Takes folded names. No model's name starts with sluice_.
inline std::string change_log_key(std::string_view schema, std::string_view table) {
  return "sluice_changes_" + digest(formatted("{}.{}", schema, table));
}

}  // namespace sluice
