#include "core/plan/forecast.hpp"

#include <algorithm>
#include <ranges>

namespace sluice {
namespace {

// For ordering work that has never been timed.
constexpr Seconds guess_for_a_view{0.5};
constexpr Seconds guess_for_a_query{5};
constexpr std::size_t most_peaks = 32;
// The same query's time varies with the warehouse's load and its caches.
constexpr Range<double> variation{0.7, 1.5};
// Reading the catalog and the ledger, the lease, the claims, and setting up sessions.
constexpr Range<std::int64_t> statements_per_run{2, 40};
constexpr int round_trips_per_run = 15;

bool has_work(const ModelPlan& plan) { return plan.destination != Destination::nowhere; }

/// What a model's parts take.
struct Cost {
  Timing timing;
  std::size_t jobs = 0;
  int workers = 1;

  [[nodiscard]] Seconds one_job() const { return jobs == 0 ? Seconds{} : timing.job + timing.commit; }
  /// On one thread.
  [[nodiscard]] Seconds work() const { return timing.fixed + all_jobs(); }
  /// With all the workers that it may have.
  [[nodiscard]] Seconds alone() const {
    Seconds longest = one_job();
    for (const Seconds slow : timing.slow | std::views::values) longest = std::max(longest, slow);
    return timing.fixed + std::max(longest, all_jobs() / workers);
  }

 private:
  [[nodiscard]] Seconds all_jobs() const {
    Seconds total = (timing.job * static_cast<double>(jobs)) + (jobs > 0 ? timing.commit : Seconds{});
    for (const Seconds slow : timing.slow | std::views::values) total += slow - timing.job;
    return total;
  }
};

/// The job whose window starts then. Jobs that are not cut by partition are in order.
const Job* job_at(const ModelPlan& plan, Instant start) {
  const auto start_of = [](const Job& job) { return job.window.instants.start; };
  const auto found = std::ranges::lower_bound(plan.jobs, start, {}, start_of);
  return !plan.by_partition && found != plan.jobs.end() && start_of(*found) == start ? &*found : nullptr;
}

Cost cost_of(const ModelPlan& plan, Seconds view, Seconds untimed_query) {
  if (!has_work(plan)) return {};
  if (plan.destination == Destination::view) return {{.fixed = view}};
  const Timing guess = plan.jobs.empty() ? Timing{.fixed = untimed_query} : Timing{.job = untimed_query};
  Cost cost{plan.timing.value_or(guess), plan.jobs.size(), plan.workers};
  std::erase_if(cost.timing.slow, [&](const auto& slow) { return job_at(plan, slow.first) == nullptr; });
  return cost;
}

std::vector<Cost> costs_of(const std::vector<ModelPlan>& plans, Seconds view = guess_for_a_view,
                           Seconds untimed_query = guess_for_a_query) {
  const auto cost = [&](const ModelPlan& plan) { return cost_of(plan, view, untimed_query); };
  return plans | std::views::transform(cost) | std::ranges::to<std::vector>();
}

/// When each model could start and end if threads were free.
std::vector<Range<Seconds>> earliest_times(const std::vector<Cost>& costs, const RunOrder& order, bool overlap) {
  std::vector<Range<Seconds>> times(costs.size());
  for (std::size_t i = 0; i < costs.size(); ++i) {
    auto& [start, end] = times[i];
    for (const Prerequisite& parent : order[i]) {
      const auto& [parent_start, parent_end] = times[parent.plan];
      start = std::max(start, overlap && parent.by_window ? parent_start + costs[parent.plan].one_job() : parent_end);
      end = std::max(end, parent_end + costs[i].one_job());
    }
    end = std::max(end, start + costs[i].alone());
  }
  return times;
}

Range<std::int64_t> statements_of(const ModelPlan& plan) {
  const Model& model = *plan.model;
  const auto count = [](std::size_t size) { return static_cast<std::int64_t>(size); };
  const std::int64_t configuring = count(model.grants.entries.size() + model.indexes.size());
  if (!has_work(plan)) return {0, 3 * configuring};
  const std::int64_t hooks = count(model.pre_hooks.size() + model.post_hooks.size());
  const std::int64_t extra = (6 * hooks) + (3 * configuring);
  if (plan.destination == Destination::view) return {1 + hooks, 1 + extra};
  if (plan.overwrites) return {1 + hooks, 2 + extra};

  const std::int64_t audits =
      count(model.audits.not_null.size() + model.audits.unique.size() + model.audits.sql.size());
  const Range<std::int64_t> swap = plan.builds_aside() ? Range<std::int64_t>{6, 28} : Range<std::int64_t>{};
  if (!plan.method.has_jobs()) return {1 + audits + swap.least + hooks, 5 + audits + swap.most + extra};

  const std::int64_t jobs = count(plan.jobs.size());
  const bool staged = plan.mode == Mode::staged || plan.method.landing == Landing::stage;
  const Range<std::int64_t> per_job = staged ? Range<std::int64_t>{1 + audits, 7 + audits} : Range<std::int64_t>{1, 2};
  constexpr std::int64_t per_commit = 4;
  const bool commits_alone = plan.mode != Mode::staged && !plan.shares_commits && !plan.one_commit;
  return {1 + (jobs * per_job.least) + (per_commit * (commits_alone ? jobs : 1)) + swap.least + hooks,
          10 + (count(model.inputs.size()) * (model.inherited_changes ? 4 : 1)) + (jobs * per_job.most) +
              (per_commit * (plan.one_commit ? 1 : jobs)) + swap.most + extra};
}

}  // namespace

Seconds Urgency::of(const Interval& window) const {
  Seconds most = typical;
  for (const auto& [peak, time] : peaks) {
    if (peak.overlaps(window)) most = std::max(most, time);
  }
  return most;
}

std::vector<Urgency> urgencies(const Project& project, const std::vector<ModelPlan>& plans, const RunOrder& order) {
  const std::vector<Cost> costs = costs_of(plans);
  // Until a model's turn, its element has the paths that follow it.
  std::vector<Urgency> all(plans.size());
  for (const std::size_t index : std::views::iota(std::size_t{0}, plans.size()) | std::views::reverse) {
    const Cost& cost = costs[index];
    const Urgency after = all[index];
    Urgency& own = all[index];
    own.typical += cost.one_job();
    for (Seconds& peak : own.peaks | std::views::values) peak += cost.one_job();
    for (const auto& [start, time] : cost.timing.slow) {
      const Interval& window = job_at(plans[index], start)->window.instants;
      own.peaks.emplace_back(window, time + after.of(window));
    }
    std::ranges::sort(own.peaks, std::greater{}, &std::pair<Interval, Seconds>::second);
    own.peaks.resize(std::min(own.peaks.size(), most_peaks));
    own.whole = std::max(cost.alone() + after.typical, own.of(all_time));

    for (const Prerequisite& parent : order[index]) {
      Urgency& before = all[parent.plan];
      before.typical = std::max(before.typical, parent.by_window ? own.typical : own.whole);
      for (const Upstream& path : parent.by_window ? parent.paths : std::vector<Upstream>{}) {
        const Calendar calendar = project.calendar(*plans[index].model);
        for (const auto& [window, time] : own.peaks)
          before.peaks.emplace_back(range_read(calendar, path, window), time);
      }
    }
  }
  return all;
}

std::vector<Seconds> likely_starts(const std::vector<ModelPlan>& plans, const RunOrder& order, int threads) {
  const std::vector<Cost> costs = costs_of(plans, Seconds{});
  std::vector<Seconds> starts;
  Seconds work_before{};
  for (const auto& [cost, times] : std::views::zip(costs, earliest_times(costs, order, false))) {
    starts.push_back(std::max(times.least, work_before / threads));
    work_before += cost.work();
  }
  return starts;
}

Estimate estimate(const Project& project, const ConnectionConfig& connection, const std::vector<ModelPlan>& plans,
                  int threads, Seconds round_trip) {
  Estimate result{.statements = statements_per_run};
  for (const ModelPlan& plan : plans) {
    const auto [least, most] = statements_of(plan);
    result.statements.least += least;
    result.statements.most += most;
    if (has_work(plan) && plan.destination != Destination::view && !plan.timing) result.untimed.push_back(plan.model);
  }

  const std::vector<Cost> costs = costs_of(plans, round_trip, Seconds{});
  const RunOrder order = run_order(project, plans);
  const auto duration = [&](bool overlap) {
    Seconds longest{};
    for (const Cost& cost : costs) longest += cost.work() / threads;
    for (const Range<Seconds>& times : earliest_times(costs, order, overlap)) longest = std::max(longest, times.most);
    return longest + (round_trips_per_run * round_trip);
  };
  result.duration = {duration(true) * variation.least, duration(false) * variation.most};
  if (connection.credits_per_hour) {
    const auto credits = [&](Seconds time) { return *connection.credits_per_hour * (time / std::chrono::hours{1}); };
    result.credits = {credits(result.duration.least), credits(result.duration.most)};
  }
  return result;
}

}  // namespace sluice
