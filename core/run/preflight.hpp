#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "core/rows/row_source.hpp"
#include "core/run/table_reuse.hpp"
#include "core/state/change_scanner.hpp"

namespace sluice {

/// Plans a request without writing or locking anything: what `plan` shows, and what `run` checks before it starts.
class Preflight {
 public:
  enum class Purpose {
    check,  ///< Before a run, which lists partitions and compares columns itself, once it holds each model's claim.
    show,   ///< For the user, so those are done here too.
  };

  Preflight(const Project& project, Warehouse& warehouse, Catalog& catalog, ChangeScanner& changes, Request request,
            Purpose purpose = Purpose::check);

  /// One plan for each selected model. Each costs round trips, so independent models are planned at the same time.
  /// Throws ConfigError for whatever would be refused.
  std::vector<ModelPlan> plan(const std::vector<std::size_t>& selected);

  /// The queries of a plan from `plan`: one for each job, or the one of a view or table. None if the plan is
  /// `unchecked`.
  std::vector<std::string> queries(const ModelPlan& plan);

 private:
  [[nodiscard]] bool has_loaded_as_it_is(const Model& model);
  std::vector<bool> columns_wanted(const std::vector<std::size_t>& selected);
  ModelPlan plan_model(std::size_t index, bool columns_wanted, bool threads_saturated);
  void give_stored_types(std::vector<Column>& columns, const Relation& relation);
  ColumnFindings check_columns(const ModelPlan& plan, const ModelFacts& facts, std::size_t index);

  const Project& project_;
  Warehouse& warehouse_;
  Catalog& catalog_;
  ChangeScanner& changes_;
  FactReader reader_;
  Request request_;
  Purpose purpose_;
  TableReuse reuse_{project_, request_, warehouse_, catalog_, Reuse::Purpose::plan};
  /// One place for each model, which is written while that model is planned.
  std::vector<std::unique_ptr<RowSource>> sources_;
  std::deque<bool> has_guessed_types_;
};

}  // namespace sluice
