#include "core/ledger/compaction.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

constexpr std::size_t entries_tolerated = 256;
// A folder may still hold a request that was finished elsewhere, and its `retry` must not append the rows again.
constexpr std::size_t finished_requests_kept = 64;

class Snapshot {
 public:
  Snapshot(const History& history, const std::string& model) : history_{history}, model_{model} {}

  std::vector<LedgerEntry> write(const std::set<std::string>& unfinished) && {
    if (const auto& whole = history_.written_whole) {
      LedgerEntry& entry = add(ledger_entry(EntryKind::whole), grant_of(*whole), whole->request);
      entry.definition = whole->definition;
      entry.rows = whole->rows;
    }
    for (const LedgerEntry& entry : load_entries(history_.live.within())) {
      // A commit signs entries whose epoch is 0, which would make rows from before the ledger look new.
      LedgerEntry& kept = add(entry, std::max<Grant>(entry.epoch, 1), entry.request);
      if (entry.epoch == 0) add_note(kept, "found");
    }
    for (const auto& [interval, load] : history_.owed.within()) {
      add(ledger_entry(EntryKind::owed, interval), history_.newest, load.request);
    }
    const SpoolLessons& spool = history_.spool;
    if (spool.rows_at_once > 0 || spool.queries_at_once > 0 || !spool.pieces.empty()) {
      for (LedgerEntry& entry : spool.entries()) add(std::move(entry), history_.newest, "");
    }
    PartitionFingerprints known = history_.partition_fingerprints;
    std::erase_if(known, [](const auto& each) { return each.second.empty(); });
    for (LedgerEntry& entry : check_entries(known)) add(std::move(entry), history_.newest, "");
    add_summary(add_landed(unfinished));
    return std::move(entries_);
  }

 private:
  LedgerEntry& add(LedgerEntry entry, Grant grant, const std::string& request) {
    entry.model = model_;
    entry.request = request;
    entry.epoch = grant;
    return entries_.emplace_back(std::move(entry));
  }

  /// Returns whether it left out a request's only job.
  bool add_landed(const std::set<std::string>& unfinished) {
    std::vector<std::pair<Grant, std::string>> newest_first;
    newest_first.reserve(history_.landed.size());
    for (const auto& [request, landed] : history_.landed) newest_first.emplace_back(landed.grant, request);
    std::ranges::sort(newest_first, std::greater{});
    bool forgot = history_.forgot_landed;
    for (const auto& [position, key] : std::views::enumerate(newest_first)) {
      const auto& [grant, request] = key;
      const bool is_one_job = history_.has_partition(request, std::string{every_partition}, all_time);
      // 0.1.0 did not record its requests, so its last one may be unfinished.
      const bool keeps = unfinished.contains(request) || (position == 0 && grant <= history_.last_of_version_1) ||
                         (is_one_job && std::cmp_less(position, finished_requests_kept));
      forgot = forgot || (is_one_job && !keeps);
      if (!keeps) continue;
      for (const auto& [piece, read] : history_.landed.at(request).partitions) {
        LedgerEntry& entry = add(ledger_entry(EntryKind::landed, piece.second), grant, request);
        entry.partition = piece.first;
        add_payload(entry, read);
      }
    }
    return forgot;
  }

  void add_summary(bool forgot) {
    LedgerEntry& entry = add(ledger_entry(EntryKind::summary, all_time, history_.interrupted_swap), history_.newest,
                             history_.rebuilt_by);
    entry.definition = history_.definition;
    add_payload(entry, history_.read.text());
    if (history_.timing) history_.timing->note_in(entry);
    if (!history_.mark.empty()) add_note(entry, "mark", history_.mark);
    if (!history_.stamps.text().empty()) add_note(entry, "stamps", history_.stamps.text());
    if (history_.is_mixed) add_note(entry, "mixed");
    if (!history_.accepted_definition.empty()) add_note(entry, "kept", history_.accepted_definition);
    if (forgot) add_note(entry, "forgot");
    if (!history_.redo.empty()) add_note(entry, "redo", history_.redo);
    if (history_.purged_until > long_ago) add_note(entry, "purged", history_.purged_until.time_since_epoch().count());
    if (history_.owner) history_.owner->note_in(entry);
    if (history_.populated.empty()) add_note(entry, "empty");
    // One is enough to have the hooks run.
    if (!history_.hooks_owed.empty()) add_note(entry, "unhooked", *history_.hooks_owed.rbegin());
    add_note(entry, "changed", history_.changed);
    add_note(entry, "restated", history_.restated);
    add_note(entry, "replaced", history_.replaced);
    add_note(entry, "accepted", history_.accepted);
    add_note(entry, "version1", history_.last_of_version_1);
  }

  const History& history_;
  const std::string& model_;
  std::vector<LedgerEntry> entries_;
};

}  // namespace

std::optional<std::vector<LedgerEntry>> compaction(const History& history, const std::string& model,
                                                   const std::set<std::string>& unfinished) {
  if (history.rebuild || !history.upgraded || !history.moved_to.empty()) return std::nullopt;
  if (history.shows_values) return Snapshot{history, model}.write(unfinished);
  if (history.entry_count <= entries_tolerated) return std::nullopt;
  std::vector<LedgerEntry> entries = Snapshot{history, model}.write(unfinished);
  // Waiting until the ledger has doubled keeps the cost of compaction constant per entry.
  if (history.entry_count <= (2 * entries.size()) + entries_tolerated) return std::nullopt;
  return entries;
}

}  // namespace sluice
