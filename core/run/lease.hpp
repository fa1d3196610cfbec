#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "core/run/owner.hpp"
#include "core/run/state_names.hpp"
#include "core/run/warehouse.hpp"

namespace sluice {

/// Whether the lease's holder may still be working.
bool is_held(const Lease& lease, const ConnectionConfig& config);

/// Renews the run's leases. It has a thread of its own, since every thread of the pool may be inside a long query.
class Heartbeat {
 public:
  explicit Heartbeat(Warehouse& warehouse);

  void add(const Lease& lease, const Errand& errand);
  void remove(const Lease& lease);

 private:
  void beat();

  Warehouse& warehouse_;
  std::mutex mutex_;
  std::map<Relation, std::pair<Lease, Errand>> leases_;
  std::jthread thread_;
};

/// This run's right to write one model, and the only way to commit to it. Thread-safe.
class HeldLease {
 public:
  /// Throws Error, of kind `fenced` if another run holds the model. `request` is recorded in each ledger entry.
  HeldLease(Warehouse& warehouse, Heartbeat& heartbeat, const StateNames& names, const Owner& owner,
            std::string request, Errand errand);
  HeldLease(const HeldLease&) = delete;
  HeldLease& operator=(const HeldLease&) = delete;
  /// Releases the lease. If that fails the next run takes it over, so it is only logged.
  ~HeldLease();

  [[nodiscard]] std::int64_t epoch() const { return lease_.epoch; }

  /// Publishes exactly once, however many attempts it takes. `prepare` gives all but the commit's identity.
  Published publish(const Errand& errand, const std::function<Publish(Session&)>& prepare);
  /// Records entries, and changes no rows.
  void record(const Errand& errand, const std::vector<LedgerEntry>& entries);
  void replace(const Errand& errand, Replace replace);

 private:
  class Slot;

  void take(const Owner& owner);
  /// Completes a commit, and those of its entries that are new.
  void sign(Commit& commit, int slot, std::int64_t sequence, int attempt) const;

  Warehouse& warehouse_;
  Heartbeat& heartbeat_;
  const StateNames& names_;
  std::string request_;
  Errand errand_;
  Lease lease_;

  std::mutex mutex_;
  std::set<int> slots_in_use_;
  std::int64_t last_sequence_ = 0;
};

}  // namespace sluice
