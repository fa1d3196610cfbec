#include "core/upkeep/trial.hpp"

#include "core/plan/columns.hpp"
#include "core/project/target.hpp"
#include "core/state/orphans.hpp"
#include "core/state/unfinished.hpp"

namespace sluice {
namespace {

std::string latest_definition(const History& history) {
  const std::vector<Coverage::Stretch> loads = history.live.within();
  if (loads.empty()) return history.accepted_definition.empty() ? history.definition : history.accepted_definition;
  return std::ranges::max(loads, {}, [](const Coverage::Stretch& each) { return each.load.version; }).load.definition;
}

bool is_number(const Column& column) {
  return column.kind == TypeKind::integer || column.kind == TypeKind::decimal || column.kind == TypeKind::floating;
}

class Differ {
 public:
  Differ(const Project& project, Warehouse& warehouse, Catalog& catalog, const std::vector<Model>& production)
      : project_{project}, warehouse_{warehouse}, catalog_{catalog}, production_{production} {}

  void compare(std::size_t index, TableDiff& diff) {
    const Model& model = project_.models[index];
    const Relation trial = warehouse_.relation_of(model);
    const Relation live = warehouse_.relation_of(production_[index]);
    if (!catalog_.listed(trial).exists())
      throw Error{ErrorKind::not_found, "it has not been built here; `sluice run --select state:modified+` builds it"};
    if (const std::string built = latest_definition(listed_history(warehouse_, catalog_, model));
        model.materialized != Materialization::view && !built.empty() && !built.starts_with(model.definition))
      throw Error{ErrorKind::fatal,
                  "it was edited after it was built here; `sluice run --select state:modified+` builds it again"};
    diff.is_new = !catalog_.listed(live).exists();
    if (diff.is_new) return;
    diff.windows = common_time(index);
    if (diff.windows && !model.event_time) {
      diff.windows.reset();
      diff.note = "its inputs were built for only some windows, and it has no event_time to compare just those";
    }
    if (diff.windows && diff.windows->empty())
      throw Error{ErrorKind::fatal, "no window has been loaded both here and in production"};
    warehouse_.call({}, [&](Session& session) {
      ComparedRows after{.columns = columns_of(session, trial)};
      ComparedRows before{.columns = columns_of(session, live)};
      after.query = rows_of(session, model, trial, after.columns, diff.windows);
      before.query = rows_of(session, model, live, before.columns, diff.windows);
      pair_columns(before.columns, after.columns, diff);
      if (!after.columns.empty()) diff.details.add(session, after, before);
    });
  }

 private:
  /// Nothing if the trial has all of the time that production has.
  std::optional<IntervalSet> common_time(std::size_t index) {
    if (const auto known = common_.find(index); known != common_.end()) return known->second;
    const Model& model = project_.models[index];
    std::optional<IntervalSet> common;
    const auto narrow = [&](const IntervalSet& time) {
      IntervalSet outside = common.value_or(time);
      outside.remove_all(time);
      common = common.value_or(time);
      common->remove_all(outside);
    };
    if (model.refusal.empty() && model.batching) {
      const IntervalSet live = listed_history(warehouse_, catalog_, production_[index]).live.time();
      narrow(listed_history(warehouse_, catalog_, model).live.time());
      if (!live.empty()) narrow(live);
    }
    for (const Input& input : model.inputs) {
      if (!model.refusal.empty() || model.batching || input.kind != Input::Kind::model) continue;
      const auto time = common_time(input.index);
      if (time && *time != listed_history(warehouse_, catalog_, production_[input.index]).live.time()) narrow(*time);
    }
    return common_[index] = common;
  }

  std::string rows_of(Session& session, const Model& model, const Relation& table, const std::vector<Column>& columns,
                      const std::optional<IntervalSet>& windows) const {
    if (!windows) return session.select_sql({table});
    const TimeColumn time{model, columns, Unit::year};
    const Calendar calendar{project_.zone, {1, Unit::day}, Instant{}};
    return join(windows->intervals(), " UNION ALL ", [&](const Interval& window) {
      return session.select_sql({.relation = table, .where = time.slice(calendar.part(window))});
    });
  }

  /// Leaves on each side the columns whose values can be compared, in the same order.
  static void pair_columns(std::vector<Column>& before, std::vector<Column>& after, TableDiff& diff) {
    diff = {.model = diff.model, .windows = diff.windows, .note = diff.note};
    for (const Column& column : before) {
      if (find_column(after, column.name) == nullptr) diff.removed_columns.push_back(column);
    }
    const std::vector<Column> old_columns = std::exchange(before, {});
    for (const Column& column : std::exchange(after, {})) {
      const Column* const old = find_column(old_columns, column.name);
      if (old == nullptr) diff.added_columns.push_back(column);
      if (old == nullptr) continue;
      if (old->type != column.type) diff.retyped_columns.emplace_back(*old, column);
      const bool is_comparable = old->type == column.type || (is_number(*old) && is_number(column)) ||
                                 (old->kind == column.kind && column.kind != TypeKind::other);
      if (!is_comparable) continue;
      if (has_name(diff.model->unique_key, column.name)) diff.details.key.push_back(after.size());
      diff.details.columns.push_back(column.name);
      before.push_back(*old);
      after.push_back(column);
    }
    if (diff.details.key.size() != diff.model->unique_key.size()) diff.details.key.clear();
  }

  const Project& project_;
  Warehouse& warehouse_;
  Catalog& catalog_;
  const std::vector<Model>& production_;
  std::map<std::size_t, std::optional<IntervalSet>> common_;
};

}  // namespace

bool is_modified(const Project& project, const Warehouse& warehouse, Catalog& catalog, const Model& production) {
  const bool is_view = production.materialized == Materialization::view;
  if (catalog.listed(warehouse.relation_of(production)).kind != (is_view ? TableKind::view : TableKind::table))
    return true;
  const std::optional<LastOutcome> outcome = catalog.outcome(state_names(warehouse, production));
  if (outcome && outcome->succeeded && outcome->settings != shaping_keys_of(project, production)) return true;
  const std::string built = latest_definition(listed_history(warehouse, catalog, production));
  return !production.has_definition(is_view && outcome ? outcome->definition : built);
}

void follow_edits(const Warehouse& warehouse, Catalog& catalog, Model& model) {
  const History& history = listed_history(warehouse, catalog, model);
  const auto is_trial = [](const Coverage::Stretch& each) { return each.load.definition.ends_with(trial_mark); };
  if (!latest_definition(history).ends_with(trial_mark) || history.is_mixed ||
      !std::ranges::all_of(history.live.within(), is_trial))
    return;
  model.on_edit = OnEdit::redo;
  model.on_schema_change = OnSchemaChange::sync_all_columns;
  model.full_refresh.reset();
}

bool TableDiff::differs() const {
  return is_new || !added_columns.empty() || !removed_columns.empty() || !retyped_columns.empty() ||
         std::ranges::any_of(details.rows, [](std::int64_t rows) { return rows > 0; });
}

TableDiff diff_table(const Project& project, Warehouse& warehouse, Catalog& catalog,
                     const std::vector<Model>& production, std::size_t index) {
  TableDiff diff{&project.models[index]};
  try {
    Differ{project, warehouse, catalog, production}.compare(index, diff);
  } catch (const std::exception&) {
    diff.failure = Failure::current();
    if (diff.failure->kind == ErrorKind::cancelled) throw;
  }
  return diff;
}

}  // namespace sluice
