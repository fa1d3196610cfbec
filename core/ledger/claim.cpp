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

Holder Holder::of(const LedgerEntry& entry) {
  return {static_cast<int>(number_note(entry, "lease")), std::string{note(entry, "run")}, has_note(entry, "backfill")};
}

void Holder::note_in(LedgerEntry& entry) const {
  add_note(entry, "lease", lease);
  add_note(entry, "run", invocation_id);
  if (backfill) add_note(entry, "backfill");
}

std::vector<LedgerEntry> GrantedClaim::entries() const {
  std::vector<LedgerEntry> all;
  const auto add_entry = [&](const Interval& window) -> LedgerEntry& {
    LedgerEntry& entry = all.emplace_back(ledger_entry(EntryKind::claimed, window));
    holder.note_in(entry);
    return entry;
  };
  IntervalSet not_owed = windows;
  not_owed.remove_all(owed);
  for (const Interval& window : owed.intervals()) add_note(add_entry(window), "owes");
  for (const Interval& window : not_owed.intervals()) add_entry(window);
  if (all.empty()) add_entry({});

  LedgerEntry& first = all.front();
  first.definition = view;
  if (rebuild) add_note(first, "rebuild");
  if (!shard.is_whole()) add_note(first, "shard", formatted("{}/{}", shard.index, shard.count));
  add_payload(first, join(partitions, " ", [](std::int64_t number) { return std::to_string(number); }));
  return all;
}

void GrantedClaim::add(const LedgerEntry& entry) {
  grant = grant_of(entry);
  holder = Holder::of(entry);
  windows.add(window_of(entry));
  if (has_note(entry, "owes")) owed.add(window_of(entry));
  rebuild = rebuild || has_note(entry, "rebuild");
  if (view.empty()) view = entry.definition;
  if (const std::vector<std::string> parts = split(note(entry, "shard"), '/'); parts.size() == 2) {
    shard = {static_cast<int>(to_integer(parts[0])), static_cast<int>(to_integer(parts[1]))};
  }
  for (const std::string& word : split(payload(entry), ' ')) {
    if (const auto number = parse_integer(word)) partitions.insert(*number);
  }
}

}  // namespace sluice
