#include "core/plan/model_facts.hpp"

namespace sluice {

const Table& ModelFacts::table_for(Destination destination) const {
  static const Table to_be_created;
  if (destination == Destination::resumed_rebuild) return rebuild_table;
  return destination == Destination::rebuild ? to_be_created : table;
}

Relation ModelFacts::relation_for(Destination destination) const {
  return destination == Destination::resumed_rebuild ? relation.sibling(history.rebuild->table) : relation;
}

TimeFacts ModelFacts::time_for(Destination destination) const {
  static const Coverage nothing;
  const Coverage* const live = table.kind == TableKind::table ? &history.live : nullptr;
  if (destination == Destination::resumed_rebuild)
    return {project, model, history.rebuild->coverage, upstream, nullptr, live, &changes, &reach};
  if (destination == Destination::rebuild || destination == Destination::new_table)
    return {project, model, nothing, upstream, nullptr, live, nullptr, &reach};
  return {project, model, history.live, upstream, &history.owed, live, &changes, &reach, history.accepted};
}

bool is_behind_table(const ModelFacts& facts, const Interval& window, const Load& load) {
  const auto& rebuild = facts.history.rebuild;
  if (!rebuild || !facts.catches_up) return false;
  const ClaimEpoch seen = load.inputs.own_table.value_or(rebuild->began - 1);
  return std::ranges::any_of(facts.history.live.within(window),
                             [&](const Coverage::Stretch& stretch) { return stretch.load.version > seen; });
}

void assume_rebuild_behind(ModelFacts& facts) {
  facts.catches_up = true;
  Coverage& built = facts.history.rebuild->coverage;
  for (const auto& published : facts.history.live.within()) {
    for (const auto& [interval, load] : built.within(published.interval)) {
      if (is_behind_table(facts, interval, load)) built.clear(interval);
    }
  }
}

void assume_truncated(ModelFacts& facts) {
  facts.history.apply(Invalidation{}, {.epoch = facts.history.newest});
  facts.is_truncated = true;
}

void assume_swap_finished(ModelFacts& facts) {
  const bool has_build = facts.rebuild_table.exists();
  facts.swapped_into = facts.relation;
  if (has_build) {
    facts.table = facts.rebuild_table;
    facts.relation = facts.relation_for(Destination::resumed_rebuild);
  }
  using Step = RebuildStep::Step;
  facts.history.apply(RebuildStep{has_build ? Step::swapped : Step::abandoned, facts.history.rebuild->table},
                      {.epoch = planned_epoch});
}

Publication reuse_record(const ModelFacts& facts) {
  return {.scope = Publication::Scope::all_partitions,
          .load = {.definition = facts.model.whole_definition(),
                   .inputs = versions_read(facts.upstream, nullptr, all_time)}};
}

// It applies records like those that the run will write, so that it cannot disagree with their replay.
ModelState state_after(const Work& work, const ModelFacts& facts, const Request& request, ClaimEpoch epoch) {
  ModelState state{facts.history, facts.other_claims, work.left};
  History& history = state.history;
  history.claims.clear();
  if (work.reuse.is_reused) history.apply(reuse_record(facts), {.epoch = history.newest});
  if (work.destination == Destination::nowhere) return state;

  Records records;
  const bool is_resumed = work.destination == Destination::resumed_rebuild;
  const std::string build = is_resumed ? history.rebuild->table : work.builds_aside() ? "planned" : "";
  if (work.destination == Destination::rebuild) records.emplace_back(RebuildStep{.build = build});
  if (facts.is_truncated || (work.destination == Destination::new_table && !history.live.empty()))
    records.emplace_back(Invalidation{});
  for (const Interval& kept : work.kept.intervals())
    add_publications(records, facts.history.live.runs(kept), {.build = build, .is_new = false});

  Load load{.definition = facts.model.whole_definition(), .inputs = versions_read(facts.upstream, nullptr, all_time)};
  facts.reach.note_in(load.inputs, false);
  const bool is_partial = work.method.by_partition() && !request.partitions.empty();
  if (!is_partial && (!work.method.by_partition() || request.shard.is_whole()))
    records.emplace_back(Publication{.scope = Publication::Scope::all_partitions, .load = load});
  // A job that compares its rows is expected to find them unchanged.
  IntervalSet written;
  for (const Window& range : work.ranges) written.add(range.instants);
  for (const Job& job : work.jobs | std::views::filter(&Job::compares)) written.remove(job.window.instants);
  for (const Interval& range : work.method.by_window() ? written.intervals() : std::vector<Interval>{}) {
    add_publications(records, is_partial ? history.live.runs(range) : std::vector{LoadRun{range, load}},
                     {.build = build});
  }
  if (!build.empty()) records.emplace_back(RebuildStep{RebuildStep::Step::swapped, build});

  for (const Record& record : records) history.apply(record, {.request = request.id, .epoch = epoch});
  history.newest = history.changed = epoch;
  const auto restates = [](const Job& job) { return job.restates && !job.compares; };
  if (work.restates || std::ranges::any_of(work.jobs, restates)) history.restated = epoch;
  return state;
}

}  // namespace sluice
