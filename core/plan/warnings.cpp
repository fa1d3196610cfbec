#include "core/plan/warnings.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/plan/model_sql.hpp"
#include "core/time/spelling.hpp"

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

void warn_about_keys(ModelPlan& plan, const Project& project, const Model& model) {
  // Which of several inputs have the column is known only from the warehouse.
  if (model.inputs.size() != 1) return;
  if (const std::string why = why_splitting_changes_rows(project, model, {0}); !why.empty()) {
    plan.warnings.push_back(
        formatted("the model {}, so a batch that is split by {} may give other rows than a whole one, and fails "
                  "instead; remove split_by, "
                  "or keep all rows that it compares under one value of that column",
                  why, model.split_by));
  }
}

/// The table is then rightly empty, but that is seldom what was meant.
void warn_about_unread_inputs(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const Batching& batching = *facts.model.batching;
  for (const InputReach& input : facts.reach.inputs) {
    const Extent& extent = input.extent;
    if (!input.shows_end || !input.shows_start || extent.first == all_time.end) continue;
    const bool is_too_late = extent.first >= std::min(request.now, batching.end.value_or(request.now));
    if (!is_too_late &&
        extent.last >= input.read_by(facts.project.calendar(facts.model), {batching.begin, request.now}).start)
      continue;
    plan.warnings.push_back(formatted(
        "{} has rows, but none in any window: its oldest {} is {}; check its event_time, and the model's `begin`",
        facts.project.node(input.input).name, input.time.column,
        timestamp_text(facts.project.zone.wall_clock(extent.first))));
  }
}

void warn_about_history(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  if (request.full_refresh && facts.model.full_refresh == false) {
    plan.warnings.emplace_back(
        facts.model.versioning
            ? "--full-refresh does not apply to a history; to erase it, set full_refresh = true for one run"
            : "--full-refresh does not apply: the model sets full_refresh = false");
  }
  const bool is_rebuilding =
      std::ranges::any_of(facts.other_claims, [](const OtherRunClaim& each) { return each.alive && each.rebuild; });
  if (facts.history.rebuild && !is_rebuilding && plan.destination != Destination::resumed_rebuild) {
    plan.warnings.emplace_back(plan.builds_aside()
                                   ? "an unfinished rebuild is given up, and this one takes its place"
                                   : "an unfinished rebuild waits; `sluice retry` continues it, and `sluice retry "
                                     "--abandon` gives it up");
  }
}

}  // namespace

void add_job_warnings(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  if (!plan.jobs.empty() && plan.method.cut != Cut::none && !plan.method.streams_rows) {
    warn_about_inputs(plan, facts);
    warn_about_keys(plan, facts.project, facts.model);
  }
  if (facts.model.recipe && !facts.model.batching && request.has_range() && !plan.jobs.empty()) {
    plan.warnings.emplace_back(
        "the recipe has no batch_size, so the time range does not apply, and all of its source is copied");
  }
  if (plan.starts_table && plan.method.by_window()) warn_about_unread_inputs(plan, facts, request);
  warn_about_history(plan, facts, request);
}

void add_adapter_warnings(ModelPlan& plan, const Capabilities& capabilities) {
  const Model& model = *plan.model;
  if (!model.grants.entries.empty() && !capabilities.grants)
    plan.failure =
        "grants are set, but this adapter cannot apply them, so the table might be open to others; remove "
        "`grants`, and set them in a post_hook";
  if (!model.indexes.empty() && !capabilities.indexes)
    plan.warnings.emplace_back("indexes are set, but this adapter does not make them");
}

}  // namespace sluice
