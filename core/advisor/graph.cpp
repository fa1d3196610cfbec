#include "core/advisor/graph.hpp"

#include <sluice/sdk/text.hpp>

#include "core/plan/model_sql.hpp"

namespace sluice::advisor {

std::string node_id_of(const Project& project, const Model& model) {
  return formatted("model.{}.{}", project.name, model.name);
}

std::string tuning_of(const Model& model) {
  return formatted("mode={} batches_per_query={} split_by={}{}", model.mode ? to_string(*model.mode) : "",
                   model.batching ? model.batching->batches_per_query : 1, model.split_by,
                   model.inherited_changes ? " changes" : "");
}

ModelGraph graph_of(const Project& project, const Relation& defaults) {
  ModelGraph graph{project.name};
  for (const Model& model : project.models) {
    GraphModel node{.node_id = node_id_of(project, model),
                    .relation = model.relation,
                    .materialization = model.seed ? "seed" : std::string{to_string(model.materialized)},
                    .strategy = model.strategy == Strategy::none ? "" : std::string{to_string(model.strategy)},
                    .warehouse = model.adapter_options.text("snowflake_warehouse"),
                    .cluster_by = join(model.cluster_by, "\n"),
                    .checksum = model.definition,
                    .tuning = tuning_of(model),
                    .reads_itself = model.reads_itself};
    if (node.relation.catalog.empty()) node.relation.catalog = defaults.catalog;
    if (node.relation.schema.empty()) node.relation.schema = defaults.schema;
    for (const Input& input : model.inputs) {
      if (input.kind == Input::Kind::model) node.parents.push_back(node_id_of(project, project.models[input.index]));
    }
    if (model.materialized == Materialization::table && model.reuse == Reusing::by_window && model.pre_hooks.empty() &&
        model.post_hooks.empty() && volatile_function(project, model).empty())
      node.traceable = traceable_columns(project, model);
    graph.models.push_back(std::move(node));
  }
  return graph;
}

}  // namespace sluice::advisor
