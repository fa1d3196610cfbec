#include "core/ledger/claim.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"

namespace sluice {
namespace {

bool shares_a_partition(const Claim& left, const Claim& right) {
  const auto has = [](const Claim& claim, std::int64_t partition) {
    return claim.partitions.empty() ? claim.shard.takes(partition) : claim.partitions.contains(partition);
  };
  if (!left.partitions.empty()) {
    return std::ranges::any_of(left.partitions, [&](std::int64_t partition) { return has(right, partition); });
  }
  if (!right.partitions.empty()) return shares_a_partition(right, left);
  return left.shard.count != right.shard.count || left.shard == right.shard;
}

}  // namespace

std::int64_t partition_number(std::string_view name) {
  // The digest's low bits depend only on the low bits of each byte, so they would share names out badly.
  return std::stoll(digest(digest(replace_all(to_lower(name), " ", ""))).substr(0, 12), nullptr, 16);
}

Claim Claim::everything() {
  Claim claim{.rebuild = true};
  claim.windows.add(all_time);
  return claim;
}

bool Claim::overlaps(const Claim& other) const {
  if ((rebuild && other.rebuild) || (!view.empty() && !other.view.empty() && view != other.view)) return true;
  const auto is_shared = [&](const Interval& interval) { return other.windows.overlaps(interval); };
  return shares_a_partition(*this, other) && std::ranges::any_of(windows.intervals(), is_shared);
}

bool Claim::covers(const Claim& other) const {
  const auto within = [](const IntervalSet& inner, const IntervalSet& outer) {
    return std::ranges::all_of(inner.intervals(), [&](const Interval& interval) { return outer.covers(interval); });
  };
  const bool has_partitions =
      (partitions.empty() && shard.is_whole()) || (partitions == other.partitions && shard == other.shard);
  return (rebuild || !other.rebuild) && within(other.windows, windows) && within(other.owed, owed) &&
         (has_partitions || other.windows.empty());
}

}  // namespace sluice
