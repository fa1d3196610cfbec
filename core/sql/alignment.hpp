#pragma once

// The rules by which a query keeps windows apart.
//
// A root is a time or an integer that each row of some part of a query has. It is aligned with a scan if the rows whose
// root lies in one window depend only on the scanned rows whose own column lies in that window. NULL is a window too.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sluice/sdk/types.hpp>

#include "core/sql/reading.hpp"

namespace sluice::sql {

/// What a value is, as far as that decides whether a conversion can move it to another day.
enum class Clock {
  none,
  integer,
  date,
  midnight,  ///< The start of a day, with a zone or without.
  wall,      ///< Without a zone. The session's zone may lack the hour, and then makes it a later one.
  zoned,     ///< An instant, whose day is that of the session's zone.
  offset,    ///< An instant with an offset of its own, so equal values may lie in different days.
};

/// A value that lies in the same window as a root, for windows of its grain or coarser.
struct Value {
  std::size_t root = 0;  ///< 0 if nothing is known of it.
  Grain grain = Grain::exact;
  Clock clock = Clock::none;
  std::string type;        ///< Only for Clock::offset.
  bool is_padded = false;  ///< An outer join may have made it NULL.

  [[nodiscard]] bool is_known() const { return root != 0 && !is_padded; }
  /// Whether equal values are sure to lie in one window.
  [[nodiscard]] bool is_key() const { return is_known() && (clock != Clock::offset || grain >= Grain::day); }
};

Clock clock_of(const Column& column, bool has_own_offsets);
/// These give an unknown value if the result may lie in another window.
Value truncated(Value value, Grain grain);
Value converted(Value value, std::string_view type);
/// The clock that both are converted to in a comparison or a UNION. None if that may move one to another day.
Clock common_clock(const Value& one, const Value& other);

/// A clause that keeps a table from being split by time.
struct Obstacle {
  std::string clause;
  std::string effect;
  int line = 0;
  std::string view;  ///< Empty for the table's own query.
  std::string edit;  ///< One that would remove it, if the model's meaning allows.

  /// As in "LIMIT on line 9 compares rows of different days".
  [[nodiscard]] std::string text() const;
};

class Alignment {
 public:
  /// The scan's column that a root follows, and the finest windows for which it does.
  struct Follows {
    std::string column;
    Grain grain = Grain::exact;
  };
  using ByScan = std::map<std::size_t, Follows>;

  /// Roots are numbered in a row, so those of any part of a query are all from some number on.
  [[nodiscard]] std::size_t next_root() const { return roots_.size(); }
  std::size_t add_root(ByScan scans = {});
  /// At the value's own grain.
  [[nodiscard]] ByScan scans_of(const Value& value) const;
  [[nodiscard]] const std::optional<Obstacle>& obstacle_of(const Value& value) const {
    return roots_[value.root].obstacle;
  }

  /// Every row from here on has equal values.
  void equate(const Value& one, const Value& other);
  /// Each row has been joined to those rows, if any, whose `other` equals its own value.
  void follow(const Value& own, const Value& other);
  /// For a value that is one of these in each row.
  Value either(std::span<const Value> values);
  /// A clause has compared those rows that agree in all of `keys`. It concerns the roots from `first` on.
  void keep_only(std::span<const Value> keys, std::size_t first, const Obstacle& clause);

 private:
  struct Root {
    ByScan scans;
    std::optional<Obstacle> obstacle;
  };
  struct Link {
    std::size_t one = 0;
    std::size_t other = 0;
    Grain grain = Grain::exact;
  };

  static std::optional<Link> link_of(const Value& one, const Value& other);
  static ByScan coarsened(const ByScan& scans, Grain grain);
  /// Returns whether the root has gained anything.
  bool inherit(std::size_t root, const ByScan& scans);
  void spread();

  std::vector<Root> roots_{1};
  std::vector<Link> links_;
};

}  // namespace sluice::sql
