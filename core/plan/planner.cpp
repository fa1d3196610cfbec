#include "core/plan/planner.hpp"

#include <algorithm>
#include <limits>

#include <sluice/sdk/text.hpp>

#include "core/time/spelling.hpp"

namespace sluice {
namespace {

void extend(Window& window, const Window& next) {
  window.instants.end = next.instants.end;
  window.wall_end = next.wall_end;
}

std::vector<Job> group_into_jobs(const std::vector<Batch>& batches, std::size_t per_query) {
  std::vector<Job> jobs;
  for (const Batch& batch : batches) {
    const Interval& interval = batch.window.instants;
    if (jobs.empty() || jobs.back().batch_count == per_query || jobs.back().window.instants.end != interval.start) {
      jobs.push_back({.id = batch.id, .window = batch.window, .closed_until = interval.start});
    } else {
      extend(jobs.back().window, batch.window);
      ++jobs.back().batch_count;
    }
    if (batch.closed && jobs.back().closed_until == interval.start) jobs.back().closed_until = interval.end;
  }
  return jobs;
}

bool loaded_only_by(const Coverage& coverage, const std::string& request) {
  return !coverage.empty() &&
         std::ranges::all_of(coverage.within(), [&](const auto& each) { return each.load.request == request; });
}

bool wants_full_refresh(const Model& model, const Request& request) {
  return model.full_refresh.value_or(request.full_refresh);
}

Destination batched_destination(const ModelFacts& facts, const Request& request) {
  const History& history = facts.history;
  if (request.resuming && history.rebuild && history.rebuild->request == request.id && facts.rebuild_table.exists()) {
    return Destination::resumed_rebuild;
  }
  const bool already_rebuilt = request.resuming && facts.table.exists() && loaded_only_by(history.live, request.id);
  if (facts.table.kind == TableKind::view || (wants_full_refresh(facts.model, request) && !already_rebuilt)) {
    return Destination::rebuild;
  }
  return facts.table.exists() ? Destination::table : Destination::new_table;
}

/// What the destination holds before the plan runs.
const Coverage& coverage_before(Destination destination, const History& history) {
  static const Coverage nothing;
  if (destination == Destination::resumed_rebuild) return history.rebuild->coverage;
  return destination == Destination::rebuild || destination == Destination::new_table ? nothing : history.live;
}

void warn_about_inputs(ModelPlan& plan, const ModelFacts& facts) {
  for (const Input& input : facts.model.inputs) {
    const Node& node = facts.project.node(input);
    if (input.whole || node.event_time) continue;
    plan.warnings.push_back(
        formatted("{} has no event_time, so every batch reads all of it; set one, or add .render() if that is intended",
                  node.name));
  }
}

void warn_about_history(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  if (request.full_refresh && facts.model.full_refresh == false) {
    plan.warnings.emplace_back("--full-refresh does not apply: the model sets full_refresh = false");
  }
  if (facts.history.rebuild && plan.destination != Destination::resumed_rebuild) {
    plan.warnings.emplace_back("an unfinished rebuild is given up; only `sluice retry` would have continued it");
  }
  if (!coverage_after(plan, facts, request).all_loaded_with(facts.model.definition)) {
    plan.warnings.emplace_back(
        "the definition has changed since some batches were loaded; redo them with --full-refresh, or with "
        "--event-time-start and --event-time-end");
  }
}

void plan_batches(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const Model& model = facts.model;
  plan.destination = batched_destination(facts, request);
  const TimeFacts time{facts.project, model, coverage_before(plan.destination, facts.history), facts.upstream};
  plan.starts_table = plan.destination != Destination::table && time.coverage.empty();
  plan.batches = due_batches(time, request, plan.builds_aside());
  plan.jobs = group_into_jobs(plan.batches, static_cast<std::size_t>(model.batching->batches_per_query));

  if (plan.batches.empty() && plan.destination == Destination::rebuild && facts.table.exists()) {
    throw ConfigError{
        formatted("{}: no batch lies in the range, so a full refresh would empty the table; check the "
                  "dates against the model's `begin` and `end`",
                  model.name)};
  }
  if (plan.batches.empty() && plan.destination == Destination::table) plan.destination = Destination::nowhere;
  if (!plan.batches.empty()) warn_about_inputs(plan, facts);
  warn_about_history(plan, facts, request);
}

void plan_view(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  if (facts.table.kind == TableKind::table && !wants_full_refresh(facts.model, request)) {
    throw ConfigError{facts.model.where,
                      formatted("{} is a view, but the warehouse has a table of that name, whose rows would be lost; "
                                "set `materialized`, or pass --full-refresh to drop the table",
                                facts.model.name)};
  }
  plan.destination = Destination::view;
  plan.reasons = {"a view is one statement"};
}

void plan_table(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const auto& written = facts.history.written_whole;
  const bool done = request.resuming && facts.table.exists() && written && written->request == request.id;
  plan.destination = done ? Destination::nowhere : Destination::rebuild;
  plan.reasons = {done ? "this request has already built it" : "a table is built aside in one query, then swapped in"};
}

}  // namespace

std::vector<Window> join_neighbours(const std::vector<Window>& windows) {
  std::vector<Window> joined;
  for (const Window& window : windows) {
    if (joined.empty() || joined.back().instants.end != window.instants.start) {
      joined.push_back(window);
    } else {
      extend(joined.back(), window);
    }
  }
  return joined;
}

std::vector<Window> ModelPlan::ranges() const {
  std::vector<Window> windows;
  windows.reserve(jobs.size());
  for (const Job& job : jobs) windows.push_back(job.window);
  return join_neighbours(windows);
}

bool must_finish_swap(const Model& model, const History& history, const Request& request) {
  if (!model.batching || !history.rebuild || !history.rebuild->swapping) return false;
  return !wants_full_refresh(model, request) || history.rebuild->request == request.id;
}

ModelPlan plan_work(const ModelFacts& facts, const Request& request) {
  ModelPlan plan;
  plan.model = &facts.model;
  switch (facts.model.materialized) {
    case Materialization::view: plan_view(plan, facts, request); break;
    case Materialization::table: plan_table(plan, facts, request); break;
    case Materialization::incremental: plan_batches(plan, facts, request); break;
  }
  return plan;
}

void plan_mode(ModelPlan& plan, const ModelFacts& facts, const Request& request, const Capabilities& declared,
               const CapabilityOverrides& overrides, bool empty_in_range) {
  if (!facts.model.batching) return;
  const Table to_be_created;
  const Table& table = plan.destination == Destination::rebuild           ? to_be_created
                       : plan.destination == Destination::resumed_rebuild ? facts.rebuild_table
                                                                          : facts.table;
  ModeChoice choice = choose_mode({facts.model, request, declared, overrides, table, plan.jobs.size(), empty_in_range});
  choice.warnings.insert(choice.warnings.begin(), plan.warnings.begin(), plan.warnings.end());
  static_cast<ModeChoice&>(plan) = std::move(choice);
  plan.empty_in_range = empty_in_range;

  if (plan.builds_aside()) plan.reasons.emplace_back("the table is rebuilt aside, and replaced at the end");
  if (plan.jobs.size() < plan.batches.size()) {
    plan.reasons.push_back(
        formatted("batches_per_query joins {} batches into {} queries", plan.batches.size(), plan.jobs.size()));
  }
  if (plan.destination == Destination::table && facts.history.live.empty() && !empty_in_range && !request.has_range()) {
    plan.warnings.push_back(formatted("the table has rows but no ledger, so all {} batches since {} are loaded again",
                                      plan.batches.size(), date_text(plan.batches.front().window.wall_start)));
  }
}

Coverage coverage_after(const ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const Load planned{
      .epoch = std::numeric_limits<std::int64_t>::max(), .definition = facts.model.definition, .request = request.id};
  Coverage coverage = coverage_before(plan.destination, facts.history);
  if (plan.builds_aside()) {
    for (auto [interval, load] : coverage.within()) {
      load.epoch = planned.epoch;
      coverage.set(interval, load);
    }
  }
  for (const Window& range : plan.ranges()) coverage.set(range.instants, planned);
  return coverage;
}

}  // namespace sluice
