#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "core/state/facts.hpp"
#include "core/state/ledger_writer.hpp"

namespace sluice {

/// A claim that was asked for, and its answer.
struct AskedClaim {
  const Model* model = nullptr;
  Claim claim;
  LedgerWriter* writer = nullptr;
  ClaimAnswer answer;
};

/// What it takes to write to models' tables and their ledgers. Thread-safe.
class WriteContext {
 public:
  WriteContext(const Project& of_project, const Request& for_request, Warehouse& target, Catalog& listed,
               Owner as_owner, std::stop_source stopper = {});
  WriteContext(const WriteContext&) = delete;
  WriteContext& operator=(const WriteContext&) = delete;
  ~WriteContext() { stop_claiming_ahead(); }

  /// Creates the ledger and takes a lease in it, the first time.
  LedgerWriter& writer(const StateTables& tables);
  std::vector<LedgerWriter*> writers();

  /// Fills in the answers, with one turn at each ledger's gate. Throws Error.
  void ask(std::vector<AskedClaim>& claims);

  /// Asks for claims that will soon be needed, and keeps the answers for `take_claim`. Throws Error.
  void claim_ahead(std::vector<AskedClaim> claims);
  std::optional<AskedClaim> take_claim(const Model& model);
  /// Releases the claim that was made ahead for the model, if there is one.
  void give_up_claim(const Model& model);
  /// For a run that is about to wait for another, which must not wait in turn for claims that are lying idle.
  void stop_claiming_ahead();

  const Project& project;
  const Request& request;
  Warehouse& warehouse;
  Catalog& catalog;
  Owner owner;
  std::stop_source stop;
  FactReader facts;  ///< It knows what this run has planned under its claims.

 private:
  std::optional<ClaimRequest> request_for(const AskedClaim& asked, const CallOptions& call_options);
  ClaimRequest request_in(const StateNames& names, const Model& model, const Claim& claim);
  std::optional<History> move_out(const Model& model, const StateNames& from, const StateNames& to);

  std::mutex writers_mutex_;
  std::map<StateTables, LedgerWriter> writers_;
  std::mutex ahead_mutex_;
  std::map<const Model*, AskedClaim> ahead_;
  bool claims_ahead_ = true;
};

}  // namespace sluice
