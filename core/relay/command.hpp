#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "core/relay/assignment.hpp"
#include "core/reuse/reuse.hpp"
#include "core/run/results.hpp"

namespace sluice::relay {

/// What all the models of one dbt command share: the sessions, the leases, and one reading of the ledger. Thread-safe.
class Command {
 public:
  /// Connects, and reads what the selected models will need. Throws Error.
  Command(Channel& channel, const Json& start, std::stop_source stopper);

  /// The name of a table, as dbt writes it in SQL.
  [[nodiscard]] Relation relation_named(const std::string& sql) const;
  /// Those of the subjects whose last builds could depend on the order of their inputs' rows.
  Json order_readers(const Json& subjects);
  /// Asks through one of Sluice's own sessions.
  WithSession any_session();
  /// Sluice has a session for each of dbt's threads that it holds, and one more.
  void hold_threads(int more);
  /// Claims the batches of this model and of those that follow it, so that they share a turn at the gate.
  void claim_ahead(const Model& model);

  void keep_result(ModelResult result);
  /// For a model that Sluice has loaded.
  std::optional<ModelResult> take_result(const std::string& name);

  /// Commits what is left to record, and ends the leases.
  void finish(bool accepts_grants);

  std::stop_source stop;
  const Project project;  ///< Has the selected microbatch models, without their parents.
  const Request request;
  const StateTables records;  ///< Where the records of builds and tests are.
  const std::chrono::system_clock::time_point started_at = std::chrono::system_clock::now();
  Warehouse warehouse;
  Catalog catalog;
  Watcher watcher;
  Reuse reuse;
  std::optional<Ledgers> ledgers;

 private:
  std::mutex mutex_;
  int threads_held_ = 0;
  std::list<AskedClaim> upcoming_;
  std::map<std::string, ModelResult> results_;
  std::jthread sweeper_;
};

/// By the clock with which the plugin times its logins, which tells its sessions apart as a pool's sequence does.
PoolSequence monotonic_now();

// The turns. Each returns what the plugin is told at its end.

/// Loads a microbatch model.
Json load(Command& command, const Turn& turn);
/// Says whether a table or a test is reused.
Json check(Command& command, const Turn& turn);
/// Replaces the windows that a check has named.
Json reload(Command& command, const Turn& turn);
/// Takes note of one that was built, or has passed.
Json note_built(Command& command, const Turn& turn);
/// Writes run_results.json, and sums the command up.
Json write_results(Command& command, const Turn& turn);
/// `sluice status` and `sluice report`.
Json show(Command& command, const Turn& turn);

}  // namespace sluice::relay
