#include "core/ledger/load_entries.hpp"

#include <ranges>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

using Stretches = std::span<const Coverage::Stretch>;

// The column takes 8,000 characters, and the input versions up to 6,000 of them.
constexpr std::size_t longest_fingerprint_list = 1'600;
constexpr std::size_t partitions_per_entry = 200;

/// Calls `add` with each run of stretches that can share an entry: its load, its time, and its fingerprints as a list
/// of `seconds:tokens`.
void for_each_run(Stretches stretches, const auto& add) {
  while (!stretches.empty()) {
    Load load = stretches.front().load;
    Interval time{stretches.front().interval.start, stretches.front().interval.start};
    std::string list;
    bool has_fingerprint = false;
    for (; !stretches.empty(); stretches = stretches.subspan(1)) {
      const auto& [interval, next] = stretches.front();
      const std::string item = formatted("{}:{},", (interval.end - interval.start).count(), next.fingerprint.text());
      load.fingerprint = next.fingerprint;
      if (!list.empty() &&
          (interval.start != time.end || next != load || list.size() + item.size() > longest_fingerprint_list))
        break;
      time.end = interval.end;
      list += item;
      has_fingerprint = has_fingerprint || !next.fingerprint.text().empty();
    }
    add(load, time, has_fingerprint ? list : "");
  }
}

}  // namespace

std::vector<LedgerEntry> load_entries(Stretches stretches, const std::string& build) {
  std::vector<LedgerEntry> entries;
  for_each_run(stretches, [&](const Load& load, const Interval& time, const std::string& fingerprints) {
    LedgerEntry& entry =
        entries.emplace_back(ledger_entry(load.closed ? EntryKind::done : EntryKind::open, time, build));
    entry.definition = load.definition;
    entry.request = load.request;
    entry.epoch = load.version;
    if (!load.zone.empty()) add_note(entry, "zone", load.zone);
    if (!fingerprints.empty()) add_note(entry, "seen", fingerprints);
    add_payload(entry, load.inputs);
  });
  return entries;
}

LedgerEntry touch_entry(const Interval& window) {
  LedgerEntry entry = ledger_entry(EntryKind::done, window);
  entry.partition = "keys";
  add_note(entry, "touches");
  return entry;
}

std::vector<LedgerEntry> check_entries(Stretches stretches, const std::string& build) {
  std::vector<LedgerEntry> entries;
  for_each_run(stretches, [&](const Load& load, const Interval& time, const std::string& fingerprints) {
    LedgerEntry& entry = entries.emplace_back(ledger_entry(EntryKind::checked, time, build));
    if (load.closed) add_note(entry, "closes");
    if (!fingerprints.empty()) add_note(entry, "seen", fingerprints);
  });
  return entries;
}

std::vector<std::pair<Interval, Fingerprint>> fingerprints_in(const LedgerEntry& entry) {
  const std::string_view list = note(entry, "seen");
  if (list.empty()) return {{window_of(entry), {}}};
  std::vector<std::pair<Interval, Fingerprint>> parts;
  Instant start = window_of(entry).start;
  for (const std::string& item : split(list, ',')) {
    const std::size_t colon = item.find(':');
    if (colon == std::string::npos) continue;
    const Instant end = start + std::chrono::seconds{to_integer(item.substr(0, colon))};
    parts.emplace_back(Interval{std::exchange(start, end), end}, item.substr(colon + 1));
  }
  return parts;
}

std::vector<LedgerEntry> check_entries(const PartitionFingerprints& fingerprints) {
  std::vector<LedgerEntry> entries;
  for (const auto some : fingerprints | std::views::chunk(partitions_per_entry)) {
    LedgerEntry& entry = entries.emplace_back(ledger_entry(EntryKind::checked, {}));
    for (const auto& [partition, fingerprint] : some) add_payload(entry, formatted("{}:{},", partition, fingerprint));
  }
  return entries;
}

void read_partition_fingerprints(const LedgerEntry& entry, PartitionFingerprints& into) {
  for (const std::string& item : split(payload(entry), ',')) {
    const std::size_t colon = item.find(':');
    if (colon != std::string::npos) into[item.substr(0, colon)] = item.substr(colon + 1);
  }
}

}  // namespace sluice
