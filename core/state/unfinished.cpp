#include "core/state/unfinished.hpp"

#include <algorithm>
#include <ranges>

#include "core/base/digest.hpp"
#include "core/state/private_flags.hpp"

namespace sluice {

std::set<StateTables> ledgers_of(const Project& project, const Warehouse& warehouse,
                                 const std::vector<std::size_t>& models) {
  std::set<StateTables> ledgers;
  const auto add = [&](const Model& model) {
    const StateNames names = state_names(warehouse, model);
    ledgers.insert({names.tables(), StateNames{names.target()}.tables()});
  };
  if (models.empty()) add({});
  for (const std::size_t index : models) {
    if (project.models[index].refusal.empty()) add(project.models[index]);
  }
  return ledgers;
}

const History& listed_history(const Warehouse& warehouse, Catalog& catalog, const Model& model) {
  return catalog.history(catalog.stored_as(state_names(warehouse, model)));
}

std::vector<std::size_t> all_models(const Project& project) {
  return std::views::iota(std::size_t{0}, project.models.size()) | std::ranges::to<std::vector>();
}

const UnfinishedRequest* ProjectRequests::find(const std::string& id) const {
  const auto found = std::ranges::find(unfinished, id, &UnfinishedRequest::id);
  return found != unfinished.end() ? &*found : nullptr;
}

ProjectRequests read_requests(const Project& project, Warehouse& warehouse, Catalog& catalog,
                              const std::vector<std::size_t>& models) {
  ProjectRequests requests;
  std::map<std::string, UnfinishedRequest> by_id;
  Holders holders{warehouse, {}};
  for (const StateTables& tables : ledgers_of(project, warehouse, models)) {
    const RequestLog& log = catalog.requests(tables);
    for (const std::string& id : log.finished | std::views::keys) requests.finished.insert(id);
    for (const StoredRequest& stored : log.unfinished) {
      if (stored.project != digest(project.name)) continue;
      UnfinishedRequest& request = by_id.try_emplace(stored.id, stored).first->second;
      if (request.has_private_flags) {
        const std::string all = read_private_flags(warehouse, tables.private_flags(stored.id));
        if (!all.empty()) std::tie(request.flags, request.has_private_flags) = std::pair{all, false};
      }
      const auto lease = holders.lease_of(tables, stored.holder);
      if (lease && is_held(*lease, warehouse.config())) request.running = Owner::parse(lease->owner).describe();
    }
  }
  std::erase_if(by_id, [&](const auto& each) { return requests.finished.contains(each.first); });
  for (const std::size_t index : models) {
    const auto& rebuild = listed_history(warehouse, catalog, project.models[index]).rebuild;
    if (!rebuild) continue;
    by_id.try_emplace(rebuild->request,
                      StoredRequest{.id = rebuild->request, .holder = {.backfill = true}, .epoch = rebuild->began});
  }
  requests.unfinished = by_id | std::views::values | std::ranges::to<std::vector>();
  std::ranges::stable_sort(requests.unfinished, {}, &UnfinishedRequest::epoch);
  return requests;
}

void finish_request(WriteContext& run) {
  const std::string& id = run.request.id;
  for (const StateTables& tables : run.request.on_record
                                       ? ledgers_of(run.project, run.warehouse, all_models(run.project))
                                       : std::set<StateTables>{}) {
    if (run.catalog.requests(tables).is_unfinished(id)) run.writer(tables);
  }
  for (LedgerWriter* writer : run.ledgers.writers()) writer->finish_request(id);
}

void release_dead_leases(const Project& project, Warehouse& warehouse, Catalog& catalog) {
  for (const StateTables& tables : ledgers_of(project, warehouse, all_models(project))) {
    for (int number = 1; catalog.listed(tables.lease(number)).exists(); ++number) {
      const Lease lease =
          warehouse.call({}, [&](Session& session) { return session.read_lease(tables.lease(number)); });
      if (!lease.owner.empty() && !is_held(lease, warehouse.config())) revoke(warehouse, {}, lease);
    }
    std::vector<Relation> unused;
    for (const std::string& id : catalog.requests(tables).finished | std::views::keys) {
      if (catalog.listed(tables.private_flags(id)).exists()) unused.push_back(tables.private_flags(id));
    }
    warehouse.drop_scratch({}, unused);
  }
}

void abandon_request(WriteContext& run) {
  const std::string& id = run.request.id;
  for (const Model& model : run.project.models) {
    if (!model.is_incremental()) continue;
    const History& listed = listed_history(run.warehouse, run.catalog, model);
    const auto is_rebuilding = [&](const History& history) {
      return history.rebuild && history.rebuild->request == id;
    };
    const bool owes =
        std::ranges::any_of(listed.owed.within(), [&](const auto& debt) { return debt.load.request == id; });
    if (!owes && !is_rebuilding(listed)) continue;

    ClaimedTable table{run, model, call_options_for(run.project, model, run.owner.invocation_id)};
    const ModelFacts facts = table.claim({.claim = {.rebuild = is_rebuilding(listed)}, .gives_up_swap = true});
    if (is_rebuilding(facts.history)) {
      table.abandon(*facts.history.rebuild);
      if (facts.history.rebuild->swapping) {
        log::warn(
            table.call_options().subject,
            "its swap had begun, so the table may hold the old rows or the new ones, and the next run loads it anew");
      }
    }
    if (owes) table.record({Settlement{.forgives = true}});
    table.sweep(facts);
  }
  finish_request(run);
}

}  // namespace sluice
