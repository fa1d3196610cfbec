// status and unlock.

#include <ostream>

#include <sluice/sdk/text.hpp>

#include "core/cli/commands.hpp"
#include "core/cli/saved_request.hpp"
#include "core/cli/workspace.hpp"
#include "core/report/status_report.hpp"

namespace sluice {
namespace {

Exit status(const Invocation& invocation) {
  const Workspace workspace = Workspace::open(invocation.arguments);
  const Project& project = workspace.project;
  const Instant now = read_request(invocation.arguments, workspace).now;
  Warehouse warehouse{project, workspace.connection, Warehouse::Access::read_only, invocation.stop.get_token()};
  Catalog catalog{warehouse, workspace.project, workspace.selected};
  const std::vector<ModelStatus> statuses = read_status(project, warehouse, catalog, workspace.selected, now);
  std::vector<RequestSummary> requests;
  const ProjectRequests stored = read_requests(project, warehouse, catalog, workspace.selected);
  std::ranges::transform(stored.unfinished, std::back_inserter(requests), summary_of);
  const std::vector<Problem> problems = find_problems(project, warehouse, catalog, statuses, stored, now);
  const bool checks = invocation.arguments.has("check");
  if (invocation.wants_json()) {
    invocation.out << status_json(project, statuses, requests, problems);
  } else if (checks) {
    invocation.out << (problems.empty() ? "Nothing is wrong.\n" : problems_text(problems, project.zone));
  } else {
    invocation.out << status_text(project, statuses, requests, problems);
  }
  return checks && !problems.empty() ? Exit::failed : Exit::done;
}

Exit unlock(const Invocation& invocation) {
  const Workspace workspace = Workspace::open(invocation.arguments);
  Warehouse warehouse{workspace.project, workspace.connection, Warehouse::Access::read_write,
                      invocation.stop.get_token()};
  const std::vector<Unlocked> unlocked = unlock_models(workspace.project, warehouse, workspace.selected);
  for (const auto& [model, holder] : unlocked) {
    invocation.out << formatted("{}: freed from {}\n", model != nullptr ? model->name : "a lease", holder.describe());
  }
  if (unlocked.empty()) invocation.out << "No lease was held.\n";
  return Exit::done;
}

}  // namespace

Command status_command() {
  return {"status", "Show what is wrong, and which ranges of each model are done, missing and stale",
          "Writes nothing to the warehouse.",
          flags::models_and(
              {{"check", "", "Show only what has failed, is overdue or is stale, and exit with 1 if anything is"},
               flags::now(),
               flags::format()}),
          status};
}

Command unlock_command() {
  return {"unlock", "Free the leases that another run holds",
          "Frees all that such a run holds. Safe even if it is alive: it is stopped at its next publish.",
          flags::models_and({}), unlock};
}

}  // namespace sluice
