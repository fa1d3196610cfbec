#include "core/run/job_dispatcher.hpp"

#include <algorithm>
#include <ranges>

namespace sluice {
namespace {

using Lane = Scheduler::Lane;

constexpr std::chrono::seconds longest_wait_for_a_group{2};
constexpr Seconds least_work_per_commit{0.04};
constexpr std::size_t publishes_aimed_for = 8;
// Each job is a branch of one UNION ALL, and warehouses limit a statement's size.
constexpr std::size_t most_jobs_per_publish = 128;
// Bounds the storage that stages take when publishing or dropping falls behind.
constexpr std::size_t most_stages_per_worker = 16;

std::size_t group_size_for(const ModelPlan& plan) {
  const auto workers = static_cast<std::size_t>(plan.workers);
  const std::size_t share = (plan.jobs.size() + publishes_aimed_for - 1) / publishes_aimed_for;
  return std::min(std::clamp(share, workers, workers * most_stages_per_worker / 2), most_jobs_per_publish);
}

}  // namespace

JobDispatcher::JobDispatcher(RunContext& run, const ModelPlan& plan, const Neighbours& neighbours, Writer& writer,
                             std::vector<JobResult>& results, std::function<void()> finished)
    : run_{run},
      plan_{plan},
      neighbours_{neighbours},
      writer_{writer},
      results_{results},
      finished_{std::move(finished)},
      group_size_{neighbours.feed != nullptr || !plan.method.moving_key.empty() ? 1 : group_size_for(plan)},
      publishes_in_order_{plan.method.publishes_in_order()},
      queue_{plan.in_order || publishes_in_order_, plan.model->reads_itself},
      staged_{plan.mode == Mode::staged} {}

void JobDispatcher::start() {
  auto order = std::views::iota(std::size_t{0}, plan_.jobs.size()) | std::ranges::to<std::vector>();
  if (run_.request.outdated && !plan_.in_order && !publishes_in_order_) {
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t job) { return plan_.jobs[job].window.instants; });
  } else if (!run_.request.max_batches && !publishes_in_order_) {
    // Each urgent job goes to the front, so the most urgent is added last.
    std::ranges::stable_sort(order, {}, [&](std::size_t job) { return urgency_of(job); });
  }
  const std::scoped_lock lock{mutex_};
  if (!plan_.in_order) {
    for (const std::size_t job : order) admit(job);
  } else if (!order.empty()) {
    admit(0);
  }
  advance();
}

Seconds JobDispatcher::urgency_of(std::size_t job) const {
  return neighbours_.urgency.of(plan_.jobs[job].window.instants);
}

void JobDispatcher::admit(std::size_t job) {
  // Jobs that must be in order are admitted each by the one before.
  while (admit_now(job) && plan_.in_order && job + 1 < plan_.jobs.size()) ++job;
}

bool JobDispatcher::admit_now(std::size_t job) {
  const auto ask_again = [this, job] {
    const std::scoped_lock lock{mutex_};
    --awaiting_input_;
    admit(job);
    advance();
  };
  RequiredCommits commits;
  for (const auto& [feed, path] : neighbours_.followed) {
    const Interval read = range_read(run_.project.calendar(*plan_.model), path, plan_.jobs[job].window.instants);
    const WindowFeed::State state = feed->ask(read, commits, ask_again);
    if (state == WindowFeed::State::pending) ++awaiting_input_;
    if (state == WindowFeed::State::lost) lacked_input_ = true;
    if (state != WindowFeed::State::landed) return false;
  }
  // A buffer does not outlast the run, so a later one could not go on from here.
  if (plan_.method.landing != Landing::buffer && !run_.take_batches(plan_.jobs[job].batch_count)) return false;
  writer_.must_see(job, commits);
  queue_.add(job, !run_.request.outdated && urgency_of(job) > neighbours_.urgency.typical);
  return true;
}

void JobDispatcher::advance() {
  if (run_.stop.stop_requested()) queue_.stop("cancelled");
  if (plan_.mode == Mode::concurrent && writer_.keeps_deadlocking()) staged_ = true;
  start_jobs();
  start_publish();
  const bool busy = evaluating_ > 0 || publishing_ || undropped_ > 0 || awaiting_input_ > 0;
  if (!busy && queue_.pending() == 0 && finished_) run_.scheduler.submit(Lane::work, std::exchange(finished_, nullptr));
}

// A worker may be offered many jobs, since the adapter stops taking them when the time is up. Offers shrink towards
// the end so that the workers finish together, but stay large enough to be worth a commit.
std::size_t JobDispatcher::jobs_per_commit() const {
  if (plan_.one_commit && writer_.shares_commits()) return plan_.jobs.size();
  if (!plan_.shares_commits || staged_ || !writer_.shares_commits() || 2 * latest_job_time_ > shared_commit_budget)
    return 1;
  const Seconds job_time = std::max(latest_job_time_, least_work_per_commit / most_jobs_per_publish);
  const std::size_t fair_share = queue_.pending() / static_cast<std::size_t>(plan_.workers);
  const auto worth_a_commit = static_cast<std::size_t>(least_work_per_commit / job_time);
  return std::clamp<std::size_t>(std::max(fair_share, worth_a_commit), 1, most_jobs_per_publish);
}

void JobDispatcher::start_jobs() {
  const std::size_t most_stages = most_stages_per_worker * static_cast<std::size_t>(plan_.workers);
  if (plan_.one_commit && awaiting_input_ > 0) return;
  while (evaluating_ < plan_.workers && ready_.size() + undropped_ < most_stages) {
    const std::vector<std::size_t> jobs = queue_.next(jobs_per_commit());
    if (jobs.empty()) return;
    ++evaluating_;
    if (staged_) {
      being_staged_.insert(jobs.front());
    } else {
      ++committing_alone_;
    }
    run_.scheduler.submit(
        Lane::work, [this, jobs, staged = staged_] { evaluate(jobs, staged); }, urgency_of(jobs.front()));
  }
}

void JobDispatcher::evaluate(const std::vector<std::size_t>& jobs, bool staged) {
  if (run_.is_out_of_time() && plan_.method.landing != Landing::buffer) {
    const std::scoped_lock lock{mutex_};
    queue_.stop("the time is up");
    --evaluating_;
    if (!staged) --committing_alone_;
    being_staged_.erase(jobs.front());
    return advance();
  }
  if (jobs.size() > 1) return load_together(jobs);
  staged ? stage(jobs.front()) : load(jobs.front());
}

void JobDispatcher::start_publish() {
  auto last = ready_.end();
  if (publishes_in_order_) {
    std::ranges::sort(ready_, {}, &Stages::job);
    if (!being_staged_.empty()) last = std::ranges::lower_bound(ready_, *being_staged_.begin(), {}, &Stages::job);
  }
  const bool worthwhile = ready_.size() >= group_size_ || evaluating_ == 0 || waited_enough_;
  if (publishing_ || committing_alone_ > 0 || last == ready_.begin() || !worthwhile) return;
  // The last job may run hooks over the whole schema, which fail on a stage that is being dropped.
  if (publishes_in_order_ && std::prev(last)->job() + 1 == plan_.jobs.size() && undropped_ > 0) return;
  auto end = ready_.begin();
  // Two jobs of one publish might both have a key.
  const std::size_t most = plan_.method.moving_key.empty() ? most_jobs_per_publish : 1;
  for (std::size_t size = 0; end != last && size < most; ++end) {
    size += std::max<std::size_t>(1, end->kept().size());
  }
  run_.scheduler.submit(Lane::publish, [this, group = std::vector(ready_.begin(), end)] { publish(group); });
  ready_.erase(ready_.begin(), end);
  publishing_ = true;
  waited_enough_ = !ready_.empty();
  ++publishes_;
}

void JobDispatcher::discard(const std::vector<Relation>& tables) {
  if (tables.empty()) return;
  undropped_ += tables.size();
  const auto workers = static_cast<std::size_t>(plan_.workers);
  for (const auto share : tables | std::views::chunk((tables.size() + workers - 1) / workers)) {
    run_.scheduler.submit(Lane::cleanup, [this, some = std::vector(share.begin(), share.end())] { drop(some); });
  }
}

JobResult& JobDispatcher::begin(std::size_t job) {
  JobResult& result = results_[job];
  result.worker = Scheduler::worker();
  result.started = run_.elapsed();
  result.stray_rows = 0;
  return result;
}

void JobDispatcher::succeed(std::size_t job, std::int64_t rows) {
  results_[job].status = Status::success;
  results_[job].rows = rows;
  run_.observer.job_finished(*plan_.model, results_[job]);
  if (neighbours_.feed != nullptr) neighbours_.feed->landed(plan_.jobs[job], writer_.commits());
  const std::scoped_lock lock{mutex_};
  queue_.succeeded();
}

void JobDispatcher::fail(std::size_t job, const Failure& failure) {
  results_[job].status = failure.status();
  results_[job].failure = failure;
  run_.observer.job_finished(*plan_.model, results_[job]);
  run_.note_failure();
  const std::scoped_lock lock{mutex_};
  // dbt tries each of its batches, however many have failed.
  if (publishes_in_order_ && failure.kind != ErrorKind::cancelled && failure.kind != ErrorKind::fenced) return;
  queue_.failed(job, failure);
}

void JobDispatcher::load(std::size_t job) {
  JobResult& result = begin(job);
  bool gave_way = false;
  try {
    writer_.load({job}, results_);
    succeed(job, result.rows);
  } catch (const std::exception&) {
    result.evaluate = run_.elapsed() - result.started - result.wait;
    const Failure failure = Failure::current();
    gave_way = plan_.mode == Mode::concurrent && failure.kind == ErrorKind::lock;
    if (!gave_way) fail(job, failure);
  }
  const std::scoped_lock lock{mutex_};
  if (gave_way) {
    staged_ = true;
    queue_.give_back({&job, 1}, true);
  }
  --committing_alone_;
  latest_job_time_ = run_.elapsed() - result.started;
  --evaluating_;
  advance();
}

void JobDispatcher::load_together(const std::vector<std::size_t>& jobs) {
  const Seconds began = run_.elapsed();
  std::size_t settled = 0;
  try {
    settled = writer_.load(jobs, results_);
    // On the worker's timeline they follow one another, and the last one pays for the commit.
    Seconds clock = began;
    for (const std::size_t job : jobs | std::views::take(settled)) {
      JobResult& result = begin(job);
      result.started = clock;
      clock += result.evaluate + result.wait + result.publish;
      if (job == jobs[settled - 1]) result.publish += run_.elapsed() - clock;
      succeed(job, result.rows);
    }
  } catch (const std::exception&) {
    // Most errors are one job's. Each is then tried alone, which finds that one and spares the rest.
    const Failure failure = Failure::current();
    if (!may_be_redone(failure.kind)) settled = jobs.size();
    for (const std::size_t job : jobs | std::views::take(settled)) {
      begin(job);
      fail(job, failure);
    }
  }
  const std::scoped_lock lock{mutex_};
  --committing_alone_;
  queue_.give_back(std::span{jobs}.subspan(settled), settled == 0);
  if (settled > 0) latest_job_time_ = (run_.elapsed() - began) / settled;
  --evaluating_;
  advance();
}

void JobDispatcher::stage(std::size_t job) {
  JobResult& result = begin(job);
  Stages stages = writer_.new_stages(job, result);
  std::optional<Failure> failure;
  try {
    writer_.stage(stages, result);
  } catch (const std::exception&) {
    failure = Failure::current();
  }
  result.evaluate = run_.elapsed() - result.started - result.wait;
  if (failure) fail(job, *failure);

  const std::scoped_lock lock{mutex_};
  --evaluating_;
  being_staged_.erase(job);
  if (failure) {
    discard(stages.all());
  } else {
    if (ready_.empty()) {
      run_.scheduler.remind(longest_wait_for_a_group, [this, publishes = publishes_] {
        const std::scoped_lock reminded{mutex_};
        if (publishes != publishes_) return;
        waited_enough_ = true;
        advance();
      });
    }
    ready_.push_back(std::move(stages));
  }
  advance();
}

void JobDispatcher::publish_together(const std::vector<Stages>& group) {
  const Seconds began = run_.elapsed();
  std::optional<Failure> failure;
  std::map<std::size_t, std::int64_t> rows;
  try {
    rows = writer_.publish(group);
  } catch (const std::exception&) {
    failure = Failure::current();
  }
  // The target may refuse one job's rows, as with a constraint. Halving finds it and spares the rest.
  if (failure && (failure->kind == ErrorKind::fatal || failure->kind == ErrorKind::out_of_spool) && group.size() > 1) {
    const auto middle = group.begin() + static_cast<std::ptrdiff_t>(group.size() / 2);
    publish_together({group.begin(), middle});
    publish_together({middle, group.end()});
    return;
  }
  for (const Stages& staged : group) {
    JobResult& result = results_[staged.job()];
    result.wait = began - result.started - result.evaluate;
    result.publish = run_.elapsed() - began;
    failure ? fail(staged.job(), *failure) : succeed(staged.job(), rows.at(staged.job()));
  }
}

void JobDispatcher::publish(const std::vector<Stages>& group) {
  publish_together(group);
  std::vector<Relation> tables;
  for (const Stages& staged : group) std::ranges::move(staged.all(), std::back_inserter(tables));
  const std::scoped_lock lock{mutex_};
  publishing_ = false;
  discard(tables);
  advance();
}

void JobDispatcher::drop(const std::vector<Relation>& tables) {
  writer_.drop(tables);
  const std::scoped_lock lock{mutex_};
  undropped_ -= tables.size();
  advance();
}

}  // namespace sluice
