// How a run comes to write a model.
//
// It claims windows or partitions by an entry in the ledger. Claims are granted one commit at a time, under a short
// lease on the whole ledger, the gate. Whoever holds the gate reads the claims of others, and adds its own only if they
// do not overlap. Taking the gate stops its last holder from committing, so nobody has to wait long for one that has
// stalled. The gate's epoch becomes the claims' grant.
#pragma once

#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

#include "core/ledger/requests.hpp"
#include "core/plan/request.hpp"
#include "core/state/holders.hpp"

namespace sluice {

/// A claim that a run asks for. It takes the place of any that the run already has on the model.
struct ClaimRequest {
  StateNames names;
  Claim claim;
  std::vector<LedgerEntry> entries;    ///< Recorded with it.
  std::optional<LedgerEntry> upgrade;  ///< Recorded with it if the model has only entries of version 1.
  std::vector<LedgerEntry> imported;   ///< From another ledger, and recorded with it if this one has none of the model.
  std::span<const LedgerEntry> listed;                      ///< The model's entries when the run began.
  std::optional<TableOwner> owner;                          ///< Recorded with it.
  std::function<std::string(const History&)> why_not_ours;  ///< If it gives a reason, the claim fails.
};

struct ClaimAnswer {
  Grant grant = 0;             ///< 0 if a live run's claim is in the way.
  ModelState state;            ///< With this claim in it.
  bool is_as_listed = false;   ///< No other run has written the model, or claimed it, since this one began.
  Sight sees;                  ///< For reading what was committed before.
  std::exception_ptr failure;  ///< Of this claim alone.
};

/// The end of a claim, and what can wait for it.
struct Release {
  std::string model;
  Grant grant = 0;
  std::vector<LedgerEntry> entries;  ///< Whose loss would cost only work.
  std::optional<Timing> timing;
  std::vector<Relation> scratch;  ///< To drop.
};

/// This run's lease in one ledger, and its claims there. Thread-safe.
class LedgerWriter {
 public:
  /// Takes a lease. `stop` is requested if the run loses it. `private_flags` are the tables of that kind that were
  /// listed. Throws Error.
  LedgerWriter(Warehouse& warehouse, StateTables tables, const Project& project, const Request& request, Owner owner,
               std::stop_source stop, std::vector<Relation> private_flags);

  /// Requests that are made at the same time share one turn at the gate. Throws Error.
  std::vector<ClaimAnswer> claim(std::vector<ClaimRequest> requests);
  /// Gives up a claim soon, in a commit that it shares. If that is lost, the claim ends with the lease.
  void release(Release release);
  /// Sends the releases that are waiting. A failure is only logged.
  void release_now();
  /// Records that the request needs no retry, with the releases that are waiting. Throws Error.
  void finish_request(const std::string& id);

  [[nodiscard]] HeldLease& lease() { return *lease_; }
  [[nodiscard]] Signature signature(const std::string& model, Grant grant) const {
    return {tables_.ledger(), model, request_.id, grant};
  }

 private:
  struct Pending {
    ClaimRequest request;
    std::optional<ClaimAnswer> answer;
  };
  using Entries = std::vector<LedgerEntry>;
  using EntriesByKey = std::map<std::string, Entries>;

  void take_lease();
  Lease read_lease(const Relation& fence);
  Lease wait_for_gate(std::chrono::milliseconds patience);
  void take_over(const Lease& lease, const CallOptions& call_options);

  void settle(const std::vector<Pending*>& group);
  bool grant(HeldLease& gate, const std::vector<Pending*>& group);
  EntriesByKey read_when_quiet(HeldLease& gate, const std::vector<std::string>& keys, Holders& holders);
  Entries request_entries(HeldLease& gate, const Entries& stored, Holders& holders);
  void keep_private_flags(HeldLease& gate, const std::set<std::string>& unfinished);
  Entries claim_entries(HeldLease& gate, const ClaimRequest& request, const History& history, bool is_alone,
                        const RequestLog& requests);
  Entries answer(HeldLease& gate, Pending& pending, const Entries& stored, Holders& holders,
                 const RequestLog& requests);
  void flush(Entries more);

  Warehouse& warehouse_;
  StateTables tables_;
  const Request& request_;
  std::string project_;
  Owner owner_;
  CallOptions call_options_;
  Holder holder_;
  std::optional<HeldLease> lease_;

  std::mutex turn_;  ///< Held while this run is at the gate, and guards the next three.
  std::vector<Relation> private_flags_;
  Grant newest_grant_ = 0;
  bool has_recorded_request_ = false;

  std::mutex mutex_;
  std::vector<Pending*> pending_;
  std::vector<Release> releases_;

  // Threads of their own, since every thread of the pool may be inside a long query.
  std::jthread renewer_;
  std::jthread flusher_;
};

}  // namespace sluice
