#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/ledger/entry.hpp"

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
};

/// Who holds a claim or works on a request. Both end when this lease does.
struct Holder {
  int lease = 0;  ///< Which of the ledger's lease tables.
  std::string invocation_id;
  bool backfill = false;  ///< It asked for more than what was due.

  static Holder of(const LedgerEntry& entry);
  void note_in(LedgerEntry& entry) const;
};

struct GrantedClaim : Claim {
  Grant grant = 0;
  Holder holder;

  [[nodiscard]] std::vector<LedgerEntry> entries() const;
  /// Takes in one of those entries.
  void add(const LedgerEntry& entry);
};

}  // namespace sluice
