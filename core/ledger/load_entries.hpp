#pragma once

// How loads and their fingerprints are written as entries, and read back.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/ledger/coverage.hpp"

namespace sluice {

/// Entries of kind `done` and `open` for stretches that are in order. Neighbours that differ only in their fingerprints
/// share one. Each has its load's version as its epoch, and its request.
std::vector<LedgerEntry> load_entries(std::span<const Coverage::Stretch> stretches, const std::string& build = "");
/// Entries of kind `checked`, which give loads the tokens that they lack, and close them if the stretch is closed.
std::vector<LedgerEntry> check_entries(std::span<const Coverage::Stretch> stretches, const std::string& build = "");
/// The parts of an entry's window, each with its fingerprint.
std::vector<std::pair<Interval, Fingerprint>> fingerprints_in(const LedgerEntry& entry);

/// Says that rows have left a window that was not loaded, so that its readers become stale.
LedgerEntry touch_entry(const Interval& window);

/// What each partition was loaded from, by its digest. An empty value says that it is not known.
using PartitionFingerprints = std::map<std::string, std::string>;

/// An entry's `partition`, without the values that stored entries may have after it.
inline std::string partition_digest(const std::string& key) { return key.substr(0, key.find(' ')); }
std::vector<LedgerEntry> check_entries(const PartitionFingerprints& fingerprints);
void read_partition_fingerprints(const LedgerEntry& entry, PartitionFingerprints& into);

}  // namespace sluice
