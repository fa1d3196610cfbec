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

class LeftoverSearch {
 public:
  LeftoverSearch(std::int64_t typical, std::int64_t older_rows, bool row_for_row, bool has_moved)
      : typical_{typical},
        row_for_row_{row_for_row},
        has_moved_{has_moved},
        intact_rows_{older_rows > typical / 2 ? older_rows : 0},
        has_seen_rows_{older_rows > 0},
        is_at_edge_{intact_rows_ == 0} {}

  void add(const WindowRows& rows) {
    const std::int64_t expected = row_for_row_ ? std::min(rows.held, typical_) : typical_;
    const bool is_intact = rows.input * (row_for_row_ ? leftover_ratio : leftover_ratio_to_typical) > expected;
    is_intact ? add_intact(rows, expected) : add_thin(rows, expected);
  }

  Leftovers result() && {
    if (evidence_ < 2) found_.purged = {};
    found_.unclear.remove_all(found_.purged);
    return std::move(found_);
  }

 private:
  void add_intact(const WindowRows& rows, std::int64_t expected) {
    if (is_at_edge_ && rows.input < expected && (row_for_row_ || has_seen_rows_)) found_.purged.add(rows.window);
    intact_rows_ += rows.input;
    has_seen_rows_ = true;
    is_at_edge_ = false;
  }

  void add_thin(const WindowRows& rows, std::int64_t expected) {
    const bool is_lost = has_lost_most(rows, row_for_row_) || (has_moved_ && intact_rows_ == 0);
    if (!is_lost && intact_rows_ > 0) return;
    thin_.add(rows.window);
    lost_rows_ += expected - rows.input;
    has_seen_rows_ = has_seen_rows_ || rows.input > 0;
    const bool are_stragglers = intact_rows_ <= std::max<std::int64_t>(1, typical_ / 2);
    is_at_edge_ = intact_rows_ == 0 || (are_stragglers && lost_rows_ >= leftover_ratio * intact_rows_);
    if (is_at_edge_) {
      found_.purged.add_all(thin_);
      if (is_lost) evidence_ += rows.input == 0 ? 2 : 1;
    } else if (lost_rows_ >= unclear_ratio * intact_rows_) {
      found_.unclear.add_all(thin_);
    }
  }

  std::int64_t typical_;
  bool row_for_row_;
  bool has_moved_;
  Leftovers found_;
  IntervalSet thin_;
  std::int64_t intact_rows_;
  std::int64_t lost_rows_ = 0;
  int evidence_ = 0;  ///< One thin day at the start may as well be a correction, so it takes two, or an empty one.
  bool has_seen_rows_;
  bool is_at_edge_;  ///< The window before was purged, or there was none.
};

}  // namespace

bool has_lost_most(const WindowRows& rows, bool row_for_row) {
  return rows.held > 0 && (rows.input == 0 || (row_for_row && rows.input * leftover_ratio <= rows.held));
}

Leftovers find_leftovers(std::span<const WindowRows> windows, std::int64_t older_rows, bool row_for_row,
                         bool has_moved) {
  LeftoverSearch search{typical_rows(windows), older_rows, row_for_row, has_moved};
  for (const WindowRows& each : windows) {
    if (each.held > 0) search.add(each);
  }
  return std::move(search).result();
}

}  // namespace sluice
