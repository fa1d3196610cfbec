#include "core/run/survey.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

/// The selected models whose columns some selected batched model depends on, or that are batched themselves.
std::vector<bool> columns_wanted(const Project& project, const std::vector<std::size_t>& selected) {
  std::vector<bool> wanted(project.models.size());
  for (const std::size_t index : selected | std::views::reverse) {
    const Model& model = project.models[index];
    if (model.materialized == Materialization::incremental) wanted[index] = true;
    for (const Input& input : model.inputs) {
      if (wanted[index] && input.kind == Input::Kind::model) wanted[input.index] = true;
    }
  }
  return wanted;
}

void check_sources_are_local(const Project& project, const Model& model, const std::string& target) {
  for (const Input& input : model.inputs) {
    if (input.kind != Input::Kind::source) continue;
    const Source& source = project.sources[input.index];
    if (source.connection.empty() || source.connection == target) continue;
    throw ConfigError{model.where, formatted("{} runs on connection {}, but source {} is on {}; copy it with a recipe, "
                                             "and `ref` that",
                                             model.name, target, source.name, source.connection)};
  }
}

}  // namespace

Errand errand_for(const Project& project, const Model& model, const std::string& invocation_id) {
  return {.subject = {model.name},
          .label = {.invocation_id = invocation_id,
                    .node_id = formatted("model.{}.{}", project.name, model.name),
                    .options = model.adapter_options}};
}

bool probe_empty(Warehouse& warehouse, const Errand& errand, const ModelPlan& plan, const ModelFacts& facts,
                 const Relation& destination) {
  if (plan.jobs.empty() || plan.destination == Destination::new_table || plan.destination == Destination::rebuild) {
    return true;
  }
  const std::vector<Window> ranges = plan.ranges();
  const Table& table = plan.builds_aside() ? facts.rebuild_table : facts.table;
  const TimeColumn time{facts.model, table.columns, facts.model.batching->size.unit};
  return warehouse.call(errand, [&](Session& session) {
    return std::ranges::all_of(ranges, [&](const Window& range) {
      const Slice slice = time.slice(range);
      const Select any_row{
          .relation = destination, .columns = {slice.front().column.name}, .where = slice, .shape = Shape::first_row};
      return session.fetch(session.select_sql(any_row)).empty();
    });
  });
}

Survey::Survey(const Project& project, Warehouse& warehouse, Catalog& catalog, Request request)
    : project_{project}, warehouse_{warehouse}, catalog_{catalog}, request_{std::move(request)} {}

const Coverage& Survey::coverage_of(std::size_t model) {
  if (!coverage_.contains(model)) {
    coverage_[model] = catalog_.history(StateNames{warehouse_.relation_of(project_.models[model])}).live;
  }
  return coverage_[model];
}

ModelFacts Survey::gather(const Model& model) {
  const StateNames names{warehouse_.relation_of(model)};
  const auto describe = [&](const Relation& relation) {
    if (!catalog_.listed(relation).exists()) return Table{};
    return warehouse_.call({}, [&](Session& session) { return session.describe_table(relation); });
  };
  ModelFacts facts{project_, model, catalog_.listed(names.target()), catalog_.history(names)};
  if (!model.batching) return facts;

  facts.table = describe(names.target());
  if (facts.history.rebuild) facts.rebuild_table = describe(names.target().sibling(facts.history.rebuild->table));
  for (const Upstream& upstream : upstream_of(project_, model)) {
    facts.upstream.push_back({upstream, &coverage_of(upstream.model)});
  }
  return facts;
}

std::vector<InputTable> Survey::inputs_of(const Model& model) {
  std::vector<InputTable> tables = named_inputs(project_, model, warehouse_);
  for (auto [input, table] : std::views::zip(model.inputs, tables)) {
    table.predicted = input.kind == Input::Kind::model && future_columns_.contains(input.index);
    if (table.predicted) {
      table.columns = future_columns_[input.index];
    } else if (is_filtered(project_, model, input)) {
      table.columns = catalog_.described(table.relation, {}).columns;
    } else {
      continue;
    }
    if (table.columns.empty()) {
      throw Error{ErrorKind::not_found, formatted("its input {} cannot be described yet", to_string(table.relation))};
    }
  }
  return tables;
}

// What only the warehouse can judge is left for the run to report, since a hook or a parent may yet put it right.
void Survey::check_columns(ModelPlan& plan, const ModelFacts& facts, std::size_t index) {
  const Model& model = facts.model;
  const bool keeps_table = plan.destination == Destination::table;
  const bool resumes = plan.destination == Destination::resumed_rebuild;
  std::vector<Column> columns = keeps_table ? facts.table.columns : std::vector<Column>{};
  if (resumes) columns = facts.rebuild_table.columns;
  try {
    ModelSql sql{project_, model, inputs_of(model), warehouse_.relation_of(model), plan.starts_table};
    if (columns.empty()) {
      columns = warehouse_.call({}, [&](Session& session) { return session.describe_query(sql.shape(session)); });
    }
    sql.write_to(columns);
    sql_.emplace(&model, std::move(sql));
  } catch (const Error& error) {
    if (error.kind == ErrorKind::cancelled) throw;
    plan.unchecked = error.what();
  }
  if (!keeps_table) future_columns_[index] = std::move(columns);
}

ModelPlan Survey::plan_model(std::size_t index, bool columns_wanted) {
  const Model& model = project_.models[index];
  check_sources_are_local(project_, model, warehouse_.config().name);
  ModelFacts facts = gather(model);
  Relation destination = warehouse_.relation_of(model);
  const Relation build = destination.sibling(facts.history.rebuild ? facts.history.rebuild->table : "");
  if (must_finish_swap(model, facts.history, request_)) {
    facts.history = after_swap(std::move(facts.history));
    if (facts.rebuild_table.exists()) {
      facts.table = facts.rebuild_table;
      destination = build;
    }
  }

  ModelPlan plan = plan_work(facts, request_);
  if (plan.destination == Destination::resumed_rebuild) destination = build;
  if (columns_wanted && plan.destination != Destination::nowhere) check_columns(plan, facts, index);
  if (model.batching) {
    const bool empty = probe_empty(warehouse_, {}, plan, facts, destination);
    plan_mode(plan, facts, request_, warehouse_.declared(), warehouse_.config().capabilities, empty);
    coverage_[index] = coverage_after(plan, facts, request_);
  }
  return plan;
}

std::vector<ModelPlan> Survey::plan(const std::vector<std::size_t>& selected) {
  const std::vector<bool> wanted = columns_wanted(project_, selected);
  std::vector<ModelPlan> plans;
  plans.reserve(selected.size());
  for (const std::size_t index : selected) plans.push_back(plan_model(index, wanted[index]));
  return plans;
}

std::vector<std::string> Survey::queries(const ModelPlan& plan) {
  const Model& model = *plan.model;
  if (plan.destination == Destination::nowhere) return {};
  return warehouse_.call({}, [&](Session& session) -> std::vector<std::string> {
    if (!model.batching) {
      const std::vector<InputTable> inputs = named_inputs(project_, model, warehouse_);
      return {render_whole(session, model.sql, inputs, warehouse_.relation_of(model), false)};
    }
    const auto sql = sql_.find(&model);
    if (sql == sql_.end()) return {};
    std::vector<std::string> queries;
    queries.reserve(plan.jobs.size());
    for (const Job& job : plan.jobs) queries.push_back(sql->second.query(session, job, queries.empty()));
    return queries;
  });
}

}  // namespace sluice
