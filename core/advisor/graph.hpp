#pragma once

#include <string>
#include <vector>

#include <sluice/sdk/types.hpp>

namespace sluice {
struct Model;
struct Project;
}  // namespace sluice

namespace sluice::advisor {

/// All that the advisor knows of a model.
struct GraphModel {
  std::string node_id;          ///< model.<project>.<name>
  Relation relation;            ///< The catalog and the schema may be empty.
  std::string materialization;  ///< view, table, incremental, ephemeral or seed
  std::string strategy;
  std::string warehouse;
  std::string cluster_by;
  std::string checksum;
  std::string tuning;  ///< Changes with any setting that decides how its batches are run.
  bool reads_itself = false;
  std::vector<std::string> parents;    ///< Node ids.
  std::vector<std::string> traceable;  ///< For a table that could be reused, its `traceable_columns`.
};

struct ModelGraph {
  std::string project;  ///< Empty if there is none, and then every project in the usage data is in scope.
  std::vector<GraphModel> models;
};

std::string node_id_of(const Project& project, const Model& model);
std::string tuning_of(const Model& model);

/// `defaults` has the catalog and the schema of the models that name none.
ModelGraph graph_of(const Project& project, const Relation& defaults);

}  // namespace sluice::advisor
