#include "core/plan/warnings.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/plan/separable.hpp"

namespace sluice {
namespace {

void warn_about_inputs(ModelPlan& plan, const ModelFacts& facts) {
  for (const Input& input : facts.model.inputs) {
    const Node& node = facts.project.node(input);
    const bool by_time = facts.model.batching && node.event_time;
    if (input.whole || by_time || shares_partition_key(facts.model, input, node)) continue;
    plan.warnings.push_back(
        formatted("{} has no {}, so every batch reads all of it; set one, or add .render() if that is intended",
                  node.name, facts.model.batching ? "event_time" : "matching partition_key"));
  }
}

void warn_about_keys(ModelPlan& plan, const Model& model) {
  if (const std::string why = why_splitting_changes_rows(model); !why.empty()) {
    plan.warnings.push_back(
        formatted("the model {}, so a batch that is split by {} may give other rows than a whole one; remove split_by, "
                  "or keep all rows that it compares under one value of that column",
                  why, model.split_by));
  }
  const auto in_key = [&](const std::string& column) { return has_name(model.unique_key, column); };
  const bool key_fixes_batch =
      (!model.batching || in_key(model.event_time->column)) && std::ranges::all_of(model.read_key(), in_key);
  if (model.unique_key.empty() || key_fixes_batch || model.hybrid) return;
  plan.warnings.push_back(formatted(
      "unique_key ({}) is not enforced across batches: a row that moves to another batch is there twice until its old "
      "batch is loaded again. Use the merge strategy if rows move, and otherwise remove unique_key",
      join(model.unique_key, ", ")));
}

void warn_about_history(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  if (request.full_refresh && facts.model.full_refresh == false) {
    plan.warnings.emplace_back("--full-refresh does not apply: the model sets full_refresh = false");
  }
  const bool is_rebuilding =
      std::ranges::any_of(facts.rivals, [](const Rival& each) { return each.alive && each.rebuild; });
  if (facts.history.rebuild && !is_rebuilding && plan.destination != Destination::resumed_rebuild) {
    plan.warnings.emplace_back(plan.builds_aside()
                                   ? "an unfinished rebuild is given up, and this one takes its place"
                                   : "an unfinished rebuild waits; `sluice retry` continues it, and `sluice retry "
                                     "--abandon` gives it up");
  }
  if (!plan.method.by_window() && !plan.method.accumulates()) return;
  const History after = state_after(plan, facts, request).history;
  const TimeFacts time{facts.project, facts.model, after.live, facts.upstream, nullptr, &after.live, &facts.changes};
  if (plan.method.by_window() && !request.outdated) {
    IntervalSet outdated = outdated_time(facts.model, after.live);
    outdated.remove_all(frozen_time(time, request.now));
    if (!outdated.empty()) {
      plan.warnings.push_back(
          formatted("the definition has changed since some batches were loaded; redo them with --outdated or "
                    "--full-refresh, or keep them with `sluice adopt --accept --select {}`",
                    facts.model.name));
    }
  }
  if (plan.method.accumulates() && plan.destination == Destination::table &&
      has_outdated_rows(facts.model, facts.history)) {
    plan.warnings.push_back(
        formatted("the definition has changed since some rows were loaded; redo them with --full-refresh, or keep them "
                  "with `sluice adopt --accept --select {}`",
                  facts.model.name));
  }
  const Restatements doubts = doubts_about(time, after, request.now);
  if (!doubts.time.empty()) plan.warnings.push_back(doubt_message(facts.project, facts.model, doubts));
}

}  // namespace

void add_job_warnings(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  if (!plan.jobs.empty() && plan.method.cut != Cut::none && !plan.method.streams_rows) {
    warn_about_inputs(plan, facts);
    warn_about_keys(plan, facts.model);
  }
  if (facts.model.recipe && !facts.model.batching && request.has_range() && !plan.jobs.empty()) {
    plan.warnings.emplace_back(
        "the recipe has no batch_size, so the time range does not apply, and all of its source is copied");
  }
  warn_about_history(plan, facts, request);
}

void add_adapter_warnings(ModelPlan& plan, const Capabilities& capabilities) {
  const Model& model = *plan.model;
  if (!model.grants.entries.empty() && !capabilities.grants)
    plan.warnings.emplace_back("grants are set, but this adapter does not apply them");
  if (!model.indexes.empty() && !capabilities.indexes)
    plan.warnings.emplace_back("indexes are set, but this adapter does not make them");
}

}  // namespace sluice
