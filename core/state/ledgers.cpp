#include "core/state/ledgers.hpp"

#include <ranges>

namespace sluice {

LedgerWriter& Ledgers::writer(const StateTables& tables, Catalog& catalog) {
  const std::scoped_lock lock{writers_mutex_};
  if (const auto known = writers_.find(tables); known != writers_.end()) return known->second;
  catalog.prepare_ledger(tables, {.label = {.invocation_id = owner_.invocation_id}});
  return writers_
      .try_emplace(tables, warehouse_, tables, project_, request_, owner_, stop_, catalog.private_flags(tables))
      .first->second;
}

std::vector<LedgerWriter*> Ledgers::writers() {
  const std::scoped_lock lock{writers_mutex_};
  std::vector<LedgerWriter*> all;
  for (LedgerWriter& each : writers_ | std::views::values) all.push_back(&each);
  return all;
}

Ledgers::Key Ledgers::key_of(const Model& model) const {
  const StateNames names = state_names(warehouse_, model);
  return {names.tables(), names.key()};
}

void Ledgers::claim_ahead(const std::function<std::vector<AskedClaim>(const std::function<bool(const Model&)>&)>& ask) {
  const std::scoped_lock lock{ahead_mutex_};
  if (!claims_ahead_) return;
  for (AskedClaim& asked : ask([&](const Model& model) { return ahead_.contains(key_of(model)); })) {
    const Key key = key_of(*std::exchange(asked.model, nullptr));
    if (asked.answer.epoch != 0 || asked.answer.failure) ahead_.emplace(key, Ahead{std::move(asked)});
  }
}

bool Ledgers::has_claim(const Model& model) {
  const std::scoped_lock lock{ahead_mutex_};
  return ahead_.contains(key_of(model));
}

std::optional<AskedClaim> Ledgers::take_claim(const Model& model) {
  const std::scoped_lock lock{ahead_mutex_};
  auto node = ahead_.extract(key_of(model));
  if (!node) return std::nullopt;
  node.mapped().asked.model = &model;
  return std::move(node.mapped().asked);
}

void Ledgers::give_up_claim(const Model& model) {
  const auto asked = take_claim(model);
  if (asked && asked->answer.epoch != 0) asked->writer->release({key_of(model).second, asked->answer.epoch});
}

void Ledgers::give_up_claims(Seconds idle_for) {
  const std::scoped_lock lock{ahead_mutex_};
  std::erase_if(ahead_, [&](const auto& each) {
    const auto& [asked, since] = each.second;
    if (std::chrono::steady_clock::now() - since < idle_for) return false;
    if (asked.answer.epoch != 0) asked.writer->release({each.first.second, asked.answer.epoch});
    return true;
  });
}

void Ledgers::stop_claiming_ahead() {
  {
    const std::scoped_lock lock{ahead_mutex_};
    claims_ahead_ = false;
  }
  give_up_claims({});
  for (LedgerWriter* each : writers()) each->release_now();
}

}  // namespace sluice
