#pragma once

#include "core/cli/workspace.hpp"
#include "core/state/catalog.hpp"

namespace sluice {

/// The warehouse and its catalog, made ready for planning the workspace's models. For reading only, a rename is not
/// carried out, and the model is planned on its old table.
class Site {
 public:
  /// Throws ConfigError if the models cannot be planned as they are.
  Site(Workspace& workspace, const Request& request, Warehouse::Access access, const std::stop_source& stop);

  Warehouse& warehouse() { return *warehouse_; }
  Catalog& catalog() { return *catalog_; }

 private:
  void list();
  void connect(Warehouse::Access access, const std::stop_source& stop);
  bool take_in_orphaned_views();
  void check_parents();

  Workspace& workspace_;
  std::optional<Warehouse> warehouse_;
  std::optional<Catalog> catalog_;
};

}  // namespace sluice
