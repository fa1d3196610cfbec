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

/// Whether a commit that failed in this way is sure not to land, so that its work may be done anew.
bool may_be_redone(ErrorKind kind);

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

  /// The writer slot and sequence of one commit. Its attempts share them, so the fence lets at most one through. Each
  /// `publish` is an attempt, and is given all but the commit's identity.
  class Ticket {
   public:
    explicit Ticket(HeldLease& lease);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    Published publish(Session& session, Publish publish);
    Published publish(Session& session, Publish publish, std::unique_ptr<RowStream> rows);
    std::vector<Published> publish(Session& session, Parts parts);

   private:
    friend class HeldLease;

    /// Completes a commit, and those of its entries that are new.
    void sign(Commit& commit);
    template <class Send>
    auto attempt(Session& session, Commit& commit, const Send& send);

    HeldLease& holder_;
    int slot_ = 1;
    std::int64_t sequence_ = 0;
    bool used_ = false;
    bool in_doubt_ = false;
  };

  /// Commits at most once, however often `attempts` uses the ticket. If it throws, nothing was or will be committed,
  /// unless the error's kind is `outcome_unknown`, `cancelled` or `fenced`.
  void commit(const std::function<void(Ticket&)>& attempts);
  /// `commit`, with the warehouse's own retries.
  Published publish(const Errand& errand, const std::function<Publish(Session&)>& prepare);
  /// Records entries, and changes no rows.
  void record(const Errand& errand, const std::vector<LedgerEntry>& entries);
  void replace(const Errand& errand, Replace replace);

 private:
  void take(const Owner& owner);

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
