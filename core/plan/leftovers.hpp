#pragma once

#include <cstdint>
#include <span>

#include "core/time/interval_set.hpp"

// Finds a purge that has left some old rows behind, so that the input's oldest row does not show it.

namespace sluice {

struct WindowRows {
  Interval window;
  std::int64_t held = 0;   ///< By the model's table.
  std::int64_t input = 0;  ///< By its inputs, now.
};

struct Leftovers {
  IntervalSet purged;
  IntervalSet unclear;  ///< Emptied after so few intact rows that it may be a purge, or a deletion.
};

/// Whether a load would empty the window, or nearly. The two counts compare only if the model is `row_for_row`.
bool has_lost_most(const WindowRows& rows, bool row_for_row);

/// A day was really deleted if an earlier one is intact. Before the first intact day, there are only leftovers.
/// `windows` are all of the model's, in order, and the input has `older_rows` before them. If its start `has_moved`, a
/// thin day is no coincidence.
Leftovers find_leftovers(std::span<const WindowRows> windows, std::int64_t older_rows, bool row_for_row,
                         bool has_moved);

}  // namespace sluice
