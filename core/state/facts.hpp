#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/plan/planner.hpp"
#include "core/state/catalog.hpp"
#include "core/state/holders.hpp"

namespace sluice {

/// Throws ConfigError if the model's entries are now in another schema than the connection says.
void check_not_moved(const StateNames& names, const History& history);

/// The options for a model's own statements.
CallOptions call_options_for(const Project& project, const Model& model, const std::string& invocation_id);

/// A table that a model reads, as far as it is known.
struct InputTable {
  Relation relation;
  std::vector<Column> columns;  ///< Set if `needs_columns`, or if it is predicted.
  bool predicted = false;       ///< It is yet to be built, and `columns` are those it will have.
  bool is_query = false;        ///< It has no name in SQL, so it needs an alias.
};

/// The model's inputs, in order, without their columns.
std::vector<InputTable> named_inputs(const Project& project, const Model& model, const Warehouse& warehouse);
/// Whether each batch reads only its own part of the input.
bool needs_columns(const Project& project, const Model& model, const Input& input);
/// The warehouse that holds the input.
Warehouse& home_of(const Project& project, const Input& input, Warehouse& target);

/// The one place that reads what the warehouse knows about models: their tables, ledgers and parents. Several threads
/// may use it at once for different models, each after that model's parents.
class FactReader {
 public:
  /// The run's own claims are left out.
  FactReader(const Project& project, Warehouse& warehouse, Catalog& catalog)
      : project_{project},
        warehouse_{warehouse},
        catalog_{catalog},
        holders_{warehouse, {}, warehouse.invocation_id()} {}

  /// From the catalog, and from what has been assumed. Its tables are as they are listed, without columns.
  ModelFacts read(const Model& model);
  /// Gives an incremental model's facts the catalog's descriptions of its tables.
  void describe(ModelFacts& facts, Detail detail, const CallOptions& call_options = {});
  std::shared_ptr<const ModelState> state(const Model& model);
  /// From the ledger as it is now.
  ModelState read_anew(const Model& model, const CallOptions& call_options);

  /// Whether the run may have made a view or a table again since the catalog described it. The catalog is told of
  /// changes to incremental models.
  enum class Parents { as_listed, maybe_changed };
  /// The model's inputs, with columns where they are needed. Throws Error if such an input is missing.
  std::vector<InputTable> inputs(const Model& model, const CallOptions& call_options = {},
                                 Parents parents = Parents::as_listed);

  // These make later reads see a model as it will be once its plan has run. No columns means that they are unknown.
  void assume(const Model& model, ModelState state);
  void assume(std::size_t model, std::vector<Column> columns);

 private:
  const Project& project_;
  Warehouse& warehouse_;
  Catalog& catalog_;
  std::mutex mutex_;
  Holders holders_;
  std::map<const Model*, std::shared_ptr<const ModelState>> states_;
  std::map<std::size_t, std::vector<Column>> assumed_columns_;
};

}  // namespace sluice
