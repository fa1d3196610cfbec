#include "core/ledger/old_formats.hpp"

#include <algorithm>
#include <ranges>
#include <stdexcept>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

/// One commit's entries applied in this order.
constexpr auto kinds = std::to_array<std::string_view>(
    {"done",  "open",    "due",      "building", "swapping", "swapped",  "abandoned", "whole",
     "spool", "claimed", "released", "read",     "hooked",   "accepted", "forgiven",  "upgraded",
     "moved", "marked",  "checked",  "owed",     "landed",   "summary",  "requested", "finished"});

Instant instant(std::int64_t seconds) { return Instant{std::chrono::seconds{seconds}}; }
std::int64_t number_in(std::string_view text) { return parse_integer(text).value_or(0); }

/// The items of a list such as `a:1,b:2`. An item without `between` has an empty value.
std::vector<std::pair<std::string, std::string>> pairs_in(std::string_view list, char separator, char between) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& item : split(list, separator)) {
    const std::size_t at = std::min(item.find(between), item.size());
    if (!item.empty()) pairs.emplace_back(item.substr(0, at), item.substr(std::min(at + 1, item.size())));
  }
  return pairs;
}

std::set<std::int64_t> numbers_in(std::string_view list, char separator) {
  return pairs_in(list, separator, separator) | std::views::keys | std::views::transform(number_in) |
         std::ranges::to<std::set>();
}

/// In version 2, `inputs` was `name=value name=value;payload`. In version 1 it was only the payload.
struct OldEntry {
  explicit OldEntry(const LedgerEntry& entry)
      : row{&entry},
        payload{entry.inputs},
        window{instant(entry.window_start), instant(entry.window_end)},
        // The value of a partition followed its digest.
        partition{entry.partition.substr(0, entry.partition.find(' '))} {
    if (!std::ranges::contains(kinds, entry.kind))
      throw std::invalid_argument{formatted("unknown kind `{}`", entry.kind)};
    if (const std::size_t end = payload.find(';'); entry.format_version == 2) {
      notes = pairs_in(payload.substr(0, end), ' ', '=') | std::ranges::to<std::map>();
      payload.erase(0, end + 1);
    }
    epoch = has("grant") ? number("grant") : entry.epoch;
  }

  [[nodiscard]] bool has(const std::string& name) const { return notes.contains(name); }
  [[nodiscard]] std::string note(const std::string& name) const { return has(name) ? notes.at(name) : ""; }
  [[nodiscard]] std::int64_t number(const std::string& name) const { return number_in(note(name)); }
  [[nodiscard]] Effects effects() const { return {has("restates"), has("hooks")}; }
  [[nodiscard]] Holder holder() const { return {static_cast<int>(number("lease")), note("run"), has("backfill")}; }

  [[nodiscard]] LoadRun loaded() const {
    LoadRun run{window, {.closed = row->kind != "open", .definition = row->definition, .zone = note("zone")}};
    // An input with gaps was marked by a version of 1, under a digest that does not show which input it was.
    const auto versions = pairs_in(payload, ' ', '=');
    const bool had_gaps = std::ranges::contains(versions | std::views::values, "1");
    for (const auto& [input, version] : versions) run.load.inputs.by_digest[input] = {number_in(version), had_gaps};
    for (const auto& [seconds, tokens] : pairs_in(note("seen"), ',', ':'))
      run.fingerprints.emplace_back(number_in(seconds), tokens);
    return run;
  }

  /// The notes that `released`, `marked`, `checked` and `summary` share.
  [[nodiscard]] Hint hint() const {
    Hint hint{.build = row->kind == "checked" ? row->build : ""};
    if (has("stamps")) hint.stamps.emplace(note("stamps"));
    for (const auto& [digest, outside] : pairs_in(note("mark"), ' ', '@')) hint.mark = {digest, number_in(outside)};
    if (!has("fixed_ms")) return hint;
    using std::chrono::milliseconds;
    Timing& timing = hint.timing.emplace(milliseconds{number("fixed_ms")}, milliseconds{number("job_ms")},
                                         milliseconds{number("commit_ms")});
    for (const auto& [start, ms] : pairs_in(note("slow"), ',', ':'))
      timing.slow[instant(number_in(start))] = milliseconds{number_in(ms)};
    return hint;
  }

  const LedgerEntry* row;
  std::map<std::string, std::string> notes;
  std::string payload;
  Interval window;
  std::string partition;
  ClaimEpoch epoch = 0;
};

std::vector<OldEntry> in_order(const Entries& entries) {
  std::vector<OldEntry> all{entries.begin(), entries.end()};
  std::ranges::stable_sort(all, {}, [](const OldEntry& each) {
    return std::tuple{each.epoch, each.row->sequence, std::ranges::find(kinds, each.row->kind), each.window.start};
  });
  return all;
}

Publication publication(const OldEntry& old) {
  using Scope = Publication::Scope;
  const std::string& kind = old.row->kind;
  auto [window, load, fingerprints] = old.loaded();
  const Scope of_rows = old.partition.empty() ? Scope::window : Scope::partition;
  return {.scope = kind == "whole"  ? Scope::table
                   : kind == "read" ? Scope::all_partitions
                                    : of_rows,
          .window = window,
          .partition = old.partition,
          .build = old.row->build,
          .rows = old.row->rows,
          .load = std::move(load),
          .fingerprints = std::move(fingerprints),
          .is_new = !old.has("found"),
          .is_one_batch = old.has("alone"),
          .is_partial = old.has("partial"),
          .effects = old.effects()};
}

/// A claim took one entry for each range.
HeldClaim with_claim_entry(HeldClaim claim, const OldEntry& old) {
  claim.holder = old.holder();
  claim.windows.add(old.window);
  if (old.has("owes")) claim.owed.add(old.window);
  claim.rebuild = claim.rebuild || old.has("rebuild");
  for (const auto& [index, count] : pairs_in(old.note("shard"), ' ', '/'))
    claim.shard = {static_cast<int>(number_in(index)), static_cast<int>(number_in(count))};
  claim.partitions.merge(numbers_in(old.payload, ' '));
  return claim;
}

Hint spool_hint(const OldEntry& old) {
  std::vector<std::string> limits = split(old.payload, ' ');
  limits.resize(3);
  LearnedSpoolLimits spool{number_in(limits[0]), number_in(limits[1]), static_cast<int>(number_in(limits[2]))};
  if (old.row->rows > 1) spool.pieces[old.partition] = static_cast<int>(old.row->rows);
  return {.spool = spool};
}

Hint fingerprint_hint(const OldEntry& old) {
  Hint hint = old.hint();
  hint.windows.set({old.window, {.closed = old.has("closes")}, old.loaded().fingerprints});
  hint.partitions = pairs_in(old.payload, ',', ':') | std::ranges::to<std::map>();
  return hint;
}

Records records_of(const OldEntry& old, const History& history) {
  const LedgerEntry& row = *old.row;
  const std::string& kind = row.kind;
  if (kind == "done" || kind == "open" || kind == "whole" || kind == "read") return {publication(old)};
  if (kind == "due") return {Invalidation{.window = old.window, .build = row.build, .effects = old.effects()}};
  if (kind == "owed") return {Invalidation{Invalidation::Scope::owed, old.window}};
  constexpr std::array steps{"building", "swapping", "swapped", "abandoned"};
  if (const auto* step = std::ranges::find(steps, kind); step != steps.end()) {
    return {RebuildStep{static_cast<RebuildStep::Step>(step - steps.begin()), row.build, row.definition,
                        old.has("began") ? std::optional{old.number("began")} : std::nullopt, old.effects()}};
  }
  if (kind == "claimed")
    return {with_claim_entry(history.claims.contains(old.epoch) ? history.claims.at(old.epoch) : HeldClaim{}, old)};
  if (kind == "released") return {Settlement{.released = {old.number("claim")}}, old.hint()};
  if (kind == "hooked") return {Settlement{.hooked = numbers_in(old.payload, ',')}, Settlement{.hooked = {old.epoch}}};
  if (kind == "accepted") return {Settlement{.accepted = row.definition}};
  if (kind == "forgiven") return {Settlement{.forgives = true}};
  if (kind == "spool") return {spool_hint(old)};
  return {kind == "checked" ? fingerprint_hint(old) : old.hint()};
}

/// Compaction kept in this entry what the others did not show.
void read_summary(History& history, const OldEntry& old) {
  history.definition = old.row->definition;
  history.read = old.loaded().load.inputs;
  history.rebuilt_by = old.row->request;
  history.interrupted_swap = old.row->build;
  history.forgot_landed = old.has("forgot");
  history.hooks_owed = numbers_in(old.note("unhooked"), ',');
  history.changed = old.number("changed");
  history.restated = old.number("restated");
  history.replaced = old.number("replaced");
  history.accepted = old.number("accepted");
  history.last_of_version_1 = old.number("version1");
  history.is_mixed = old.has("mixed");
  history.accepted_definition = old.note("kept");
  history.populated.add(all_time);
}

void apply_old(History& history, const OldEntry& old) {
  const LedgerEntry& row = *old.row;
  // In version 1, one partition did not give its window a new version.
  const bool keeps_versions = row.format_version == 1 && !old.partition.empty();
  Coverage live = keeps_versions ? std::exchange(history.live, {}) : Coverage{};
  for (const Record& record : records_of(old, history)) history.apply(record, {row.model, row.request, old.epoch});
  if (keeps_versions) history.live = std::move(live);
  if (row.format_version == 1) {
    history.changed = history.replaced = 0;
    history.last_of_version_1 = old.epoch;
  }

  if (row.kind == "summary") read_summary(history, old);
  if (row.kind == "upgraded") complete_version_1(history, row.definition, old.note("zone"));
  if (row.kind == "moved") history.moved_to = row.build;
  if (row.kind == "landed") {
    history.landed[row.request].epoch = old.epoch;
    history.landed[row.request].partitions[{old.partition, old.window}] = {};
  }
}

}  // namespace

History replay_old_formats(const Entries& entries) {
  History history;
  for (const OldEntry& old : in_order(entries)) apply_old(history, old);
  return history;
}

RequestLog replay_old_requests(const Entries& entries) {
  RequestLog log{.has_old_format = true};
  StoredRequest request;
  for (const OldEntry& old : in_order(entries)) {
    if (old.row->kind == "finished") {
      log.apply({.id = old.row->request, .epoch = old.row->epoch, .is_finished = true});
      continue;
    }
    // The flags came in pieces, which were numbered in `window_start` and each closed by a mark.
    if (old.row->window_start == 1)
      request = {old.row->request, old.note("project"), "", old.row->definition, old.holder(), old.epoch};
    request.flags += old.payload.substr(0, old.payload.size() - 1);
    log.apply(request);
  }
  return log;
}

void complete_version_1(History& history, const std::string& definition, const std::string& zone) {
  const auto complete = [&](Load& load) {
    if (load.zone.empty()) load.zone = zone;
    if (definition.starts_with(load.definition + ":")) load.definition = definition;
  };
  history.live.edit(all_time, complete);
  if (history.rebuild) history.rebuild->coverage.edit(all_time, complete);
}

}  // namespace sluice
