// seed, adopt and verify.

#include <algorithm>
#include <ostream>

#include "core/cli/commands.hpp"
#include "core/cli/workspace.hpp"
#include "core/report/progress.hpp"
#include "core/report/table_reports.hpp"
#include "core/run/preflight.hpp"
#include "core/run/runner.hpp"
#include "core/verify/repair.hpp"

namespace sluice {
namespace {

// It is a run, so that `retry` and the run's artifacts work as for any other.
Exit seed(const Invocation& invocation) {
  Invocation run = invocation;
  run.arguments.add("exclude", {"resource_type:model"});
  run.arguments.add("full-refresh", {});
  if (Workspace::open(run.arguments).selected.empty()) {
    throw ConfigError{"no seed is selected; a seed is a file such as seeds/countries.csv"};
  }
  return run_command().run(run);
}

Exit adopt(const Invocation& invocation) {
  const Workspace workspace = Workspace::open(invocation.arguments);
  const Project& project = workspace.project;
  Request request = read_request(invocation.arguments, workspace);
  const bool accepts = invocation.arguments.has("accept");
  // Another target's table is taken over only by name.
  request.adopts = !accepts && invocation.arguments.has("select");
  const bool include_empty = invocation.arguments.has("include-empty");
  if (accepts && (include_empty || request.has_range())) {
    throw ConfigError{"--accept takes all of a model's loaded rows; leave out the range and --include-empty"};
  }
  Warehouse warehouse{project, workspace.connection, Warehouse::Access::read_write, invocation.stop.get_token()};
  const std::vector<Adoption> adoptions =
      accepts ? accept_models(project, warehouse, workspace.selected, request)
              : adopt_models(project, warehouse, workspace.selected, request, include_empty);
  invocation.out << (invocation.wants_json() ? adoption_json(project, adoptions) : adoption_text(project, adoptions));
  const bool failed = std::ranges::any_of(adoptions, [](const Adoption& each) { return each.failure.has_value(); });
  return failed ? Exit::failed : Exit::done;
}

/// Loads the batches that differ, and compares them again.
void repair(const Invocation& invocation, const Project& project, Warehouse& warehouse, std::size_t index,
            const Request& verified, Verification& result) {
  const std::optional<Request> request = repair_request(result, verified);
  if (!request) return;
  const std::vector<std::size_t> selected{index};
  Catalog catalog{warehouse, project, selected};
  ChangeScanner changes{project, warehouse, catalog, selected};
  Progress progress{invocation.screen};
  const std::vector<ModelPlan> plans = Preflight{project, warehouse, catalog, changes, *request}.plan(selected);
  result.repair =
      run_models(project, *request, plans, warehouse, catalog, changes, progress, invocation.stop).models.front();
  if (result.repair->status != Status::success) return;

  warehouse.see_all_commits();
  Request again = *request;
  // A partition that has been deleted can no longer be named.
  again.partitions = verified.partitions;
  const Verification after = verify_models(project, warehouse, selected, again).front();
  result.is_repaired =
      std::ranges::none_of(after.batches,
                           [](const BatchCheck& batch) { return batch.failure || batch.difference.any(); }) &&
      !after.failure;
  if (!result.is_repaired) {
    result.notes.emplace_back(
        "it still differs after the reload: its input is being written, its SQL gives other rows each time, or a hook "
        "changes them");
  } else {
    result.missing_columns = after.missing_columns;
    result.extra_columns = after.extra_columns;
  }
}

Exit verify(const Invocation& invocation) {
  const Workspace workspace = Workspace::open(invocation.arguments);
  const Project& project = workspace.project;
  const Request request = read_request(invocation.arguments, workspace);
  const bool fixes = invocation.arguments.has("fix");
  const bool with_details = invocation.arguments.has("details");
  // Rows that pass through Sluice are compared in scratch tables.
  const bool writes = fixes || std::ranges::any_of(workspace.selected, [&](std::size_t index) {
                        return load_method(project, project.models[index]).streams_rows;
                      });
  Warehouse warehouse{project, workspace.connection,
                      writes ? Warehouse::Access::read_write : Warehouse::Access::read_only,
                      invocation.stop.get_token()};

  std::vector<Verification> results;
  if (!fixes) results = verify_models(project, warehouse, workspace.selected, request, with_details);
  // One at a time, so that each is compared with its parents as they were mended.
  for (const std::size_t index : fixes ? workspace.selected : std::vector<std::size_t>{}) {
    results.push_back(std::move(verify_models(project, warehouse, {index}, request, with_details).front()));
    repair(invocation, project, warehouse, index, request, results.back());
  }
  invocation.out << (invocation.wants_json() ? verification_json(project, results) : verification_text(results));
  const bool failed = std::ranges::any_of(results, [](const Verification& each) {
    return each.verdict() == Verification::Verdict::differs || each.verdict() == Verification::Verdict::error;
  });
  return failed ? Exit::failed : Exit::done;
}

}  // namespace

Command seed_command() {
  return {"seed",
          "Load the CSV files in seeds/",
          "Loads every selected seed. `run` loads only those that are missing or have changed.",
          {flags::project_dir(),
           flags::target(),
           flags::vars(),
           flags::select(),
           flags::exclude(),
           flags::threads(),
           {"full-refresh", "", "Changes nothing: a seed is always built aside, and replaced at the end", 'f'},
           flags::format()},
          seed};
}

Command adopt_command() {
  return {"adopt", "Record what existing tables already hold, so that it is not loaded again",
          "Takes the windows from each table's earliest row to its latest. The newest stays open, and those without\n"
          "rows stay due, unless a range is given. Changes no row, and nothing that the ledger already knows.",
          flags::models_and({flags::event_time_start(),
                             flags::event_time_end(),
                             {"include-empty", "", "Also adopt the windows without rows that lie between others"},
                             {"accept", "", "Instead, keep the loaded rows despite an edit or a restated input"},
                             flags::now(),
                             flags::format()}),
          adopt};
}

Command verify_command() {
  return {
      "verify", "Evaluate batches again, and compare them with the tables",
      "Compares the batches that the ledger has, or those of a range, and exits with 1 if any differs. Also counts\n"
      "the rows that belong to no batch. Without --fix it claims nothing, and changes none of your tables.",
      flags::models_and({flags::event_time_start(),
                         flags::event_time_end(),
                         flags::partition(),
                         {"details", "", "Show the rows that a load would add, remove and change"},
                         {"fix", "", "Load the batches that differ again"},
                         flags::allow_erase(),
                         flags::threads(),
                         flags::now(),
                         flags::format()}),
      verify};
}

}  // namespace sluice
