#include "core/state/status.hpp"

#include <algorithm>
#include <set>

#include "core/state/change_scanner.hpp"
#include "core/state/inspection.hpp"

namespace sluice {

ModelStatus status_of(const ModelFacts& facts, Instant now) {
  const auto& [project, model, history] = std::tie(facts.project, facts.model, facts.history);
  ModelStatus status{.model = &model, .kind = facts.table.kind, .claims = facts.other_claims};
  for (const OtherRunClaim& other : facts.other_claims) {
    if (status.holder && (status.holder_alive || !other.alive)) continue;
    status.holder = Owner::parse(other.lease.owner);
    status.holder_alive = other.alive;
  }
  status.owes_post_hooks = !model.post_hooks.empty() && !history.hooks_owed.empty() && !status.holder_alive;
  status.definition_changed = history.written_whole && !model.has_definition(history.written_whole->definition);

  // The ledger's entries mean nothing once the table is gone.
  const bool exists = status.kind == TableKind::table;
  const TimeFacts time = facts.time_for(exists ? Destination::table : Destination::new_table);
  if (exists) status.doubts = doubts_about(time, history, now);
  status.doubt = doubt_message(model, status.doubts);
  if (exists && load_method(project, model).accumulates())
    status.definition_changed = has_outdated_rows(model, history);
  for (const std::string& failure : {facts.changes.failure, facts.reach.failure}) {
    if (!failure.empty()) status.warnings.push_back(failure);
  }
  if (facts.is_truncated) status.warnings.emplace_back("someone has emptied the table, so the next run loads it again");
  if (exists && !facts.changes.of_all.empty() && !is_unchanged(facts.changes, history)) {
    status.changed_partitions = changed_partitions(facts.changes, history);
    status.has_changed_inputs = true;
  }
  if (!model.batching) return status;
  status.window_status = window_status(time, now);
  if (history.rebuild) status.rebuild = window_status(facts.time_for(Destination::resumed_rebuild), now);
  status.outdated = outdated_windows(time, now);
  status.definition_changed = !status.outdated.empty();
  return status;
}

std::vector<ModelStatus> read_status(const Project& project, Warehouse& warehouse, Catalog& catalog,
                                     const std::vector<std::size_t>& selected, Instant now) {
  FactReader reader{project, warehouse, catalog};
  std::vector<ModelStatus> statuses;
  statuses.reserve(selected.size());
  ChangeScanner scanner{project, warehouse, catalog, selected};
  probe_for_truncation(project, warehouse, catalog, reader, selected);
  const Request request{.now = now};
  for (const std::size_t index : selected) {
    ModelFacts facts = reader.read(project.models[index]);
    CallOptions call_options;
    Inspection inspection{facts, request, Inspection::When::to_show, warehouse, catalog, call_options};
    inspection.check_truncated();
    if (facts.table.exists()) scanner.read(facts, request, Inspection::When::to_show, call_options);
    ModelStatus status = status_of(facts, now);
    // The inputs are looked at only if a purge would change what is shown.
    if (const auto& window_status = status.window_status;
        window_status && (status.definition_changed || !status.doubt.empty() || !window_status->changed.empty() ||
                          !window_status->stale.empty() || !window_status->owed.empty())) {
      inspection.read_reach();
      status = status_of(facts, now);
    }
    statuses.push_back(std::move(status));
  }
  return statuses;
}

std::vector<Unlocked> unlock_models(const Project& project, Warehouse& warehouse,
                                    const std::vector<std::size_t>& selected) {
  Catalog catalog{warehouse, project, selected};
  FactReader reader{project, warehouse, catalog};
  std::vector<Unlocked> unlocked;
  std::map<Relation, Lease> leases;
  std::set<StateTables> ledgers;
  for (const std::size_t index : selected) {
    const Model& model = project.models[index];
    ledgers.insert(state_names(warehouse, model).tables());
    for (const OtherRunClaim& other : reader.read(model).other_claims) {
      leases.emplace(other.lease.fence, other.lease);
      unlocked.push_back({&model, Owner::parse(other.lease.owner)});
    }
  }
  // A run may have died between two claims, or at the gate.
  for (const StateTables& tables : selected.size() == project.models.size() ? ledgers : std::set<StateTables>{}) {
    std::vector<Relation> fences{tables.gate()};
    for (int number = 1; catalog.listed(tables.lease(number)).exists(); ++number)
      fences.push_back(tables.lease(number));
    for (const Relation& fence : fences) {
      if (leases.contains(fence) || !catalog.listed(fence).exists()) continue;
      const Lease lease = warehouse.call({}, [&](Session& session) { return session.read_lease(fence); });
      if (lease.owner.empty()) continue;
      leases.emplace(fence, lease);
      if (fence != tables.gate()) unlocked.push_back({nullptr, Owner::parse(lease.owner)});
    }
  }
  for (const auto& [fence, lease] : leases) revoke(warehouse, {}, lease);
  return unlocked;
}

}  // namespace sluice
