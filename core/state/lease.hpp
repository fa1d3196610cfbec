// Leases and fences decide whether a run may commit.
//
// A run holds one lease in each ledger that it writes, and renews it while it works. Its claims last as long as that
// lease. A lease alone cannot stop a run that stalls, loses the lease and then wakes. So every commit ends in an UPDATE
// of the lease's table, the fence, which succeeds only while the run still owns it. Each commit has a slot in that
// table and a rising sequence number. If its reply is lost it is sent again with the same pair, and the fence lets at
// most one attempt through.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <set>

#include "core/ledger/state_names.hpp"
#include "core/state/owner.hpp"
#include "core/warehouse/warehouse.hpp"

namespace sluice {

/// Whether the lease's holder may still be working.
bool is_held(const Lease& lease, const ConnectionConfig& config);

/// Whether a commit that failed in this way is sure not to land, so that its work may be done anew.
bool may_be_redone(ErrorKind kind);

/// Makes sure that the lease's holder commits nothing more, and holds no lock.
void revoke(Warehouse& warehouse, const CallOptions& call_options, const Lease& lease);

/// A lease that this run has taken, and the only way to commit under it. Thread-safe.
class HeldLease {
 public:
  /// Takes it from whoever held it when it was `seen`, with an epoch above `least_epoch`. Throws Error, of kind
  /// `fenced` if another run was quicker. Its commits count from `first_sequence`.
  HeldLease(Warehouse& warehouse, Relation ledger, const Lease& seen, const Owner& owner, CallOptions call_options,
            std::int64_t least_epoch = 0, std::int64_t first_sequence = 1);
  HeldLease(const HeldLease&) = delete;
  HeldLease& operator=(const HeldLease&) = delete;
  /// Releases the lease. If that fails the next run takes it over, so it is only logged.
  ~HeldLease();

  [[nodiscard]] std::int64_t epoch() const { return lease_.epoch; }
  /// Calls with these see all that was committed before the lease was taken.
  [[nodiscard]] const CallOptions& call_options() const { return call_options_; }
  /// False if another run has taken it.
  bool renew();
  /// Throws Error, of kind `fenced`, unless the lease was renewed so lately that it cannot have run out. For a
  /// statement that no fence guards.
  void check_held();

  /// The writer slots and sequences of one commit, or of the two of a replace. Attempts share them, so the fence lets
  /// at most one through. Each `publish` is an attempt, and is given all but the commit's identity.
  class Ticket {
   public:
    /// Waits for free slots.
    Ticket(HeldLease& lease, std::size_t commits);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    Published publish(Session& session, Publish publish);
    Published publish(Session& session, Publish publish, std::unique_ptr<RowStream> rows);
    std::vector<Published> publish(Session& session, Parts parts);
    void replace(Session& session, Replace replace);

    /// Whether an attempt got no reply, and so may still land.
    [[nodiscard]] bool in_doubt() const { return in_doubt_; }

   private:
    void sign(Commit& commit, std::size_t which) const;
    template <class Send>
    auto attempt(Session& session, Commit& commit, const Send& send);

    HeldLease& holder_;
    std::vector<std::pair<int, std::int64_t>> places_;  ///< A slot and a sequence for each commit.
    bool used_ = false;
    bool in_doubt_ = false;
  };

  /// Commits at most once, however often `attempts` uses the ticket. If it throws, nothing was or will be committed,
  /// unless the error's kind is `outcome_unknown`, `cancelled` or `fenced`.
  void commit(const std::function<void(Ticket&)>& attempts, std::size_t commits = 1);
  /// `commit`, with the warehouse's own retries.
  void publish(const CallOptions& call_options, const Publish& publish);

 private:
  Warehouse& warehouse_;
  Relation ledger_;
  CallOptions call_options_;
  Lease lease_;
  std::size_t slots_;
  std::atomic<std::chrono::system_clock::time_point> renewed_ = std::chrono::system_clock::now();

  std::mutex mutex_;
  std::condition_variable slot_freed_;
  std::set<int> slots_in_use_;
  std::int64_t next_sequence_;
};

}  // namespace sluice
