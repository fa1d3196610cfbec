#include "core/run/preflight.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/plan/schema_change.hpp"
#include "core/rows/render.hpp"
#include "core/run/probes.hpp"
#include "core/run/scheduler.hpp"
#include "core/state/inspection.hpp"
#include "core/state/ownership.hpp"

namespace sluice {
namespace {

/// Positions in `selected`, in groups. A model's ancestors are all in earlier groups.
std::vector<std::vector<std::size_t>> generations(const Project& project, const std::vector<std::size_t>& selected) {
  std::vector<std::size_t> depth(project.models.size());
  for (std::size_t index = 0; index < depth.size(); ++index) {
    for (const Input& input : project.models[index].inputs) {
      if (input.kind == Input::Kind::model) depth[index] = std::max(depth[index], depth[input.index] + 1);
    }
  }
  std::vector<std::vector<std::size_t>> groups(depth.size());
  for (std::size_t position = 0; position < selected.size(); ++position) {
    groups[depth[selected[position]]].push_back(position);
  }
  return groups;
}

void check_sources_are_local(const Project& project, const Model& model, const std::string& target) {
  for (const Input& input : model.inputs) {
    if (input.kind != Input::Kind::source || (model.recipe && !input.whole)) continue;
    const Source& source = project.sources[input.index];
    if (source.connection.empty() || source.connection == target) continue;
    throw ConfigError{
        model.where, formatted("{} runs on connection {}, but source {} is {}; copy it with a recipe, "
                               "and `ref` that",
                               model.name, target, source.name, source.files ? "in files" : "on " + source.connection)};
  }
}

/// Says what the run will make of differences between the model's columns and its table's. Returns the table's columns
/// as they will then be.
std::vector<Column> predict_schema_change(ColumnFindings& found, const Model& model, std::vector<Column> given,
                                          std::vector<Column> stored) {
  for (Column& column : given) {
    // Only the warehouse knows which type it would choose for a column from elsewhere, and a plan may not ask.
    if (const Column* same = find_column(stored, column.name); same != nullptr && column.type.empty()) column = *same;
  }
  try {
    const SchemaChange change = plan_schema_change(model.on_schema_change, given, stored);
    found.changes = change.notes;
    for (const auto& [alteration, column] : change.steps) {
      const auto old = std::ranges::find(stored, column.name, &Column::name);
      if (alteration == Alteration::add) stored.push_back(column);
      if (alteration == Alteration::drop) stored.erase(old);
      if (alteration == Alteration::widen) *old = column;
    }
  } catch (const Error& error) {
    found.failure = error.what();
  }
  return stored;
}

}  // namespace

Preflight::Preflight(const Project& project, Warehouse& warehouse, Catalog& catalog, ChangeScanner& changes,
                     Request request, Purpose purpose)
    : project_{project},
      warehouse_{warehouse},
      catalog_{catalog},
      changes_{changes},
      reader_{project, warehouse, catalog},
      request_{std::move(request)},
      purpose_{purpose},
      sources_(project.models.size()),
      has_guessed_types_(project.models.size()) {}

/// Only the warehouse knows which type it would choose for a column from elsewhere. The table shows what it chose
/// before.
void Preflight::give_stored_types(std::vector<Column>& columns, const Relation& relation) {
  if (catalog_.listed(relation).kind != TableKind::table || purpose_ != Purpose::show) return;
  const std::vector<Column> stored = catalog_.described(warehouse_, relation, Detail::only_columns, {}).columns;
  for (Column& column : columns) {
    if (const Column* same = find_column(stored, column.name); same != nullptr && fits(column, *same)) column = *same;
  }
}

// An error that only the warehouse can judge is left for the run to report, since a hook or a parent may yet cure it.
ColumnFindings Preflight::check_columns(const ModelPlan& plan, const ModelFacts& facts, std::size_t index) {
  const Model& model = facts.model;
  ColumnFindings found;
  const std::vector<Column> stored =
      plan.method.has_jobs() ? own_columns(model, facts.table_for(plan.destination).columns) : std::vector<Column>{};
  std::vector<Column> columns = stored;
  const bool reads_guessed_types = std::ranges::any_of(model.inputs, [&](const Input& input) {
    return input.kind == Input::Kind::model && has_guessed_types_[input.index];
  });
  try {
    const auto read_inputs = [&] { return reader_.inputs(model); };
    auto source = make_row_source(project_, plan, warehouse_, read_inputs, warehouse_.relation_of(model));
    if (!source) return found;
    if (columns.empty()) {
      columns = source->describe({});
      if (plan.method.streams_rows) give_stored_types(columns, facts.relation);
    } else if (purpose_ == Purpose::show || (!plan.failure.empty() && facts.table.hidden_rows.empty())) {
      // After an edit that changes the columns, their error has the cure that works.
      std::vector<Column> given = source->describe({});
      // Types that follow from a guess at a copy's own are no ground for predicting a failure.
      if (reads_guessed_types) {
        for (Column& column : given) column.type.clear();
      }
      columns = predict_schema_change(found, model, std::move(given), stored);
    }
    const std::vector<Column>& written = stored.empty() ? columns : stored;
    if (JobSource* jobs = source->by_job()) jobs->write_to(plan.method.streams_rows ? source->describe({}) : written);
    if (purpose_ == Purpose::show) sources_[index] = std::move(source);
  } catch (const Error& error) {
    if (error.kind == ErrorKind::cancelled) throw;
    found.unchecked = error.what();
  }
  if (!columns.empty()) std::ranges::move(validity_columns(model, columns), std::back_inserter(columns));
  has_guessed_types_[index] =
      std::ranges::contains(columns, "", &Column::type) || (stored.empty() && reads_guessed_types);
  if (plan.destination != Destination::table || columns != stored) reader_.assume(index, std::move(columns));
  return found;
}

bool Preflight::has_loaded_as_it_is(const Model& model) {
  if (model.materialized == Materialization::view || !model.refusal.empty()) return true;
  const auto state = reader_.state(model);
  const std::vector<Coverage::Stretch> loaded = state->history.live.within();
  const std::string& latest =
      model.batching && !loaded.empty() ? loaded.back().load.definition : state->history.definition;
  return latest == model.whole_definition() && !state->history.rebuild && !model.mode && model.full_refresh != true &&
         catalog_.listed(warehouse_.relation_of(model)).kind == TableKind::table;
}

/// The incremental models whose columns are checked, and those that they depend on. That costs statements, so a day's
/// run leaves it until a model's turn, unless the model or an ancestor is new or edited.
std::vector<bool> Preflight::columns_wanted(const std::vector<std::size_t>& selected) {
  const bool checks_all = purpose_ == Purpose::show || !request_.is_routine() || request_.mode;
  std::vector<bool> edited(project_.models.size(), checks_all);
  for (const std::size_t index : selected) {
    const Model& model = project_.models[index];
    const auto is_edited = [&](const Input& input) { return input.kind == Input::Kind::model && edited[input.index]; };
    edited[index] = checks_all || std::ranges::any_of(model.inputs, is_edited) || !has_loaded_as_it_is(model);
  }
  std::vector<bool> wanted(project_.models.size());
  for (const std::size_t index : selected | std::views::reverse) {
    const Model& model = project_.models[index];
    if (model.is_incremental() && edited[index]) wanted[index] = true;
    for (const Input& input : model.inputs) {
      if (wanted[index] && input.kind == Input::Kind::model) wanted[input.index] = true;
    }
  }
  return wanted;
}

ModelPlan Preflight::plan_model(std::size_t index, bool columns_wanted, bool threads_saturated) {
  const Model& model = project_.models[index];
  check_sources_are_local(project_, model, warehouse_.config().name);
  ModelFacts facts = reader_.read(model);
  reader_.describe(facts, columns_wanted ? Detail::all : Detail::no_columns);
  facts.threads_saturated = threads_saturated;
  if (must_finish_swap(facts, request_)) assume_swap_finished(facts);
  facts.has_pending_parents = std::ranges::contains(model.inputs, Input::Kind::model, &Input::kind);
  if (const std::string why = why_not_ours(project_, warehouse_, catalog_, model, facts.history);
      !why.empty() && (facts.history.owner || model.materialized != Materialization::view))
    throw ConfigError{model.where, why};
  CallOptions call_options;
  const auto when = purpose_ == Purpose::show ? Inspection::When::to_show : Inspection::When::before_run;
  Inspection{facts, request_, when, warehouse_, catalog_, call_options}.read_all(changes_);
  // A run checks each table at its turn.
  if (purpose_ == Purpose::show && model.may_be_reused())
    facts.reuse = reuse_.check(plan_work(facts, request_), call_options).verdict;
  const ModelPlan work = plan_work(facts, request_);
  if (purpose_ == Purpose::show && work.destination != Destination::nowhere) reuse_.expect_written(model);
  const bool checks_columns = columns_wanted && work.destination != Destination::nowhere;
  ColumnFindings columns = checks_columns ? check_columns(work, facts, index) : ColumnFindings{};
  const Prober prober{work, facts, request_, warehouse_, {}};
  Findings found;
  try {
    found = prober.find_all(sources_[index].get());
  } catch (const Error& error) {
    // The partitions of a parent that is yet to be built cannot be listed.
    if (error.kind != ErrorKind::not_found || !sources_[index]) throw;
    found = prober.find_all(nullptr);
  }
  found.columns = std::move(columns);
  ModelPlan plan = complete_plan(work, facts, request_, found);
  if (plan.method.landing != Landing::view) reader_.assume(model, state_after(plan, facts, request_));
  return plan;
}

std::vector<ModelPlan> Preflight::plan(const std::vector<std::size_t>& selected) {
  // On a distant warehouse, the logins that planning and the run will need overlap the first questions.
  constexpr Seconds distant{0.01};
  const std::size_t at_once = std::min(selected.size(), static_cast<std::size_t>(request_.threads));
  if (at_once > 1 && catalog_.listed(warehouse_.relation_of(project_.models[selected.front()])).exists() &&
      catalog_.round_trip() > distant)
    warehouse_.open_ahead(at_once + 1);
  const std::vector<bool> wanted = columns_wanted(selected);
  std::vector<Relation> incremental;
  for (const std::size_t index : selected) {
    const Relation relation = warehouse_.relation_of(project_.models[index]);
    if (project_.models[index].is_incremental() && catalog_.listed(relation).exists()) incremental.push_back(relation);
  }
  catalog_.describe_ahead(incremental);
  probe_for_truncation(project_, warehouse_, catalog_, reader_, selected);
  const auto model_at = [&](std::size_t index) { return &project_.models[index]; };
  if (purpose_ == Purpose::show)
    reuse_.look_ahead(selected | std::views::transform(model_at) | std::ranges::to<std::vector>());
  std::vector<ModelPlan> plans(selected.size());
  std::vector<std::exception_ptr> failures(selected.size());
  Scheduler scheduler{request_.threads};
  for (const std::vector<std::size_t>& generation : generations(project_, selected)) {
    for (const std::size_t position : generation) {
      scheduler.submit(Scheduler::Lane::work, [&, position] {
        try {
          plans[position] =
              plan_model(selected[position], wanted[selected[position]], std::ssize(generation) >= request_.threads);
        } catch (...) {
          failures[position] = std::current_exception();
        }
      });
    }
    scheduler.wait(std::chrono::seconds{1}, [] {});
    // In the project's order, so that the same error is reported every time.
    for (const std::size_t position : generation) {
      if (failures[position]) std::rethrow_exception(failures[position]);
    }
  }
  return plans;
}

std::vector<std::string> Preflight::queries(const ModelPlan& plan) {
  const Model& model = *plan.model;
  if (plan.destination == Destination::nowhere || model.seed) return {};
  if (!plan.method.has_jobs()) {
    const std::vector<InputTable> inputs = named_inputs(project_, model, warehouse_);
    return {warehouse_.call(
        {}, [&](Session& session) { return render_whole(session, model.sql, inputs, warehouse_.relation_of(model)); })};
  }
  const auto& opened = sources_[static_cast<std::size_t>(&model - project_.models.data())];
  if (!opened) return {};
  JobSource* source = opened->by_job();
  return source->reader().call({}, [&](Session& session) {
    std::vector<std::string> queries;
    queries.reserve(plan.jobs.size());
    for (const Job& job : plan.jobs) {
      const auto piece_sql = [&](int slot) { return source->query(session, job, {job.pieces, slot}); };
      queries.push_back(join(std::views::iota(0, job.gone ? 0 : job.pieces), ";\n", piece_sql));
    }
    return queries;
  });
}

}  // namespace sluice
