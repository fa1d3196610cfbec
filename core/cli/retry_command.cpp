#include <algorithm>
#include <ostream>

#include <sluice/sdk/text.hpp>

#include "core/cli/commands.hpp"
#include "core/cli/load_commands.hpp"
#include "core/project/connection.hpp"
#include "core/project/target.hpp"
#include "core/report/run_results_file.hpp"

namespace sluice {
namespace {

/// The requests that `retry` can choose from.
struct Candidates {
  std::optional<SavedRequest> local;  ///< This folder's last run.
  Arguments place;                    ///< The flags that name the project and its target.
  Workspace workspace;
  ProjectRequests stored;

  [[nodiscard]] bool local_is_unfinished() const {
    return local && !local->succeeded && !stored.finished.contains(local->id);
  }
};

ProjectRequests read_stored(const Workspace& workspace, const Invocation& invocation) {
  Warehouse warehouse{workspace.project, workspace.connection, Warehouse::Access::read_only,
                      invocation.stop.get_token()};
  Catalog catalog{warehouse, workspace.project, all_models(workspace.project)};
  return read_requests(workspace.project, warehouse, catalog, all_models(workspace.project));
}

void check_complete(const SavedRequest& saved) {
  if (saved.withheld.empty()) return;
  throw ConfigError{
      formatted("--{} held a secret, or is stored where only the role of the first attempt can read it; give it again",
                saved.withheld.front())};
}

Candidates find_candidates(const Invocation& invocation) {
  const std::filesystem::path directory = project_directory(invocation.arguments);
  Candidates found{SavedRequest::load(artifact_directory(directory) / saved_request_file, {})};
  const bool is_elsewhere = found.local && invocation.arguments.has("target") &&
                            invocation.arguments.text("target") != found.local->arguments.text("target");
  found.local = is_elsewhere
                    ? std::nullopt
                    : SavedRequest::load(artifact_directory(directory) / saved_request_file, invocation.arguments);
  if (found.local && !found.local->succeeded) check_complete(*found.local);

  const Arguments& known = found.local ? found.local->arguments : invocation.arguments;
  found.place.add("project-dir", {directory});
  for (const char* flag : {"manifest", "profiles-dir", "target"}) {
    if (known.has(flag)) found.place.add(flag, known.list(flag));
  }
  Arguments opening = found.place;
  if (known.has("vars")) opening.add("vars", known.list("vars"));
  try {
    found.workspace = Workspace::open(opening);
  } catch (const ConfigError&) {
    // The models may need the variables that only the stored request has.
    if (known.has("vars") || known.has("manifest") || !std::filesystem::exists(directory / "sluice.toml")) throw;
    found.workspace.project = load_project_without_models(directory);
    found.workspace.connection = choose_target(found.workspace.project, opening.text("target"));
    found.stored = read_stored(found.workspace, invocation);
    if (found.stored.unfinished.empty()) throw;
    return found;
  }
  found.stored = read_stored(found.workspace, invocation);
  return found;
}

std::string listing(const std::vector<UnfinishedRequest>& requests) {
  return join(requests, "", [](const UnfinishedRequest& request) {
    const RequestSummary summary = summary_of(request);
    return formatted("\n  {}  {}", summary.short_id(), summary.what());
  });
}

const UnfinishedRequest& named_request(const Candidates& candidates, const std::string& id) {
  const auto& all = candidates.stored.unfinished;
  const auto is_named = [&](const UnfinishedRequest& request) { return request.id.starts_with(to_lower(id)); };
  if (std::ranges::count_if(all, is_named) == 1) return *std::ranges::find_if(all, is_named);
  throw ConfigError{formatted("`{}` is not the start of one unfinished request's id; {}{}", id,
                              all.empty() ? "there are none" : "they are:", listing(all))};
}

/// The request as this folder or the warehouse has it, with the flags that were given to `retry`.
SavedRequest saved_form(const Candidates& candidates, const UnfinishedRequest& request, const Arguments& given) {
  if (candidates.local && candidates.local->id == request.id) return *candidates.local;
  Arguments overrides = given;
  for (const auto& [flag, values] : candidates.place.all()) {
    if (!overrides.has(flag)) overrides.add(flag, values);
  }
  if (!overrides.has("target")) overrides.add("target", {candidates.workspace.connection.name});
  return request.flags.empty() ? SavedRequest{request.id, overrides} : SavedRequest::from(request, overrides);
}

Workspace open_for(SavedRequest& saved, const Candidates& candidates) {
  check_complete(saved);
  if (!saved.arguments.has("project-dir")) saved.arguments.add("project-dir", candidates.place.list("project-dir"));
  saved.arguments = with_full_paths(saved.arguments);
  return Workspace::open(saved.arguments);
}

Exit resume(const Invocation& invocation, const Candidates& candidates, SavedRequest saved) {
  Workspace workspace = open_for(saved, candidates);
  // The request's `now` is in the past, and the folder is the one that `retry` was given or found by itself.
  Arguments suggested;
  for (const auto& [flag, values] : saved.arguments.all()) {
    const bool is_default = flag == "target" && values.back() == workspace.project.default_target;
    if (flag != "now" && !is_default && (flag != "project-dir" || invocation.arguments.has(flag)))
      suggested.add(flag, values);
  }
  suggest_flags_of(suggested);
  Request request = read_request(saved.arguments, workspace);
  request.id = saved.id;
  request.resuming = true;
  if (const UnfinishedRequest* stored = candidates.stored.find(saved.id)) {
    request.on_record = true;
    request.first_epoch = stored->first_epoch;
  }
  saved.succeeded = false;
  return run_request(invocation, std::move(workspace), request, std::move(saved));
}

Exit say_nothing_to_retry(const Invocation& invocation, const Candidates& candidates) {
  if (!candidates.local && candidates.stored.finished.empty() && candidates.stored.unfinished.empty()) {
    throw ConfigError{"there is no run to retry; start one with `sluice run`"};
  }
  const Workspace& workspace = candidates.workspace;
  if (candidates.local && !candidates.local->succeeded) {
    Warehouse warehouse{workspace.project, workspace.connection, Warehouse::Access::read_write,
                        invocation.stop.get_token()};
    Catalog catalog{warehouse, workspace.project, all_models(workspace.project)};
    release_dead_leases(workspace.project, warehouse, catalog);
  }
  const RunResult nothing{
      .target = workspace.connection.name,
      .adapter = workspace.connection.adapter,
      .request = read_request(candidates.local ? candidates.local->arguments : invocation.arguments, workspace),
      .started_at = std::chrono::system_clock::now()};
  invocation.out << (invocation.wants_json() ? run_results_json(workspace.project, nothing)
                                             : "Nothing to retry: the last run finished.\n");
  return Exit::done;
}

Exit abandon(const Invocation& invocation, const Candidates& candidates) {
  const auto& all = candidates.stored.unfinished;
  const UnfinishedRequest local{{.id = candidates.local ? candidates.local->id : ""}};
  const UnfinishedRequest* request = nullptr;
  if (const auto id = invocation.arguments.find("request")) {
    request = &named_request(candidates, *id);
  } else if (all.size() > 1) {
    throw ConfigError{"several requests are unfinished; choose one with --request:" + listing(all)};
  } else if (all.empty() && !candidates.local_is_unfinished()) {
    throw ConfigError{"no request is unfinished, so there is none to give up"};
  } else {
    request = all.empty() ? &local : &all.front();
  }
  const RequestSummary summary = summary_of(*request);
  if (!request->running.empty()) {
    throw Error{ErrorKind::fenced,
                formatted("{} is under way in {}; stop it first, or if it is gone, run `sluice unlock`", summary.what(),
                          request->running)};
  }

  SavedRequest saved = saved_form(candidates, *request, invocation.arguments);
  std::erase(saved.withheld, "partition");
  const Workspace workspace = open_for(saved, candidates);
  const Request given_up{.id = saved.id, .wait = read_request(invocation.arguments, workspace).wait, .on_record = true};
  Warehouse warehouse{workspace.project, workspace.connection, Warehouse::Access::read_write,
                      invocation.stop.get_token()};
  Catalog catalog{warehouse, workspace.project, all_models(workspace.project)};
  WriteContext run{workspace.project, given_up, warehouse, catalog, invocation.stop};
  abandon_request(run);
  saved.succeeded = true;
  if (saved.id == local.id) save_if_possible(saved, workspace);
  const auto write = [&](JsonWriter& json) { json.field("abandoned", saved.id); };
  invocation.out << (invocation.wants_json()
                         ? json_document(write)
                         : formatted("Gave up request {}. What it had published stays.\n", summary.short_id()));
  return Exit::done;
}

Exit retry(const Invocation& invocation) {
  const Candidates candidates = find_candidates(invocation);
  if (invocation.arguments.has("abandon")) return abandon(invocation, candidates);
  const auto id = invocation.arguments.find("request");
  if (!id && candidates.local_is_unfinished()) return resume(invocation, candidates, *candidates.local);

  std::vector<UnfinishedRequest> requests =
      id ? std::vector{named_request(candidates, *id)} : candidates.stored.unfinished;
  // In a fresh container, a request that seems to be under way may be the one whose container was just killed.
  if (!id && candidates.local) std::erase_if(requests, [](const auto& request) { return !request.running.empty(); });
  std::erase_if(requests, [&](const UnfinishedRequest& request) {
    if (!request.flags.empty() || (candidates.local && candidates.local->id == request.id)) return false;
    const std::string cure = formatted(
        "the warehouse lacks the flags of rebuild {0}; retry it in the folder where it began, or give it up with "
        "`sluice retry --abandon --request {0}`",
        summary_of(request).short_id());
    if (id || (!candidates.local && requests.size() == 1)) throw ConfigError{cure};
    log::warn({}, cure);
    return true;
  });
  if (requests.empty()) return say_nothing_to_retry(invocation, candidates);
  Exit exit = Exit::done;
  for (const UnfinishedRequest& request : requests) {
    log::info({}, formatted("continuing {}", summary_of(request).what()));
    exit = std::max(exit, resume(invocation, candidates, saved_form(candidates, request, invocation.arguments)));
    if (invocation.stop.stop_requested()) return Exit::failed;
  }
  return exit;
}

}  // namespace

Command retry_command() {
  return {
      "retry", "Finish a run, however it ended and wherever it began",
      "Continues this folder's last run if that is unfinished, and otherwise each request that the warehouse has as\n"
      "unfinished. Uses its flags and its `now`, and leaves out what the ledger shows it to have done.",
      flags::project_and({{"request", "ID", "Only this request, from `sluice status`"},
                          {"abandon", "", "Give the request up, and drop its rebuilds"},
                          flags::partition(),
                          flags::allow_erase(),
                          flags::threads(),
                          flags::mode(),
                          flags::wait(),
                          flags::max_duration(),
                          flags::max_batches(),
                          flags::fail_fast(),
                          flags::format()}),
      retry};
}

}  // namespace sluice
