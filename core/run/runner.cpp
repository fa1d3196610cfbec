#include "core/run/runner.hpp"

#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/run/graph_run.hpp"
#include "core/state/unfinished.hpp"

namespace sluice {
namespace {

constexpr std::chrono::milliseconds tick_interval{100};

}  // namespace

RunResult run_models(const Project& project, const Request& request, const std::vector<ModelPlan>& plans,
                     Warehouse& warehouse, Catalog& catalog, ChangeScanner& changes, RunObserver& observer,
                     const std::stop_source& stop, Ledgers* shared, Journal* journal) {
  RunResult result{.invocation_id = warehouse.invocation_id(),
                   .target = warehouse.config().name,
                   .adapter = warehouse.config().adapter,
                   .request = request,
                   .started_at = std::chrono::system_clock::now()};
  result.models.reserve(plans.size());
  for (const ModelPlan& plan : plans) {
    result.models.push_back({.name = plan.model->name,
                             .model = plan.model,
                             .relation = warehouse.relation_of(*plan.model),
                             .choice = plan});
  }
  observer.run_planned(plans);

  Scheduler scheduler{request.threads};
  RunContext run{project, request, warehouse, catalog, stop, shared, scheduler, observer, changes};
  run.reuse.look_ahead(plans | std::views::transform(&ModelPlan::model) | std::ranges::to<std::vector>());
  GraphRun graph{run, plans, result.models};
  graph.start();
  scheduler.wait(tick_interval, [&] { observer.tick(); });
  run.views.release_all();
  run.reuse.record_all(run.ledgers);
  result.elapsed = run.elapsed();
  result.interrupted = stop.stop_requested();
  try {
    const auto index_of = [&](const ModelPlan& plan) {
      return static_cast<std::size_t>(plan.model - project.models.data());
    };
    if (!plans.empty())
      drop_expired_rows(run, plans | std::views::transform(index_of) | std::ranges::to<std::vector>());
    if (journal != nullptr) journal->record(run, result);
  } catch (const Error& error) {
    log::debug({}, formatted("`sluice status` may not show how this run went: {}", error.what()));
  }

  try {
    if (!result.finished()) graph.claim_deferred();
    // What a limit leaves of --outdated shows in the ledger, so it is no unfinished request.
    if (shared == nullptr && (request.outdated ? result.succeeded() : result.finished())) finish_request(run);
  } catch (const Error& error) {
    log::warn({},
              formatted("the end of the run is not recorded, so `sluice retry` may find work left: {}", error.what()));
    // No fence has guarded these, so they may have come after another run's.
    for (auto [plan, model] : std::views::zip(plans, result.models)) {
      if (error.kind != ErrorKind::fenced || !plan.overwrites || model.status != Status::success) continue;
      model.failure = Failure::from(error);
      model.failure->message = "another run took over while this one replaced the table; run it again";
      model.status = Status::error;
    }
  }
  result.elapsed = run.elapsed();
  result.interrupted = stop.stop_requested();
  return result;
}

}  // namespace sluice
