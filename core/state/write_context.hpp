#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/state/facts.hpp"
#include "core/state/ledgers.hpp"

namespace sluice {

/// What it takes to write to models' tables and their ledgers. Thread-safe.
class WriteContext {
 public:
  /// It takes leases of its own, unless it is given `shared` ones, which then outlast it.
  WriteContext(const Project& of_project, const Request& for_request, Warehouse& target, Catalog& listed,
               std::stop_source stopper = {}, Ledgers* shared = nullptr);

  LedgerWriter& writer(const StateTables& tables) { return ledgers.writer(tables, catalog); }
  /// Fills in the answers, with one turn at each ledger's gate. Throws Error.
  void ask(std::vector<AskedClaim>& claims);
  /// Asks for claims that will soon be needed, and keeps the answers for Ledgers::take_claim. Throws Error.
  void claim_ahead(std::vector<AskedClaim> claims);

  const Project& project;
  const Request& request;
  Warehouse& warehouse;
  Catalog& catalog;
  std::stop_source stop;
  std::unique_ptr<Ledgers> own_ledgers;
  Ledgers& ledgers;
  const Owner& owner;
  FactReader facts;  ///< It knows what this run has planned under its claims.

 private:
  std::optional<ClaimRequest> request_for(const AskedClaim& asked, const CallOptions& call_options);
  ClaimRequest request_in(const StateNames& names, const Model& model, const Claim& claim);
  std::optional<History> move_out(const Model& model, const StateNames& from, const StateNames& to);
};

}  // namespace sluice
