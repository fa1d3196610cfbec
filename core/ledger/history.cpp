#include "core/ledger/history.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

void apply_to_window(Coverage& coverage, const LedgerEntry& entry, EntryKind kind) {
  if (kind == EntryKind::due) return coverage.clear(window_of(entry));
  // Rows that were there before the ledger are older than anything that has read them.
  Grant version = has_note(entry, "found") ? 0 : grant_of(entry);
  if (has_note(entry, "same_as")) version = number_note(entry, "same_as");
  for (auto& [part, fingerprint] : fingerprints_in(entry)) {
    coverage.set(part, {kind == EntryKind::done, version, entry.definition, std::string{payload(entry)}, entry.request,
                        std::string{note(entry, "zone")}, std::move(fingerprint)});
  }
}

/// For an entry that changes rows of the model's own table.
void forget_what_was_seen(History& history, const LedgerEntry& entry) {
  const auto [start, end] = window_of(entry);
  auto& counts = history.row_counts;
  auto first = counts.lower_bound(start);
  if (first != counts.begin() && std::prev(first)->second.first > start) --first;
  counts.erase(first, counts.lower_bound(end));
  if (has_note(entry, "alone")) counts[start] = {end, entry.rows};

  if (entry.partition.empty() || entry.partition == every_partition) return history.partition_fingerprints.clear();
  history.partition_fingerprints.erase(partition_digest(entry.partition));
  history.partition_fingerprints.erase(std::string{every_partition});
}

void note_purge(History& history, const LedgerEntry& entry) {
  if (has_note(entry, "purged")) history.purged_until = Instant{std::chrono::seconds{number_note(entry, "purged")}};
}

void apply_checked(History& history, const LedgerEntry& entry) {
  note_purge(history, entry);
  read_partition_fingerprints(entry, history.partition_fingerprints);
  if (has_note(entry, "stamps")) history.stamps = Fingerprint{note(entry, "stamps")};
  Coverage& loads = history.rebuild && history.rebuild->table == entry.build ? history.rebuild->coverage : history.live;
  for (const auto& [part, now] : fingerprints_in(entry)) {
    loads.edit(part, [&](Load& load) {
      const Fingerprint::Match match = load.fingerprint.match(now);
      load.closed = load.closed || (has_note(entry, "closes") && match == Fingerprint::Match::same);
      if (match != Fingerprint::Match::differs) load.fingerprint = load.fingerprint.completed_by(now);
    });
  }
}

void note_landed(History& history, const LedgerEntry& entry) {
  History::Landed& landed = history.landed[entry.request];
  landed.grant = grant_of(entry);
  landed.partitions[{partition_digest(entry.partition), window_of(entry)}] = payload(entry);
}

void note_rows(IntervalSet& populated, const LedgerEntry& entry, EntryKind kind) {
  if (kind == EntryKind::due || has_note(entry, "alone")) populated.remove(window_of(entry));
  if (entry.rows > 0) populated.add(window_of(entry));
}

void note_read(History& history, const LedgerEntry& entry) {
  history.definition = entry.definition;
  history.read = InputVersions::parse(payload(entry));
}

void note_accumulated(History& history, const LedgerEntry& entry) {
  // 0.1.0 stored only the part before the colon.
  const bool is_same = entry.definition == history.definition || entry.definition.starts_with(history.definition + ":");
  if (!history.definition.empty() && !is_same && entry.definition != history.accepted_definition)
    history.is_mixed = true;
  if (entry.definition != history.accepted_definition) history.accepted_definition.clear();
  note_read(history, entry);
}

/// For an entry that commits with rows of the model's own table.
void note_change(History& history, const LedgerEntry& entry) {
  if (entry.format_version < 2) return;
  history.upgraded = true;
  history.changed = grant_of(entry);
  history.mark.clear();
  history.interrupted_swap.clear();
  if (has_note(entry, "restates")) history.restated = history.changed;
  if (has_note(entry, "hooks")) history.hooks_owed.insert(history.changed);
}

void apply_to_rows(History& history, const LedgerEntry& entry, EntryKind kind) {
  const bool is_live = entry.build.empty();
  if (is_live) {
    note_change(history, entry);
    forget_what_was_seen(history, entry);
    note_rows(history.populated, entry, kind);
  } else if (history.rebuild && history.rebuild->table == entry.build) {
    note_rows(history.rebuild->populated, entry, kind);
  }
  if (has_note(entry, "redo")) history.redo = entry.definition;
  if (!entry.partition.empty()) {
    if (!has_note(entry, "touches")) note_landed(history, entry);
    if (entry.partition == every_partition && window_of(entry) == all_time) note_accumulated(history, entry);
    if (!is_live || entry.format_version < 2) return;
    history.live.edit(window_of(entry), [&](Load& load) { load.version = grant_of(entry); });
    return;
  }
  if (history.rebuild && history.rebuild->table == entry.build) apply_to_window(history.rebuild->coverage, entry, kind);
  if (!is_live) return;
  if (kind == EntryKind::due && window_of(entry) == all_time) {
    history.landed.clear();
    if (entry.format_version >= 2) history.replaced = grant_of(entry);
  }
  apply_to_window(history.live, entry, kind);
  if (kind != EntryKind::due && !has_note(entry, "partial")) history.owed.clear(window_of(entry));
  history.written_whole.reset();
}

void note_replacement(History& history, const LedgerEntry& entry) {
  note_change(history, entry);
  if (entry.format_version >= 2) history.replaced = grant_of(entry);
  history.live = {};
  history.owed = {};
  history.populated = {};
  history.redo.clear();
  history.partition_fingerprints.clear();
  history.row_counts.clear();
  history.stamps = {};
  history.is_mixed = false;
  history.written_whole.reset();
  history.interrupted_swap.clear();
}

void apply_swapped(History& history, const LedgerEntry& entry) {
  const auto rebuild = std::exchange(history.rebuild, std::nullopt);
  const bool of_rebuild = rebuild && rebuild->table == entry.build;
  note_replacement(history, entry);
  history.rebuilt_by = of_rebuild ? rebuild->request : entry.request;
  if (of_rebuild) std::tie(history.live, history.populated) = std::tie(rebuild->coverage, rebuild->populated);
  // Children must see every window as published now, however long ago the rebuild loaded it.
  history.live.edit(all_time, [&](Load& load) { load.version = grant_of(entry); });
}

/// Each entry has the limits as its payload, and one partition's pieces in `rows`.
void note_spool(SpoolLessons& lessons, const LedgerEntry& entry) {
  std::vector<std::string> limits = split(payload(entry), ' ');
  limits.resize(3);
  const auto limit = [&](std::size_t index) { return parse_integer(limits[index]).value_or(0); };
  if (limit(0) != lessons.quota) lessons = {.quota = limit(0)};
  lessons.rows_at_once = limit(1);
  lessons.queries_at_once = static_cast<int>(limit(2));
  if (entry.rows > 1) lessons.pieces[partition_digest(entry.partition)] = static_cast<int>(entry.rows);
}

std::set<Grant> grants_in(std::string_view list) {
  std::set<Grant> grants;
  for (const std::string& word : split(list, ',')) {
    if (const auto grant = parse_integer(word)) grants.insert(*grant);
  }
  return grants;
}

void apply_upgraded(History& history, const LedgerEntry& entry) {
  const auto complete = [&](Load& load) {
    if (load.zone.empty()) load.zone = note(entry, "zone");
    if (entry.definition.starts_with(load.definition + ":")) load.definition = entry.definition;
  };
  history.live.edit(all_time, complete);
  if (history.rebuild) history.rebuild->coverage.edit(all_time, complete);
}

void apply_summary(History& history, const LedgerEntry& entry) {
  note_read(history, entry);
  history.rebuilt_by = entry.request;
  history.interrupted_swap = entry.build;
  history.forgot_landed = has_note(entry, "forgot");
  history.hooks_owed = grants_in(note(entry, "unhooked"));
  history.changed = number_note(entry, "changed");
  history.restated = number_note(entry, "restated");
  history.replaced = number_note(entry, "replaced");
  history.accepted = number_note(entry, "accepted");
  history.last_of_version_1 = number_note(entry, "version1");
  history.timing = Timing::of(entry);
  history.mark = note(entry, "mark");
  history.stamps = Fingerprint{note(entry, "stamps")};
  history.is_mixed = has_note(entry, "mixed");
  history.accepted_definition = note(entry, "kept");
  history.redo = note(entry, "redo");
  note_purge(history, entry);
  history.owner = TableOwner::of(entry);
  if (!has_note(entry, "empty")) history.populated.add(all_time);
  history.upgraded = true;
}

}  // namespace

std::vector<LedgerEntry> SpoolLessons::entries() const {
  LedgerEntry limits = ledger_entry(EntryKind::spool);
  add_payload(limits, formatted("{} {} {}", quota, rows_at_once, queries_at_once));
  std::vector<LedgerEntry> all(std::max<std::size_t>(1, pieces.size()), limits);
  auto entry = all.begin();
  for (const auto& [partition, count] : pieces) {
    entry->partition = partition;
    (entry++)->rows = count;
  }
  return all;
}

bool History::has_partition(const std::string& request, const std::string& key, const Interval& window) const {
  const auto found = landed.find(request);
  return found != landed.end() && found->second.partitions.contains({key, window});
}

void apply(History& history, const LedgerEntry& entry) {
  const Grant grant = grant_of(entry);
  history.newest = grant;
  if (entry.format_version < 2) history.last_of_version_1 = grant;
  history.shows_values = history.shows_values || entry.partition.contains(' ');
  switch (const EntryKind kind = kind_of(entry)) {
    case EntryKind::done:
    case EntryKind::open:
    case EntryKind::due: apply_to_rows(history, entry, kind); break;
    case EntryKind::building:
      history.rebuild = {.table = entry.build, .request = entry.request, .began = grant};
      if (has_note(entry, "began")) history.rebuild->began = number_note(entry, "began");
      history.landed.erase(entry.request);
      history.redo = entry.definition;
      break;
    case EntryKind::swapping:
      if (history.rebuild && history.rebuild->table == entry.build) history.rebuild->swapping = true;
      history.interrupted_swap = entry.build;
      history.live = {};
      history.partition_fingerprints.clear();
      history.written_whole.reset();
      break;
    case EntryKind::swapped: apply_swapped(history, entry); break;
    case EntryKind::abandoned:
      if (history.rebuild) history.landed.erase(history.rebuild->request);
      history.rebuild.reset();
      history.redo.clear();
      history.interrupted_swap.clear();
      break;
    case EntryKind::whole:
      note_replacement(history, entry);
      note_read(history, entry);
      history.written_whole = entry;
      note_rows(history.populated, entry, kind);
      break;
    case EntryKind::spool: note_spool(history.spool, entry); break;
    case EntryKind::claimed:
      history.claims[grant].add(entry);
      if (const auto owner = TableOwner::of(entry)) history.owner = owner;
      if (!has_note(entry, "owes")) break;
      [[fallthrough]];
    case EntryKind::owed: history.owed.set(window_of(entry), {.request = entry.request}); break;
    case EntryKind::released:
      history.claims.erase(number_note(entry, "claim"));
      if (auto timing = Timing::of(entry)) history.timing = std::move(timing);
      break;
    case EntryKind::read: note_read(history, entry); break;
    case EntryKind::hooked:
      for (const Grant settled : grants_in(payload(entry))) history.hooks_owed.erase(settled);
      history.hooks_owed.erase(grant);
      break;
    case EntryKind::accepted:
      history.accepted = grant;
      history.is_mixed = false;
      history.accepted_definition = entry.definition;
      history.live.edit(all_time, [&](Load& load) { load.definition = entry.definition; });
      break;
    case EntryKind::forgiven:
      for (const auto& [interval, load] : history.owed.within()) {
        if (load.request == entry.request) history.owed.clear(interval);
      }
      break;
    case EntryKind::upgraded: apply_upgraded(history, entry); break;
    case EntryKind::moved: history.moved_to = entry.build; break;
    case EntryKind::marked: history.mark = note(entry, "mark"); break;
    case EntryKind::checked: apply_checked(history, entry); break;
    case EntryKind::landed: note_landed(history, entry); break;
    case EntryKind::summary: apply_summary(history, entry); break;
    case EntryKind::requested:
    case EntryKind::finished: break;
  }
}

History replay(std::span<const LedgerEntry> entries) {
  std::vector<std::tuple<Grant, std::int64_t, EntryKind, const LedgerEntry*>> order;
  order.reserve(entries.size());
  for (const LedgerEntry& entry : entries) order.emplace_back(grant_of(entry), entry.sequence, kind_of(entry), &entry);
  std::ranges::sort(order);
  History history{.entry_count = entries.size()};
  for (const auto& [grant, sequence, kind, entry] : order) apply(history, *entry);
  return history;
}

}  // namespace sluice
