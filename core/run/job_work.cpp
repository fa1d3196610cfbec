#include "core/run/job_work.hpp"

#include <algorithm>

#include "core/plan/history.hpp"

namespace sluice {

Errand JobWork::errand_of(std::size_t job) const {
  Errand errand = setup_.errand;
  errand.subject.batch = errand.label.batch = setup_.plan.jobs[job].id;
  if (setup_.plan.model->reads_itself) errand.sees_commits_until = setup_.warehouse.commits_so_far();
  return errand;
}

std::string JobWork::build_name() const { return setup_.plan.builds_aside() ? setup_.destination.name : ""; }

std::vector<Slice> JobWork::removal(const std::vector<Window>& windows) const {
  std::vector<Slice> slices;
  if (setup_.plan.empty_in_range || deleted_) return slices;
  for (const Window& range : join_neighbours(windows)) slices.push_back(setup_.sql.slice(range));
  return slices;
}

void JobWork::add_entries(Commit& commit, std::size_t job, std::int64_t rows) const {
  const Job& planned = setup_.plan.jobs[job];
  const Interval& window = planned.window.instants;
  for (const auto& [kind, part] : {std::pair{EntryKind::done, Interval{window.start, planned.closed_until}},
                                   std::pair{EntryKind::open, Interval{planned.closed_until, window.end}}}) {
    if (part.empty()) continue;
    LedgerEntry& entry = commit.entries.emplace_back(ledger_entry(kind, part, build_name()));
    entry.rows = std::exchange(rows, 0);
    entry.definition = setup_.plan.model->definition;
    entry.inputs = setup_.input_epochs;
  }
}

void JobWork::delete_all() {
  const std::vector<Window> ranges = setup_.plan.ranges();
  Publish publish{.target = setup_.destination, .remove = removal(ranges)};
  for (const Window& range : ranges) {
    publish.commit.entries.push_back(ledger_entry(EntryKind::due, range.instants, build_name()));
  }
  setup_.lease.publish(setup_.errand, [&](Session&) { return publish; });
  deleted_ = true;
}

Published JobWork::load(std::size_t job, int& attempts) {
  const Job& planned = setup_.plan.jobs[job];
  return setup_.lease.publish(errand_of(job), [&](Session& session) {
    ++attempts;
    Publish publish{.target = setup_.destination,
                    .remove = removal({planned.window}),
                    .columns = setup_.sql.columns(),
                    .query = setup_.sql.query(session, planned, job == 0)};
    add_entries(publish.commit, job, LedgerEntry::rows_inserted);
    return publish;
  });
}

StagedJob JobWork::stage(std::size_t job, int& attempts, std::vector<Relation>& scratch) {
  return setup_.warehouse.call(errand_of(job), [&](Session& session) {
    // A new name each time, since an attempt that seemed to fail may still be running.
    const Relation table = scratch.emplace_back(setup_.names.stage(setup_.lease.epoch(), job, ++attempts));
    const std::int64_t rows = session.stage(
        {.relation = table, .role = Role::stage, .query = setup_.sql.query(session, setup_.plan.jobs[job], job == 0)});
    return StagedJob{job, {table}, rows};
  });
}

void JobWork::publish(std::vector<StagedJob> jobs) {
  std::ranges::sort(jobs, {}, &StagedJob::job);
  Publish publish{.target = setup_.destination, .columns = setup_.sql.columns()};
  std::vector<Window> windows;
  for (const StagedJob& staged : jobs) {
    windows.push_back(setup_.plan.jobs[staged.job].window);
    publish.stages.insert(publish.stages.end(), staged.tables.begin(), staged.tables.end());
    publish.staged_rows += staged.rows;
    add_entries(publish.commit, staged.job, staged.rows);
  }
  publish.remove = removal(windows);

  Errand errand = errand_of(jobs.front().job);
  // The session must see the stages, and the previous publish, which other sessions committed.
  errand.sees_commits_until = setup_.warehouse.commits_so_far();
  setup_.lease.publish(errand, [&](Session&) { return publish; });
}

}  // namespace sluice
