#include "core/write/writer.hpp"

#include <sluice/sdk/text.hpp>

#include "core/base/wording.hpp"

namespace sluice {

std::unique_ptr<Writer> make_writer(WriteTask task, RowSource* source) {
  const LoadMethod& method = task.plan.method;
  if (source == nullptr) return make_dbt_writer(task);
  if (!method.has_jobs() || method.landing == Landing::buffer) return make_whole_writer(std::move(task), *source);
  if (method.removal == Removal::versions) return make_history_writer(std::move(task), *source->by_job());
  const bool by_key = method.removal == Removal::keys || !method.moving_key.empty();
  return (by_key ? make_key_writer : make_range_writer)(std::move(task), *source->by_job());
}

void Writer::begin() {
  prepare();
  job_options_ = table().call_options().as_concurrent();
}

std::size_t Writer::load(const std::vector<std::size_t>& jobs, std::vector<JobResult>& results) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  JobResult& result = results[jobs.front()];
  const std::size_t loaded = load_directly(jobs, results);
  if (loaded > 0 && jobs.size() > 1) return loaded;

  Stages stages = new_stages(jobs.front(), result);
  try {
    if (loaded == 0) {
      stage(stages, result);
      result.evaluate = Clock::now() - start - result.wait;
      result.rows = publish({stages}).at(jobs.front());
    }
  } catch (...) {
    drop(stages.all());
    throw;
  }
  result.publish = Clock::now() - start - result.evaluate - result.wait;
  plan().jobs.size() == 1 ? table().drop_later(stages.all()) : drop(stages.all());
  return 1;
}

Stages Writer::new_stages(std::size_t job, JobResult& result) const {
  return {table().names(), table().epoch(), job, result.attempts};
}

CallOptions Writer::options_of(const std::vector<std::size_t>& jobs) const {
  CallOptions call_options = job_options_;
  call_options.subject.batch = call_options.label.batch = plan().jobs[jobs.front()].id;
  for (const std::size_t job : jobs) call_options.must_see.add(required_[job]);
  call_options.is_concurrent = !plan().model->reads_itself;
  return call_options;
}

CallOptions Writer::reading_options_of(std::size_t job) const {
  CallOptions call_options = options_of({job});
  call_options.is_concurrent = false;
  return call_options;
}

void Writer::commit(const CallOptions& call_options, const std::function<void(Session&, HeldLease::Ticket&)>& send) {
  table().commit([&](HeldLease::Ticket& ticket) {
    warehouse().call(call_options, [&](Session& session) {
      try {
        send(session, ticket);
      } catch (const Error& error) {
        if (error.kind == ErrorKind::lock) ++lock_errors_;
        throw;
      }
    });
  });
}

void Writer::record_end(Records records, const std::vector<JobResult>& results, Warehouse& reader) {
  if (std::ranges::any_of(results, [](const JobResult& result) { return result.spool_errors > 0; })) {
    LearnedSpoolLimits learned{.quota = plan().spool.quota};
    reader.spool().teach(learned);
    for (const JobResult& result : results) {
      if (result.status != Status::success || result.pieces <= result.job.pieces) continue;
      int& pieces = learned.pieces[result.job.partition ? result.job.partition->ledger_key() : ""];
      pieces = std::max(pieces, result.pieces);
    }
    records.emplace_back(Hint{.spool = std::move(learned)});
  }
  if (!records.empty()) table().publish(job_options_.as_cleanup(), {table().commit_of(records)});
}

void Writer::warn_of_emptied(std::int64_t old_rows) const {
  if (old_rows == 0) return;
  task_.warn(
      formatted("the table had {}, and now has none; if that should be refused, set audits = {{ max_shrink = 0.5 }}",
                counted(old_rows, "row")));
}

}  // namespace sluice
