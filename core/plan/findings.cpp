#include "core/plan/findings.hpp"

#include <sluice/sdk/text.hpp>

#include "core/base/wording.hpp"
#include "core/plan/columns.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

void set_aside_empty(ModelPlan& plan, const IntervalSet& empty) {
  const auto rest = std::ranges::stable_partition(
      plan.batches, [&](const Batch& batch) { return !empty.covers(batch.window.instants); });
  if (rest.empty()) return;
  plan.notes.push_back(formatted("{} with no input and no old rows {} recorded without a query",
                                 counted_batches(rest.size()), rest.size() == 1 ? "is" : "are"));
  plan.empty_jobs = group_into_jobs({rest.begin(), rest.end()}, max_batches);
  plan.batches.erase(rest.begin(), rest.end());
  plan.jobs = group_into_jobs(plan.batches, static_cast<std::size_t>(plan.model->batching->batches_per_query));
}

/// The rows of the jobs' partitions, or all rows if no short condition picks those.
Slice slice_of_all(const std::vector<Job>& jobs, const Column& key) {
  constexpr std::size_t most_values = 200;
  std::vector<std::string> values;
  for (const Job& job : jobs) {
    const std::vector<std::string>& spellings = job.partition->spellings.front();
    if (spellings.empty() || values.size() == most_values) return {};
    values.push_back(spellings.front());
  }
  return {{.column = key, .value = values.front(), .alternatives = {values.begin() + 1, values.end()}}};
}

void cut_jobs(ModelPlan& plan, const ModelFacts& facts, const Request& request, const SourceFindings& source) {
  if (source.partitions) plan_partitions(plan, facts, request, *source.partitions);
  if (source.ranges.ranges.size() > 1) plan_ranges(plan, source.ranges);
  if (std::ranges::count(plan.jobs, false, &Job::gone) < 2) return;
  if (source.read_once_by) {
    const bool takes_some = !request.partitions.empty() || facts.model.inherited_changes || request.resuming;
    const auto rows =
        std::make_shared<const Slice>(takes_some ? slice_of_all(plan.jobs, *source.read_once_by) : Slice{});
    for (Job& job : plan.jobs) job.shared_read = rows;
  } else if (!source.why_no_snapshot.empty()) {
    plan.notes.push_back(
        formatted("its queries do not read from one snapshot, as {}; a row that changes meanwhile may be copied "
                  "twice or missed",
                  source.why_no_snapshot));
  }
}

void add_timeless_job(ModelPlan& plan) {
  if (plan.copies_timeless_rows)
    plan.jobs.push_back({.id = "no time", .window = {no_time}, .closed_until = no_time.end});
}

// The ledger's record then comes later, and may be lost. That must cost only work, which it does unless the load
// restates the table or ends a swap.
bool may_overwrite(const ModelPlan& plan, const ModelFacts& facts) {
  const Model& model = facts.model;
  const History& history = facts.history;
  const bool is_plain = !model.seed && model.audits.empty() && !model.hybrid && model.cluster_by.empty() &&
                        model.indexes.empty() && facts.table.kind != TableKind::view && !facts.table.hybrid;
  // A new table would have the schema's default grants for a moment.
  if (!facts.table.exists() && !model.grants.entries.empty()) return false;
  const bool only_ever_whole = history.written_whole || history.changed + history.last_of_version_1 == 0;
  return plan.destination == Destination::rebuild && is_plain && only_ever_whole && !plan.restates &&
         history.interrupted_swap.empty() && !history.rebuild;
}

void plan_schedule(ModelPlan& plan, const ModelFacts& facts, const Request& request, bool is_empty_in_range) {
  LoadMethod& method = plan.method;
  // A hybrid table enforces its key, so a row that has moved fails its batch.
  const Table& written = facts.table_for(plan.destination);
  if (!method.moving_key.empty() && facts.model.hybrid && !facts.model.unique_key.empty() &&
      facts.capabilities().hybrid_tables && (written.hybrid || !written.exists())) {
    method.moving_key.clear();
    if (facts.model.audits.empty()) method.landing = Landing::direct;
  }
  if (method.removal == Removal::batch ? is_empty_in_range && !plan.copies_timeless_rows
                                       : method.removal == Removal::keys && plan.starts_table) {
    method.removal = Removal::nothing;
  }

  const bool is_routine = request.is_routine() && plan.destination == Destination::table && facts.other_claims.empty();
  const ModeChoice choice =
      choose_mode({facts.model, method, request, facts.declared, facts.overrides, written, plan.jobs.size(),
                   is_routine ? plan.timing : std::nullopt, facts.threads_saturated});
  static_cast<Schedule&>(plan) = static_cast<const Schedule&>(choice);
  plan.reasons = choice.reasons;
  plan.warnings.insert(plan.warnings.end(), choice.warnings.begin(), choice.warnings.end());
  if (!plan.jobs.empty() && plan.kept.empty()) plan.jobs.front().first = true;
}

void explain_jobs(ModelPlan& plan, const ModelFacts& facts, const std::optional<SourceFindings>& source) {
  const LoadMethod& method = plan.method;
  if (source && !source->why_one_query.empty()) {
    plan.reasons.push_back(source->why_one_query);
  } else if (method.by_partition() && !plan.by_partition && !plan.jobs.empty()) {
    plan.reasons.emplace_back(source ? "without partition_pushdown, one query reads every partition"
                                     : "its partitions are listed when it runs, and may change this");
  }
  if (plan.by_partition && method.partitions_need_own_jobs && !method.streams_rows &&
      !facts.capabilities().partition_pushdown) {
    plan.reasons.emplace_back(
        "each partition is a query even without partition_pushdown, as one query might give other rows");
  }
  if (facts.model.recipe) plan.reasons.insert(plan.reasons.begin(), facts.model.recipe->scope_reason);
  if (plan.builds_aside()) plan.reasons.emplace_back("the table is rebuilt aside, and replaced at the end");
  if (plan.jobs.size() < plan.batch_count()) {
    plan.reasons.push_back(
        formatted("batches_per_query joins {} batches into {} queries", plan.batch_count(), plan.jobs.size()));
  }
}

void report(ModelPlan& plan, const Findings& found) {
  const std::string& name = plan.model->name;
  if (found.has_unrecorded_frozen_rows) {
    plan.failure = formatted(
        "the table has rows before frozen_before that the ledger lacks; run `sluice adopt --select {}` to keep them",
        name);
  }
  plan.unchecked = found.columns.unchecked;
  plan.has_other_columns = !found.columns.failure.empty();
  if (plan.has_other_columns) plan.failure = found.columns.failure;
  plan.warnings.insert(plan.warnings.end(), found.columns.changes.begin(), found.columns.changes.end());
  if (found.unrecorded.empty()) return;
  plan.warnings.push_back(
      formatted("the table has rows but no ledger entries for them, so {} batches since {} are loaded "
                "again; to keep those rows instead, run `sluice adopt --select {}` first",
                found.unrecorded.size(), date_text(found.unrecorded.front().wall_start), name));
}

}  // namespace

ModelPlan complete_plan(ModelPlan plan, const ModelFacts& facts, const Request& request, const Findings& found) {
  report(plan, found);
  if (!plan.method.has_jobs()) {
    plan.overwrites = facts.capabilities().overwrites && may_overwrite(plan, facts);
    if (plan.overwrites) plan.reasons = {"a plain table is replaced by one statement"};
    return plan;
  }
  if (found.empty_windows) {
    set_aside_empty(plan, *found.empty_windows);
  } else {
    plan.notes.emplace_back("its empty windows are found when it runs");
  }
  if (found.source) cut_jobs(plan, facts, request, *found.source);
  add_timeless_job(plan);
  plan_schedule(plan, facts, request, found.is_empty_in_range);
  explain_jobs(plan, facts, found.source);
  if (found.source) plan_spool(plan, facts, found.source->reader, found.source->row_bytes);
  return plan;
}

ModelPlan plan_comparison(const Work& work, const ModelFacts& facts, const Request& request,
                          const SourceFindings& source) {
  ModelPlan plan{work};
  cut_jobs(plan, facts, request, source);
  add_timeless_job(plan);
  plan.workers = request.threads;
  plan_spool(plan, facts, source.reader, source.row_bytes);
  return plan;
}

}  // namespace sluice
