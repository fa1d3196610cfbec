// How a run comes to write a model.
//
// It claims windows or partitions by an entry in the ledger. Claims are granted one commit at a time, under a short
// lease on the whole ledger, the gate. Whoever holds the gate reads the claims of others, and adds its own only if they
// do not overlap. Taking the gate stops its last holder from committing, so nobody has to wait long for one that has
// stalled. The gate's epoch becomes that of the claims.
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
#include "core/ledger/storage.hpp"
#include "core/plan/request.hpp"
#include "core/state/holders.hpp"

namespace sluice {

/// A claim that a run asks for. It takes the place of any that the run already has on the model.
struct ClaimRequest {
  StateNames names;
  Claim claim;
  History::Storage listed;  ///< How the model's history was stored when the run began.
  ClaimEpoch newest_listed = 0;
  std::optional<TableOwner> owner;  ///< Recorded with it.
  std::optional<History> imported;  ///< From another ledger, and recorded if this one has nothing of the model.
  std::string moves_to;             ///< A schema, to record that the model leaves this ledger for that one's.
  std::function<std::string(const History&)> why_not_ours;  ///< If it gives a reason, the claim fails.
  /// Is given the history, if that is about to be stored as a checkpoint.
  std::function<void(History&, const RequestLog&)> prepare_checkpoint;
};

struct ClaimAnswer {
  ClaimEpoch epoch = 0;        ///< 0 if a live run's claim is in the way.
  ModelState state;            ///< With this claim in it.
  bool is_as_listed = false;   ///< No other run has written the model, or claimed it, since this one began.
  RequiredCommits must_see;    ///< For reading what was committed before.
  std::exception_ptr failure;  ///< Of this claim alone.
};

/// The end of a claim, and what can wait for it.
struct Release {
  std::string model;
  ClaimEpoch epoch = 0;
  Records records;                ///< Safe to lose, since a later run finds them again.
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
  /// Adds the record to the next such commit. With `replaces`, that deletes the key's earlier ones.
  void record_later(const std::string& key, const Observation& record, bool replaces);
  /// The same, with no new record.
  void delete_later(const std::string& key);
  /// Sends the releases that are waiting. A failure is only logged.
  void release_now();
  /// Records that the request needs no retry, with the releases that are waiting. Throws Error.
  void finish_request(const std::string& id);

  [[nodiscard]] HeldLease& lease() { return *lease_; }

 private:
  struct Pending {
    ClaimRequest request;
    std::optional<ClaimAnswer> answer;
  };
  /// What the ledger has under the gate. A model that cannot be read fails alone.
  struct Stored {
    RequestLog requests;
    std::map<std::string, History> histories;
    std::map<std::string, std::exception_ptr> failures;
  };

  void take_lease();
  Lease read_lease(const Relation& fence);
  Lease wait_for_gate(std::chrono::milliseconds patience);
  void take_over(const Lease& lease, const CallOptions& call_options);

  void settle(const std::vector<Pending*>& group);
  bool grant_all(HeldLease& gate, const std::vector<Pending*>& group);
  Stored read(const std::vector<std::string>& keys, const CallOptions& call_options);
  Stored read_when_quiet(HeldLease& gate, const std::vector<std::string>& keys, Holders& holders);
  void record_request(Commit& commit, HeldLease& gate, const RequestLog& log, Holders& holders);
  void keep_private_flags(HeldLease& gate, const std::set<std::string>& unfinished);
  void answer(Commit& commit, HeldLease& gate, Pending& pending, Stored& stored, Holders& holders);
  void flush(Entries entries);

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
  ClaimEpoch newest_epoch_ = 0;
  bool has_recorded_request_ = false;

  std::mutex mutex_;
  std::vector<Pending*> pending_;
  std::vector<Release> releases_;
  Commit builds_;

  // Threads of their own, since every thread of the pool may be inside a long query.
  std::jthread renewer_;
  std::jthread flusher_;
};

}  // namespace sluice
