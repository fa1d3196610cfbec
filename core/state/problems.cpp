#include "core/state/problems.hpp"

#include "core/base/wording.hpp"
#include "core/state/inspection.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

using Kind = Problem::Kind;

std::string retry_of(const std::string& request) { return "sluice retry --request " + request.substr(0, 8); }

/// A scheduler gets as long as a batch lasts, and at most a day, to load one that has ended.
std::string why_overdue(const Project& project, const ModelStatus& status, const History& history, Instant now) {
  if (status.holder_alive) return "";
  if (status.kind == TableKind::missing) return "it has not been built";
  if (!status.window_status) return "";
  const Calendar calendar = project.calendar(*status.model);
  const Interval current = calendar.window_at(now).instants;
  const Instant patience = now - std::min<std::chrono::seconds>(current.end - current.start, std::chrono::days{1});
  IntervalSet late = status.window_status->open;
  // A feed that is down is the source's problem.
  for (const auto& [interval, load] : history.live.within()) {
    if (load.awaits_input) late.remove(interval);
  }
  late.add_all(status.window_status->missing);
  late.add_all(status.window_status->owed);
  late.remove({calendar.window_at(patience).instants.start, all_time.end});
  if (late.empty()) return "";
  const std::vector<Interval> ranges = late.intervals();
  return formatted("{}{} should have been loaded by now", range_text(ranges.front(), project.zone),
                   ranges.size() > 1 ? ", and more," : "");
}

std::string why_stale(const Project& project, Warehouse& warehouse, Catalog& catalog, std::size_t index,
                      Instant now) try {
  const Source& source = project.sources[index];
  const EventTime time = source.changes && !source.changes->column.empty() ? EventTime{source.changes->column}
                                                                           : source.event_time.value_or(EventTime{});
  const auto table = timed_table(project, warehouse, catalog, {{Input::Kind::source, index}, time}, {});
  if (!table) return formatted("it is missing, or has no time column {}", time.column);
  const Instant last = catalog.extents().of(*table, project.zone, now + std::chrono::hours{1}, {}, {}).last;
  if (last == all_time.start) return "it has no rows";
  const std::chrono::days rounding{table->time.column().kind == TypeKind::date ? 1 : 0};
  if (now - last - rounding <= source.freshness) return "";
  return formatted("its newest row is of {}, which is over {} ago", timestamp_text(project.zone.wall_clock(last)),
                   duration_text(source.freshness.value_or(std::chrono::seconds{})));
} catch (const Error& error) {
  if (error.kind == ErrorKind::cancelled) throw;
  return formatted("it cannot be read: {}", error.what());
}

}  // namespace

std::string_view to_string(Problem::Kind kind) {
  constexpr auto names = std::to_array<std::string_view>({"failed", "overdue", "stale", "stopped"});
  return names.at(static_cast<std::size_t>(kind));
}

std::vector<Problem> find_problems(const Project& project, Warehouse& warehouse, Catalog& catalog,
                                   const std::vector<ModelStatus>& statuses, const ProjectRequests& requests,
                                   Instant now) {
  std::vector<Problem> problems;
  std::set<std::size_t> sources;
  std::set<std::string> explained;
  for (const ModelStatus& status : statuses) {
    const Model& model = *status.model;
    for (const Input& input : model.inputs) {
      if (input.kind == Input::Kind::source && project.sources[input.index].freshness) sources.insert(input.index);
    }
    const LastOutcome outcome = catalog.outcome(state_names(warehouse, model)).value_or(LastOutcome{});
    const std::string run = formatted("sluice run --select {}+", model.name);
    if (outcome.failed) {
      explained.insert(outcome.request);
      problems.emplace_back(Kind::failed, model.name, outcome.error, outcome.succeeded,
                            requests.find(outcome.request) != nullptr ? retry_of(outcome.request) : run);
    } else if (auto why = why_overdue(project, status, listed_history(warehouse, catalog, model), now); !why.empty()) {
      problems.emplace_back(Kind::overdue, model.name, std::move(why), outcome.succeeded,
                            formatted("sluice run --select +{}+", model.name));
    }
  }
  for (const std::size_t index : sources) {
    if (std::string why = why_stale(project, warehouse, catalog, index, now); !why.empty())
      problems.emplace_back(Kind::stale_source, project.sources[index].name, std::move(why));
  }
  for (const UnfinishedRequest& request : requests.unfinished) {
    if (!request.running.empty() || explained.contains(request.id)) continue;
    problems.emplace_back(Kind::stopped, "request " + request.id.substr(0, 8), "its run ended before it had finished",
                          std::nullopt, retry_of(request.id));
  }
  std::ranges::stable_sort(problems, {}, &Problem::kind);
  return problems;
}

}  // namespace sluice
