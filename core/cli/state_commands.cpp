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
  for (const UnfinishedRequest& request : read_requests(project, warehouse, catalog, workspace.selected).unfinished) {
    requests.push_back(summary_of(request));
  }
  invocation.out << (invocation.wants_json() ? status_json(project, statuses, requests)
                                             : status_text(project, statuses, requests));
  return Exit::done;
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
  return {"status", "Show which ranges of each model are done, missing and stale, and unfinished requests",
          "Writes nothing to the warehouse.", flags::models_and({flags::now(), flags::format()}), status};
}

Command unlock_command() {
  return {"unlock", "Free the leases that another run holds",
          "Frees all that such a run holds. Safe even if it is alive: it is stopped at its next publish.",
          flags::models_and({}), unlock};
}

}  // namespace sluice
