#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/run/catalog.hpp"
#include "core/run/row_source.hpp"

namespace sluice {

/// The errand for a model's own statements.
Errand errand_for(const Project& project, const Model& model, const std::string& invocation_id);

/// Where a model's earlier rows are.
struct LoadedTable {
  Warehouse& warehouse;
  Relation relation;
  const Table* table = nullptr;  ///< Null if it has no rows that matter.
};

/// If the plan's rows are read one partition a query, lists the partitions and makes a job of each.
void cut_by_partition(ModelPlan& plan, const ModelFacts& facts, const Request& request, RowSource& source,
                      const LoadedTable& loaded, const Errand& errand);

/// Asks the warehouses what the rest of a plan depends on: whether the destination is empty, and which partitions there
/// are. Without a `source` the partitions are left unlisted.
void complete_plan(ModelPlan& plan, const ModelFacts& facts, const Request& request, Warehouse& warehouse,
                   const Errand& errand, const Relation& destination, RowSource* source);

/// Plans a request without writing or locking anything: what `plan` shows, and what `run` checks before it starts.
class Survey {
 public:
  /// Listing partitions scans their tables, so a run leaves it until it holds each model's lease.
  enum class Partitions { unlisted, listed };

  Survey(const Project& project, Warehouse& warehouse, Catalog& catalog, Request request,
         Partitions partitions = Partitions::unlisted);

  /// One plan for each selected model. Each costs round trips, so independent models are planned at the same time.
  /// Throws ConfigError for whatever would be refused.
  std::vector<ModelPlan> plan(const std::vector<std::size_t>& selected);

  /// The queries of a plan from `plan`: one for each job, or the one of a view or table. None if the plan is
  /// `unchecked`.
  std::vector<std::string> queries(const ModelPlan& plan);

 private:
  ModelFacts gather(const Model& model);
  const Coverage& coverage_of(std::size_t model);
  ModelPlan plan_model(std::size_t index, bool columns_wanted);
  std::vector<InputTable> inputs_of(const Model& model);
  RowSource* check_columns(ModelPlan& plan, const ModelFacts& facts, std::size_t index);

  const Project& project_;
  Warehouse& warehouse_;
  Catalog& catalog_;
  Request request_;
  Partitions partitions_;
  std::mutex coverage_mutex_;
  std::map<std::size_t, Coverage> coverage_;
  // These have a place for each model, which is written while it is planned, and read only afterwards.
  /// For models whose tables this request creates or replaces; empty if the columns could not be worked out.
  std::vector<std::optional<std::vector<Column>>> future_columns_;
  std::vector<std::unique_ptr<RowSource>> sources_;
};

}  // namespace sluice
