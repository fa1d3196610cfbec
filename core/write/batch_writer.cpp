#include "core/write/batch_writer.hpp"

#include "core/rows/audits.hpp"
#include "core/rows/comparison.hpp"
#include "core/rows/render.hpp"
#include "core/rows/shrink.hpp"
#include "core/write/kept_rows.hpp"

namespace sluice {

BatchWriter::BatchWriter(WriteTask task, Warehouse& reader)
    : Writer{std::move(task)},
      reader_{reader},
      destination_{destination_of(plan(), this->task().facts, table())},
      records_{plan(), this->task().facts, this->task().request, destination_.relation, table().epoch()},
      purge_guard_{plan(), this->task().facts, this->task().request, table()},
      unchanged_(plan().jobs.size()) {}

void BatchWriter::prepare() {
  const LoadMethod& method = plan().method;
  // Which rows an append, a hook or dbt will write cannot be told beforehand, and the ledger may not name a partition.
  const bool may_write_anywhere =
      (!method.by_window() && method.removal != Removal::keys && method.removal != Removal::versions) ||
      plan().model->delegate != nullptr || hooks_change_own_rows(*plan().model, task().facts.relation);
  if (!plan().builds_aside() && may_write_anywhere) task().saver->save_table();
  destination_ = open_destination();
  if (!plan().builds_aside() && method.by_window()) {
    IntervalSet windows;
    for (const auto* jobs : {&plan().jobs, &plan().empty_jobs}) {
      for (const Job& job : *jobs) windows.add(job.window.instants);
    }
    task().saver->save_windows(windows);
  }
  emptied_.emplace(plan(), task().facts, task().request, table(), destination_);
  copy_kept_rows(plan(), task().facts, table(), destination_);
  reader_.spool().respect(plan().spool);
  Records records;
  for (const Job& job : plan().empty_jobs) records_.add(records, job, 0);
  if (!records.empty()) table().record(records);
}

void BatchWriter::stage(Stages& stages, JobResult& result) {
  const std::size_t index = stages.job();
  const JobRead read{*plan().model, plan().jobs[index], options_of({index}), result};
  if (!read.job.gone) evaluate(read, stages);
  purge_guard_.check(read.job, read.call_options);

  // Reading the stage may need a new session.
  const LoadMethod& method = plan().method;
  const bool is_audited = method.landing == Landing::stage && has_audits(plan());
  if (!is_audited && !read.job.compares) return;
  warehouse().call(reading_options_of(index), [&](Session& session) {
    unchanged_[index] = read.job.compares && is_as_stored(session, index, stages);
    if (!is_audited || unchanged_[index]) return;
    const std::vector<std::string> warnings =
        run_audits(session, plan(), named_inputs(task().facts.project, read.model, warehouse()), stages.kept(),
                   method.streams_rows ? std::vector<Column>{} : destination_.filled);
    for (const std::string& each : warnings)
      task().warn(method.cut == Cut::none ? each : formatted("batch {}: {}", read.job.id, each));
    if (method.cut != Cut::none && method.removal != Removal::table)
      check_job_shrink(session, task().facts, read.job, stages);
  });
}

bool BatchWriter::is_as_stored(Session& session, std::size_t job, const Stages& stages) const {
  const std::vector<Column>& columns = destination_.filled;
  const Select stored{
      .relation = destination_.relation, .columns = column_names(columns), .where = slices_of({job}).front()};
  return !compare_rows(session, {union_of(session, stages.kept()), columns}, {session.select_sql(stored), columns})
              .any();
}

std::map<std::size_t, std::int64_t> BatchWriter::publish(std::vector<Stages> jobs) {
  std::ranges::sort(jobs, {}, &Stages::job);
  const std::size_t first = jobs.front().job();
  std::map<std::size_t, std::int64_t> rows;
  Records records;
  Publish publish = empty_publish();
  std::erase_if(jobs, [&](const Stages& stages) {
    const bool is_unchanged = unchanged_[stages.job()];
    rows[stages.job()] = is_unchanged ? 0 : stages.rows();
    if (is_unchanged) records_.add_unchanged(records, plan().jobs[stages.job()], stages.rows());
    return is_unchanged;
  });
  for (const Stages& stages : jobs) {
    publish.stages.insert(publish.stages.end(), stages.kept().begin(), stages.kept().end());
    publish.staged_rows += stages.rows();
  }
  if (!jobs.empty()) replace_old_rows(publish, records, jobs);
  save_replaced_keys(publish, records, first);
  // A writer that takes rows out of a stage is given one job at a time.
  if (jobs.size() == 1) rows[jobs.front().job()] = publish.staged_rows;
  for (const Stages& stages : jobs) records_.add(records, plan().jobs[stages.job()], rows[stages.job()]);
  publish.commit = table().commit_of(records);
  send(first, publish);
  return rows;
}

void BatchWriter::save_replaced_keys(const Publish& publish, const Records& records, std::size_t job) {
  if (plan().builds_aside() || publish.key.empty()) return;
  IntervalSet windows;
  if (plan().method.by_window()) windows.add(plan().jobs[job].window.instants);
  for (const Record& record : records) windows.add(std::get<Publication>(record).window);
  task().saver->save_keys(publish, windows, reading_options_of(job));
}

// Other sessions made the stages. A publish counts their rows, so it logs in anew only if some are missing.
void BatchWriter::send(std::size_t first_job, const Publish& publish) {
  const auto attempt = [&](Session& session, HeldLease::Ticket& ticket) { ticket.publish(session, publish); };
  try {
    // Row counts cannot show that a key was matched against old rows which are out of date.
    if (publish.key.empty() && table().call_options().affinity) return commit(options_of({first_job}), attempt);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::not_found && !std::string_view{error.what()}.contains(lost_rows_alarm)) throw;
  }
  commit(reading_options_of(first_job), attempt);
}

Publish BatchWriter::empty_publish() const {
  return {.target = destination_.relation, .columns = column_names(destination_.filled), .hooks = task().hooks};
}

std::vector<Slice> BatchWriter::slices_of(const std::vector<std::size_t>& jobs) const {
  const BatchColumns columns{*plan().model, destination_.filled};
  std::vector<Slice> slices;
  std::vector<Window> windows;
  for (const std::size_t index : jobs) {
    const Job& job = plan().jobs[index];
    if (job.partition || job.window.instants == no_time) {
      slices.push_back(columns.slice(job.window, job.partition.get()));
    } else {
      windows.push_back(job.window);
    }
  }
  for (const Window& range : join_neighbours(windows)) slices.push_back(columns.slice(range, nullptr));
  return slices;
}

void BatchWriter::end_jobs(const std::vector<JobResult>& results) {
  record_end(records_.after_all(results), results, reader_);
  if (std::string warning = emptied_->warning(results); !warning.empty()) task().warn(std::move(warning));
}

std::int64_t BatchWriter::finish(std::int64_t rows) {
  if (!plan().builds_aside()) return rows;
  const ModelFacts& facts = task().facts;
  table().call([&](Session& session) { check_table_shrink(session, facts, destination_.relation); });
  if (rows == 0 && plan().method.removal == Removal::table && plan().destination == Destination::rebuild &&
      facts.table.exists())
    warn_of_emptied(table().call([&](Session& session) { return count_rows(session, {facts.relation}); }));
  task().saver->save_table();
  swap_in();
  return rows;
}

}  // namespace sluice
