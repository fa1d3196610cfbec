#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "core/state/catalog.hpp"
#include "core/state/ledger_writer.hpp"

namespace sluice {

/// A claim that was asked for, and its answer.
struct AskedClaim {
  const Model* model = nullptr;
  Claim claim;
  LedgerWriter* writer = nullptr;
  ClaimAnswer answer;
};

/// A run's leases, one in each ledger that it writes, and the claims that it holds for later. Thread-safe.
class Ledgers {
 public:
  Ledgers(const Project& project, const Request& request, Warehouse& warehouse, Owner owner, std::stop_source stop)
      : project_{project}, request_{request}, warehouse_{warehouse}, owner_{std::move(owner)}, stop_{std::move(stop)} {}
  Ledgers(const Ledgers&) = delete;
  Ledgers& operator=(const Ledgers&) = delete;
  ~Ledgers() { stop_claiming_ahead(); }

  [[nodiscard]] const Owner& owner() const { return owner_; }
  /// Creates the ledger and takes a lease in it, the first time.
  LedgerWriter& writer(const StateTables& tables, Catalog& catalog);
  std::vector<LedgerWriter*> writers();
  bool has_writer(const StateTables& tables) {
    const std::scoped_lock lock{writers_mutex_};
    return writers_.contains(tables);
  }

  /// Keeps the answers that `ask` gives for `take_claim`, unless claiming ahead has been stopped. `ask` is told whether
  /// a model has such a claim already.
  void claim_ahead(const std::function<std::vector<AskedClaim>(const std::function<bool(const Model&)>&)>& ask);
  bool has_claim(const Model& model);
  std::optional<AskedClaim> take_claim(const Model& model);
  /// Releases the claim that was made ahead for the model, if there is one.
  void give_up_claim(const Model& model);
  /// The same for all that have been idle for so long.
  void give_up_claims(Seconds idle_for);
  /// For a run that is about to wait for another, which must not wait in turn for claims that are lying idle.
  void stop_claiming_ahead();

 private:
  using Key = std::pair<StateTables, std::string>;
  struct Ahead {
    AskedClaim asked;
    std::chrono::steady_clock::time_point since = std::chrono::steady_clock::now();
  };
  [[nodiscard]] Key key_of(const Model& model) const;

  const Project& project_;
  const Request& request_;
  Warehouse& warehouse_;
  Owner owner_;
  std::stop_source stop_;

  std::mutex writers_mutex_;
  std::map<StateTables, LedgerWriter> writers_;
  std::mutex ahead_mutex_;
  std::map<Key, Ahead> ahead_;
  bool claims_ahead_ = true;
};

}  // namespace sluice
