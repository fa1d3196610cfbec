#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/run/catalog.hpp"
#include "core/run/model_sql.hpp"

namespace sluice {

/// The errand for a model's own statements.
Errand errand_for(const Project& project, const Model& model, const std::string& invocation_id);

/// Asks the warehouse whether the plan's ranges hold no rows.
bool probe_empty(Warehouse& warehouse, const Errand& errand, const ModelPlan& plan, const ModelFacts& facts,
                 const Relation& destination);

/// Plans a request without writing or locking anything: what `plan` shows, and what `run` checks before it starts.
class Survey {
 public:
  Survey(const Project& project, Warehouse& warehouse, Catalog& catalog, Request request);

  /// One plan for each selected model. Throws ConfigError for whatever would be refused.
  std::vector<ModelPlan> plan(const std::vector<std::size_t>& selected);

  /// The queries of a plan from `plan`: one for each job, or the one of a view or table. None if the plan is
  /// `unchecked`.
  std::vector<std::string> queries(const ModelPlan& plan);

 private:
  ModelFacts gather(const Model& model);
  const Coverage& coverage_of(std::size_t model);
  ModelPlan plan_model(std::size_t index, bool columns_wanted);
  std::vector<InputTable> inputs_of(const Model& model);
  void check_columns(ModelPlan& plan, const ModelFacts& facts, std::size_t index);

  const Project& project_;
  Warehouse& warehouse_;
  Catalog& catalog_;
  Request request_;
  std::map<std::size_t, Coverage> coverage_;
  /// For models whose tables this request creates or replaces; empty if the columns could not be worked out.
  std::map<std::size_t, std::vector<Column>> future_columns_;
  std::map<const Model*, ModelSql> sql_;
};

}  // namespace sluice
