#pragma once

#include <map>
#include <mutex>

#include "core/reuse/reuse.hpp"
#include "core/state/facts.hpp"

namespace sluice {

/// Reuse for a project's own table models and whole-table recipes. Thread-safe.
class TableReuse {
 public:
  TableReuse(const Project& project, const Request& request, Warehouse& warehouse, Catalog& catalog,
             Reuse::Purpose purpose)
      : project_{project}, request_{request}, warehouse_{warehouse}, catalog_{catalog}, reuse_{purpose} {}

  /// Looks at all that the models' checks will need in a few statements, if the adapter can.
  void look_ahead(const std::vector<const Model*>& models);
  /// For a model whose work would otherwise be this.
  Reuse::Checked check(const ModelPlan& work, const CallOptions& call_options);
  /// As in Reuse.
  std::int64_t note_built(const Model& model, const Built& built, const CallOptions& call_options);

  /// As in Watcher.
  void note_written(const Model& model, const std::string& query = "");
  void expect_written(const Model& model);
  void forget_all();

  /// A failure is only logged.
  void record_all(Ledgers& ledgers);

 private:
  Watcher& watcher_of(Warehouse& home);
  Place place_of(Warehouse& home, const CallOptions& call_options);
  [[nodiscard]] std::string obstacle_of(const Model& model) const;
  /// One that it reads, that every run loads again, and that this one has. Null if there is none.
  const Model* reloaded_input(const Model& model);
  /// Whether the order of its rows may decide those of a model downstream.
  bool is_read_in_order(const Model& model);
  std::string whole_sql(const Model& model, const CallOptions& call_options);
  /// As the models' SQL spells it, by which the watcher knows it.
  Relation spelling_of(const Node& node, const CallOptions& call_options);

  const Project& project_;
  const Request& request_;
  Warehouse& warehouse_;
  Catalog& catalog_;
  Reuse reuse_;
  std::mutex mutex_;
  std::map<Warehouse*, Watcher> watchers_;
  std::set<const Model*> written_;
  std::optional<std::set<const Node*>> read_in_order_;
};

}  // namespace sluice
