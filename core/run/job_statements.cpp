#include "core/run/job_statements.hpp"

#include <algorithm>
#include <ranges>

#include "core/rows/audits.hpp"
#include "core/rows/comparison.hpp"
#include "core/rows/render.hpp"
#include "core/rows/shrink.hpp"

namespace sluice {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t partitions_per_delete = 128;

}  // namespace

JobStatements::JobStatements(const ModelPlan& plan, const ModelFacts& facts, const Request& request,
                             ClaimedTable& table, JobSource& source, JobDestination destination,
                             std::vector<std::string> hooks)
    : plan_{plan},
      facts_{facts},
      table_{table},
      warehouse_{table.warehouse()},
      source_{source},
      sql_{dynamic_cast<ModelRows*>(&source)},
      delegated_{dynamic_cast<DelegatedRows*>(&source)},
      destination_{std::move(destination)},
      inputs_{named_inputs(facts.project, facts.model, warehouse_)},
      hooks_{std::move(hooks)},
      records_{plan, facts, request, destination_.relation, table.grant()},
      purge_guard_{plan, facts, request, table},
      removal_{plan.method.removal},
      sights_(plan.jobs.size()),
      compares_{std::ranges::any_of(plan.jobs, &Job::compares)},
      unchanged_(plan.jobs.size()) {
  if (!plan.method.moving_key.empty()) moved_keys_.emplace(plan, facts, table, source, destination_);
  if (delegated_ == nullptr) batch_columns_.emplace(facts.model, destination_.filled);
}

Sight JobStatements::sight() const {
  CallOptions call_options = table_.call_options();
  call_options.catch_up();
  return call_options.sees;
}

void JobStatements::load(std::size_t job, JobResult& result) {
  const auto start = Clock::now();
  const JobRead read{*plan_.model, plan_.jobs[job], call_options_of(job), result};
  if (plan_.method.landing == Landing::direct && !read.job.gone && !read.job.compares) {
    purge_guard_.check(read.job, read.call_options);
    if (insert_query(read, result) || insert_stream(read, result)) {
      result.publish = Clock::now() - start - result.evaluate - result.wait;
      return;
    }
  }
  Stages stages = new_stages(job, result);
  try {
    stage(stages, result);
    result.evaluate = Clock::now() - start - result.wait;
    result.rows = publish({stages}).at(job);
  } catch (...) {
    drop(stages.all());
    throw;
  }
  result.publish = Clock::now() - start - result.evaluate - result.wait;
  if (plan_.jobs.size() == 1) return table_.drop_later(stages.all());
  drop(stages.all());
}

// The commonest path: BEGIN, DELETE the batch, INSERT ... SELECT, record it, pass the fence, COMMIT.
bool JobStatements::insert_query(const JobRead& read, JobResult& result) {
  if (sql_ == nullptr || sql_->counts_strays()) return false;
  const auto send = [&](Session& session, HeldLease::Ticket& ticket) {
    ++result.attempts;
    Publish publish = replacement_of(read.job);
    publish.query = sql_->load_query(session, read.job);
    const Published published = ticket.publish(session, std::move(publish));
    result.rows = published.rows;
    result.evaluate = published.insert_time;
    if (plan_.delete_waits) result.wait += published.remove_time;
  };
  try {
    return BucketReader{warehouse_, read}.try_whole([&] { commit(read.call_options, send); });
  } catch (const Error& error) {
    if (!sql_->notice_alarm(error)) throw;
    return false;
  }
}

bool JobStatements::insert_stream(const JobRead& read, JobResult& result) {
  // Where DELETE locks the table, the lock would be held for as long as the source takes.
  if (!plan_.method.streams_rows || !warehouse_.capabilities().streaming_publish || plan_.delete_waits) return false;
  const auto start = Clock::now();
  bool sent = false;
  table_.commit([&](HeldLease::Ticket& ticket) {
    sent = source_.stream(read, destination_.columns, [&](Session& session, std::unique_ptr<RowStream> rows) {
      ++result.attempts;
      const Published published = ticket.publish(session, replacement_of(read.job), std::move(rows));
      result.evaluate = Clock::now() - start - result.wait - published.remove_time;
      return result.rows = published.rows;
    });
    if (!sent && ticket.in_doubt())
      throw Error{ErrorKind::outcome_unknown,
                  "a commit got no reply, and its retry ran out of spool; run `sluice retry`"};
  });
  return sent;
}

std::size_t JobStatements::load_together(const std::vector<std::size_t>& jobs, std::vector<JobResult>& results) {
  const SpoolGate::Pass pass = warehouse_.spool().enter(plan_.jobs[jobs.front()].rows, false, warehouse_.stop_token());
  std::vector<Published> published;
  int attempts = 0;
  CallOptions call_options = call_options_of(jobs.front());
  for (const std::size_t job : jobs) call_options.sees.add(sights_[job]);
  purge_guard_.check(plan_.jobs[*std::ranges::min_element(jobs)], call_options);
  commit(call_options, [&](Session& session, HeldLease::Ticket& ticket) {
    ++attempts;
    Parts parts{.target = destination_.relation,
                .columns = column_names(destination_.filled),
                .budget = plan_.one_commit ? Parts::no_budget : shared_commit_budget};
    for (const std::size_t index : jobs) {
      const Job& job = plan_.jobs[index];
      Publish alone = replacement_of(job);
      parts.parts.emplace_back(job.id, std::move(alone.remove), job.gone ? "" : sql_->load_query(session, job),
                               alone.commit.entries.size());
      std::ranges::move(alone.commit.entries, std::back_inserter(parts.commit.entries));
    }
    published = ticket.publish(session, std::move(parts));
  });
  if (published.empty() || published.size() > jobs.size()) {
    throw Error{ErrorKind::outcome_unknown, "the adapter did not say which batches it committed; run `sluice retry`"};
  }
  for (const auto& [job, part] : std::views::zip(jobs, published)) {
    JobResult& result = results[job];
    result.attempts = attempts;
    result.rows = part.rows;
    result.evaluate = part.insert_time;
    (plan_.delete_waits ? result.wait : result.publish) = part.remove_time;
  }
  return published.size();
}

Stages JobStatements::new_stages(std::size_t job, JobResult& result) const {
  return {table_.names(), table_.grant(), job, result.attempts};
}

void JobStatements::stage(Stages& stages, JobResult& result) {
  JobRead read{*plan_.model, plan_.jobs[stages.job()], call_options_of(stages.job()), result};
  if (!read.job.gone) source_.stage(read, stages);
  purge_guard_.check(read.job, read.call_options);
  // Seeing the stage may cost a login.
  const bool is_audited = plan_.method.landing == Landing::stage && has_audits(plan_);
  if (!is_audited && !read.job.compares) return;
  read.call_options.catch_up();
  warehouse_.call(read.call_options, [&](Session& session) {
    unchanged_[stages.job()] = read.job.compares && is_as_stored(session, read.job, stages);
    if (!is_audited || unchanged_[stages.job()]) return;
    run_audits(session, plan_, inputs_, stages.kept(), sql_ != nullptr ? destination_.filled : std::vector<Column>{});
    if (plan_.method.cut != Cut::none && plan_.method.removal != Removal::table)
      check_job_shrink(session, facts_, read.job, stages);
  });
}

bool JobStatements::is_as_stored(Session& session, const Job& job, const Stages& stages) const {
  const std::vector<Column>& columns = destination_.filled;
  const Select stored{.relation = destination_.relation,
                      .columns = column_names(columns),
                      .where = batch_columns_->slice(job.window, nullptr)};
  return !compare_rows(session, {union_of(session, stages.kept()), columns}, {session.select_sql(stored), columns})
              .any();
}

std::map<std::size_t, std::int64_t> JobStatements::publish(std::vector<Stages> jobs) {
  std::map<std::size_t, std::int64_t> rows;
  for (const Stages& stages : jobs) rows[stages.job()] = stages.rows();
  // Buffered rows reach the warehouse together, after the last job.
  if (plan_.method.landing == Landing::buffer) return rows;

  std::ranges::sort(jobs, {}, &Stages::job);
  const CallOptions call_options = call_options_of(jobs.front().job());
  Publish publish{.target = destination_.relation, .columns = column_names(destination_.filled), .hooks = hooks_};
  std::vector<const Job*> planned;
  for (const Stages& stages : jobs) {
    const Job& job = plan_.jobs[stages.job()];
    if (unchanged_[stages.job()]) {
      records_.add_unchanged(publish.commit.entries, job, std::exchange(rows[stages.job()], 0));
      continue;
    }
    planned.push_back(&job);
    publish.stages.insert(publish.stages.end(), stages.kept().begin(), stages.kept().end());
    publish.staged_rows += stages.rows();
    if (moved_keys_) rows[stages.job()] = moved_keys_->settle(job, publish, call_options);
    records_.add(publish.commit.entries, job, rows[stages.job()]);
  }
  if (delegated_ != nullptr) {
    publish = {.commit = publish.commit, .hooks = delegated_->publish_statements(jobs, call_options)};
  } else {
    publish.remove = removal(planned);
  }
  if (removal_ == Removal::keys) {
    publish.key = column_names(columns_named(plan_.model->unique_key, destination_.filled, "unique_key", *plan_.model));
    publish.update = plan_.method.merges && warehouse_.capabilities().update_by_key;
  }
  publish_stages(call_options, publish);
  return rows;
}

// Other sessions made the stages. A publish counts their rows, so it logs in anew only if they prove to be out of
// sight.
void JobStatements::publish_stages(CallOptions call_options, const Publish& publish) {
  const auto send = [&](Session& session, HeldLease::Ticket& ticket) { ticket.publish(session, publish); };
  // No count covers the old rows that a key matches.
  if (!publish.key.empty()) call_options.catch_up();
  try {
    return commit(call_options, send);
  } catch (const Error& error) {
    const bool is_short =
        error.kind == ErrorKind::not_found || std::string_view{error.what()}.contains(lost_rows_alarm);
    if (!is_short || !call_options.trail) throw;
  }
  call_options.catch_up();
  commit(call_options, send);
}

void JobStatements::commit(const CallOptions& call_options,
                           const std::function<void(Session&, HeldLease::Ticket&)>& send) {
  table_.commit([&](HeldLease::Ticket& ticket) {
    warehouse_.call(call_options, [&](Session& session) {
      try {
        send(session, ticket);
      } catch (const Error& error) {
        if (error.kind == ErrorKind::lock) ++lock_errors_;
        throw;
      }
    });
  });
}

CallOptions JobStatements::call_options_of(std::size_t job) const {
  CallOptions call_options = table_.call_options();
  call_options.subject.batch = call_options.label.batch = plan_.jobs[job].id;
  call_options.sees.add(sights_[job]);
  if (plan_.model->reads_itself) call_options.catch_up();
  return call_options;
}

std::vector<Slice> JobStatements::removal(const std::vector<const Job*>& jobs) const {
  std::vector<Slice> slices;
  if (removal_ != Removal::batch) return slices;
  std::vector<Window> windows;
  for (const Job* job : jobs) {
    if (job->partition || job->window.instants == no_time) {
      slices.push_back(batch_columns_->slice(job->window, job->partition.get()));
    } else {
      windows.push_back(job->window);
    }
  }
  for (const Window& range : join_neighbours(windows)) slices.push_back(batch_columns_->slice(range, nullptr));
  return slices;
}

Publish JobStatements::replacement_of(const Job& job) const {
  Publish publish{.target = destination_.relation,
                  .remove = removal({&job}),
                  .columns = column_names(destination_.filled),
                  .hooks = hooks_};
  records_.add(publish.commit.entries, job, LedgerEntry::rows_inserted);
  return publish;
}

void JobStatements::begin() {
  source_.reader().spool().respect(plan_.spool);
  clear_the_way();
  std::vector<LedgerEntry> entries;
  for (const Job& job : plan_.empty_jobs) records_.add(entries, job, 0);
  if (!entries.empty()) table_.record(entries);
}

void JobStatements::clear_the_way() {
  if (plan_.mode != Mode::delete_first || removal_ != Removal::batch) {
    if (records_.begins_by_marking_due()) table_.record(records_.all_due());
    return;
  }
  std::vector<const Job*> all;
  all.reserve(plan_.jobs.size());
  for (const Job& job : plan_.jobs) all.push_back(&job);
  const std::vector<Slice> slices = removal(all);
  for (const auto some : slices | std::views::chunk(partitions_per_delete)) {
    table_.publish(table_.call_options(), {.commit = {.entries = records_.all_due()},
                                           .target = destination_.relation,
                                           .remove = {some.begin(), some.end()}});
  }
  removal_ = Removal::nothing;
}

void JobStatements::end(const std::vector<JobResult>& results) {
  if (moved_keys_) drop(moved_keys_->scratch_tables());
  std::vector<LedgerEntry> entries = records_.after_all(results);
  if (std::ranges::any_of(results, [](const JobResult& result) { return result.spool_errors > 0; })) {
    SpoolLessons lessons{.quota = plan_.spool.quota};
    source_.reader().spool().teach(lessons);
    for (const JobResult& result : results) {
      if (result.status != Status::success || result.pieces <= result.job.pieces) continue;
      int& pieces = lessons.pieces[result.job.partition ? result.job.partition->ledger_key() : ""];
      pieces = std::max(pieces, result.pieces);
    }
    std::ranges::move(lessons.entries(), std::back_inserter(entries));
  }
  if (!entries.empty()) table_.publish(table_.call_options().as_cleanup(), {.commit = {.entries = entries}});
}

}  // namespace sluice
