#include "core/write/job_records.hpp"

#include <algorithm>
#include <utility>

#include "core/state/claimed_table.hpp"

namespace sluice {

JobRecords::JobRecords(const ModelPlan& plan, const ModelFacts& facts, const Request& request,
                       const Relation& destination, ClaimEpoch epoch)
    : plan_{plan},
      request_{request},
      epoch_{epoch},
      all_partitions_{request.partitions.empty() && plan.claim.shard.is_whole()},
      build_{plan.builds_aside() ? destination.name : ""},
      upstream_{facts.upstream},
      fingerprints_{facts.changes.windows},
      reach_{facts.reach},
      before_{facts.time_for(plan.destination).coverage} {
  if (plan.method.by_window()) calendar_ = facts.project.calendar(facts.model);
  if (!plan.builds_aside() || !calendar_) return;
  ClaimEpoch seen = facts.history.newest;
  for (const OtherRunClaim& other : facts.other_claims) seen = std::min(seen, other.epoch - 1);
  own_table_ = seen;
}

InputsRead JobRecords::read_by(const Job& job) const {
  InputsRead read = versions_read(upstream_, calendar_ ? &*calendar_ : nullptr, job.window.instants);
  read.own_table = own_table_;
  return read;
}

Publication JobRecords::publication_of(const Job& job, std::int64_t rows) const {
  return {.window = job.window.instants,
          .build = build_,
          .rows = rows,
          .load = {.definition = plan_.model->whole_definition(), .inputs = read_by(job)},
          .redoes_edit = plan_.redoes_edit,
          .effects = effects_of(*plan_.model, plan_.restates || job.restates)};
}

Coverage JobRecords::loads_of(const Job& job) const {
  const Interval& time = job.window.instants;
  Load load{.definition = plan_.model->whole_definition(), .inputs = read_by(job), .zone = calendar_->zone().name()};
  reach_.note_in(load.inputs, false);
  Coverage loads;
  loads.set(time, load);
  loads.edit({job.closed_until, time.end}, [](Load& open) { open.closed = false; });
  // Some partitions were loaded earlier, from whatever the inputs held then.
  if (plan_.continues_partitions) return loads;
  loads.edit(time, [&](Load& each) { each.inputs.read_under = epoch_; });
  loads.edit({job.closed_until, time.end}, [&](Load& open) { reach_.note_in(open.inputs, true); });
  loads.edit({job.closed_until, job.ended_until}, [](Load& open) { open.awaits_input = true; });
  for (auto at = fingerprints_.lower_bound({time.start, time.start});
       at != fingerprints_.end() && at->first.start < time.end; ++at) {
    loads.edit(at->first, [&](Load& each) { each.fingerprint = at->second.without(confirmation_method); });
  }
  return loads;
}

void JobRecords::add(Records& records, const Job& job, std::int64_t rows) const {
  Publication published = publication_of(job, rows);
  if (plan_.method.by_window() && !job.partition && job.window.instants != no_time) {
    published.is_one_batch = job.batch_count == 1 && !plan_.by_partition;
    return add_publications(records, loads_of(job).runs(), std::move(published));
  }
  published.scope = Publication::Scope::partition;
  published.partition = job.partition ? job.partition->ledger_key() : std::string{every_partition};
  records.emplace_back(std::move(published));
}

void JobRecords::add_unchanged(Records& records, const Job& job, std::int64_t rows) const {
  ClaimEpoch version = 0;
  for (const auto& stretch : before_.within(job.window.instants)) version = std::max(version, stretch.load.version);
  Coverage loads = loads_of(job);
  loads.edit(all_time, [&](Load& load) { std::tie(load.version, load.request) = std::tie(version, request_.id); });
  add_publications(records, loads.runs(), {.build = build_, .rows = rows, .is_new = false});
}

bool JobRecords::begins_by_marking_due() const {
  return plan_.by_partition && plan_.method.by_window() && all_partitions_ && !before_.empty();
}

Records JobRecords::all_due() const {
  Records records;
  if (plan_.method.by_window()) {
    // The run that finishes them will take them for new windows.
    const Effects effects{.restates = std::ranges::any_of(plan_.jobs, &Job::restates)};
    for (const Window& range : plan_.ranges)
      records.emplace_back(Invalidation{.window = range.instants, .build = build_, .effects = effects});
  } else if (plan_.model->inherited_changes) {
    Invalidation unknown{.scope = Invalidation::Scope::partitions, .partitions = {std::string{every_partition}}};
    for (const Job& job : plan_.jobs) {
      if (job.partition) unknown.partitions.insert(job.partition->ledger_key());
    }
    records.emplace_back(std::move(unknown));
  }
  return records;
}

Records JobRecords::after_all(const std::vector<JobResult>& results) const {
  Records records;
  if (!plan_.by_partition) return records;
  IntervalSet incomplete;
  for (const JobResult& result : results) {
    if (result.status != Status::success) incomplete.add(result.job.window.instants);
  }
  for (const Job& window : plan_.windows) {
    if (incomplete.overlaps(window.window.instants)) continue;
    if (!plan_.method.by_window()) {
      const Load load = publication_of(window, 0).load;
      if (all_partitions_) records.emplace_back(Publication{.scope = Publication::Scope::all_partitions, .load = load});
    } else if (all_partitions_) {
      add(records, window, 0);
    } else if (plan_.mode != Mode::delete_first) {
      // Loading only some partitions leaves the window as complete as it was, but this request must know that it has
      // done it. Its rows are now from two states of the inputs, so no fingerprint describes them.
      std::vector<LoadRun> loads = before_.runs(window.window.instants);
      for (LoadRun& run : loads) run.fingerprints.clear();
      add_publications(records, loads, {.is_partial = true});
    }
  }
  return records;
}

}  // namespace sluice
