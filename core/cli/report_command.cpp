#include <filesystem>
#include <ostream>

#include <sluice/sdk/text.hpp>

#include "core/advisor/run_log.hpp"
#include "core/base/files.hpp"
#include "core/base/log.hpp"
#include "core/cli/commands.hpp"
#include "core/cli/workspace.hpp"
#include "core/report/page/page.hpp"
#include "core/run/results.hpp"

namespace sluice {
namespace {

/// A report is wanted most when something is broken, so a part that cannot be read costs only that part.
template <class T>
PagePart<T> read_part(std::string_view name, const std::function<std::optional<T>()>& read) {
  try {
    return {.content = read()};
  } catch (const std::exception& error) {
    const Failure failure = Failure::from(error);
    if (failure.kind == ErrorKind::cancelled) throw;
    log::warn({}, formatted("the report leaves out {}: {}", name, failure.message));
    return {.problem = failure.message};
  }
}

/// Without --target, the ledger shown is the one that the last run wrote to.
void follow_run(Workspace& workspace, Arguments arguments, const SavedRun& run) {
  if (arguments.has("target") || run.target == workspace.connection.name) return;
  arguments.add("target", {run.target});
  try {
    workspace = Workspace::open(arguments);
  } catch (const ConfigError& error) {
    log::warn({}, formatted("the last run's connection cannot be used: {}", error.what()));
  }
}

Exit report(const Invocation& invocation) {
  Workspace workspace = Workspace::open(invocation.arguments);
  const Instant now = read_request(invocation.arguments, workspace).now;
  auto run =
      read_part<SavedRun>("the last run", [&] { return SavedRun::load(workspace.artifact("run_results.json")); });
  if (run.content) follow_run(workspace, invocation.arguments, *run.content);

  const Project& project = workspace.project;
  auto ledger = read_part<std::vector<ModelStatus>>("the ledger", [&] {
    Warehouse warehouse{project, workspace.connection, Warehouse::Access::read_only, invocation.stop.get_token()};
    return read_status(project, warehouse, workspace.selected, now);
  });
  auto backlog = read_part<SavedBacklog>("the advisor's backlog", [&] {
    return SavedBacklog::load(advisor::state_folder(project.directory, workspace.connection.name));
  });

  const Page page{project, workspace.connection, now, std::move(run), std::move(ledger), std::move(backlog)};
  const std::filesystem::path file = workspace.artifact("report.html");
  replace_file(file, page.html());
  invocation.out << formatted("Wrote {}\n", file.string());
  return Exit::done;
}

}  // namespace

Command report_command() {
  return {"report", "Write target/report.html, a page about the last run and each model's batches",
          "The page needs no other file and no network. The target is the last run's unless you name one, and\n"
          "--select limits the ledgers that are read. Writes nothing to the warehouse.",
          flags::models_and({flags::now()}), report};
}

}  // namespace sluice
