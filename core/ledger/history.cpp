#include "core/ledger/history.hpp"

#include <iterator>
#include <utility>

namespace sluice {
namespace {

class Applier {
 public:
  Applier(History& history, const Signature& signature)
      : history_{history}, request_{signature.request}, epoch_{signature.epoch} {}

  void operator()(const Publication& published) const {
    using Scope = Publication::Scope;
    if (published.scope == Scope::all_partitions) return note_read(published.load);
    if (published.scope == Scope::table) return replace_with_whole(published);

    const bool is_live = published.build.empty();
    if (is_live) {
      note_change(published.effects);
      forget_what_was_seen(published.window, published.partition);
      note_rows(history_.populated, published);
      if (published.is_one_batch) history_.row_counts[published.window.start] = {published.window.end, published.rows};
    } else if (History::Rebuild* rebuild = rebuild_in(published.build)) {
      note_rows(rebuild->populated, published);
    }
    if (published.redoes_edit) history_.redo = published.load.definition;
    if (published.scope == Scope::window) return load_window(published);
    if (published.scope == Scope::partition) land_partition(published);
    if (is_live) history_.live.edit(published.window, [&](Load& load) { load.version = epoch_; });
  }

  void operator()(const Invalidation& lost) const {
    if (lost.scope == Invalidation::Scope::owed) return history_.owed.set(lost.window, {.request = request_});
    if (lost.scope == Invalidation::Scope::partitions) {
      for (const std::string& partition : lost.partitions) history_.partition_fingerprints.erase(partition);
      return;
    }
    if (History::Rebuild* rebuild = rebuild_in(lost.build)) {
      rebuild->coverage.clear(lost.window);
      rebuild->populated.remove(lost.window);
    }
    if (!lost.build.empty()) return;

    note_change(lost.effects);
    forget_what_was_seen(lost.window, "");
    history_.live.clear(lost.window);
    history_.populated.remove(lost.window);
    history_.written_whole.reset();
    if (lost.window != all_time) return history_.partial.add(lost.window);
    history_.landed.clear();
    history_.partial = {};
    history_.replaced = epoch_;
  }

  void operator()(const RebuildStep& step) const {
    switch (step.step) {
      case RebuildStep::Step::began:
        history_.rebuild = {.table = step.build, .request = request_, .began = step.since.value_or(epoch_)};
        history_.landed.erase(request_);
        history_.redo = step.definition;
        break;
      case RebuildStep::Step::swapping:
        if (History::Rebuild* rebuild = rebuild_in(step.build)) rebuild->swapping = true;
        history_.interrupted_swap = step.build;
        history_.live = {};
        history_.partition_fingerprints.clear();
        history_.written_whole.reset();
        break;
      case RebuildStep::Step::swapped: swap(step); break;
      case RebuildStep::Step::abandoned:
        if (history_.rebuild) history_.landed.erase(history_.rebuild->request);
        history_.rebuild.reset();
        history_.redo.clear();
        history_.interrupted_swap.clear();
    }
  }

  void operator()(const HeldClaim& claim) const {
    (history_.claims[epoch_] = claim).epoch = epoch_;
    if (claim.owner) history_.owner = claim.owner;
    for (const Interval& window : claim.owed.intervals()) history_.owed.set(window, {.request = request_});
  }

  void operator()(const Settlement& settled) const {
    for (const ClaimEpoch claim : settled.released) history_.claims.erase(claim);
    for (const ClaimEpoch claim : settled.hooked) history_.hooks_owed.erase(claim);
    if (settled.accepted) {
      history_.accepted = epoch_;
      history_.is_mixed = false;
      history_.accepted_definition = *settled.accepted;
      history_.live.edit(all_time, [&](Load& load) { load.definition = history_.accepted_definition; });
    }
    if (!settled.forgives) return;
    for (const auto& [interval, load] : history_.owed.within()) {
      if (load.request == request_) history_.owed.clear(interval);
    }
  }

  void operator()(const Hint& hint) const {
    History::Rebuild* rebuild = rebuild_in(hint.build);
    for (const auto& [window, seen] : hint.windows.within()) {
      (rebuild != nullptr ? rebuild->coverage : history_.live).edit(window, [&](Load& load) {
        const Fingerprint::Match match = load.fingerprint.match(seen.fingerprint);
        load.closed = load.closed || (seen.closed && match == Fingerprint::Match::same);
        load.awaits_input = load.awaits_input && !load.closed;
        if (match != Fingerprint::Match::differs) load.fingerprint = load.fingerprint.completed_by(seen.fingerprint);
      });
    }
    for (const auto& [partition, seen] : hint.partitions) history_.partition_fingerprints[partition] = seen;
    history_.stamps = hint.stamps.value_or(history_.stamps);
    history_.purged_until = hint.purged_until.value_or(history_.purged_until);
    if (hint.timing) history_.timing = hint.timing;
    if (hint.mark) history_.mark = hint.mark;
    if (!hint.spool) return;
    LearnedSpoolLimits learned = *hint.spool;
    if (learned.quota == history_.spool.quota) learned.pieces.merge(history_.spool.pieces);
    history_.spool = std::move(learned);
  }

 private:
  [[nodiscard]] History::Rebuild* rebuild_in(const std::string& build) const {
    return history_.rebuild && history_.rebuild->table == build ? &*history_.rebuild : nullptr;
  }

  void note_change(const Effects& effects) const {
    history_.changed = epoch_;
    history_.mark.reset();
    history_.interrupted_swap.clear();
    if (effects.restates) history_.restated = epoch_;
    if (effects.owes_hooks) history_.hooks_owed.insert(epoch_);
  }

  void forget_what_was_seen(const Interval& window, const std::string& partition) const {
    auto& counts = history_.row_counts;
    auto first = counts.lower_bound(window.start);
    if (first != counts.begin() && std::prev(first)->second.first > window.start) --first;
    counts.erase(first, counts.lower_bound(window.end));
    if (partition.empty() || partition == every_partition) return history_.partition_fingerprints.clear();
    history_.partition_fingerprints.erase(partition);
    history_.partition_fingerprints.erase(std::string{every_partition});
  }

  static void note_rows(IntervalSet& populated, const Publication& published) {
    if (published.is_one_batch) populated.remove(published.window);
    if (published.rows > 0) populated.add(published.window);
  }

  void note_read(const Load& load) const {
    history_.definition = load.definition;
    history_.read = load.inputs;
  }

  void load_window(const Publication& published) const {
    LoadRun run{published.window, published.load, published.fingerprints};
    if (published.is_new) std::tie(run.load.version, run.load.request) = std::tie(epoch_, request_);
    if (History::Rebuild* rebuild = rebuild_in(published.build)) rebuild->coverage.set(run);
    if (!published.build.empty()) return;
    history_.live.set(std::move(run));
    history_.partial.remove(published.window);
    if (!published.is_partial) history_.owed.clear(published.window);
    history_.written_whole.reset();
  }

  void land_partition(const Publication& published) const {
    History::Landed& landed = history_.landed[request_];
    landed.epoch = epoch_;
    // A `retry` asks what a partition has read, but of a model's only job just whether it ran.
    landed.partitions[{published.partition, published.window}] =
        published.partition != every_partition ? published.load.inputs : InputsRead{};
    if (published.window != all_time && published.build.empty()) history_.partial.add(published.window);
    if (published.window != all_time || published.partition != every_partition) return;

    const std::string& definition = published.load.definition;
    if (definition != history_.accepted_definition) {
      // A definition of version 1 has only the part before the colon.
      const bool is_same = definition == history_.definition || definition.starts_with(history_.definition + ":");
      history_.is_mixed = history_.is_mixed || (!history_.definition.empty() && !is_same);
      history_.accepted_definition.clear();
    }
    note_read(published.load);
  }

  void note_replacement(const Effects& effects) const {
    note_change(effects);
    history_.replaced = epoch_;
    history_.live = history_.owed = {};
    history_.populated = history_.partial = {};
    history_.redo.clear();
    history_.partition_fingerprints.clear();
    history_.row_counts.clear();
    history_.stamps = {};
    history_.is_mixed = false;
    history_.written_whole.reset();
  }

  void replace_with_whole(const Publication& published) const {
    note_replacement(published.effects);
    note_read(published.load);
    note_rows(history_.populated, published);
    history_.written_whole = {request_, published.load.definition, published.rows};
  }

  void swap(const RebuildStep& step) const {
    note_replacement(step.effects);
    history_.rebuilt_by = request_;
    if (History::Rebuild* rebuild = rebuild_in(step.build)) {
      history_.rebuilt_by = rebuild->request;
      history_.live = std::move(rebuild->coverage);
      history_.populated = std::move(rebuild->populated);
    }
    history_.rebuild.reset();
    // Readers must see every window as published now, however long ago the rebuild loaded it.
    history_.live.edit(all_time, [&](Load& load) { load.version = epoch_; });
  }

  History& history_;
  const std::string& request_;
  ClaimEpoch epoch_;
};

}  // namespace

bool History::has_partition(const std::string& request, const std::string& key, const Interval& window) const {
  const auto found = landed.find(request);
  return found != landed.end() && found->second.partitions.contains({key, window});
}

void History::apply(const Record& record, const Signature& signature) {
  newest = signature.epoch;
  std::visit(Applier{*this, signature}, record);
}

}  // namespace sluice
