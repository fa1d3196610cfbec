#include "core/plan/edits.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/wording.hpp"
#include "core/template/sql_words.hpp"

namespace sluice {
namespace {

std::string with_duration(std::string work, const ModelFacts& facts, std::size_t jobs) {
  const std::optional<Timing>& timing = facts.history.timing;
  if (!timing || !facts.model.batching) return work;
  return formatted("{} in about {} of query time", work,
                   duration_text((timing->job + timing->commit) * static_cast<double>(jobs)));
}

std::string edit_message(const Model& model, const std::string& redo) {
  std::string choices;
  if (!redo.empty()) choices = formatted("\n  `sluice run --outdated --select {}+` {}", model.name, redo);
  return formatted(
      "its definition has changed, and loading on would mix the rows of two definitions. Choose:{}"
      "\n  `sluice adopt --accept --select {}` loads nothing, and keeps the old rows as they are"
      "\nTo choose once for every edit, set on_edit = {}\"forward\"",
      choices, model.name, model.full_refresh == false ? "" : "\"redo\" or ");
}

void check_windows(ModelPlan& plan, const ModelFacts& facts, const Request& request, const IntervalSet& replaced) {
  const Model& model = facts.model;
  IntervalSet old = outdated_windows(facts.time_for(Destination::table), request.now);
  if (old.empty()) return;
  old.remove_all(replaced);
  plan.redoes_edit = old.empty() || request.outdated;
  if (plan.redoes_edit || model.on_edit != OnEdit::stop) return;
  const Calendar calendar = facts.project.calendar(model);
  std::size_t count = 0;
  for (const Interval& range : old.intervals()) count += calendar.windows(range, max_batches).size();
  if (model.has_definition(facts.history.redo)) {
    return plan.notes.push_back(formatted("the redo after its edit has {} to go", counted_batches(count)));
  }
  std::string redo = with_duration("loads " + counted_batches(count) + " again", facts, count);
  if (!facts.reach.purge.kept.empty()) redo += "; those that the input no longer reaches keep their old rows";
  plan.failure = edit_message(model, redo);
}

void check_edit(ModelPlan& plan, const ModelFacts& facts, const Request& request, const IntervalSet& replaced) {
  const Model& model = facts.model;
  const History& history = facts.history;
  if (plan.method.by_window()) return check_windows(plan, facts, request, replaced);
  if (plan.builds_aside() || model.on_edit == OnEdit::forward) return;
  if (plan.method.accumulates() && has_outdated_rows(model, history)) {
    plan.failure = edit_message(model, model.full_refresh == false
                                           ? ""
                                           : "builds the table again, from only the rows that its inputs have now");
  } else if (plan.method.by_partition() && !request.partitions.empty() && !history.definition.empty() &&
             !model.has_definition(history.definition)) {
    plan.failure = formatted(
        "its definition has changed, and --partition would mix the rows of two definitions; load all of it with "
        "`sluice run --select {}`",
        model.name);
  }
}

/// Whether each run reads all of the inputs, so that only rows which it no longer gives can be left over.
}  // namespace

bool merges_everything(const ModelPlan& plan, const Model& model) {
  return plan.method.removal == Removal::keys && !model.reads_itself &&
         code_words(model.sql, model.relation, true, true) == code_words(model.sql, model.relation, false, true);
}

bool rebuilds_for_edit(const ModelFacts& facts, const Request& request) {
  const Model& model = facts.model;
  return (request.outdated || model.on_edit == OnEdit::redo) && model.full_refresh != false &&
         has_outdated_rows(model, facts.history);
}

void plan_edit_and_doubt(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  if (facts.table.kind != TableKind::table || facts.is_truncated || facts.model.delegate != nullptr) return;
  IntervalSet replaced;
  if (plan.builds_aside()) {
    replaced.add(all_time);
    if (request.has_range() && plan.method.by_window() && !request.allow_erase) {
      replaced = {};
      replaced.add(rebuilt_time(facts.time_for(plan.destination), request));
    }
  } else if (!plan.method.by_partition() || request.partitions.empty()) {
    for (const Batch& batch : plan.batches) replaced.add(batch.window.instants);
  }
  check_edit(plan, facts, request, replaced);

  Restatements doubts = doubts_about(facts.time_for(Destination::table), facts.history, request.now);
  doubts.time.remove_all(replaced);
  // A redo that is under way will reach these too.
  if (plan.method.by_window() && request.outdated)
    doubts.time.remove_all(outdated_time(facts.model, facts.history.live));
  plan.doubt = doubt_message(facts.model, doubts);
  plan.may_settle_doubt = !plan.doubt.empty() && !plan.jobs.empty() && merges_everything(plan, facts.model);
}

std::vector<std::size_t> outdated_selection(const Project& project, const std::vector<std::size_t>& selected,
                                            const std::function<bool(const Model&)>& exists,
                                            const std::function<bool(const Model&)>& outdated) {
  const std::vector<Model>& models = project.models;
  std::vector<bool> is_selected(models.size());
  for (const std::size_t index : selected) is_selected[index] = true;
  std::vector<bool> is_affected(models.size());
  std::vector<bool> is_wanted(models.size());
  for (std::size_t index = 0; index < models.size(); ++index) {
    const auto affects = [&](const Input& input) {
      return input.kind == Input::Kind::model && is_affected[input.index];
    };
    is_affected[index] =
        std::ranges::any_of(models[index].inputs, affects) || (is_selected[index] && outdated(models[index]));
    is_wanted[index] = is_affected[index] && is_selected[index] && exists(models[index]);
  }
  for (std::size_t index = models.size(); index-- > 0;) {
    for (const Input& input : models[index].inputs) {
      if (!is_wanted[index] || input.kind != Input::Kind::model) continue;
      const Model& parent = models[input.index];
      if (parent.refusal.empty() && (parent.materialized == Materialization::view || !exists(parent)))
        is_wanted[input.index] = true;
    }
  }
  return std::views::iota(std::size_t{0}, models.size()) |
         std::views::filter([&](std::size_t index) { return is_wanted[index]; }) | std::ranges::to<std::vector>();
}

bool is_outdated(const Project& project, const Model& model, const History& history, const Request& request) {
  if (model.materialized == Materialization::view) return false;
  if (history.rebuilt_by == request.id || (history.written_whole && history.written_whole->request == request.id))
    return true;
  if (!model.batching) {
    if (load_method(project, model).accumulates()) return has_outdated_rows(model, history);
    return !history.definition.empty() && !model.has_definition(history.definition);
  }
  return std::ranges::any_of(history.live.within(), [&](const Coverage::Stretch& stretch) {
    return stretch.load.request == request.id || !model.has_definition(stretch.load.definition);
  });
}

}  // namespace sluice
