// What a dbt user is shown: the command's summary and results, the status, and the report.

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/advisor/usage/run_log.hpp"
#include "core/base/files.hpp"
#include "core/html/page.hpp"
#include "core/relay/command.hpp"
#include "core/relay/dbt_delegate.hpp"
#include "core/report/run_report.hpp"
#include "core/report/run_results_file.hpp"
#include "core/report/status_report.hpp"
#include "core/report/upkeep_reports.hpp"

namespace sluice::relay {
namespace {

ReuseVerdict read_verdict(const Json& given) {
  const std::string windows = given.value("windows", "");
  return {.is_reused = given.at("is_reused"),
          .reason = given.at("reason"),
          .saves = Seconds{given.at("saves").get<double>()},
          .split = given.value("split", ""),
          .whole_because = given.value("whole_because", ""),
          .edit = given.value("edit", ""),
          .reload = windows.empty() ? std::nullopt : std::optional<Reload>{{windows}}};
}

/// Sluice's own result, if it loaded the model, with dbt's last word on it.
ModelResult result_of(Command& command, const Model& model, const Json& given) {
  ModelResult result =
      command.take_result(model.name).value_or(ModelResult{.name = model.name, .rows = given.at("rows")});
  const std::string status = given.at("status");
  result.model = &model;
  result.relation = model.relation;
  result.status = status == "success" ? Status::success : status == "skipped" ? Status::skipped : Status::error;
  if (result.status == Status::error && !result.failure) result.failure = {.message = given.at("message")};
  result.started = Seconds{given.at("started").get<double>()};
  result.elapsed = Seconds{given.at("elapsed").get<double>()};
  if (given.contains("verdict")) result.reuse = read_verdict(given.at("verdict"));
  if (result.reuse.is_reused) result.note = "reused";
  return result;
}

std::filesystem::path results_file(const Turn& turn) {
  return std::filesystem::path{turn.request.at("folder").get<std::string>()} / "run_results.json";
}

}  // namespace

Json write_results(Command& command, const Turn& turn) {
  const Json& given = turn.request;
  Project project = read_project(command.project.name, given.at("nodes"));
  RunResult run{.invocation_id = given.at("invocation_id"),
                .target = command.warehouse.config().name,
                .adapter = command.warehouse.config().adapter,
                .request = command.request,
                .started_at = command.started_at,
                .elapsed = std::chrono::system_clock::now() - command.started_at};
  run.request.full_refresh = given.at("full_refresh");
  std::vector<ReuseVerdict> tables;
  for (const Model& model : project.models) {
    if (!given.at("results").contains(model.name)) continue;
    const ModelResult& result = run.models.emplace_back(result_of(command, model, given.at("results").at(model.name)));
    if (!result.reuse.reason.empty()) tables.push_back(result.reuse);
  }
  try {
    if (!run.models.empty() && !given.at("folder").is_null()) {
      replace_file(results_file(turn), run_results_json(project, run));
      project.directory = results_file(turn).parent_path();
      advisor::record_run(project, run.target, run);
    }
  } catch (const Error& error) {
    log::debug({}, error.what());
  }
  std::vector<ReuseVerdict> tests;
  for (const Json& verdict : given.at("tests")) tests.push_back(read_verdict(verdict));
  return {{"summary", reuse_summary(tables, tests)}};
}

Json show(Command& command, const Turn& turn) {
  const Json& given = turn.request;
  Project project = read_project(command.project.name, given.at("nodes"));
  DbtDelegate delegate{command, turn};
  std::vector<std::size_t> selected;
  for (auto [index, model] : std::views::enumerate(project.models)) {
    if (model.batching) model.delegate = &delegate;
    if (std::ranges::contains(given.at("selected"), Json(model.name)))
      selected.push_back(static_cast<std::size_t>(index));
  }
  if (given.at("what") == "undo") {
    const Undoing undoing =
        undo_request(project, command.warehouse, {given.at("request"), given.at("dry_run")}, command.stop);
    return {{"text", (given.at("format") == "json" ? undo_json : undo_text)(project, undoing)},
            {"exit", undoing.is_refused() ? 1 : 0}};
  }
  std::vector<ModelStatus> statuses = read_status(project, command.warehouse, command.catalog, selected, present());
  for (ModelStatus& status : statuses) {
    const Json& verdicts = given.at("verdicts");
    if (verdicts.contains(status.model->name)) status.reuse = read_verdict(verdicts.at(status.model->name));
  }
  if (given.at("what") == "status")
    return {{"text",
             given.at("format") == "json" ? status_json(project, statuses, {}) : status_text(project, statuses, {})}};

  Page page{project, command.warehouse.config(), present(), {}, {std::move(statuses)}, {}};
  try {
    page.run.content = read_run_results(results_file(turn));
  } catch (const ConfigError& error) {
    page.run.problem = replace_all(error.what(), "`sluice run`", "`dbt run`");
  }
  const std::filesystem::path file = results_file(turn).replace_filename("report.html");
  replace_file(file, page.html());
  return {{"text", formatted("Wrote {}\n", file.string())}};
}

}  // namespace sluice::relay
