#include "core/cli/workspace.hpp"

#include <sluice/sdk/text.hpp>

#include "core/dbt/profile.hpp"
#include "core/dbt/project.hpp"
#include "core/project/selection.hpp"
#include "core/project/target.hpp"
#include "core/state/owner.hpp"
#include "core/time/spelling.hpp"
#include "core/upkeep/trial.hpp"
#include "core/warehouse/plugin.hpp"
#include "core/warehouse/warehouse.hpp"

namespace sluice {

namespace flags {

Flag project_dir() { return {"project-dir", "DIR", "The folder with sluice.toml (default: this one, or one above)"}; }
Flag manifest() { return {"manifest", "FILE", "Take the models from the manifest.json of `dbt compile`"}; }
Flag profiles_dir() { return {"profiles-dir", "DIR", "The folder with dbt's profiles.yml (default: as in dbt)"}; }
Flag target() { return {"target", "NAME", "The connection to use (default: the project's target)", 't'}; }
Flag defer() { return {"defer", "NAME", "Read the models that are not selected from this connection"}; }
Flag vars() { return {"vars", "VARS", "Values for var(), as '{name: value}' or JSON"}; }
Flag select() {
  return {"select", "MODEL", "Only these models: name, +name, name+ or tag:name", 's', Flag::Count::many_words};
}
Flag exclude() { return {"exclude", "MODEL", "Not these models", '\0', Flag::Count::many_words}; }
Flag now() { return {"now", "TIME", "Act as if it were this time"}; }
Flag event_time_start() { return {"event-time-start", "TIME", "The start of the range, in the project's time zone"}; }
Flag event_time_end() { return {"event-time-end", "TIME", "The end of the range, which is not part of it"}; }
Flag partition() {
  return {"partition", "VALUE", "Only this partition; NULL for none, commas between columns", '\0',
          Flag::Count::repeatable};
}
Flag threads() { return {"threads", "N", "Queries to run at once (default: the connection's threads)"}; }
Flag mode() {
  return {.name = "mode",
          .value = "MODE",
          .help = "Force a mode",
          .choices = {"serial", "insert-only", "concurrent", "staged", "delete-first"}};
}
Flag fail_fast() { return {"fail-fast", "", "Cancel everything at the first failure", 'x'}; }
Flag allow_erase() { return {"allow-erase", "", "Replace rows even where the input could not give them again"}; }
Flag wait() { return {"wait", "DURATION", "Wait this long, such as 10m, for batches that another run holds"}; }
Flag max_duration() { return {"max-duration", "DURATION", "Start no batch after this long, such as 45m"}; }
Flag max_batches() { return {"max-batches", "N", "Load at most this many batches"}; }
Flag format() {
  return {.name = "format", .value = "FORMAT", .help = "How to print the result", .choices = {"text", "json"}};
}

std::vector<Flag> project_and(const std::vector<Flag>& more) {
  std::vector<Flag> all{project_dir(), manifest(), profiles_dir(), target(), vars()};
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

std::vector<Flag> models_and(const std::vector<Flag>& more) {
  std::vector<Flag> all = project_and({select(), exclude()});
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

}  // namespace flags

namespace {

namespace fs = std::filesystem;

constexpr int most_threads = 1024;
constexpr int most_shards = 1000;

bool is_there(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

std::optional<fs::path> project_above(fs::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    if (is_there(folder / "sluice.toml") || is_there(folder / dbt::project_file)) return folder;
  }
  return std::nullopt;
}

/// A relative path starts from --project-dir if the file is there, and otherwise from this folder.
fs::path manifest_path(const Arguments& arguments) {
  const fs::path given = arguments.text("manifest");
  const fs::path in_project = arguments.text("project-dir") / given;
  return fs::absolute(is_there(in_project) ? in_project : given).lexically_normal();
}

dbt::Places dbt_places(const Arguments& arguments) {
  const fs::path project = project_directory(arguments);
  return {project, manifest_path(arguments), dbt::profiles_directory(arguments.find("profiles-dir"), project)};
}

dbt::LoadedProject open_dbt_project(const Arguments& arguments) {
  if (arguments.has("vars")) {
    throw ConfigError{"--vars cannot change SQL that is already compiled; pass it to `dbt compile` instead"};
  }
  return dbt::load_project(dbt_places(arguments), arguments.text("target"));
}

void check_range(const Request& request, const Arguments& arguments) {
  if (!request.event_time_start || *request.event_time_start < request.event_time_end.value_or(request.now)) return;
  throw ConfigError{formatted("--event-time-start {} is not before {}; a range includes its start, but not its end",
                              arguments.text("event-time-start"),
                              request.event_time_end ? "--event-time-end " + arguments.text("event-time-end") : "now")};
}

Shard read_shard(const Arguments& arguments) {
  if (!arguments.has("shard")) return {};
  const std::vector<std::string> parts = split(arguments.text("shard"), '/');
  const auto number = [&](std::size_t at) {
    return parts.size() == 2 ? parse_integer(trim(parts[at])).value_or(0) : 0;
  };
  if (number(0) < 1 || number(0) > number(1) || number(1) > most_shards) {
    throw ConfigError{formatted("--shard cannot be `{}`; write I/N, such as 2/4, with I from 1 to N, and N at most {}",
                                arguments.text("shard"), most_shards)};
  }
  if (arguments.has("full-refresh") && number(1) > 1) {
    throw ConfigError{
        "a --full-refresh ends in one swap, so it cannot be sharded; to redo the rows in place, give --shard with "
        "--event-time-start"};
  }
  return {static_cast<int>(number(0)), static_cast<int>(number(1))};
}

/// Production's ledger is read through the target's own connection, which must be able to read its tables anyway.
Workspace open_deferred(const Arguments& arguments) {
  if (arguments.has("manifest")) throw ConfigError{"--defer cannot change SQL that is already compiled; use dbt's own"};
  Workspace workspace{.project = open_project(arguments)};
  Project& project = workspace.project;
  workspace.production = models_on(project, arguments.text("defer"), arguments.text("target"));
  workspace.connection = choose_target(project, arguments.text("target"));
  std::optional<Warehouse> warehouse;
  std::optional<Catalog> catalog;
  const auto modified = [&](const Model& model) {
    if (!catalog) {
      catalog.emplace(warehouse.emplace(project, workspace.connection, Warehouse::Access::read_only, std::stop_token{}),
                      project, std::vector<std::size_t>{});
      for (const Model& each : workspace.production) {
        const StateNames names = state_names(*warehouse, each);
        for (const std::string& key : {names.key(), outcome_key(names.key())}) catalog->expect(names.tables(), key);
      }
    }
    return is_modified(project, *warehouse, *catalog, workspace.production.begin()[&model - project.models.data()]);
  };
  workspace.selected = select_models(project, arguments.list("select"), arguments.list("exclude"), modified);
  defer_unselected(project, workspace.connection, workspace.production, workspace.selected);
  return workspace;
}

std::optional<std::chrono::seconds> read_duration(const Arguments& arguments, const std::string& flag) {
  try {
    return arguments.find(flag).transform(parse_duration);
  } catch (const std::invalid_argument& error) {
    throw ConfigError{formatted("--{}: {}", flag, error.what())};
  }
}

}  // namespace

fs::path project_directory(const Arguments& arguments) {
  if (const auto given = arguments.find("project-dir")) return fs::absolute(*given);
  if (arguments.has("manifest")) {
    if (auto folder = project_above(manifest_path(arguments).parent_path())) return *folder;
  }
  return project_above(fs::current_path()).value_or(fs::current_path());
}

fs::path artifact_directory(const fs::path& project) {
  const fs::path target = project / "target";
  return is_there(project / dbt::project_file) || is_there(target / "manifest.json") ? target / "sluice" : target;
}

Arguments with_full_paths(const Arguments& arguments) {
  Arguments full;
  full.add("project-dir", {project_directory(arguments)});
  if (arguments.has("manifest")) {
    const dbt::Places places = dbt_places(arguments);
    full.add("manifest", {places.manifest});
    full.add("profiles-dir", {places.profiles});
  }
  for (const auto& [flag, values] : arguments.all()) {
    if (!full.has(flag)) full.add(flag, values);
  }
  return full;
}

Project open_project(const Arguments& arguments) {
  if (arguments.has("manifest")) return open_dbt_project(arguments).project;
  const fs::path directory = project_directory(arguments);
  if (is_there(directory / dbt::project_file) && !is_there(directory / "sluice.toml")) {
    throw ConfigError{"this is a dbt project; run `dbt compile`, and pass --manifest target/manifest.json"};
  }
  if (arguments.has("profiles-dir")) throw ConfigError{"--profiles-dir is only for a dbt project; pass --manifest too"};
  const auto vars = arguments.find("vars");
  return load_project(directory, vars ? parse_variables(*vars) : Variables{}, installed_model_options,
                      [&](const Project& project) { return sql_rules_of(project, arguments.text("target")); });
}

Workspace Workspace::open(const Arguments& arguments) {
  if (arguments.has("defer")) return open_deferred(arguments);
  const std::vector<std::string> select = arguments.list("select");
  const std::vector<std::string> exclude = arguments.list("exclude");
  Workspace workspace;
  if (arguments.has("manifest")) {
    dbt::LoadedProject loaded = open_dbt_project(arguments);
    workspace.selected = dbt::choose_models(loaded, select, exclude);
    const auto is_model = [&](std::size_t index) { return !loaded.inputs.contains(loaded.project.models[index].name); };
    workspace.all_are_refused =
        workspace.selected.empty() && std::ranges::any_of(select_models(loaded.project, select, exclude), is_model);
    workspace.project = std::move(loaded.project);
  } else {
    workspace.project = open_project(arguments);
    workspace.selected = select_models(workspace.project, select, exclude);
  }
  workspace.connection = choose_target(workspace.project, arguments.text("target"));
  return workspace;
}

std::optional<Instant> read_time(const Arguments& arguments, const std::string& flag, const Zone& zone) {
  const auto text = arguments.find(flag);
  if (!text) return std::nullopt;
  try {
    return parse_instant(*text, zone);
  } catch (const std::invalid_argument& error) {
    throw ConfigError{formatted("--{}: {}", flag, error.what())};
  }
}

Request read_request(const Arguments& arguments, const Workspace& workspace) {
  const Zone& zone = workspace.project.zone;
  const auto mode = arguments.find("mode");
  const Instant clock = present();
  Request request{.id = new_id(),
                  .now = read_time(arguments, "now", zone).value_or(clock),
                  .clock = clock,
                  .event_time_start = read_time(arguments, "event-time-start", zone),
                  .event_time_end = read_time(arguments, "event-time-end", zone),
                  .partitions = arguments.list("partition"),
                  .full_refresh = arguments.has("full-refresh"),
                  .outdated = arguments.has("outdated"),
                  .allow_erase = arguments.has("allow-erase"),
                  .mode = mode ? std::optional{parse_mode(*mode)} : std::nullopt,
                  .threads = arguments.integer("threads", 1, most_threads).value_or(workspace.connection.threads),
                  .fail_fast = arguments.has("fail-fast"),
                  .shard = read_shard(arguments),
                  .wait = read_duration(arguments, "wait").value_or(std::chrono::seconds{}),
                  .max_duration = read_duration(arguments, "max-duration"),
                  .max_batches = arguments.integer("max-batches", 1, std::numeric_limits<int>::max())};
  check_range(request, arguments);
  if (request.outdated && (request.full_refresh || !request.partitions.empty())) {
    throw ConfigError{"--outdated redoes whole batches in place; leave out --full-refresh and --partition"};
  }
  return request;
}

}  // namespace sluice
