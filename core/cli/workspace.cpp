#include "core/cli/workspace.hpp"

#include <sluice/sdk/text.hpp>

#include "core/project/selection.hpp"
#include "core/run/owner.hpp"
#include "core/time/spelling.hpp"

namespace sluice {

namespace flags {

Flag project_dir() { return {"project-dir", "DIR", "The folder with sluice.toml (default: this one, or one above)"}; }
Flag target() { return {"target", "NAME", "The connection to use (default: the project's target)", 't'}; }
Flag vars() { return {"vars", "VARS", "Values for var(), as '{name: value}' or JSON"}; }
Flag select() {
  return {"select", "MODEL", "Only these models: name, +name, name+ or tag:name", 's', Flag::Count::many_words};
}
Flag exclude() { return {"exclude", "MODEL", "Not these models", '\0', Flag::Count::many_words}; }
Flag now() { return {"now", "TIME", "Act as if it were this time"}; }
Flag event_time_start() { return {"event-time-start", "TIME", "The start of the range, in the project's time zone"}; }
Flag event_time_end() { return {"event-time-end", "TIME", "The end of the range, which is not part of it"}; }
Flag threads() { return {"threads", "N", "Queries to run at once (default: the connection's threads)"}; }
Flag format() {
  return {.name = "format", .value = "FORMAT", .help = "How to print the result", .choices = {"text", "json"}};
}

}  // namespace flags

namespace {

constexpr int most_threads = 1024;

std::optional<Instant> read_time(const Arguments& arguments, const std::string& flag, const Zone& zone) {
  const auto text = arguments.find(flag);
  if (!text) return std::nullopt;
  try {
    return parse_instant(*text, zone);
  } catch (const std::invalid_argument& error) {
    throw ConfigError{formatted("--{}: {}", flag, error.what())};
  }
}

void check_range(const Request& request, const Arguments& arguments) {
  if (!request.event_time_start || *request.event_time_start < request.event_time_end.value_or(request.now)) return;
  throw ConfigError{formatted("--event-time-start {} is not before {}; a range includes its start, but not its end",
                              arguments.text("event-time-start"),
                              request.event_time_end ? "--event-time-end " + arguments.text("event-time-end") : "now")};
}

}  // namespace

std::filesystem::path project_directory(const Arguments& arguments) {
  namespace fs = std::filesystem;
  if (const auto given = arguments.find("project-dir")) return fs::absolute(*given);
  std::error_code unreadable;
  for (fs::path folder = fs::current_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (fs::exists(folder / "sluice.toml", unreadable)) return folder;
  }
  return fs::current_path();
}

Workspace Workspace::open(const Arguments& arguments) {
  const auto vars = arguments.find("vars");
  Workspace workspace{load_project(project_directory(arguments), vars ? parse_variables(*vars) : Variables{})};
  workspace.connection = resolve_connection(workspace.project, arguments.text("target"));
  workspace.selected = select_models(workspace.project, arguments.list("select"), arguments.list("exclude"));
  return workspace;
}

Request read_request(const Arguments& arguments, const Workspace& workspace) {
  const Zone& zone = workspace.project.zone;
  const auto mode = arguments.find("mode");
  Request request{.id = new_id(),
                  .now = read_time(arguments, "now", zone)
                             .value_or(std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now())),
                  .event_time_start = read_time(arguments, "event-time-start", zone),
                  .event_time_end = read_time(arguments, "event-time-end", zone),
                  .partitions = arguments.list("partition"),
                  .full_refresh = arguments.has("full-refresh"),
                  .mode = mode ? std::optional{parse_mode(*mode)} : std::nullopt,
                  .threads = arguments.integer("threads", 1, most_threads).value_or(workspace.connection.threads),
                  .fail_fast = arguments.has("fail-fast")};
  check_range(request, arguments);
  return request;
}

}  // namespace sluice
