#include "core/ledger/requests.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace sluice {
namespace {

constexpr std::size_t flags_per_entry = 4'000;
constexpr std::size_t finished_kept = 32;

}  // namespace

std::vector<LedgerEntry> StoredRequest::entries() const {
  std::vector<LedgerEntry> all;
  for (std::size_t start = 0; start < flags.size(); start += flags_per_entry) {
    LedgerEntry& entry = all.emplace_back(ledger_entry(EntryKind::requested));
    entry.model = requests_key;
    entry.request = id;
    entry.window_start = std::ssize(all);
    entry.definition = work;
    holder.note_in(entry);
    add_note(entry, "project", project);
    if (has_private_flags) add_note(entry, "private");
    // The closing mark keeps a blank at the end, which some warehouses would drop.
    add_payload(entry, flags.substr(start, flags_per_entry) + '|');
  }
  return all;
}

LedgerEntry finished_entry(const std::string& request) {
  LedgerEntry entry = ledger_entry(EntryKind::finished);
  entry.model = requests_key;
  entry.request = request;
  return entry;
}

std::set<std::string> RequestLog::unfinished_ids() const {
  return unfinished | std::views::transform(&StoredRequest::id) | std::ranges::to<std::set>();
}

RequestLog replay_requests(std::span<const LedgerEntry> entries) {
  RequestLog log;
  std::map<std::pair<Grant, std::int64_t>, const LedgerEntry*> pieces;
  for (const LedgerEntry& entry : entries) {
    if (kind_of(entry) == EntryKind::finished) {
      log.finished.insert(entry.request);
    } else {
      pieces[{grant_of(entry), entry.window_start}] = &entry;
    }
  }
  for (const LedgerEntry* entry : pieces | std::views::values) {
    if (log.finished.contains(entry->request)) continue;
    auto request = std::ranges::find(log.unfinished, entry->request, &StoredRequest::id);
    if (request == log.unfinished.end()) request = log.unfinished.insert(request, {.first_grant = grant_of(*entry)});
    if (entry->window_start == 1) {
      *request = {entry->request,
                  std::string{note(*entry, "project")},
                  "",
                  entry->definition,
                  Holder::of(*entry),
                  grant_of(*entry),
                  has_note(*entry, "private"),
                  request->first_grant};
    }
    const std::string_view piece = payload(*entry);
    request->flags += piece.substr(0, piece.size() - 1);
  }
  return log;
}

bool is_worth_compacting(const RequestLog& log) { return log.finished.size() > 2 * finished_kept; }

std::vector<LedgerEntry> compact_requests(std::span<const LedgerEntry> entries) {
  const RequestLog log = replay_requests(entries);
  std::vector<LedgerEntry> kept;
  std::ranges::copy_if(entries, std::back_inserter(kept),
                       [](const LedgerEntry& entry) { return kind_of(entry) == EntryKind::finished; });
  std::ranges::sort(kept, std::greater{}, &LedgerEntry::epoch);
  kept.resize(std::min(kept.size(), finished_kept));
  std::ranges::copy_if(entries, std::back_inserter(kept),
                       [&](const LedgerEntry& entry) { return !log.finished.contains(entry.request); });
  return kept;
}

}  // namespace sluice
