#include "core/upkeep/rename.hpp"

#include "core/state/orphans.hpp"
#include "core/state/ownership.hpp"
#include "core/state/unfinished.hpp"

namespace sluice {
namespace {

/// Returns whether it had the former definition anywhere.
bool take_new_definition(History& history, const Model& model) {
  bool found = false;
  const auto renew = [&](std::string& definition) {
    if (definition.empty() || definition != model.former_definition) return;
    definition = model.whole_definition();
    found = true;
  };
  for (std::string* each : {&history.definition, &history.accepted_definition, &history.redo}) renew(*each);
  if (history.written_whole) renew(history.written_whole->definition);
  history.live.edit(all_time, [&](Load& load) { renew(load.definition); });
  return found;
}

CallOptions options_for(const WriteContext& run, const Model& model) {
  return call_options_for(run.project, model, run.owner.invocation_id);
}

void check_keeps_versions(const Warehouse& warehouse, Catalog& catalog, const Model& model, const Model& stored) {
  if (model.versioning || !catalog.listed(warehouse.relation_of(stored)).exists() ||
      !catalog.outcome(state_names(warehouse, stored)).value_or(LastOutcome{}).keeps_versions)
    return;
  throw ConfigError{model.where,
                    formatted("the table of {0} has a history of its rows, which a {1} would lose; give it "
                              "another `alias`, or erase that with `sluice run --full-refresh --select {0}`",
                              model.name, model.kind())};
}

// The history moves first. Until the table follows, every run finds the rename still to do.
void move_table(WriteContext& run, const Model& model) {
  const Model former = stand_in_for(model, model.renamed_from);
  if (const History& listed = listed_history(run.warehouse, run.catalog, former);
      listed.definition.empty() && listed.live.empty()) {
    throw ConfigError{model.where, formatted("`renamed_from` names {}, which Sluice has not built; rename that table "
                                             "yourself, and run `sluice adopt --select {}`",
                                             model.renamed_from, model.name)};
  }
  check_keeps_versions(run.warehouse, run.catalog, model, former);
  ClaimedTable from{run, former, options_for(run, former)};
  ClaimedTable to{run, model, options_for(run, model)};
  const ModelFacts old = from.claim({.claim = Claim::everything(), .gives_up_swap = true});
  const ModelFacts own = to.claim({.claim = Claim::everything(), .gives_up_swap = true});
  to.see_everything();
  if (to.call([&](Session& session) { return session.describe_table(own.relation); }).exists()) return;
  if (old.history.rebuild) from.abandon(*old.history.rebuild);
  from.sweep(old);
  History history = from.read_history(from.call_options());
  history.claims = own.history.claims;
  history.owner = owner_of(run.project, run.warehouse, model);
  take_new_definition(history, model);
  to.publish(to.call_options(), {to.commit_of(history)});
  to.rename_from(old.relation, {.compact_models = {from.names().key(), outcome_key(from.names().key())}});
  log::info({model.name}, formatted("has taken over the table and the history of {}", former.name));
}

}  // namespace

bool awaits_rename(const Warehouse& warehouse, Catalog& catalog, const Model& model) {
  const Relation table = warehouse.relation_of(model);
  return !model.renamed_from.empty() && model.materialized != Materialization::view &&
         !catalog.listed(table).exists() && catalog.listed(table.sibling(model.renamed_from)).kind == TableKind::table;
}

bool apply_renames(const Project& project, const std::vector<std::size_t>& selected, const Request& request,
                   Warehouse& warehouse, Catalog& catalog, const std::stop_source& stop) {
  const Request renaming{.id = request.id, .now = request.now, .wait = request.wait};
  WriteContext run{project, renaming, warehouse, catalog, stop};
  for (const std::size_t index : selected) {
    const Model& model = project.models[index];
    if (awaits_rename(warehouse, catalog, model)) {
      move_table(run, model);
    } else if (!model.former_definition.empty() && model.materialized != Materialization::view) {
      if (History listed = listed_history(warehouse, catalog, model); !take_new_definition(listed, model)) continue;
      ClaimedTable table{run, model, options_for(run, model)};
      History history = table.claim({Claim::everything()}).history;
      history = table.read_history(table.call_options());
      if (take_new_definition(history, model)) table.publish(table.call_options(), {table.commit_of(history)});
    }
  }
  return !run.ledgers.writers().empty();
}

void check_history_is_kept(const Project& project, const std::vector<std::size_t>& selected, const Warehouse& warehouse,
                           Catalog& catalog) {
  for (const std::size_t index : selected)
    check_keeps_versions(warehouse, catalog, project.models[index], project.models[index]);
  std::vector<std::size_t> newcomers = selected;
  std::erase_if(newcomers, [&](std::size_t index) {
    const Model& model = project.models[index];
    return !model.is_incremental() || catalog.listed(warehouse.relation_of(model)).exists();
  });
  if (newcomers.empty()) return;
  for (const Orphan& orphan : find_all_orphans(project, warehouse, catalog, TableKind::table)) {
    const History& history = catalog.history(state_names(warehouse, orphan.model));
    if (history.written_whole || history.populated.empty()) continue;
    const std::string stored = history.live.empty() ? history.definition : history.live.within().back().load.definition;
    for (const std::size_t index : newcomers) {
      const Model& model = project.models[index];
      const bool is_alike = model.has_definition(stored) || orphan.model.name == model.name ||
                            orphan.model.name == model.renamed_from ||
                            (orphan.outcome && orphan.outcome->likeness == likeness_of(project, model));
      if (!is_alike) continue;
      const Relation old = warehouse.relation_of(orphan.model);
      const Relation own = warehouse.relation_of(model);
      const std::string keeping =
          folded_name(old.schema) == folded_name(own.schema)
              ? formatted("give {} the key renamed_from = \"{}\", which moves that table and its history", model.name,
                          old.name)
              : formatted("move that table to {} yourself, and run `sluice adopt --select {}`", to_string(own),
                          model.name);
      throw ConfigError{
          model.where,
          formatted("{0} has no table yet, and looks like {1}, whose table {2} has history and no model. "
                    "Choose:\n  {3}\n  `sluice run --full-refresh --select {0}` starts it anew, and leaves "
                    "the old table",
                    model.name, orphan.model.name, to_string(old), keeping)};
    }
  }
}

}  // namespace sluice
