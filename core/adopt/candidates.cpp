#include "core/adopt/candidates.hpp"

#include <ranges>

#include "core/state/window_counts.hpp"

namespace sluice {

void count_rows(ClaimedTable& table, const ModelFacts& facts, std::span<Candidate> candidates) {
  const TimeColumn time{facts.model, facts.table.columns, facts.model.batching->size.unit};
  auto unknown = candidates | std::views::filter(std::not_fn(&Candidate::known));
  std::vector<Window> windows;
  for (const Candidate& each : unknown) windows.push_back(each.batch.window);
  const std::vector<std::int64_t> counts =
      table.call([&](Session& session) { return count_by_window(session, {table.names().target()}, time, windows); });
  for (auto [each, rows] : std::views::zip(unknown, counts)) each.rows = rows;
}

void AdoptedEntries::add(EntryKind kind, const Candidate& window) {
  LedgerEntry entry = ledger_entry(kind, window.batch.window.instants);
  if (entries_.empty() || entries_.back().kind != entry.kind || entries_.back().window_end != entry.window_start) {
    entries_.push_back(std::move(entry));
  } else {
    entries_.back().window_end = entry.window_end;
  }
  entries_.back().rows += window.rows;
}

std::vector<LedgerEntry> AdoptedEntries::describing(const ModelFacts& facts) && {
  for (LedgerEntry& entry : entries_) {
    entry.definition = facts.model.whole_definition();
    add_note(entry, "zone", facts.project.zone.name());
    add_payload(entry, versions_read(facts.upstream, nullptr, all_time).text());
  }
  return std::move(entries_);
}

}  // namespace sluice
