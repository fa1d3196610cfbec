#include "core/report/status_report.hpp"

#include <array>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/display.hpp"
#include "core/base/wording.hpp"
#include "core/report/plan_report.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

constexpr std::size_t ranges_shown = 8;
constexpr auto standings = std::to_array<std::pair<std::string_view, IntervalSet WindowStatus::*>>({
    {"done", &WindowStatus::done},
    {"open", &WindowStatus::open},
    {"frozen", &WindowStatus::frozen},
    {"purged", &WindowStatus::purged},
    {"changed", &WindowStatus::changed},
    {"stale", &WindowStatus::stale},
    {"owed", &WindowStatus::owed},
    {"missing", &WindowStatus::missing},
});

std::string claimed_text(const Claim& claim, const Zone& zone) {
  if (claim.windows.empty()) return claim.rebuild ? "the rebuild is " : "";
  const bool is_part = !claim.partitions.empty() || !claim.shard.is_whole();
  if (claim.windows.covers(all_time)) return is_part ? "some partitions are " : "";
  return formatted("{}{} is ", is_part ? "part of " : "", ranges_text(claim.windows, zone));
}

std::string requests_text(const std::vector<RequestSummary>& requests) {
  if (requests.empty()) return "";
  std::vector<std::vector<std::string>> rows;
  rows.reserve(requests.size());
  for (const RequestSummary& request : requests) {
    rows.push_back(
        {request.short_id(), request.running.empty() ? "stopped" : "under way in " + request.running, request.what()});
  }
  return "\nUnfinished requests, which `sluice retry` continues and `sluice retry --abandon` gives up:\n" +
         aligned(rows, "  ");
}

std::string model_text(const ModelStatus& status, const Zone& zone) {
  const Model& model = *status.model;
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, set] : standings) {
    if (status.window_status && !(*status.window_status.*set).empty()) {
      rows.push_back({std::string{name}, ranges_text(*status.window_status.*set, zone)});
    }
  }
  if (status.rebuild) {
    const std::string done = status.rebuild->done.empty() ? "nothing" : ranges_text(status.rebuild->done, zone);
    rows.push_back({"rebuild", formatted("unfinished, with {} done; `sluice retry` continues it", done)});
  }
  if (status.definition_changed) {
    const std::string when = status.outdated.empty() ? "" : ": " + ranges_text(status.outdated, zone);
    rows.push_back({"outdated", "some rows were loaded with an earlier definition" + when});
  }
  if (status.has_changed_inputs) {
    const std::vector<std::string>& labels = status.changed_partitions;
    const std::string more =
        labels.size() > ranges_shown ? formatted(", and {} more", labels.size() - ranges_shown) : "";
    rows.push_back({"changed", labels.empty()
                                   ? "its inputs"
                                   : join(labels | std::views::take(ranges_shown), ", ", std::identity{}) + more});
  }
  if (!status.reuse.reason.empty()) rows.push_back({status.reuse.is_reused ? "current" : "due", status.reuse.reason});
  for (const std::string& warning : status.warnings) rows.push_back({"warning", warning});
  if (!status.doubt.empty()) rows.push_back({"in doubt", status.doubt});
  if (status.owes_post_hooks)
    rows.push_back({"hooks", "the post-hooks have not run since the last load; the next run runs them"});
  for (const OtherRunClaim& claim : status.claims) {
    rows.push_back(
        {"lease", formatted("{}held by {}{}", claimed_text(claim, zone), Owner::parse(claim.lease.owner).describe(),
                            claim.alive ? "" : ", which is gone; the next run takes over")});
  }
  return formatted("{}: {}{}\n{}", model.name, model.kind(), status.kind == TableKind::missing ? ", not built" : "",
                   aligned(rows, "  "));
}

void write_window_status(JsonWriter& json, const WindowStatus& window_status) {
  for (const auto& [name, set] : standings) write_ranges(json, name, window_status.*set);
}

void write_status(JsonWriter& json, const ModelStatus& status) {
  json.field("name", status.model->name);
  json.field("materialized", to_string(status.model->materialized));
  json.field("exists", status.kind != TableKind::missing);
  json.field("definition_changed", status.definition_changed);
  if (status.window_status) write_window_status(json, *status.window_status);
  if (status.rebuild) json.key("rebuild").object([&] { write_window_status(json, *status.rebuild); });
  if (status.window_status) write_ranges(json, "outdated", status.outdated);
  if (status.has_changed_inputs) json.field("changed_partitions", status.changed_partitions);
  if (!status.warnings.empty()) json.field("warnings", status.warnings);
  if (!status.doubt.empty()) json.field("doubt", status.doubt);
  write_reuse(json, status.reuse);
  if (status.owes_post_hooks) json.field("owes_post_hooks", true);
  if (!status.holder) return;
  json.objects("claims", status.claims, [](JsonWriter& out, const OtherRunClaim& claim) {
    out.field("invocation_id", Owner::parse(claim.lease.owner).invocation_id);
    out.field("alive", claim.alive);
    out.field("rebuild", claim.rebuild);
    write_ranges(out, "windows", claim.windows);
  });
  json.key("lease").object([&] {
    json.field("invocation_id", status.holder->invocation_id);
    json.field("host", status.holder->host);
    json.field("pid", parse_integer(status.holder->pid));
    json.field("alive", status.holder_alive);
  });
}

}  // namespace

std::string ranges_text(const IntervalSet& set, const Zone& zone) {
  const std::vector<Interval> ranges = set.intervals();
  const std::string text = join(ranges | std::views::take(ranges_shown), ", ",
                                [&](const Interval& range) { return range_text(range, zone); });
  return ranges.size() > ranges_shown ? formatted("{}, and {} more", text, ranges.size() - ranges_shown) : text;
}

std::string ranges_legend(const Zone& zone) { return "Ranges end before their second date. Time zone: " + zone.name(); }

void write_ranges(JsonWriter& json, std::string_view name, const IntervalSet& set) {
  json.objects(name, set.intervals(), write_interval, JsonWriter::Layout::one_line);
}

std::string problems_text(const std::vector<Problem>& problems, const Zone& zone) {
  return for_display(join(problems, "", [&](const Problem& problem) {
    std::string text =
        formatted("{}: {}: {}\n", problem.name, to_string(problem.kind), replace_all(problem.message, "\n", "\n  "));
    if (problem.kind == Problem::Kind::failed || problem.last_success) {
      text +=
          formatted("  last succeeded: {}\n",
                    problem.last_success ? timestamp_text(zone.wall_clock(*problem.last_success)) : "not on record");
    }
    return text + (problem.command.empty() ? "" : formatted("  next: `{}`\n", problem.command));
  }));
}

void write_problems(JsonWriter& json, const std::vector<Problem>& problems) {
  json.objects("problems", problems, [](JsonWriter& out, const Problem& problem) {
    out.field("name", problem.name);
    out.field("kind", to_string(problem.kind));
    out.field("message", for_display(problem.message));
    out.field("last_success", problem.last_success.transform(iso_utc));
    if (!problem.command.empty()) out.field("command", replace_all(for_display('`' + problem.command + '`'), "`", ""));
  });
}

std::string status_text(const Project& project, const std::vector<ModelStatus>& statuses,
                        const std::vector<RequestSummary>& requests, const std::vector<Problem>& problems) {
  return problems_text(problems, project.zone) + (problems.empty() ? "" : "\n") +
         for_display(
             formatted("{}\n\n{}{}", ranges_legend(project.zone),
                       join(statuses, "", [&](const ModelStatus& status) { return model_text(status, project.zone); }),
                       requests_text(requests)));
}

std::string status_json(const Project& project, const std::vector<ModelStatus>& statuses,
                        const std::vector<RequestSummary>& requests, const std::vector<Problem>& problems) {
  return json_document([&](JsonWriter& json) {
    json.field("timezone", project.zone.name());
    write_problems(json, problems);
    json.objects("models", statuses, write_status);
    json.objects("requests", requests, [](JsonWriter& out, const RequestSummary& request) {
      out.field("id", request.id);
      out.field("command", request.command);
      out.field("running", !request.running.empty());
    });
  });
}

}  // namespace sluice
