// status and unlock.

#include <ostream>

#include <sluice/sdk/text.hpp>

#include "core/cli/commands.hpp"
#include "core/cli/workspace.hpp"
#include "core/report/status_report.hpp"

namespace sluice {
namespace {

Exit status(const Invocation& invocation) {
  const Workspace workspace = Workspace::open(invocation.arguments);
  const Project& project = workspace.project;
  const Instant now = read_request(invocation.arguments, workspace).now;
  Warehouse warehouse{project, workspace.connection, Warehouse::Access::read_only, invocation.stop.get_token()};
  const std::vector<ModelStatus> statuses = read_status(project, warehouse, workspace.selected, now);
  invocation.out << (invocation.wants_json() ? status_json(project, statuses) : status_text(project, statuses));
  return Exit::done;
}

Exit unlock(const Invocation& invocation) {
  const Workspace workspace = Workspace::open(invocation.arguments);
  Warehouse warehouse{workspace.project, workspace.connection, Warehouse::Access::read_write,
                      invocation.stop.get_token()};
  const std::vector<Unlocked> unlocked = unlock_models(workspace.project, warehouse, workspace.selected);
  for (const auto& [model, holder] : unlocked) {
    invocation.out << formatted("{}: freed from {}\n", model->name, holder.describe());
  }
  if (unlocked.empty()) invocation.out << "No lease was held.\n";
  return Exit::done;
}

}  // namespace

Command status_command() {
  return {"status", "Show which ranges of each model are done, missing and stale", "Writes nothing to the warehouse.",
          flags::models_and({flags::now(), flags::format()}), status};
}

Command unlock_command() {
  return {"unlock", "Free the leases that another run holds",
          "Safe even if that run is alive: it is stopped at its next publish.", flags::models_and({}), unlock};
}

}  // namespace sluice
