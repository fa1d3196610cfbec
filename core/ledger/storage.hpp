// Records as entries, which are the rows of the ledger's table. Adapters store entries without understanding them.
#pragma once

#include <span>

#include <sluice/sdk/types.hpp>

#include "core/ledger/build_record.hpp"
#include "core/ledger/change_log.hpp"
#include "core/ledger/history.hpp"
#include "core/ledger/journal.hpp"
#include "core/ledger/requests.hpp"
#include "core/ledger/saved_rows.hpp"

namespace sluice {

inline constexpr std::int64_t ledger_format_version = 3;

using Entries = std::vector<LedgerEntry>;

// These add to the entries of one commit, whose records apply in the order in which they were added.
void add_entries(Entries& entries, const Records& records, const Signature& signature);
void add_checkpoint(Entries& entries, const History& history, const Signature& signature);
void add_request(Entries& entries, const StoredRequest& request);
/// A record that has a key of its own, and is no part of a model's history.
using Observation = std::variant<BuildRecord, ChangeLog, LastOutcome, RunNote, Reminders, SavedRows>;
void add_observation(Entries& entries, const Observation& record, const Signature& signature);

// These take the entries of one key, in any order. They throw Error if a newer Sluice wrote any.
History replay(std::span<const LedgerEntry> entries);
RequestLog replay_requests(std::span<const LedgerEntry> entries);
/// Oldest first. `T` is one of Observation's.
template <class T>
std::vector<T> observations(std::span<const LedgerEntry> entries);
template <class T>
std::optional<T> newest(std::span<const LedgerEntry> entries) {
  std::vector<T> all = observations<T>(entries);
  return all.empty() ? std::nullopt : std::optional{std::move(all.back())};
}

}  // namespace sluice
