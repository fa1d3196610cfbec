#pragma once

#include <mutex>
#include <stop_token>

#include "core/run/catalog.hpp"
#include "core/run/lease.hpp"
#include "core/run/results.hpp"
#include "core/run/scheduler.hpp"

namespace sluice {

/// What it takes to write to models' tables and their ledger.
struct WriteContext {
  const Project& project;
  const Request& request;
  Warehouse& warehouse;
  Catalog& catalog;
  Owner owner;
  Heartbeat heartbeat{warehouse};
  /// Compaction deletes from the ledger, which models share. One at a time cannot crowd its lock.
  std::mutex compaction;
};

/// What all the models of one run share.
struct RunContext : WriteContext {
  Scheduler& scheduler;
  RunObserver& observer;
  std::stop_source stop;
  Scheduler::Clock::time_point started = Scheduler::Clock::now();

  [[nodiscard]] Seconds elapsed() const { return Scheduler::Clock::now() - started; }
  void note_failure() const {
    if (request.fail_fast) stop.request_stop();
  }
};

}  // namespace sluice
