#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/ledger/load.hpp"

namespace sluice {

/// One of several equal shares.
struct Shard {
  int index = 1;  ///< From 1.
  int count = 1;

  [[nodiscard]] bool is_whole() const { return count == 1; }
  [[nodiscard]] bool takes(std::int64_t number) const { return ((number % count) + count) % count == index - 1; }
  bool operator==(const Shard&) const = default;
};

/// Stands for a partition in claims and shards. Names that differ only in letter case or blanks get one number, since
/// a warehouse may take them for one partition.
std::int64_t partition_number(std::string_view name);

/// What a run may write of one model.
struct Claim {
  IntervalSet windows;                ///< Of the model's table. All time, if it is not cut by time.
  std::set<std::int64_t> partitions;  ///< If there are any, only these in those windows.
  Shard shard;                        ///< Of the partitions.
  bool rebuild = false;               ///< The table that is built aside.
  IntervalSet owed;                   ///< The windows that stay due until they land.
  std::string view;  ///< The definition that a view must keep. Runs that agree on it can share the view.

  static Claim everything();
  [[nodiscard]] bool empty() const { return windows.empty() && !rebuild && view.empty(); }
  [[nodiscard]] bool overlaps(const Claim& other) const;
  [[nodiscard]] bool covers(const Claim& other) const;
  bool operator==(const Claim&) const = default;
};

/// Who holds a claim or works on a request. Both end when this lease does.
struct Holder {
  int lease = 0;  ///< Which of the ledger's lease tables.
  std::string invocation_id;
  bool backfill = false;  ///< It asked for more than what was due.

  bool operator==(const Holder&) const = default;
};

/// The project and target that a table belongs to. Both parts are digests.
struct TableOwner {
  std::string place;   ///< Of the project's name, the target's schema and the table's name.
  std::string target;  ///< Of the target's name, which a project may change.

  bool operator==(const TableOwner&) const = default;
};

/// The record of a claim. It lasts until a Settlement releases it, or its holder's lease ends.
struct HeldClaim : Claim {
  ClaimEpoch epoch = 0;
  Holder holder;
  std::optional<TableOwner> owner;

  bool operator==(const HeldClaim&) const = default;
};

}  // namespace sluice
