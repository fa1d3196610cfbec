#include "core/run/status.hpp"

#include <algorithm>
#include <map>

#include "core/run/catalog.hpp"
#include "core/run/lease.hpp"

namespace sluice {
namespace {

Lease lease_of(Warehouse& warehouse, Catalog& catalog, const StateNames& names) {
  if (!catalog.listed(names.fence()).exists()) return {};
  return warehouse.call({}, [&](Session& session) { return session.read_lease(names.fence()); });
}

}  // namespace

std::vector<ModelStatus> read_status(const Project& project, Warehouse& warehouse,
                                     const std::vector<std::size_t>& selected, Instant now) {
  Catalog catalog{warehouse};
  std::map<std::size_t, History> histories;
  const auto history_of = [&](std::size_t index) -> const History& {
    if (!histories.contains(index)) {
      const StateNames names{warehouse.relation_of(project.models[index])};
      History& history = histories[index] = catalog.history(names);
      if (catalog.listed(names.target()).kind != TableKind::table) history.live = {};
    }
    return histories[index];
  };

  std::vector<ModelStatus> statuses;
  for (const std::size_t index : selected) {
    const Model& model = project.models[index];
    const StateNames names{warehouse.relation_of(model)};
    ModelStatus& status = statuses.emplace_back(&model, catalog.listed(names.target()).kind);
    if (const Lease lease = lease_of(warehouse, catalog, names); !lease.owner.empty()) {
      status.holder = Owner::parse(lease.owner);
      status.holder_alive = is_held(lease, warehouse.config());
    }
    const History& history = history_of(index);
    status.definition_changed = history.written_whole && history.written_whole->definition != model.definition;
    if (!model.batching) continue;

    std::vector<UpstreamState> upstream;
    for (const Upstream& each : upstream_of(project, model)) upstream.push_back({each, &history_of(each.model).live});
    status.standing = standing({project, model, history.live, upstream}, now);
    if (history.rebuild) status.rebuild = standing({project, model, history.rebuild->coverage, upstream}, now);
    status.definition_changed = !history.live.all_loaded_with(model.definition);
  }
  return statuses;
}

std::vector<Unlocked> unlock_models(const Project& project, Warehouse& warehouse,
                                    const std::vector<std::size_t>& selected) {
  Catalog catalog{warehouse};
  std::vector<Unlocked> unlocked;
  for (const std::size_t index : selected) {
    const Model& model = project.models[index];
    const Lease lease = lease_of(warehouse, catalog, StateNames{warehouse.relation_of(model)});
    if (lease.owner.empty()) continue;
    const Owner holder = Owner::parse(lease.owner);
    warehouse.call({.subject = {model.name}}, [&](Session& session) {
      session.recover(holder.invocation_id);
      session.release_lease(lease);
    });
    unlocked.push_back({&model, holder});
  }
  return unlocked;
}

}  // namespace sluice
