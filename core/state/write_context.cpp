#include "core/state/write_context.hpp"

#include <ranges>
#include <set>

#include "core/base/log.hpp"
#include "core/ledger/checkpoint.hpp"
#include "core/ledger/old_formats.hpp"
#include "core/plan/old_loads.hpp"
#include "core/state/ownership.hpp"

namespace sluice {

WriteContext::WriteContext(const Project& of_project, const Request& for_request, Warehouse& target, Catalog& listed,
                           std::stop_source stopper, Ledgers* shared)
    : project{of_project},
      request{for_request},
      warehouse{target},
      catalog{listed},
      stop{std::move(stopper)},
      own_ledgers{shared != nullptr ? nullptr
                                    : std::make_unique<Ledgers>(project, request, warehouse,
                                                                Owner::this_process(warehouse.invocation_id()), stop)},
      ledgers{shared != nullptr ? *shared : *own_ledgers},
      owner{ledgers.owner()},
      facts{project, warehouse, catalog} {}

ClaimRequest WriteContext::request_in(const StateNames& names, const Model& model, const Claim& claim) {
  const History& listed = catalog.history(names);
  std::optional<Neighbourhood> neighbours;
  if (is_checkpoint_due(listed) && !listed.live.empty()) {
    // As they were listed, since this run's plans for them may yet fail.
    neighbours = {.upstream = FactReader{project, warehouse, catalog}.read(model).upstream};
    for (const SavedName& saved : catalog.saved_tables(names)) neighbours->undoable.insert(saved.epoch);
    const std::vector<const Model*> readers = readers_of(project, model);
    for (const Model* reader : readers) catalog.expect(*reader);
    for (const Model* reader : readers)
      neighbours->readers.push_back(&catalog.history(catalog.stored_as(state_names(warehouse, *reader))));
  }
  const auto prepare_checkpoint = [this, &model, neighbours](History& history, const RequestLog& requests) {
    if (history.storage.has_old_format) complete_version_1(history, model.whole_definition(), project.zone.name());
    if (neighbours) merge_old_loads(history, project, model, *neighbours, requests, request.now);
  };
  return {names, claim, listed.storage, listed.newest, {}, {}, "", nullptr, prepare_checkpoint};
}

/// Closes the model's former ledger to other runs, and returns its history there. Nothing if another run holds it. It
/// is safe to repeat after a kill.
std::optional<History> WriteContext::move_out(const Model& model, const StateNames& from, const StateNames& to) {
  ClaimRequest leaving = request_in(from, model, Claim::everything());
  leaving.moves_to = to.tables().schema.schema;
  LedgerWriter& former = writer(from.tables());
  ClaimAnswer answer = former.claim({leaving}).front();
  if (answer.failure) std::rethrow_exception(answer.failure);
  if (answer.epoch == 0) return std::nullopt;
  former.release({from.key(), answer.epoch});
  log::info({model.name}, formatted("its ledger entries move from {} to {}", to_string(from.tables().ledger()),
                                    to_string(to.tables().ledger())));
  answer.state.history.claims.clear();
  return std::move(answer.state.history);
}

/// Nothing if the model's entries must first leave another ledger, and another run holds it there.
std::optional<ClaimRequest> WriteContext::request_for(const AskedClaim& asked, const CallOptions& call_options) {
  const StateNames names = state_names(warehouse, *asked.model);
  catalog.prepare_schema(names.target(), call_options);
  ClaimRequest claim = request_in(names, *asked.model, asked.claim);
  if (asked.model->delegate == nullptr) claim.owner = owner_of(project, warehouse, *asked.model);
  if (!request.adopts) {
    claim.why_not_ours = [this, model = asked.model](const History& history) {
      return why_not_ours(project, warehouse, catalog, *model, history);
    };
  }
  if (const StateNames stored = catalog.stored_as(names); asked.writer == nullptr && stored.key() != names.key()) {
    claim.imported = move_out(*asked.model, stored, names);
    if (!claim.imported) return std::nullopt;
  }
  return claim;
}

void WriteContext::ask(std::vector<AskedClaim>& claims) {
  CallOptions call_options{.label = {.invocation_id = owner.invocation_id}};
  std::map<StateTables, std::pair<std::vector<AskedClaim*>, std::vector<ClaimRequest>>> by_ledger;
  for (AskedClaim& asked : claims) {
    auto claim = request_for(asked, call_options);
    if (!claim) continue;
    auto& [askers, requests] = by_ledger[claim->names.tables()];
    askers.push_back(&asked);
    requests.push_back(std::move(*claim));
  }
  for (auto& [tables, group] : by_ledger) {
    LedgerWriter& ledger = writer(tables);
    std::vector<ClaimAnswer> answers = ledger.claim(std::move(group.second));
    for (auto [asked, answer] : std::views::zip(group.first, answers)) {
      asked->writer = &ledger;
      asked->answer = std::move(answer);
    }
  }
}

void WriteContext::claim_ahead(std::vector<AskedClaim> claims) {
  ledgers.claim_ahead([&](const auto& has_claim) {
    std::erase_if(claims, [&](const AskedClaim& asked) { return has_claim(*asked.model); });
    ask(claims);
    return std::move(claims);
  });
}

}  // namespace sluice
