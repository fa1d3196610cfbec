#include "core/plan/leftovers.hpp"

#include <algorithm>
#include <vector>

namespace sluice {
namespace {

// An input has only leftovers in a window if it has at most one in so many of the rows that it should have.
constexpr std::int64_t leftover_ratio = 4;
constexpr std::int64_t leftover_ratio_to_typical = 10;
// Older rows show that later ones were deleted, unless those were so many times more.
constexpr std::int64_t unclear_ratio = 8;

/// Most days may have only leftovers, so a typical day is one of the fullest tenth.
std::int64_t typical_rows(std::span<const WindowRows> windows) {
  std::vector<std::int64_t> sizes;
  for (const WindowRows& each : windows) {
    if (each.input > 0) sizes.push_back(each.input);
  }
  std::ranges::sort(sizes);
  return sizes.empty() ? 0 : sizes[sizes.size() * 9 / 10];
}

}  // namespace

bool has_lost_most(const WindowRows& rows, bool row_for_row) {
  return rows.held > 0 && (rows.input == 0 || (row_for_row && rows.input * leftover_ratio <= rows.held));
}

Leftovers find_leftovers(std::span<const WindowRows> windows, bool row_for_row, bool has_moved) {
  const std::int64_t typical = typical_rows(windows);
  const std::int64_t most_stragglers = std::max<std::int64_t>(1, typical / 2);
  Leftovers found;
  IntervalSet thin;
  std::int64_t intact_rows = 0;
  std::int64_t lost_rows = 0;
  int evidence = 0;  // One thin day at the start may as well be a correction, so it takes two, or an empty one.
  bool has_seen_rows = false;
  bool is_at_edge = true;
  for (const WindowRows& each : windows) {
    if (each.held == 0) continue;
    const std::int64_t expected = row_for_row ? std::min(each.held, typical) : typical;
    if (each.input * (row_for_row ? leftover_ratio : leftover_ratio_to_typical) > expected) {
      if (is_at_edge && each.input < expected && (row_for_row || has_seen_rows)) found.purged.add(each.window);
      intact_rows += each.input;
      has_seen_rows = true;
      is_at_edge = false;
      continue;
    }
    const bool is_lost = has_lost_most(each, row_for_row) || (has_moved && intact_rows == 0);
    if (!is_lost && intact_rows > 0) continue;
    thin.add(each.window);
    lost_rows += expected - each.input;
    has_seen_rows = has_seen_rows || each.input > 0;
    is_at_edge = intact_rows == 0 || (intact_rows <= most_stragglers && lost_rows >= leftover_ratio * intact_rows);
    if (is_at_edge) {
      found.purged.add_all(thin);
      if (is_lost) evidence += each.input == 0 ? 2 : 1;
    } else if (lost_rows >= unclear_ratio * intact_rows) {
      found.unclear.add_all(thin);
    }
  }
  if (evidence < 2) found.purged = {};
  found.unclear.remove_all(found.purged);
  return found;
}

}  // namespace sluice
