#pragma once

#include <string>
#include <vector>

#include <sluice/sdk/types.hpp>

#include "core/plan/partition.hpp"
#include "core/project/model.hpp"

namespace sluice {

/// Stands for the window of the rows whose time is NULL.
inline constexpr Interval no_time{all_time.end - std::chrono::seconds{1}, all_time.end};

/// A table's time column, checked against the windows that will be compared with it.
class TimeColumn {
 public:
  /// Throws ConfigError if the table lacks the column, or if the column cannot tell `finest` units apart.
  TimeColumn(const Node& node, const std::vector<Column>& columns, Unit finest)
      : TimeColumn{node.name, *node.event_time, columns, finest} {}
  TimeColumn(const std::string& table, const EventTime& event_time, const std::vector<Column>& columns, Unit finest);

  /// The bare column against literals of its own type, so that the warehouse can prune.
  [[nodiscard]] Slice slice(const Window& window) const;
  [[nodiscard]] const Column& column() const { return column_; }
  [[nodiscard]] const std::string& format() const { return format_; }
  /// The time that one of the column's values stands for, to the second. Nothing if its format does not spell it.
  [[nodiscard]] std::optional<Instant> time_of(const std::string& value, const Zone& zone) const;

  /// The longest part of a day, in seconds, on whose multiples the window starts and ends in this column.
  [[nodiscard]] std::int64_t grain_of(const Window& window) const;
  /// The `time_step` of Checksums whose groups last so many seconds, or less.
  [[nodiscard]] std::int64_t step_for(std::int64_t grain) const;
  /// Orders the column's values and the bounds of its slices, to the second.
  [[nodiscard]] std::pair<double, std::string> sort_key(const std::string& value) const;

 private:
  [[nodiscard]] std::string bound(Instant instant, WallClock time) const;

  Column column_;
  std::string format_;
};

/// The columns of a model's own table that say which job a row belongs to.
class BatchColumns {
 public:
  /// Throws ConfigError if they are missing, or cannot serve the batches.
  BatchColumns(const Model& model, const std::vector<Column>& columns);

  /// The one definition of a job's rows, for holding its output and for deleting them. `partition` may be null.
  [[nodiscard]] Slice slice(const Window& window, const Partition* partition) const;
  [[nodiscard]] const std::vector<Column>& key() const { return key_; }

 private:
  std::optional<TimeColumn> time_;
  std::vector<Column> key_;
};

/// The named columns of a table. Throws ConfigError, calling them by their `key` in the project, if one is missing.
std::vector<Column> columns_named(const std::vector<std::string>& names, const std::vector<Column>& columns,
                                  std::string_view key, const Node& node);

/// The columns as they are described to another warehouse, which may be of their own kind.
std::vector<Column> as_foreign(std::vector<Column> columns, bool keeps_own_types = false);

}  // namespace sluice
