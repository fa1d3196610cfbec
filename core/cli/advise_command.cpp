#include <ostream>

#include <sluice/sdk/text.hpp>

#include "core/advisor/output/views.hpp"
#include "core/advisor/usage/run_log.hpp"
#include "core/base/log.hpp"
#include "core/cli/commands.hpp"
#include "core/cli/workspace.hpp"
#include "core/project/connection.hpp"
#include "core/project/target.hpp"
#include "core/warehouse/warehouse.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;
using advisor::AdviceRequest;
using advisor::Instruction;

std::optional<advisor::Date> read_date(const Arguments& arguments, const std::string& flag) {
  return read_time(arguments, flag, Zone{}).transform(advisor::date_of);
}

void check_flags(const Arguments& arguments) {
  const auto needs = [&](const std::string& flag, const std::vector<std::string>& one_of) {
    if (!arguments.has(flag) || std::ranges::any_of(one_of, [&](const auto& other) { return arguments.has(other); }))
      return;
    throw ConfigError{formatted("--{} needs --{}", flag, join(one_of, " or --"))};
  };
  needs("signal", {"applied", "dismiss", "restore"});
  needs("on", {"applied"});
  needs("until", {"dismiss"});
  needs("reason", {"dismiss"});
  needs("dismiss", {"reason"});
  for (const auto& [one, other] :
       {std::pair{"applied", "dismiss"}, {"applied", "restore"}, {"dismiss", "restore"}, {"explain", "view"}}) {
    if (arguments.has(one) && arguments.has(other))
      throw ConfigError{formatted("pass --{} or --{}, not both", one, other)};
  }
  if (arguments.has("explain") && arguments.text("format", "table") != "table") {
    throw ConfigError{"--explain prints text; for JSON or CSV, use --view optimization_backlog"};
  }
}

std::optional<Instruction> read_instruction(const Arguments& arguments) {
  for (const auto& [flag, kind] : {std::pair{"applied", Instruction::Kind::applied},
                                   {"dismiss", Instruction::Kind::dismiss},
                                   {"restore", Instruction::Kind::restore}}) {
    if (!arguments.has(flag)) continue;
    return Instruction{kind,
                       arguments.text(flag),
                       arguments.text("signal"),
                       read_date(arguments, "on"),
                       read_date(arguments, "until"),
                       arguments.text("reason")};
  }
  return std::nullopt;
}

/// Files need only the connection's name, schema and database, so its password need not be set.
ConnectionConfig connection_for_files(Project& project, const std::string& target) {
  const std::string name = target.empty() ? project.default_target : target;
  if (name.empty()) return {.name = "default"};
  const Location flag{"--target"};
  const ConnectionEntry& entry = find_connection(project, name, flag);
  if (entry.keys.text("schema").contains("${") || entry.keys.text("database").contains("${") ||
      entry.keys.find("schema_prefix")) {
    return choose_target(project, name);
  }
  return {.name = name, .schema = entry.keys.text("schema"), .options = entry.keys};
}

void add_project(AdviceRequest& request, const Arguments& arguments) {
  Project project = open_project(arguments);
  const std::string target = arguments.text("target");
  ConnectionConfig connection =
      request.usage_dir ? connection_for_files(project, target) : choose_target(project, target);
  connection.project_options = {};  // Usage is read in UTC, whatever the project's zone is.
  request.settings = advisor::Settings::read(project.advisor);
  request.graph = advisor::graph_of(project, {connection.options.text("database"), connection.schema});
  request.plugin_dirs = project.plugin_dirs;
  request.state_dir = advisor::state_folder(project.directory, connection.name);
  // The dbt plugin writes nothing outside dbt's own target folder.
  request.run_log_dirs = {request.state_dir,
                          advisor::state_folder(artifact_directory(project.directory), connection.name)};
  if (connection.adapter == "snowflake")
    request.snowflake = connector(project, connection, Warehouse::Access::read_only, request.stop);
}

AdviceRequest read_request(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  check_flags(arguments);
  AdviceRequest request{.usage_dir = arguments.find("usage-dir"),
                        .probe = arguments.has("probe"),
                        .use_history = !arguments.has("no-history"),
                        .as_of = read_date(arguments, "as-of"),
                        .today = std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now()),
                        .instruction = read_instruction(arguments),
                        .stop = invocation.stop.get_token()};
  std::error_code absent;
  for (const char* flag : {"usage-dir", "project-dir"}) {
    if (!arguments.has(flag) || fs::is_directory(arguments.text(flag), absent)) continue;
    throw ConfigError{formatted("--{} {} is not a folder", flag, arguments.text(flag))};
  }
  if (request.usage_dir && !arguments.has("manifest") &&
      !fs::exists(project_directory(arguments) / "sluice.toml", absent)) {
    // Beside the files, so that two accounts' exports do not end up in one store.
    request.state_dir = *request.usage_dir / ".sluice";
    log::info({}, "there is no sluice.toml, so every project in the queries' comments is in scope");
  } else {
    add_project(request, arguments);
  }
  request.state_dir = fs::absolute(arguments.text("state-dir", request.state_dir.string()));
  return request;
}

std::string present(const advisor::Advice& advice, const Arguments& arguments) {
  if (const auto entity = arguments.find("explain")) return advisor::explanation_text(advice, *entity);
  if (!arguments.has("view") && !arguments.has("format")) return advisor::summary_text(advice);
  const advisor::View view = advisor::make_view(advice, arguments.text("view", "top_recommendations"));
  const std::string format = arguments.text("format");
  return format == "json" ? advisor::as_json(view) : format == "csv" ? advisor::as_csv(view) : advisor::as_table(view);
}

Exit advise(const Invocation& invocation) {
  const AdviceRequest request = read_request(invocation);
  if (!request.usage_dir && !request.snowflake) {
    log::info({},
              "the connection is not Snowflake and there is no --usage-dir, so this is from Sluice's own runs alone");
  }
  const advisor::Advice advice = advisor::advise(request);
  for (const std::string& notice : advice.notices) log::warn({}, notice);
  invocation.out << present(advice, invocation.arguments);
  return Exit::done;
}

}  // namespace

Command advise_command() {
  return {
      "advise", "Say what to optimise first, and whether earlier fixes worked",
      "Reads Snowflake's usage views, from the connection or from exported files, and Sluice's own runs.\n"
      "It only proposes: nothing is changed in the warehouse.",
      flags::project_and(
          {{"usage-dir", "DIR", "Read usage from CSV or Parquet files named after the views"},
           {"as-of", "DATE", "The day to advise on, in UTC (default: the files' last day, or today)"},
           {.name = "view", .value = "NAME", .help = "Print one view", .choices = advisor::view_names()},
           {.name = "format", .value = "FORMAT", .help = "How to print the view", .choices = {"table", "json", "csv"}},
           {"explain", "ENTITY", "Show the measurements and rules behind a model's or a warehouse's advice"},
           {"probe", "", "Also check keys, count values and time views in Snowflake, which uses credits"},
           {"applied", "ENTITY", "Record that its signal's fix was applied"},
           {"on", "DATE", "When it was applied (default: the day advised on)"},
           {"dismiss", "ENTITY", "Stop recommending its signal"},
           {"reason", "TEXT", "Why it is dismissed"},
           {"until", "DATE", "The last day on which it is dismissed"},
           {"restore", "ENTITY", "Take a dismissal back"},
           {"signal", "ID", "Which signal is meant, if the entity has several"},
           {"state-dir", "DIR", "Where to keep facts and history (default: .sluice/CONNECTION)"},
           {"no-history", "", "Advise from the facts alone, and keep nothing"}}),
      advise};
}

}  // namespace sluice
