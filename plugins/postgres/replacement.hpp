#pragma once

#include <string>
#include <vector>

#include <sluice/sdk/connection.hpp>

#include "plugins/postgres/dependent_views.hpp"
#include "plugins/postgres/locking.hpp"

namespace sluice::postgres {

/// Plans a change to a relation that other views depend on. PostgreSQL ties views, grants, indexes and triggers
/// to the object and not to its name, so they are read from the catalog and made again.
class Replacement {
 public:
  /// `relation` is SQL. With a `column`, the relation stays, and only the views that need that column are made again.
  Replacement(Connection& connection, std::string relation, const ProjectModels& project, std::string column = "");

  [[nodiscard]] const DependentViews& dependents() const { return dependents_; }

  /// Whether something cannot be made again, and would survive deleting and inserting the rows.
  [[nodiscard]] bool only_refill_is_safe() const;

  /// Drops the foreign keys that other models' post-hooks have pointed at the relation. `around` includes these.
  [[nodiscard]] std::vector<std::string> foreign_key_drops() const;
  void warn_of_foreign_keys(Connection& connection) const;

  /// Drops the views, and the relation unless it stays, runs `change`, and makes the views again. Throws, naming them,
  /// if there are things that cannot be made again.
  [[nodiscard]] Ddl around(const std::vector<std::string>& change) const;

  /// Makes `restore` leave out the relation's own indexes and constraints.
  void forget_keys();
  /// To follow those steps. Restores owners, grants and the like. The relation now has this kind and these columns.
  /// Throws if that kind cannot have a constraint, trigger or security option that the relation had.
  [[nodiscard]] std::vector<std::string> restore(TableKind kind, const std::vector<Column>& columns) const;

 private:
  struct Obstacle {
    std::string description;
    bool stops_refill = false;
  };
  struct HookedKey {
    std::string description;
    std::string drop;
  };
  struct Attachment {
    std::string relation_oid;
    std::string column;  ///< The column that it is on, if any.
    std::string description;
    std::string statement;
    bool fits_any_kind = false;
    bool is_key = false;
    bool protects = false;  ///< It limits what is written or seen, so it is never dropped in passing.
  };

  /// False if another session replaced one of the views meanwhile.
  bool read_catalog(Connection& connection, const ProjectModels& project);
  /// The relations that are dropped and made again.
  [[nodiscard]] std::vector<DependentViews::Member> remade() const;

  std::string relation_;
  std::string column_;
  DependentViews dependents_;
  std::vector<Obstacle> obstacles_;
  std::vector<HookedKey> hooked_keys_;
  std::vector<Attachment> attachments_;
};

}  // namespace sluice::postgres
