#include <algorithm>
#include <cerrno>
#include <csignal>
#include <ostream>

#include <sluice/sdk/text.hpp>

#include "core/base/json.hpp"
#include "core/base/secrets.hpp"
#include "core/cli/commands.hpp"
#include "core/cli/connection_trial.hpp"
#include "core/cli/workspace.hpp"
#include "core/run/results.hpp"
#include "core/state/owner.hpp"
#include "core/warehouse/warehouse.hpp"

namespace sluice {
namespace {

using conformance::Result;
using conformance::Verdict;

constexpr int longest_timeout_seconds = 3600;

std::string as_text(const Result& result) {
  const conformance::Outcome& outcome = result.outcome;
  const bool failed = outcome.verdict == Verdict::failed;
  std::string line =
      formatted("{:<9}{:<12}{}", failed ? "FAILED" : to_string(outcome.verdict), result.group, result.name);
  if (failed) {
    const std::string indent = "\n" + std::string(21, ' ');
    line +=
        replace_all("\n" + Failure{.message = outcome.detail, .statement = outcome.statement}.describe(), "\n", indent);
  } else if (!outcome.detail.empty()) {
    line += formatted(" ({})", outcome.detail);
  }
  return scrub(line) + '\n';
}

std::ptrdiff_t count(const std::vector<Result>& results, Verdict verdict) {
  return std::ranges::count(results, verdict, [](const Result& result) { return result.outcome.verdict; });
}

void write_check(JsonWriter& json, const Result& result) {
  json.field("group", result.group);
  json.field("name", result.name);
  json.field("status", to_string(result.outcome.verdict));
  json.field("detail", result.outcome.detail);
  if (!result.outcome.statement.empty()) json.field("statement", result.outcome.statement);
}

std::string as_json(const ConnectionConfig& config, const std::vector<Result>& results, bool conforms) {
  return json_document([&](JsonWriter& json) {
    json.field("connection", config.name);
    json.field("adapter", config.adapter);
    json.field("conforms", conforms);
    json.objects("checks", results, write_check);
  });
}

Exit conform(const Invocation& invocation) {
  const Workspace workspace = Workspace::open(invocation.arguments);
  const ConnectionConfig& config = workspace.connection;
  conformance::Settings settings = trial_settings(invocation.stop.get_token());
  settings.groups = invocation.arguments.list("only");
  settings.more_checks = command_checks();
  if (const auto seconds = invocation.arguments.integer("timeout", 1, longest_timeout_seconds)) {
    settings.time_limit = std::chrono::seconds{*seconds};
  }
  if (!invocation.wants_json()) {
    settings.on_result = [&](const Result& result) {
      if (result.outcome.verdict == Verdict::skipped && settings.stop.stop_requested()) return;
      invocation.out << as_text(result) << std::flush;
    };
  }

  const Capabilities in_force =
      Warehouse{workspace.project, config, Warehouse::Access::read_write, settings.stop}.capabilities();
  const std::vector<Result> results =
      conformance::run(subject_for(workspace.project, config, in_force, settings.stop), settings);
  const bool stopped = settings.stop.stop_requested();
  const bool conforms = count(results, Verdict::failed) == 0 && !stopped;
  if (invocation.wants_json()) {
    invocation.out << as_json(config, results, conforms);
  } else {
    const std::string_view verdict = conforms ? "conforms" : "does not conform";
    invocation.out << formatted("\n{} ({}) {}: {} passed, {} failed, {} refused, {} skipped.\n", config.name,
                                config.adapter, stopped ? "was not fully checked" : verdict,
                                count(results, Verdict::passed), count(results, Verdict::failed),
                                count(results, Verdict::refused), count(results, Verdict::skipped));
  }
  return conforms ? Exit::done : Exit::failed;
}

}  // namespace

conformance::Subject subject_for(const Project& project, const ConnectionConfig& config, const Capabilities& in_force,
                                 std::stop_token stop) {
  const Label label{.invocation_id = new_id(), .node_id = "conform"};
  return {.connect =
              [label, connect = connector(project, config, Warehouse::Access::read_write, std::move(stop))] {
                auto session = connect();
                session->label(label);
                return session;
              },
          .connect_in_zone =
              [&project, config](const std::string& zone) {
                ConnectionConfig zoned = config;
                zoned.project_options.set("project_timezone", zone);
                return connector(project, zoned, Warehouse::Access::read_write)();
              },
          .schema = {.schema = config.schema},
          .capabilities = in_force,
          .delete_lock_override = config.capabilities.delete_lock,
          .insert_lock_override = config.capabilities.insert_lock,
          .sql_rules = sql_rules_of(project, config.name)};
}

conformance::Settings trial_settings(std::stop_token stop) {
  constexpr std::size_t machine_digits = 10;
  const Owner self = Owner::this_process("");
  const std::string machine = self.machine.substr(0, machine_digits);
  const auto has_ended = [machine](const std::string& owner) {
    if (machine.empty() || !owner.starts_with(machine)) return false;
    const auto pid = parse_integer(owner.substr(machine.size()));
    return pid > 0 && ::kill(static_cast<pid_t>(*pid), 0) != 0 && errno == ESRCH;  // Signal 0 sends nothing.
  };
  return {.owner = machine + self.pid, .has_ended = has_ended, .stop = std::move(stop)};
}

Command conform_command() {
  return {"conform", "Check a connection's adapter and warehouse, and measure its locks",
          "Works in scratch tables in the connection's schema, and drops them.",
          flags::project_and({{.name = "only",
                               .value = "GROUP",
                               .help = "Only these groups of checks",
                               .count = Flag::Count::many_words,
                               .choices = conformance::group_names(command_checks())},
                              {"timeout", "SECONDS", "The longest that one check may take (default: 300)"},
                              flags::format()}),
          conform};
}

}  // namespace sluice
