#include "core/cli/site.hpp"

#include "core/state/orphans.hpp"
#include "core/upkeep/rename.hpp"
#include "core/upkeep/trial.hpp"

namespace sluice {

Site::Site(Workspace& workspace, const Request& request, Warehouse::Access access, const std::stop_source& stop)
    : workspace_{workspace} {
  Project& project = workspace.project;
  connect(access, stop);
  if (access == Warehouse::Access::read_write) {
    if (take_in_orphaned_views()) connect(access, stop);
    if (apply_renames(project, workspace.selected, request, *warehouse_, *catalog_, stop)) {
      warehouse_->see_all_commits();
      list();
    }
  }
  for (const std::size_t index : workspace.selected) {
    Model& model = project.models[index];
    if (!workspace.production.empty()) follow_edits(*warehouse_, *catalog_, model);
    if (!awaits_rename(*warehouse_, *catalog_, model)) continue;
    log::info({model.name}, formatted("a run will first move the table {} here, with its history", model.renamed_from));
    model.relation.name = model.renamed_from;
  }
  if (!request.full_refresh && workspace.production.empty())
    check_history_is_kept(project, workspace.selected, *warehouse_, *catalog_);
  check_parents();
}

void Site::list() { catalog_.emplace(*warehouse_, workspace_.project, workspace_.selected); }

void Site::connect(Warehouse::Access access, const std::stop_source& stop) {
  catalog_.reset();
  warehouse_.emplace(workspace_.project, workspace_.connection, access, stop.get_token());
  list();
}

/// An adapter lets no change break a view of someone else's. Returns whether it must be told of any that are our own.
bool Site::take_in_orphaned_views() {
  const std::vector<Orphan> views =
      find_orphans(workspace_.project, *warehouse_, *catalog_, workspace_.selected, TableKind::view);
  for (const Orphan& view : views) {
    const Relation relation = warehouse_->relation_of(view.model);
    workspace_.connection.project_options.entries.push_back({"project_model." + relation.schema, relation.name});
  }
  return !views.empty();
}

/// Refuses to start a run that would fail on a table which only dbt or production can build.
void Site::check_parents() {
  if (workspace_.all_are_refused) {
    throw ConfigError{"every model was left to dbt, for the reasons above; cure them, or use Sluice's dbt plugin"};
  }
  const std::vector<Model>& models = workspace_.project.models;
  for (const std::size_t index : workspace_.selected) {
    for (const Input& input : models[index].inputs) {
      if (input.kind != Input::Kind::model || !models[index].refusal.empty()) continue;
      const Model& parent = models[input.index];
      if (parent.refusal.empty() || catalog_->listed(warehouse_->relation_of(parent)).exists()) continue;
      if (!workspace_.production.empty()) {
        throw ConfigError{formatted("{0} reads {1}, which production does not have; add {1} to --select",
                                    models[index].name, parent.name)};
      }
      throw ConfigError{
          formatted("{0} reads {1}, which does not exist yet and is left to dbt ({2}); run `dbt build "
                    "--select +{1}` and `dbt compile` first, or pass --exclude {1}+",
                    models[index].name, parent.name, parent.refusal)};
    }
  }
}

}  // namespace sluice
