#include "core/state/orphans.hpp"

#include "core/project/target.hpp"
#include "core/state/ownership.hpp"
#include "core/state/unfinished.hpp"
#include "core/template/sql_words.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

std::set<Relation> owned_tables(const Project& project, const Warehouse& warehouse, TableKind kind) {
  std::set<Relation> owned;
  for (const Model& model : project.models) {
    const Relation table = warehouse.relation_of(model);
    // Only a table moves with a rename.
    const bool moves = kind == TableKind::table && model.materialized != Materialization::view;
    for (const std::string& name : {table.name, moves ? model.renamed_from : table.name})
      owned.insert({"", folded_name(table.schema), folded_name(name)});
  }
  return owned;
}

bool is_disabled(const Project& project, const std::string& name) { return has_name(project.disabled, name); }

}  // namespace

Model stand_in_for(const Model& neighbour, const std::string& table, TableKind kind) {
  Model model;
  model.name = unquoted(table);
  model.relation = neighbour.relation.sibling(table);
  model.state_schema = neighbour.state_schema;
  model.materialized = kind == TableKind::view ? Materialization::view : Materialization::table;
  return model;
}

std::vector<Orphan> find_orphans(const Project& project, const Warehouse& warehouse, Catalog& catalog,
                                 const std::vector<std::size_t>& neighbours, TableKind kind) {
  const Model by_default;
  std::map<Relation, const Model*> schemas;
  if (neighbours.empty()) schemas.emplace(warehouse.relation_of(by_default), &by_default);
  for (const std::size_t index : neighbours) {
    const Model& model = project.models[index];
    if (model.refusal.empty()) schemas.emplace(warehouse.relation_of(model).sibling(""), &model);
  }
  const std::set<Relation> owned = owned_tables(project, warehouse, kind);
  std::vector<Orphan> found;
  for (const auto& [schema, neighbour] : schemas) {
    for (const Table& table : catalog.tables_beside(schema)) {
      const std::string name = folded_name(table.name);
      if (table.kind != kind || name.starts_with("sluice_") || owned.contains({"", folded_name(schema.schema), name}))
        continue;
      const StateNames names =
          state_names(warehouse, found.emplace_back(stand_in_for(*neighbour, name, kind), kind).model);
      catalog.expect(names.tables(), outcome_key(names.key()));
      if (kind == TableKind::table) catalog.expect(names.tables(), names.key());
    }
  }
  for (auto& [model, its_kind, outcome] : found) {
    outcome = catalog.outcome(state_names(warehouse, model));
    if (outcome) std::tie(model.name, model.relation.name) = std::tie(outcome->model, outcome->table);
  }
  std::erase_if(found, [&](const Orphan& each) {
    const Model& model = each.model;
    std::optional<TableOwner> owner;
    if (kind == TableKind::table) owner = catalog.history(state_names(warehouse, model)).owner;
    if (!owner && each.outcome && each.outcome->succeeded) owner = each.outcome->owner;
    return !owner || owner->place != owner_of(project, warehouse, model).place || is_disabled(project, model.name) ||
           source_written_by(project, warehouse.config(), model) != nullptr;
  });
  return found;
}

std::vector<Orphan> find_all_orphans(const Project& project, const Warehouse& warehouse, Catalog& catalog,
                                     TableKind kind) {
  std::vector<Orphan> all = find_orphans(project, warehouse, catalog, all_models(project), kind);
  const auto table_of = [&](const Orphan& each) { return warehouse.relation_of(each.model); };
  for (Orphan& orphan : find_orphans(project, warehouse, catalog, {}, kind)) {
    if (!std::ranges::contains(all, table_of(orphan), table_of)) all.push_back(std::move(orphan));
  }
  return all;
}

std::string shaping_keys_of(const Project& project, const Model& model) {
  std::string text = likeness_of(project, model);
  if (const auto& versioning = model.versioning) text += versioning->updated_at + ' ' + join(versioning->compared, ",");
  if (const auto& batching = model.batching) {
    text += formatted(" {} {}", batching->begin.time_since_epoch().count(),
                      batching->end.value_or(Instant{}).time_since_epoch().count());
  }
  for (const auto* hooks : {&model.pre_hooks, &model.post_hooks})
    text += '\n' + join(*hooks, ";", [](const SqlTemplate& hook) {
              return join(code_words(hook, {.name = "this"}, true, true), " ");
            });
  return digest(text);
}

std::string likeness_of(const Project& project, const Model& model) {
  return digest(formatted("{} {} {} {} {} {}", model.kind(), model.batching ? to_string(model.batching->size) : "",
                          join(model.unique_key, ","), join(model.partition_key, ","),
                          model.event_time ? model.event_time->column : "",
                          join(model.inputs, ",", [&](const Input& input) { return project.node(input).name; })));
}

}  // namespace sluice
