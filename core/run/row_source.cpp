#include "core/run/row_source.hpp"

#include "core/run/model_rows.hpp"
#include "core/run/recipe_rows.hpp"
#include "core/run/seed_rows.hpp"

namespace sluice {

std::vector<InputTable> named_inputs(const Project& project, const Model& model, const Warehouse& warehouse) {
  std::vector<InputTable> tables;
  tables.reserve(model.inputs.size());
  for (const Input& input : model.inputs) tables.push_back({warehouse.relation_of(project.node(input))});
  return tables;
}

bool needs_columns(const Project& project, const Model& model, const Input& input) {
  const Node& node = project.node(input);
  return !input.whole &&
         (model.recipe || (model.batching && node.event_time) || shares_partition_key(model, input, node));
}

Warehouse& home_of(const Project& project, const Input& input, Warehouse& target) {
  return input.kind == Input::Kind::source ? target.peer(project.sources[input.index].connection) : target;
}

void Staging::receive(Piece /*piece*/, const std::vector<Column>& columns,
                      const std::function<void(const Hand&)>& attempts) {
  attempts([&](Session& session, std::unique_ptr<RowStream> rows) {
    const Relation table = new_table();
    session.create_table({.relation = table, .role = Role::stage, .columns = columns});
    const std::int64_t loaded = session.load(table, std::move(rows));
    keep(table, loaded);
    return loaded;
  });
}

std::unique_ptr<RowSource> make_row_source(const Project& project, const ModelPlan& plan, Warehouse& target,
                                           std::vector<InputTable> inputs, const Relation& destination) {
  if (plan.model->seed) return make_seed_rows(project, *plan.model, target);
  if (plan.model->recipe) return make_recipe_rows(project, *plan.model, target, std::move(inputs.front()));
  return make_model_rows(project, plan, target, std::move(inputs), destination);
}

}  // namespace sluice
