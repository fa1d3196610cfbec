#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "core/plan/columns.hpp"
#include "core/plan/reach.hpp"
#include "core/warehouse/warehouse.hpp"

namespace sluice {

/// A time column of a table on some connection.
struct TimedTable {
  Warehouse* home = nullptr;
  Relation relation;
  TimeColumn time;
  std::optional<Relation> times;  ///< One with the same times, if that is cheaper to read.
};

/// Finds out which tables have rows, and from when to when. Models share the answers. Thread-safe.
class Extents {
 public:
  /// Rows from `until` on are in the future. An earlier answer is used unless it is older than `max_age`.
  Extent of(const TimedTable& table, const Zone& zone, Instant until, Seconds max_age, const CallOptions& call_options);
  /// The table's rows in the window.
  std::int64_t count(const TimedTable& table, const Window& window, const CallOptions& call_options);
  /// For when a hook may have written any table.
  void forget();

  /// Looks at many tables in one statement, for `is_empty` to use.
  void probe_ahead(Warehouse& warehouse, const std::vector<Relation>& tables);
  /// A table that had rows when it was probed is not asked about again.
  bool is_empty(Warehouse& warehouse, const Relation& table, const CallOptions& call_options);

 private:
  struct Known {
    std::mutex mutex;
    std::chrono::steady_clock::time_point asked;
    std::map<Instant, Extent> by_until;
    std::map<Interval, std::int64_t> counts;
  };
  std::shared_ptr<Known> known_of(const TimedTable& table);

  std::mutex mutex_;
  std::map<std::tuple<const Warehouse*, Relation, std::string>, std::shared_ptr<Known>> known_;
  std::set<Relation> with_rows_;
};

}  // namespace sluice
