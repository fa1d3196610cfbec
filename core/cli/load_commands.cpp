// plan and run.

#include "core/cli/load_commands.hpp"

#include <algorithm>
#include <ostream>

#include <sluice/sdk/text.hpp>

#include "core/advisor/usage/run_log.hpp"
#include "core/base/files.hpp"
#include "core/base/log.hpp"
#include "core/cli/commands.hpp"
#include "core/cli/site.hpp"
#include "core/plan/edits.hpp"
#include "core/plan/reloads.hpp"
#include "core/plan/sharing.hpp"
#include "core/project/target.hpp"
#include "core/report/plan_report.hpp"
#include "core/report/progress.hpp"
#include "core/report/run_report.hpp"
#include "core/report/run_results_file.hpp"
#include "core/run/preflight.hpp"
#include "core/run/runner.hpp"
#include "core/state/facts.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

std::vector<Flag> request_flags(const std::vector<Flag>& extra) {
  std::vector<Flag> all =
      flags::models_and({flags::defer(),
                         flags::event_time_start(),
                         flags::event_time_end(),
                         flags::partition(),
                         {"full-refresh", "", "Build each table aside, and replace it at the end", 'f'},
                         {"outdated", "", "Only the batches that an earlier definition built, newest first"},
                         flags::allow_erase(),
                         {"shard", "I/N", "Only share I of N of the batches or partitions; I counts from 1"},
                         flags::threads(),
                         flags::mode(),
                         flags::now()});
  all.insert(all.end(), extra.begin(), extra.end());
  all.push_back(flags::format());
  return all;
}

void select_shard(Workspace& workspace, const Request& request) {
  if (request.shard.is_whole()) return;
  ShardSelection selection = select_for_shard(workspace.project, workspace.selected, request.shard);
  workspace.selected = std::move(selection.selected);
  for (const std::string& warning : selection.warnings) log::warn({}, warning);
}

/// Narrows the selection to the outdated models and their readers, and adds the views and missing tables that those
/// read.
void select_outdated(Workspace& workspace, const Request& request, Warehouse& warehouse, Catalog& catalog) {
  if (!request.outdated) return;
  const Project& project = workspace.project;
  FactReader reader{project, warehouse, catalog};
  const auto exists = [&](const Model& model) { return catalog.listed(warehouse.relation_of(model)).exists(); };
  workspace.selected = outdated_selection(project, workspace.selected, exists, [&](const Model& model) {
    return exists(model) && is_outdated(project, model, reader.state(model)->history, request);
  });
}

/// What such a request has yet to do may be nowhere marked as due.
void warn_of_stopped_requests(const Workspace& workspace, const Request& request, Warehouse& warehouse,
                              Catalog& catalog) {
  for (const UnfinishedRequest& other :
       read_requests(workspace.project, warehouse, catalog, workspace.selected).unfinished) {
    if (!other.holder.backfill || !other.running.empty() || other.flags.empty()) continue;
    if (other.id == request.id || other.work == request.work) continue;
    const RequestSummary summary = summary_of(other);
    log::remind(
        {}, formatted("{0} was not finished; `sluice retry --request {1}` continues it, and with --abandon gives it up",
                      summary.what(), summary.short_id()));
  }
}

/// A project's folder may be read-only, and the warehouse has all that a later run needs.
void write_if_possible(const std::function<void()>& write) {
  try {
    write();
  } catch (const Error& error) {
    log::warn({}, formatted("{}; the run does not need it", error.what()));
  }
}

Exit plan(const Invocation& invocation) {
  Workspace workspace = Workspace::open(invocation.arguments);
  const Request request = read_request(invocation.arguments, workspace);
  select_shard(workspace, request);
  Site site{workspace, request, Warehouse::Access::read_only, invocation.stop};
  auto [warehouse, catalog] = std::tie(site.warehouse(), site.catalog());
  select_outdated(workspace, request, warehouse, catalog);
  ChangeScanner changes{workspace.project, warehouse, catalog, workspace.selected};
  Preflight preflight{workspace.project, warehouse, catalog, changes, request, Preflight::Purpose::show};
  const std::vector<ModelPlan> plans = preflight.plan(workspace.selected);

  PlanReport report{workspace.project, workspace.connection, request, plans,
                    estimate(workspace.project, workspace.connection, plans, request.threads, catalog.round_trip())};
  if (invocation.arguments.has("sql")) {
    for (const ModelPlan& each : plans) report.queries.push_back(preflight.queries(each));
  }
  invocation.out << (invocation.wants_json() ? report.json() : report.text());
  return Exit::done;
}

RunResult plan_and_run(const Invocation& invocation, Workspace& workspace, const Request& request) {
  Site site{workspace, request, Warehouse::Access::read_write, invocation.stop};
  auto [warehouse, catalog] = std::tie(site.warehouse(), site.catalog());
  select_outdated(workspace, request, warehouse, catalog);
  Journal journal{workspace.project, request, warehouse, catalog, workspace.selected};
  ChangeScanner changes{workspace.project, warehouse, catalog, workspace.selected};
  const std::vector<ModelPlan> plans =
      Preflight{workspace.project, warehouse, catalog, changes, request}.plan(workspace.selected);
  warn_of_stopped_requests(workspace, request, warehouse, catalog);
  Progress progress{invocation.screen};
  RunResult result = run_models(workspace.project, request, plans, warehouse, catalog, changes, progress,
                                invocation.stop, nullptr, &journal);
  result.left_scratch = warehouse.has_left_scratch();
  return result;
}

/// The time of the batches that failed in a way that their input's rows might have caused, by model.
std::map<std::string, IntervalSet> failed_on_rows(const RunResult& run) {
  const auto is_such = [](const std::optional<Failure>& failure) {
    return failure && failure->kind == ErrorKind::fatal;
  };
  std::map<std::string, IntervalSet> failed;
  for (const ModelResult& model : run.models) {
    if (is_such(model.failure)) failed[model.name].add(all_time);
    for (const JobResult& job : model.jobs) {
      if (is_such(job.failure)) failed[model.name].add(job.job.window.instants);
    }
  }
  return failed;
}

/// A `retry` leaves out what its request has loaded. If batches then fail again, their cause may have been mended in a
/// source, so the models in between are loaded once more.
RunResult run_or_retry(const Invocation& invocation, Workspace& workspace, Request request, const SavedRequest& saved) {
  const std::vector<std::size_t> all = workspace.selected;
  std::erase_if(workspace.selected, [&](std::size_t index) {
    return std::ranges::contains(saved.finished, workspace.project.models[index].name);
  });
  RunResult result = plan_and_run(invocation, workspace, request);
  if (!request.resuming || result.interrupted) return result;
  request.reloads = reloads_for(workspace.project, all, failed_on_rows(result));
  if (request.reloads.empty()) return result;

  log::info({}, "loading the failed batches' inputs again, in case they have been mended");
  workspace.selected = all;
  std::erase_if(workspace.selected, [&](std::size_t index) {
    const std::string& name = workspace.project.models[index].name;
    const auto earlier = std::ranges::find(result.models, name, &ModelResult::name);
    return !request.reloads.contains(name) && (earlier == result.models.end() || earlier->status == Status::success);
  });
  request.on_record = true;
  RunResult again = plan_and_run(invocation, workspace, request);
  for (ModelResult& model : result.models | std::views::reverse) {
    if (!std::ranges::contains(again.models, model.name, &ModelResult::name))
      again.models.insert(again.models.begin(), std::move(model));
  }
  return again;
}

/// Whether it loaded no table at all, because another run held a claim.
bool was_locked_out(const RunResult& run) {
  const auto is_held = [](const ModelResult& result) {
    return result.jobs.empty() && result.failure && result.failure->kind == ErrorKind::fenced;
  };
  const auto loaded_nothing = [&](const ModelResult& result) {
    return is_held(result) || result.status == Status::skipped || had_nothing_to_do(result) ||
           result.model->materialized == Materialization::view;
  };
  return std::ranges::any_of(run.models, is_held) && std::ranges::all_of(run.models, loaded_nothing);
}

Exit run(const Invocation& invocation) {
  Workspace workspace = Workspace::open(invocation.arguments);
  const Request request = read_request(invocation.arguments, workspace);
  SavedRequest saved{request.id, with_full_paths(invocation.arguments)};
  if (!saved.arguments.has("now")) saved.arguments.add("now", {iso_utc(request.now)});
  if (!saved.arguments.has("target")) saved.arguments.add("target", {workspace.connection.name});
  return run_request(invocation, std::move(workspace), request, saved);
}

}  // namespace

void save_if_possible(const SavedRequest& saved, const Workspace& workspace) {
  write_if_possible([&] { saved.save(workspace.artifact(saved_request_file)); });
}

// The request is saved first, so that `retry` finds it even if this run is killed while it plans. If the run is refused
// or locked out, the earlier request is put back, since the user may still want to retry that one.
Exit run_request(const Invocation& invocation, Workspace workspace, Request request, SavedRequest saved) {
  select_shard(workspace, request);
  saved.describe_in(request);
  const std::filesystem::path file = workspace.artifact(saved_request_file);
  const EarlierRequest earlier{file};
  save_if_possible(saved, workspace);
  RunResult result;
  try {
    result = run_or_retry(invocation, workspace, request, saved);
  } catch (const std::exception&) {
    if (Failure::current().kind == ErrorKind::config) earlier.put_back(saved.id);
    throw;
  }

  const bool keeps_earlier = !request.resuming && was_locked_out(result) && earlier.is_unfinished();
  const std::string_view next_step = keeps_earlier ? "Repeat this command; `sluice retry` continues the run before it."
                                                   : "Once the cause is mended, `sluice retry` does the rest.";
  const std::string results = run_results_json(workspace.project, result);
  const std::string summary = run_summary(result, next_step);
  invocation.out << (invocation.wants_json() ? results : summary) << std::flush;
  for (const ModelResult& model : result.models) {
    std::erase(saved.finished, model.name);
    // Otherwise `retry` must visit the model, to drop what it has left.
    if (model.status == Status::success && !result.left_scratch) saved.finished.push_back(model.model->name);
  }
  saved.succeeded = result.finished();
  write_if_possible([&] {
    replace_file(workspace.artifact("run_results.json"), results);
    keeps_earlier ? earlier.put_back(saved.id) : saved.save(file);
    advisor::record_run(workspace.project, workspace.connection.name, result);
  });
  return result.succeeded() ? Exit::done : Exit::failed;
}

Command plan_command() {
  return {"plan", "Show what `run` would do, and why", "Writes nothing to the warehouse.",
          request_flags({{"sql", "", "Show each query too"}}), plan};
}

Command run_command() {
  return {"run", "Load the batches that are due, and build views and tables",
          "Due are the windows that the ledger lacks, the open one, its lookback, those whose inputs were\n"
          "changed or published again, and those that an earlier run did not finish. With --event-time-start or\n"
          "--event-time-end, exactly that range is loaded.",
          request_flags({flags::wait(), flags::max_duration(), flags::max_batches(), flags::fail_fast()}), run};
}

}  // namespace sluice
