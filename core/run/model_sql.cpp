#include "core/run/model_sql.hpp"

#include <sluice/sdk/text.hpp>

#include "core/time/spelling.hpp"

namespace sluice {
namespace {

Unit finest_unit(const Batching& batching, const Input& input) {
  Unit finest = batching.size.unit;
  for (const Span span : {input.before, input.after}) {
    if (span.count != 0) finest = std::min(finest, span.unit);
  }
  return finest;
}

/// A query with the columns of a table that does not exist yet.
std::string stand_in(Session& session, const std::vector<Column>& columns) {
  return "SELECT " + join(columns, ", ", [&](const Column& column) {
           const std::string exact_name = formatted("\"{}\"", replace_all(column.name, "\"", "\"\""));
           return formatted("CAST(NULL AS {}) AS {}", column.type, session.relation_sql({.name = exact_name}));
         });
}

RenderContext context_for(Session& session, const Relation& this_relation, bool incremental) {
  return {.text_literal =
              [&session](std::string_view text) {
                return session.literal_sql({.kind = TypeKind::text}, std::string{text});
              },
          .this_relation = session.relation_sql(this_relation),
          .is_incremental = incremental};
}

RenderContext::InputSql unfiltered(Session& session, const InputTable& table) {
  return {.relation = session.relation_sql(table.relation),
          .alias = session.relation_sql({.name = table.relation.name})};
}

}  // namespace

std::vector<InputTable> named_inputs(const Project& project, const Model& model, const Warehouse& warehouse) {
  std::vector<InputTable> tables;
  tables.reserve(model.inputs.size());
  for (const Input& input : model.inputs) tables.push_back({warehouse.relation_of(project.node(input))});
  return tables;
}

std::string render_whole(Session& session, const SqlTemplate& sql, const std::vector<InputTable>& inputs,
                         const Relation& this_relation, bool incremental) {
  RenderContext context = context_for(session, this_relation, incremental);
  context.input = [&](std::size_t index) { return unfiltered(session, inputs[index]); };
  return render(sql, context);
}

bool is_filtered(const Project& project, const Model& model, const Input& input) {
  return model.batching && !input.whole && project.node(input).event_time;
}

ModelSql::ModelSql(const Project& project, const Model& model, std::vector<InputTable> inputs, Relation destination,
                   bool starts_table)
    : project_{project},
      model_{model},
      inputs_{std::move(inputs)},
      input_times_(inputs_.size()),
      destination_{std::move(destination)},
      starts_table_{starts_table} {
  if (model.batching) calendar_ = project.calendar(model);
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Input& input = model.inputs[i];
    if (!is_filtered(project, model, input)) continue;
    input_times_[i].emplace(project.node(input), inputs_[i].columns, finest_unit(*model.batching, input));
  }
}

void ModelSql::write_to(const std::vector<Column>& columns) {
  columns_ = column_names(columns);
  if (model_.batching) output_time_.emplace(model_, columns, model_.batching->size.unit);
}

RenderContext::InputSql ModelSql::input_sql(Session& session, std::size_t index, const Job* job, Inputs inputs) const {
  const InputTable& table = inputs_[index];
  RenderContext::InputSql sql = unfiltered(session, table);
  if (inputs == Inputs::stand_ins && table.predicted) {
    sql.filtered = stand_in(session, table.columns);
    sql.relation = formatted("({})", sql.filtered);
  } else if (job != nullptr && input_times_[index]) {
    const Input& input = model_.inputs[index];
    const Window read = calendar_->widen(job->window, input.before, input.after);
    sql.filtered = session.select_sql({.relation = table.relation, .where = input_times_[index]->slice(read)});
  }
  return sql;
}

std::string ModelSql::render_sql(Session& session, const Job* job, bool incremental, Inputs inputs) const {
  RenderContext context = context_for(session, destination_, incremental);
  context.input = [&](std::size_t index) { return input_sql(session, index, job, inputs); };
  if (job != nullptr) {
    context.batch = {job->id, zoned_text(job->window.instants.start, project_.zone),
                     zoned_text(job->window.instants.end, project_.zone)};
  }
  return render(model_.sql, context);
}

std::string ModelSql::shape(Session& session) const {
  if (!model_.batching) return render_sql(session, nullptr, false, Inputs::stand_ins);
  const Window window = calendar_->window_at(model_.batching->begin);
  const Job sample{.id = calendar_->id(window), .window = window};
  return render_sql(session, &sample, !starts_table_, Inputs::stand_ins);
}

std::string ModelSql::query(Session& session, const Job& job, bool first) const {
  // As in dbt, only the batch that starts a table is not incremental.
  const bool incremental = !(first && starts_table_);
  return session.select_sql(
      {.query = render_sql(session, &job, incremental, Inputs::real), .columns = columns_, .where = slice(job.window)});
}

}  // namespace sluice
