#pragma once

#include <atomic>
#include <stop_token>
#include <utility>

#include "core/run/results.hpp"
#include "core/run/scheduler.hpp"
#include "core/run/table_reuse.hpp"
#include "core/state/change_scanner.hpp"
#include "core/state/claimed_table.hpp"
#include "core/state/view_claims.hpp"

namespace sluice {

/// What all the models of one run share.
struct RunContext : WriteContext {
  RunContext(const Project& of_project, const Request& for_request, Warehouse& target, Catalog& listed,
             const std::stop_source& stopper, Ledgers* shared, Scheduler& pool, RunObserver& told,
             ChangeScanner& scanner)
      : WriteContext{of_project, for_request, target, listed, stopper, shared},
        scheduler{pool},
        observer{told},
        changes{scanner} {}

  Scheduler& scheduler;
  RunObserver& observer;
  ChangeScanner& changes;
  ViewClaims views{*this};
  TableReuse reuse{project, request, warehouse, catalog, Reuse::Purpose::run};
  Scheduler::Clock::time_point started = Scheduler::Clock::now();
  std::atomic<std::size_t> batches_taken = 0;

  [[nodiscard]] Seconds elapsed() const { return Scheduler::Clock::now() - started; }
  [[nodiscard]] bool is_out_of_time() const { return request.max_duration && elapsed() >= *request.max_duration; }
  /// Whether --max-batches allows a job of so many more. The first is always allowed, or no run would get anywhere.
  bool take_batches(std::size_t count) {
    const std::size_t before = batches_taken.fetch_add(count);
    return !request.max_batches || before == 0 || std::cmp_less_equal(before + count, *request.max_batches);
  }
  void note_failure() const {
    if (request.fail_fast) stop.request_stop();
  }
};

}  // namespace sluice
