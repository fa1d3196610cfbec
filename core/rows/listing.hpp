#pragma once

#include <string>
#include <vector>

#include "core/plan/fan_out.hpp"
#include "core/warehouse/warehouse.hpp"

namespace sluice {

/// Rows on a server, with the columns of their partition key.
struct KeyedRows {
  Warehouse& warehouse;
  Select rows;
  std::vector<Column> key;
  std::string snapshot;  ///< As in a Label.
};

/// The server lists the values and decides which are equal. Every query returns at most a row for each partition, so
/// that listing fits in spool. Throws Error past `max_partitions`.
std::vector<Partition> list_partitions(const KeyedRows& from, const CallOptions& call_options);

/// The exact values that the target has and the source lacks. `present` are the source's partitions.
std::vector<Partition> list_gone(const KeyedRows& target, const KeyedRows& source,
                                 const std::vector<Partition>& present, const CallOptions& call_options);

}  // namespace sluice
