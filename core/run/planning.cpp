#include "core/run/planning.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/plan/warnings.hpp"
#include "core/recipe/recipe_rows.hpp"
#include "core/rows/delegated_rows.hpp"
#include "core/rows/model_rows.hpp"
#include "core/rows/render.hpp"
#include "core/rows/seed_rows.hpp"
#include "core/state/window_counts.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

constexpr std::size_t most_ranges_probed = 16;

Window span_of(const std::vector<Window>& ranges) {
  return {
      {ranges.front().instants.start, ranges.back().instants.end}, ranges.front().wall_start, ranges.back().wall_end};
}

bool has_row(Warehouse& warehouse, const CallOptions& call_options, const Relation& relation, const Table& table,
             const Slice& slice) {
  return warehouse.call(call_options,
                        [&](Session& session) { return sluice::has_row(session, relation, table.columns, slice); });
}

/// Whether the plan's destination has no rows in the ranges.
bool is_empty(const std::vector<Window>& ranges, const ModelPlan& plan, const ModelFacts& facts, Warehouse& warehouse,
              const CallOptions& call_options) {
  const Table& table = facts.table_for(plan.destination);
  if (ranges.empty() || !table.exists()) return true;
  if (table.columns.empty()) return false;
  const BatchColumns columns{facts.model, table.columns};
  // A shard has as many ranges as batches, so beyond a few they are asked about as one.
  const std::vector<Window> asked = ranges.size() <= most_ranges_probed ? ranges : std::vector{span_of(ranges)};
  return std::ranges::none_of(asked, [&](const Window& range) {
    return has_row(warehouse, call_options, facts.relation_for(plan.destination), table, columns.slice(range, nullptr));
  });
}

/// Whether the ledger shows a day's run to meet old rows. Asking the table could at best spare a DELETE.
bool redoes_windows(const ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const auto was_loaded = [](const Batch& batch) { return batch.why != Why::missing; };
  return request.is_plain() && !request.mode && !facts.model.mode && plan.destination == Destination::table &&
         std::ranges::any_of(plan.batches, was_loaded);
}

/// The plan's windows that the ledger lacks, unless they are only those that any day's run would find.
std::vector<Window> unrecorded_history(const ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  if (plan.destination != Destination::table || !request.is_plain() || facts.is_truncated) return {};
  std::vector<Window> missing;
  for (const Batch& batch : plan.batches) {
    if (batch.why == Why::missing) missing.push_back(batch.window);
  }
  if (missing.empty() || (facts.history.changed == 0 && facts.history.last_of_version_1 == 0)) return missing;
  // A window with only some of its partitions loaded has rows too, and must not be adopted.
  const bool routine = std::ssize(missing) <= facts.model.batching->lookback + 1 || plan.method.by_partition();
  return routine ? std::vector<Window>{} : missing;
}

/// Frozen windows are known by the ledger, so rows that it lacks would not be spared.
void check_frozen_are_recorded(ModelPlan& plan, const ModelFacts& facts, const Request& request, Warehouse& warehouse,
                               const CallOptions& call_options) {
  const Interval frozen{all_time.start, frozen_until(facts.project, facts.model, request.now)};
  if (frozen.empty() || facts.table.kind != TableKind::table || facts.table.columns.empty()) return;
  IntervalSet unrecorded;
  if (plan.builds_aside()) {
    unrecorded.add(frozen.within({facts.model.batching->begin, all_time.end}));
  } else if (!plan.method.by_partition() || facts.history.changed == 0) {
    // Otherwise they may be the rows of a window that has only some of its partitions.
    for (const Window& range : plan.ranges) unrecorded.add(range.instants.within(frozen));
  }
  unrecorded.remove_all(kept_time(facts.time_for(plan.destination), request.now));
  const BatchColumns columns{facts.model, facts.table.columns};
  for (const Interval& range : unrecorded.intervals()) {
    if (!has_row(warehouse, call_options, facts.relation, facts.table,
                 columns.slice(facts.project.calendar(facts.model).round_out(range), nullptr)))
      continue;
    plan.failure = formatted(
        "the table has rows before frozen_before that the ledger lacks; run `sluice adopt --select {}` to keep them",
        facts.model.name);
    return;
  }
}

void skip_empty_windows(ModelPlan& plan, const ModelFacts& facts, const Request& request, Warehouse& warehouse,
                        const CallOptions& call_options, JobSource* source) {
  if (!plan.method.by_window() || !facts.model.batching->skip_empty || plan.batches.empty() ||
      !request.partitions.empty())
    return;
  if (source == nullptr || facts.has_pending_parents)
    return plan.notes.push_back("its empty windows are found when it runs");
  std::vector<Window> windows;
  windows.reserve(plan.batches.size());
  for (const Batch& batch : plan.batches) windows.push_back(batch.window);
  IntervalSet empty = source->windows_without_input(windows, call_options);

  const auto keep_those_with_rows = [&](const Relation& relation, const Table& table) {
    std::erase_if(windows, [&](const Window& window) { return !empty.covers(window.instants); });
    if (table.kind != TableKind::table || find_column(table.columns, facts.model.event_time->column) == nullptr) return;
    const TimeColumn time{facts.model, table.columns, facts.model.batching->size.unit};
    const auto counts = warehouse.call(
        call_options, [&](Session& session) { return count_by_window(session, {relation}, time, windows); });
    for (const auto& [window, rows] : std::views::zip(windows, counts)) {
      if (rows > 0) empty.remove(window.instants);
    }
  };
  keep_those_with_rows(facts.relation, facts.table);
  if (plan.destination == Destination::resumed_rebuild)
    keep_those_with_rows(facts.relation_for(plan.destination), facts.rebuild_table);
  set_aside_empty(plan, empty);
}

void cut_by_range(ModelPlan& plan, const ModelFacts& facts, const Request& request, const CallOptions& call_options,
                  JobSource& source) {
  if (plan.method.cut != Cut::none || plan.jobs.size() != 1) return;
  if (const Ranges ranges = source.ranges(facts, request, call_options); ranges.ranges.size() > 1)
    plan_ranges(plan, ranges);
}

}  // namespace

std::unique_ptr<RowSource> make_row_source(const Project& project, const ModelPlan& plan, Warehouse& target,
                                           std::vector<InputTable> inputs, const Relation& destination) {
  if (plan.model->delegate != nullptr) return std::make_unique<DelegatedRows>(*plan.model->delegate, target);
  if (plan.model->seed) return make_seed_rows(project, *plan.model, target);
  if (plan.model->recipe) return make_recipe_rows(project, plan, target, std::move(inputs.front()));
  return std::make_unique<ModelRows>(project, plan, target, std::move(inputs), destination);
}

void cut_by_partition(ModelPlan& plan, const ModelFacts& facts, const Request& request, Warehouse& warehouse,
                      const CallOptions& call_options, JobSource& source, bool finds_gone) {
  if (!needs_listing(plan, request, source.reader().capabilities())) return;
  const bool may_join = may_join_partitions(plan, facts, request);
  if (may_join) plan.why_one_query = source.why_one_query(facts, call_options);
  if (!plan.why_one_query.empty()) return;
  const Window range = span_of(plan.ranges);
  const KeyedRows rows = source.partitioned_rows(range, call_options);
  PartitionFacts partitions;
  try {
    partitions.present = list_partitions(rows, call_options);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::unsupported || !may_join) throw;
    plan.why_one_query = formatted("one query reads every partition, since {}", error.what());
    return;
  }
  if (finds_gone) {
    const BatchColumns columns{facts.model, facts.table_for(plan.destination).columns};
    const Select held{.relation = facts.relation_for(plan.destination), .where = columns.slice(range, nullptr)};
    partitions.gone = list_gone({warehouse, held, columns.key()}, rows, partitions.present, call_options);
  }
  plan_partitions(plan, facts, request, partitions);
}

ModelPlan make_plan(const ModelFacts& facts, const Request& request, Warehouse& warehouse,
                    const CallOptions& call_options, const std::function<RowSource*(ModelPlan&)>& open_source) {
  const Model& model = facts.model;
  ModelPlan plan = plan_work(facts, request);
  add_adapter_warnings(plan, warehouse.capabilities());
  check_frozen_are_recorded(plan, facts, request, warehouse, call_options);
  // A first load that failed has left an empty table behind.
  if (may_start_table(plan, facts) && request.shard.is_whole()) {
    plan.starts_table = !has_row(warehouse, call_options, facts.relation, facts.table, {});
  }
  if (plan.destination != Destination::nowhere) {
    plan.pre_hooks =
        plan_pre_hooks(model, plan.method, warehouse.relation_of(model), plan.destination == Destination::table);
  }
  RowSource* const opened = open_source(plan);

  JobSource* const source = opened != nullptr && plan.method.has_jobs() ? opened->by_job() : nullptr;
  skip_empty_windows(plan, facts, request, warehouse, call_options, source);
  const bool empty =
      plan.method.removal != Removal::batch ||
      (!redoes_windows(plan, facts, request) && is_empty(plan.ranges, plan, facts, warehouse, call_options));
  if (source != nullptr) {
    cut_by_partition(plan, facts, request, warehouse, call_options, *source, !empty);
    cut_by_range(plan, facts, request, call_options, *source);
    source->expect(plan, facts, request, call_options);
  }
  if (plan.copies_timeless_rows) add_timeless_job(plan);
  plan.partitions_unlisted = source == nullptr;
  plan_mode(plan, facts, request, warehouse.declared(), warehouse.config().capabilities, empty);
  if (source != nullptr) plan_spool(plan, facts, source->reader().capabilities(), source->row_bytes());

  const std::vector<Window> unrecorded = unrecorded_history(plan, facts, request);
  if (!empty && !facts.table.columns.empty() &&
      !is_empty(join_neighbours(unrecorded), plan, facts, warehouse, call_options)) {
    plan.warnings.push_back(
        formatted("the table has rows but no ledger entries for them, so {} batches since {} are loaded "
                  "again; to keep those rows instead, run `sluice adopt --select {}` first",
                  unrecorded.size(), date_text(unrecorded.front().wall_start), model.name));
  }
  return plan;
}

}  // namespace sluice
