#include "core/plan/planner.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/base/wording.hpp"
#include "core/plan/columns.hpp"
#include "core/plan/edits.hpp"
#include "core/plan/fingerprints.hpp"
#include "core/plan/kept_rows.hpp"
#include "core/plan/model_sql.hpp"
#include "core/plan/sharing.hpp"
#include "core/plan/warnings.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

void extend(Window& window, const Window& next) {
  window.instants.end = next.instants.end;
  window.wall_end = next.wall_end;
}

std::vector<Window> ranges_of(const std::vector<Job>& jobs) {
  std::vector<Window> windows;
  windows.reserve(jobs.size());
  for (const Job& job : jobs) windows.push_back(job.window);
  return join_neighbours(windows);
}

bool wants_full_refresh(const Model& model, const Request& request) {
  return model.full_refresh.value_or(request.full_refresh);
}

/// Whether this request, before it was stopped, wrote the table whole.
bool written_by(const ModelFacts& facts, const Request& request) {
  const auto& written = facts.history.written_whole;
  return facts.table.exists() && written && written->request == request.id &&
         !request.reloads.contains(facts.model.name);
}

Destination job_destination(const LoadMethod& method, const ModelFacts& facts, const Request& request) {
  const History& history = facts.history;
  if (history.rebuild && history.rebuild->request == request.id && facts.rebuild_table.exists()) {
    // Only a rebuild in windows can catch up with what the table has gained meanwhile.
    const bool is_current = method.by_window() || history.changed < history.rebuild->began;
    if (method.resumes_rebuilds() && is_current) return Destination::resumed_rebuild;
  }
  // An empty table left by a failed first load would make the next one incremental, and it would miss the old rows.
  if (facts.table.kind == TableKind::view) return Destination::rebuild;
  if (method.accumulates() && (!facts.table.exists() || facts.is_truncated || rebuilds_for_edit(facts, request)))
    return Destination::rebuild;
  const bool already_rebuilt = facts.table.exists() && history.rebuilt_by == request.id;
  if (method.removal == Removal::table) {
    const bool is_done = (already_rebuilt && !request.reloads.contains(facts.model.name)) || written_by(facts, request);
    return is_done ? Destination::nowhere : Destination::rebuild;
  }
  if (wants_full_refresh(facts.model, request) && !already_rebuilt) return Destination::rebuild;
  // An append that follows a redo would add the day's rows a second time.
  if (request.outdated && method.accumulates() && method.removal == Removal::nothing) return Destination::nowhere;
  return facts.table.exists() ? Destination::table : Destination::new_table;
}

/// What is left out stays outdated, and so needs no other record.
void take_newest_outdated(ModelPlan& plan, const Request& request) {
  const auto left = std::ssize(plan.batches) - request.max_batches.value_or(max_batches);
  if (left <= 0) return;
  // A model that reads itself can only go forwards.
  const auto first = plan.model->reads_itself ? plan.batches.end() - left : plan.batches.begin();
  plan.batches.erase(first, first + left);
  plan.warnings.push_back(formatted("--max-batches leaves {} for a later `sluice run --outdated`",
                                    counted_batches(static_cast<std::size_t>(left))));
}

/// A windowed copy has its source's primary key, and its rows without a time.
void plan_copy(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const bool is_first_snapshot = plan.starts_table && plan.kept.empty() && facts.source_holds_still &&
                                 plan.destination != Destination::table && request.shard.is_whole();
  if (facts.model.unique_key.empty() && !is_first_snapshot) plan.method.keep_unique(facts.model, facts.source_key);
  const auto holds_them = [](const OtherRunClaim& other) { return other.alive && other.windows.overlaps(no_time); };
  const bool is_done = facts.history.has_partition(request.id, std::string{every_partition}, no_time);
  plan.copies_timeless_rows =
      facts.has_timeless_rows &&
      (plan.builds_aside() || (!is_done && request.partitions.empty() && request.shard.index == 1 &&
                               std::ranges::none_of(facts.other_claims, holds_them)));
}

void plan_windows(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const TimeFacts time = facts.time_for(plan.destination);
  const Batching& batching = *facts.model.batching;
  check_zone(facts, time.coverage);
  plan.batches = due_batches(time, request, plan.builds_aside());
  plan_edit_and_doubt(plan, facts, request);
  plan_kept_rows(plan, facts, request);
  if (!facts.reach.failure.empty()) plan.failure = facts.reach.failure;
  if (request.outdated) take_newest_outdated(plan, request);
  if (plan.batches.empty() && kept_time(time, request.now).empty() && plan.destination == Destination::rebuild &&
      facts.table.exists()) {
    throw ConfigError{
        formatted("{}: no batch lies in the range, so a full refresh would empty the table; check the "
                  "dates against the model's `begin` and `end`",
                  time.model.name)};
  }
  if (facts.model.recipe) plan_copy(plan, facts, request);
  if (!plan.batches.empty()) {
    const Batch first = plan.batches.front();
    const bool is_earliest =
        first.window.instants.start <= batching.begin && time.coverage.within(first.window.instants).empty();
    share_batches(plan, facts, request);
    plan.starts_table =
        (plan.starts_table || is_earliest) && !plan.batches.empty() && plan.batches.front().id == first.id;
  }
  plan.jobs = group_into_jobs(plan.batches, static_cast<std::size_t>(batching.batches_per_query));
  const bool has_no_use =
      plan.destination == Destination::table || (plan.destination == Destination::new_table && request.outdated);
  if (plan.batches.empty() && !plan.copies_timeless_rows && has_no_use) plan.destination = Destination::nowhere;
}

/// Whether this request has already published the model's only job. Doing it again would append its rows twice.
bool done_in_one_job(const ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const bool continues = plan.destination == Destination::table || plan.destination == Destination::resumed_rebuild;
  return continues && !request.reloads.contains(facts.model.name) &&
         facts.history.has_partition(request.id, std::string{every_partition}, all_time);
}

void check_partition_flag(const ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const Model& model = facts.model;
  if (request.partitions.empty() || !plan.method.by_partition() || !plan.builds_aside()) return;
  throw ConfigError{formatted(
      "{}: --partition would leave the table with nothing else, because it is replaced as a "
      "whole: {}",
      model.name, plan.method.removal == Removal::table ? model.recipe->scope_reason : "this is a full refresh")};
}

void plan_jobs(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  plan.destination = job_destination(plan.method, facts, request);
  check_partition_flag(plan, facts, request);
  if (plan.reuse.is_reused) plan.destination = Destination::nowhere;
  if (!plan.method.by_window() && trusts_fingerprints(facts, request) && is_unchanged(facts.changes, facts.history)) {
    plan.destination = Destination::nowhere;
    if (!facts.changes.is_provisional) plan.notes.emplace_back("its inputs are as they were when it was loaded");
  }
  plan.starts_table = plan.destination != Destination::table && facts.time_for(plan.destination).coverage.empty() &&
                      (plan.destination != Destination::resumed_rebuild || !facts.history.landed.contains(request.id));
  if (plan.method.by_window()) {
    plan_windows(plan, facts, request);
  } else if (plan.destination != Destination::nowhere && !done_in_one_job(plan, facts, request)) {
    plan.jobs = {{.id = "all", .closed_until = all_time.end, .is_changed = trusts_fingerprints(facts, request)}};
  }
  if (!plan.method.by_window()) plan_edit_and_doubt(plan, facts, request);
  if (plan.method.by_window() || plan.method.by_partition()) {
    if (std::string why = why_batches_mix(facts.project, facts.model); !why.empty()) plan.failure = std::move(why);
  }
  plan.keeps_column_names = plan.method.removal == Removal::table && facts.table.kind == TableKind::table &&
                            facts.model.on_schema_change == OnSchemaChange::fail &&
                            !wants_full_refresh(facts.model, request);
  plan.ranges = ranges_of(plan.jobs);
  if (plan.method.removal == Removal::nothing && plan.destination == Destination::table && !plan.jobs.empty() &&
      request.resuming && !request.on_record && facts.history.forgot_landed) {
    plan.failure =
        "the request is so old that the ledger no longer shows whether it appended its rows; use `sluice run`";
  }
  if (plan.destination == Destination::table && plan.method.removal != Removal::nothing &&
      plan.method.removal != Removal::delegated && !facts.table.hidden_rows.empty()) {
    plan.failure = "old rows that Sluice cannot see would stay beside the new ones: " + facts.table.hidden_rows;
  }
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

bool is_unchanged_seed(const ModelFacts& facts, const Request& request) {
  const auto& written = facts.history.written_whole;
  return facts.model.seed && !request.full_refresh && facts.table.kind == TableKind::table && written &&
         facts.model.has_definition(written->definition);
}

void plan_table(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  if (is_unchanged_seed(facts, request)) {
    plan.reasons = {"the seed's file and settings are as they were when it was loaded"};
    return;
  }
  if (plan.reuse.is_reused) return;
  const bool done = written_by(facts, request);
  plan.destination = done ? Destination::nowhere : Destination::rebuild;
  plan.reasons = {done ? "this request has already built it" : "a table is built aside in one query, then swapped in"};
}

/// Whether the load changes rows that the model's readers will not read again by themselves.
bool restates_table(const ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const History& history = facts.history;
  if (facts.is_truncated) return true;
  if (history.definition.empty() && history.live.empty()) return false;
  if (plan.method.by_partition() && !request.partitions.empty()) return true;
  if (plan.method.removal != Removal::table && plan.destination != Destination::table) return true;
  if (plan.method.by_window()) return false;
  if (request.full_refresh && facts.model.event_time && !facts.model.seed && facts.model.full_refresh != false)
    return true;
  const auto brings_restatement = [&](const UpstreamState& input) {
    return !input.upstream.certain &&
           is_behind_restatement(input, history.read, history.read.of(input.key).version.value_or(history.changed));
  };
  return !facts.model.has_definition(history.definition) || !history.live.empty() ||
         std::ranges::any_of(facts.upstream, brings_restatement);
}

std::set<ClaimEpoch> hooks_owed(const ModelFacts& facts) {
  if (facts.model.post_hooks.empty() || !facts.table.exists()) return {};
  std::set<ClaimEpoch> owed = facts.history.hooks_owed;
  for (const OtherRunClaim& other : facts.other_claims) {
    if (other.alive) owed.erase(other.epoch);
  }
  return owed;
}

}  // namespace

std::vector<Job> group_into_jobs(const std::vector<Batch>& batches, std::size_t per_query) {
  std::vector<Job> jobs;
  for (const Batch& batch : batches) {
    const Interval& interval = batch.window.instants;
    if (jobs.empty() || jobs.back().batch_count == per_query || jobs.back().window.instants.end != interval.start ||
        jobs.back().compares != batch.compares) {
      jobs.push_back({.id = batch.id,
                      .window = batch.window,
                      .ended_until = interval.start,
                      .closed_until = interval.start,
                      .compares = batch.compares});
    } else {
      extend(jobs.back().window, batch.window);
      ++jobs.back().batch_count;
    }
    jobs.back().restates = jobs.back().restates || batch.restates;
    if (batch.ended && jobs.back().ended_until == interval.start) jobs.back().ended_until = interval.end;
    if (batch.closed && jobs.back().closed_until == interval.start) jobs.back().closed_until = interval.end;
  }
  return jobs;
}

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

bool wants_rebuild(const ModelFacts& facts, const Request& request) {
  const Destination destination = job_destination({.cut = Cut::window, .removal = Removal::batch}, facts, request);
  return destination == Destination::rebuild || destination == Destination::resumed_rebuild;
}

bool must_finish_swap(const ModelFacts& facts, const Request& request) {
  const auto& rebuild = facts.history.rebuild;
  if (!facts.model.is_incremental() || !rebuild || !rebuild->swapping) return false;
  if (std::ranges::any_of(facts.other_claims, &OtherRunClaim::alive)) return false;
  return !wants_full_refresh(facts.model, request) || rebuild->request == request.id;
}

bool may_be_never_loaded(const ModelFacts& facts, const Request& request) {
  if (!facts.table.exists() || !facts.history.live.empty() || !facts.history.landed.empty() ||
      !facts.other_claims.empty() || !request.shard.is_whole() || !facts.model.refusal.empty())
    return false;
  const LoadMethod method = load_method(facts.project, facts.model);
  return method.cut != Cut::none && job_destination(method, facts, request) == Destination::table;
}

ModelPlan plan_work(const ModelFacts& facts, const Request& request) {
  const Model& model = facts.model;
  if (!model.refusal.empty()) {
    throw ConfigError{model.where, formatted("{} cannot be run by Sluice: {}", model.name, model.refusal)};
  }
  ModelPlan plan;
  plan.model = &model;
  plan.reuse = facts.reuse;
  plan.method = load_method(facts.project, model);
  switch (plan.method.landing) {
    case Landing::view: plan_view(plan, facts, request); break;
    case Landing::build: plan_table(plan, facts, request); break;
    default: plan_jobs(plan, facts, request);
  }
  if (!model.batching && !facts.reach.failure.empty()) plan.failure = facts.reach.failure;
  plan_claim(plan, facts, request);
  plan_fingerprints(plan, facts, request);
  plan.restates = plan.destination != Destination::nowhere && restates_table(plan, facts, request);
  plan.hooks_owed = hooks_owed(facts);
  plan.timing = facts.history.timing;
  plan.threads_saturated = facts.threads_saturated;
  // These warnings suggest settings that dbt lacks.
  if (plan.method.has_jobs() && model.delegate == nullptr) add_job_warnings(plan, facts, request);
  add_adapter_warnings(plan, facts.capabilities());
  if (plan.destination == Destination::nowhere) return plan;
  const bool is_incremental = plan.destination == Destination::table;
  plan.starts_table = plan.starts_table || (is_incremental && facts.is_never_loaded);
  plan.pre_hooks = plan_pre_hooks(model, plan.method, facts.swapped_into.value_or(facts.relation), is_incremental);
  return plan;
}

}  // namespace sluice
