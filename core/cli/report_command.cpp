#include <filesystem>
#include <ostream>

#include <sluice/sdk/text.hpp>

#include "core/advisor/usage/run_log.hpp"
#include "core/base/files.hpp"
#include "core/base/log.hpp"
#include "core/cli/commands.hpp"
#include "core/cli/saved_request.hpp"
#include "core/cli/workspace.hpp"
#include "core/html/page.hpp"
#include "core/report/run_results_file.hpp"
#include "core/run/journal.hpp"

namespace sluice {
namespace {

/// A report is needed most when something is broken, so a part that cannot be read is left out, and the rest is
/// written.
template <class T>
PagePart<T> read_part(const std::function<std::optional<T>()>& read) {
  try {
    return {.content = read()};
  } catch (const std::exception&) {
    const Failure failure = Failure::current();
    if (failure.kind == ErrorKind::cancelled) throw;
    return {.problem = failure.message};
  }
}

/// Without --target, the ledger shown is the one that the last run wrote to.
Workspace open_as_last_run(const Arguments& arguments, const std::optional<RunResult>& run) {
  if (!run || arguments.has("target")) return Workspace::open(arguments);
  Arguments with_target = arguments;
  with_target.add("target", {run->target});
  try {
    return Workspace::open(with_target);
  } catch (const ConfigError& error) {
    Workspace by_default = Workspace::open(arguments);
    log::warn({}, formatted("the last run's connection cannot be used: {}", error.what()));
    return by_default;
  }
}

Exit write_report(const Invocation& invocation) {
  const std::filesystem::path artifacts = artifact_directory(project_directory(invocation.arguments));
  // Such a page is the same from any folder.
  const std::optional<std::string> output = invocation.arguments.find("output");
  PagePart<RunResult> run;
  if (!output) run = read_part<RunResult>([&] { return read_run_results(artifacts / "run_results.json"); });
  const Workspace workspace = open_as_last_run(invocation.arguments, run.content);
  const Instant now = read_request(invocation.arguments, workspace).now;

  const Project& project = workspace.project;
  std::vector<Problem> problems;
  std::vector<RunNote> runs;
  auto ledger = read_part<std::vector<ModelStatus>>([&] {
    Warehouse warehouse{project, workspace.connection, Warehouse::Access::read_only, invocation.stop.get_token()};
    Catalog catalog{warehouse, workspace.project, workspace.selected};
    std::vector<ModelStatus> statuses = read_status(project, warehouse, catalog, workspace.selected, now);
    problems = find_problems(project, warehouse, catalog, statuses,
                             read_requests(project, warehouse, catalog, workspace.selected), now);
    runs = recent_runs(project, warehouse, catalog);
    return statuses;
  });
  if (output && !ledger.content) throw Error{ErrorKind::fatal, ledger.problem};
  for (RunNote& note : runs) note.flags = summary_of({{.flags = note.flags}}).command;
  // The stored backlog is shown, because running the advisor would need usage data, and would add to its history.
  PagePart<advisor::RecordedBacklog> backlog;
  if (!output)
    backlog = read_part<advisor::RecordedBacklog>([&] {
      return advisor::History{advisor::state_folder(project.directory, workspace.connection.name)}.backlog();
    });
  for (const auto& [part, problem] : {std::pair{"the last run", run.problem},
                                      {"the ledger", ledger.problem},
                                      {"the advisor's backlog", backlog.problem}}) {
    if (!problem.empty()) log::warn({}, formatted("the report leaves out {}: {}", part, problem));
  }

  const Page page{project,
                  workspace.connection,
                  now,
                  std::move(run),
                  std::move(ledger),
                  std::move(backlog),
                  std::move(problems),
                  std::move(runs)};
  const std::filesystem::path file = output ? std::filesystem::absolute(*output) : workspace.artifact("report.html");
  replace_file(file, page.html());
  invocation.out << formatted("Wrote {}\n", file.string());
  return Exit::done;
}

}  // namespace

Command report_command() {
  return {"report", "Write target/report.html, a page about the last run and each model's batches",
          "The page needs no other file and no network. The target is the last run's unless you name one, and\n"
          "--select limits the ledgers that are read. Writes nothing to the warehouse.",
          flags::models_and({{"output", "FILE", "Write the page here, from the warehouse alone", 'o'}, flags::now()}),
          write_report};
}

}  // namespace sluice
