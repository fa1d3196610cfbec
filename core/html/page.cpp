#include "core/html/page.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <sluice/sdk/text.hpp>

#include "core/base/display.hpp"
#include "core/base/embedded_file.hpp"
#include "core/base/json.hpp"
#include "core/base/wording.hpp"
#include "core/html/batch_states.hpp"
#include "core/report/status_report.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

constexpr auto page_files = std::to_array<EmbeddedFile>({
#include "page_files.inc"
});

// These keep the page small enough to send when every batch of a long model fails.
constexpr int statements_per_model = 20;
constexpr std::size_t longest_statement = 50'000;
constexpr std::size_t longest_message = 4'000;

constexpr std::string_view emulating_adapter = "duckdb-mock";

std::string files_ending(std::string_view extension) {
  std::string text;
  for (const EmbeddedFile& file : page_files) {
    if (file.name.ends_with(extension)) text += file.content;
  }
  return text;
}

/// Secrets are masked before the text is cut, because part of a secret would not be recognised.
std::string shortened(std::string_view text, std::size_t longest) {
  const std::string masked = for_display(text);
  const std::string_view start = cut_to_width(masked, longest);
  return start.size() == masked.size() ? masked : formatted("{}\n... (the rest is in run_results.json)", start);
}

void write_failure(JsonWriter& json, const std::optional<Failure>& failure, int& statements_left) {
  if (!failure) return;
  json.key("error").object([&] {
    json.field("kind", to_string(failure->kind));
    json.field("message", shortened(failure->message, longest_message));
    json.field("code", failure->native_code);
    if (failure->statement.empty() || failure->kind == ErrorKind::cancelled) return;
    if (statements_left-- > 0) {
      json.field("statement", shortened(failure->statement, longest_statement));
    } else {
      json.field("statementLeftOut", true);
    }
  });
}

void write_job(JsonWriter& json, const JobResult& job) {
  json.field("id", job.job.id);
  json.field("status", to_string(job.status));
  json.field("batches", job.job.batch_count);
  json.field("rows", job.rows);
  if (job.attempts > 1) json.field("attempts", job.attempts);
  if (job.pieces > 1) json.field("pieces", job.pieces);
  if (job.spool_errors > 0) json.field("spoolErrors", job.spool_errors);
  json.field("worker", job.worker);
  json.field("started", job.started.count());
  json.field("evaluate", job.evaluate.count());
  json.field("wait", job.wait.count());
  json.field("publish", job.publish.count());
}

void write_result(JsonWriter& json, const ModelResult& model) {
  json.field("name", model.name);
  json.field("status", to_string(model.status));
  json.field("mode", to_string(model.choice.mode));
  json.field("note", model.note);
  json.field("reasons", model.choice.reasons);
  json.field("warnings", model.choice.warnings);
  json.field("rows", model.rows);
  json.field("started", model.started.count());
  json.field("elapsed", model.elapsed.count());
  int statements_left = statements_per_model;
  write_failure(json, model.failure, statements_left);
  json.objects("jobs", model.jobs, [&](JsonWriter& out, const JobResult& job) {
    write_job(out, job);
    write_failure(out, job.failure, statements_left);
  });
}

void write_run(JsonWriter& json, const RunResult& run, const Zone& zone) {
  json.field("id", run.invocation_id);
  json.field("target", run.target);
  json.field("adapter", run.adapter);
  json.field("startedAt", timestamp_text(zone.wall_clock(std::chrono::floor<std::chrono::seconds>(run.started_at))));
  json.field("threads", run.request.threads);
  json.field("fullRefresh", run.request.full_refresh);
  json.field("success", run.succeeded());
  json.field("elapsed", run.elapsed.count());
  json.objects("models", run.models, write_result);
}

void write_graph(JsonWriter& json, const Project& project) {
  json.key("sources").array([&] {
    for (const Source& source : project.sources) json.value(source.name);
  });
  json.objects("models", project.models, [&](JsonWriter& out, const Model& model) {
    out.field("name", model.name);
    out.field("kind", model.kind());
    // Inputs are numbered through the sources and then the models, since a name may be in both.
    out.key("inputs").array([&] {
      for (const Input& input : model.inputs) {
        out.value(input.index + (input.kind == Input::Kind::model ? project.sources.size() : 0));
      }
    });
  });
}

/// The windows that failed in the last run, by model. None if that run was on another connection.
std::map<std::string, IntervalSet> failed_windows(const Page& page) {
  std::map<std::string, IntervalSet> failed;
  if (!page.run.content || page.run.content->target != page.connection.name) return failed;
  for (const ModelResult& model : page.run.content->models) {
    for (const JobResult& job : model.jobs) {
      if (job.status == Status::error && job.job.window.instants != all_time && !job.job.window.instants.empty())
        failed[model.name].add(job.job.window.instants);
    }
  }
  return failed;
}

void write_calendar(JsonWriter& json, const Calendar& calendar, const ModelStatus& status, const IntervalSet& failed) {
  constexpr auto units = std::to_array<std::string_view>({"minute", "hour", "day", "week", "month", "year"});
  json.field("unit", units.at(static_cast<std::size_t>(calendar.size().unit)));
  json.field("count", calendar.size().count);
  json.objects("spans", batch_states(calendar, *status.window_status, failed, status.outdated),
               [](JsonWriter& out, const StateSpan& span) {
                 out.field("start", span.start.time_since_epoch().count());
                 out.field("end", span.end.time_since_epoch().count());
                 out.field("state", span.state);
               });
}

void write_ledger(JsonWriter& json, const Page& page, const std::vector<ModelStatus>& statuses) {
  std::map<std::string, IntervalSet> failed = failed_windows(page);
  json.objects("ledger", statuses, [&](JsonWriter& out, const ModelStatus& status) {
    out.field("name", status.model->name);
    out.field("exists", status.kind != TableKind::missing);
    out.field("changed", status.definition_changed);
    if (!status.outdated.empty()) out.field("outdated", ranges_text(status.outdated, page.project.zone));
    if (!status.doubt.empty()) out.field("doubt", status.doubt);
    out.field("rebuilding", status.rebuild.has_value());
    if (status.holder && status.holder_alive) out.field("holder", status.holder->describe());
    if (!status.window_status) return;
    out.key("calendar").object([&] {
      write_calendar(out, page.project.calendar(*status.model), status, failed[status.model->name]);
    });
  });
}

void write_signal(JsonWriter& json, const advisor::RecordedSignal& signal) {
  json.field("name", advisor::short_name(signal.entity));
  json.field("id", signal.signal_id);
  json.field("tier", signal.tier);
  json.field("status", signal.status);
  json.field("blockers", signal.blocked_by);
  if (advisor::is_known(signal.savings)) json.field("savings", signal.savings);
  json.field("recommendation", signal.recommendation);
  json.field("reason", signal.reason);
  json.field("ddl", signal.ddl);
  json.field("config", signal.model_config);
  json.field("undo", signal.undo);
}

void write_backlog(JsonWriter& json, const advisor::RecordedBacklog& backlog) {
  json.field("asOf", advisor::iso_date(backlog.as_of));
  json.objects("signals", backlog.signals, write_signal);
}

/// Whether the target, or a connection that a source is read from, is the mock.
bool is_emulated(const Page& page) {
  if (page.connection.adapter == emulating_adapter) return true;
  if (page.run.content && page.run.content->adapter == emulating_adapter) return true;
  return std::ranges::any_of(page.project.connections, [&](const ConnectionEntry& entry) {
    return entry.keys.text("adapter") == emulating_adapter &&
           std::ranges::contains(page.project.sources, entry.name, &Source::connection);
  });
}

std::string page_data(const Page& page) {
  const Zone& zone = page.project.zone;
  JsonWriter json{JsonWriter::Layout::one_line};
  json.object([&] {
    json.field("project", page.project.name);
    json.field("target", page.connection.name);
    json.field("adapter", page.connection.adapter);
    json.field("emulated", is_emulated(page));
    json.field("timezone", zone.name());
    json.field("now", timestamp_text(zone.wall_clock(page.now)));
    write_graph(json, page.project);
    write_problems(json, page.problems);
    json.objects("recentRuns", page.recent_runs, [&](JsonWriter& out, const RunNote& run) {
      out.field("id", run.request.substr(0, 8));
      out.field("command", run.flags);
      out.field("startedAt", timestamp_text(zone.wall_clock(run.started)));
      out.field("elapsed", run.took.count());
      out.field("success", run.succeeded);
      out.field("models", run.models);
      out.field("failures", run.failures);
      out.field("rows", run.rows);
    });
    json.field("runProblem", page.run.problem);
    if (page.run.content) json.key("run").object([&] { write_run(json, *page.run.content, zone); });
    json.field("ledgerProblem", page.ledger.problem);
    if (page.ledger.content) write_ledger(json, page, *page.ledger.content);
    json.field("backlogProblem", page.backlog.problem);
    if (page.backlog.content) json.key("backlog").object([&] { write_backlog(json, *page.backlog.content); });
  });
  // With no `<`, nothing in the data can end its script element or open a comment.
  return replace_all(json.text(), "<", "\\u003c");
}

}  // namespace

std::string Page::html() const {
  std::string text = replace_all(files_ending(".html"), "/* style */", files_ending(".css"));
  text = replace_all(text, "/* script */", files_ending(".js"));
  // Last, so that users' text is never searched for a placeholder.
  return replace_all(text, "/* data */", page_data(*this));
}

}  // namespace sluice
