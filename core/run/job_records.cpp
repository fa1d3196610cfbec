#include "core/run/job_records.hpp"

#include <algorithm>
#include <utility>

#include "core/state/claimed_table.hpp"

namespace sluice {

JobRecords::JobRecords(const ModelPlan& plan, const ModelFacts& facts, const Request& request,
                       const Relation& destination, Grant grant)
    : plan_{plan},
      grant_{grant},
      all_partitions_{request.partitions.empty() && plan.claim.shard.is_whole()},
      build_{plan.builds_aside() ? destination.name : ""},
      upstream_{facts.upstream},
      fingerprints_{facts.changes.windows},
      reach_{facts.reach},
      before_{facts.time_for(plan.destination).coverage} {
  if (plan.method.by_window()) calendar_ = facts.project.calendar(facts.model);
  if (!plan.builds_aside() || !calendar_) return;
  Grant seen = facts.history.newest;
  for (const Rival& rival : facts.rivals) seen = std::min(seen, rival.grant - 1);
  own_table_ = seen;
}

InputVersions JobRecords::read_by(const Job& job) const {
  InputVersions read = versions_read(upstream_, calendar_ ? &*calendar_ : nullptr, job.window.instants);
  if (own_table_) read.add(own_table_key, *own_table_);
  return read;
}

LedgerEntry JobRecords::entry_for(EntryKind kind, const Interval& interval, const Job& job) const {
  LedgerEntry entry = ledger_entry(kind, interval, build_);
  entry.definition = plan_.model->whole_definition();
  add_payload(entry, read_by(job).text());
  if (plan_.redoes_edit) add_note(entry, "redo");
  if (calendar_) add_note(entry, "zone", calendar_->zone().name());
  note_consequences(entry, *plan_.model, plan_.restates || job.restates);
  return entry;
}

Coverage JobRecords::loads_of(const Job& job) const {
  const Interval& time = job.window.instants;
  Coverage loads;
  const auto inputs = [&](Reach::Stage stage) {
    InputVersions read = read_by(job);
    reach_.note_in(read, stage);
    if (!plan_.continues_partitions) read.add(read_under_key, grant_);
    return read.text();
  };
  loads.set(time, {.definition = plan_.model->whole_definition(),
                   .inputs = inputs(Reach::Stage::complete),
                   .zone = calendar_->zone().name()});
  loads.edit({job.closed_until, time.end}, [](Load& load) { load.closed = false; });
  // Some partitions were loaded earlier, from whatever the inputs held then.
  if (plan_.continues_partitions) return loads;
  loads.edit({job.closed_until, job.ended_until},
             [&](Load& load) { load.inputs = inputs(Reach::Stage::awaiting_input); });
  loads.edit({job.ended_until, time.end}, [&](Load& load) { load.inputs = inputs(Reach::Stage::running); });
  for (auto at = fingerprints_.lower_bound({time.start, time.start});
       at != fingerprints_.end() && at->first.start < time.end; ++at) {
    loads.edit(at->first, [&](Load& load) { load.fingerprint = at->second.without(confirmation_method); });
  }
  return loads;
}

void JobRecords::add(std::vector<LedgerEntry>& entries, const Job& job, std::int64_t rows) const {
  if (job.partition || !plan_.method.by_window() || job.window.instants == no_time) {
    LedgerEntry& entry = entries.emplace_back(entry_for(EntryKind::done, job.window.instants, job));
    entry.partition = job.partition ? job.partition->ledger_key() : std::string{every_partition};
    entry.rows = rows;
    return;
  }
  for (LedgerEntry& entry : load_entries(loads_of(job).within(), build_)) {
    entry.rows = std::exchange(rows, 0);
    if (job.batch_count == 1 && !plan_.by_partition) add_note(entry, "alone");
    if (plan_.redoes_edit) add_note(entry, "redo");
    note_consequences(entry, *plan_.model, plan_.restates || job.restates);
    entries.push_back(std::move(entry));
  }
}

void JobRecords::add_unchanged(std::vector<LedgerEntry>& entries, const Job& job, std::int64_t rows) const {
  Grant version = 0;
  for (const auto& stretch : before_.within(job.window.instants)) version = std::max(version, stretch.load.version);
  for (LedgerEntry& entry : load_entries(loads_of(job).within(), build_)) {
    entry.rows = std::exchange(rows, 0);
    add_note(entry, "same_as", version);
    entries.push_back(std::move(entry));
  }
}

bool JobRecords::begins_by_marking_due() const {
  return plan_.by_partition && plan_.method.by_window() && all_partitions_ && !before_.empty();
}

std::vector<LedgerEntry> JobRecords::all_due() const {
  std::vector<LedgerEntry> entries;
  if (!plan_.method.by_window()) {
    if (!plan_.model->inherited_changes) return entries;
    PartitionFingerprints unknown{{std::string{every_partition}, ""}};
    for (const Job& job : plan_.jobs) {
      if (job.partition) unknown[job.partition->ledger_key()] = "";
    }
    return check_entries(unknown);
  }
  for (const Window& range : plan_.ranges) entries.push_back(ledger_entry(EntryKind::due, range.instants, build_));
  // The run that finishes them will take them for new windows.
  if (std::ranges::any_of(plan_.jobs, &Job::restates)) add_note(entries.front(), "restates");
  return entries;
}

std::vector<LedgerEntry> JobRecords::after_all(const std::vector<JobResult>& results) const {
  std::vector<LedgerEntry> entries;
  if (!plan_.by_partition) return entries;
  IntervalSet incomplete;
  for (const JobResult& result : results) {
    if (result.status != Status::success) incomplete.add(result.job.window.instants);
  }
  for (const Job& window : plan_.windows) {
    if (incomplete.overlaps(window.window.instants)) continue;
    if (!plan_.method.by_window()) {
      if (all_partitions_) entries.push_back(entry_for(EntryKind::read, all_time, window));
      continue;
    }
    if (all_partitions_) add(entries, window, 0);
    if (all_partitions_ || plan_.mode == Mode::delete_first) continue;
    // Loading only some partitions leaves the window as complete as it was, but this request must know that it has done
    // it.
    std::vector<Coverage::Stretch> loads = before_.within(window.window.instants);
    // Its rows are now from two states of the inputs, and no fingerprint describes them.
    for (Coverage::Stretch& stretch : loads) stretch.load.fingerprint = {};
    for (LedgerEntry& entry : load_entries(loads)) {
      entry.epoch = 0;
      entry.request.clear();
      add_note(entry, "partial");
      entries.push_back(std::move(entry));
    }
  }
  return entries;
}

}  // namespace sluice
