#pragma once

#include <optional>
#include <vector>

#include "core/plan/columns.hpp"
#include "core/plan/input_changes.hpp"
#include "core/warehouse/warehouse.hpp"

namespace sluice {

/// A table, and the columns that its checksums are taken of.
struct ScannedTable {
  Warehouse* home = nullptr;
  Relation relation;
  std::vector<Column> hashed;
};

/// Checksums of a stretch of a table's time, in groups that no window's boundary divides.
class TimeChecksums {
 public:
  /// One query, or several if that runs out of spool. `grain` is as in TimeColumn.
  TimeChecksums(const ScannedTable& table, TimeColumn time, const Window& range, std::int64_t grain, const Zone& zone,
                const CallOptions& call_options);

  [[nodiscard]] bool serves(const Interval& range, std::int64_t grain) const {
    return range_.start <= range.start && range.end <= range_.end && grain % grain_ == 0;
  }
  [[nodiscard]] Checksum of(const Window& window) const;

 private:
  struct Group {
    std::pair<double, std::string> first;
    std::pair<double, std::string> last;
    Checksum checksum;
  };

  void scan(const ScannedTable& table, const Window& range, const Zone& zone, const CallOptions& call_options);

  TimeColumn time_;
  Interval range_;
  std::int64_t grain_;
  std::vector<Group> groups_;
};

/// With no key, the whole table is one partition. Throws Error past `max_partitions`.
PartitionChecksums partition_checksums(const ScannedTable& table, const std::vector<Column>& key,
                                       const CallOptions& call_options);

/// The query's rows in order of the column, each with its rank as a last cell, and at most one over `max_partitions`.
/// So a key with billions of values stays in the warehouse.
Rows fetch_partitions(Session& session, const std::string& query, const Column& order);
/// Throws Error if a listing has so many rows.
void check_partition_count(std::size_t rows, const std::vector<Column>& key);

}  // namespace sluice
