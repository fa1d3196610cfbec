#include "core/report/run_results_file.hpp"

#include <nlohmann/json.hpp>

#include "core/base/files.hpp"
#include "core/base/format_version.hpp"
#include "core/report/plan_report.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

using nlohmann::json;

constexpr int run_results_format_version = 1;
// A plan holds at most a million batches of a model, which take about 330 MB.
constexpr std::size_t largest_file = std::size_t{1} << 30U;

Instant instant_at(const json& object, const char* key) { return parse_instant(object.at(key).get<std::string>(), {}); }

const json& list_at(const json& object, const char* key) {
  const json& list = object.at(key);
  if (!list.is_array()) throw std::invalid_argument{key};
  return list;
}

double rounded(Seconds seconds) { return std::round(seconds.count() * 1e6) / 1e6; }

void write_failure(JsonWriter& json, const std::optional<Failure>& failure) {
  if (!failure) return;
  json.key("error").object([&] {
    json.field("kind", to_string(failure->kind));
    json.field("message", failure->message);
    json.field("statement", failure->statement);
    json.field("native_code", failure->native_code);
  });
}

void write_job(JsonWriter& json, const Model& model, const JobResult& result) {
  json.field("id", result.job.id);
  if (model.batching) write_interval(json, result.job.window.instants);
  write_partition(json, model, result.job);
  json.field("batch_count", result.job.batch_count);
  json.field("status", to_string(result.status));
  json.field("rows", result.rows);
  if (result.rows_read) json.field("rows_read", result.rows_read);
  if (result.stray_rows > 0) json.field("stray_rows", result.stray_rows);
  json.field("attempts", result.attempts);
  json.field("pieces", result.pieces);
  json.field("spool_errors", result.spool_errors);
  json.field("worker", result.worker);
  json.field("started_seconds", rounded(result.started));
  json.field("evaluate_seconds", rounded(result.evaluate));
  json.field("wait_seconds", rounded(result.wait));
  json.field("publish_seconds", rounded(result.publish));
  write_failure(json, result.failure);
}

void write_result(JsonWriter& json, const Project& project, const ModelResult& result) {
  write_model(json, *result.model, result.choice);
  json.field("relation", to_string(result.relation));
  json.field("definition", result.model->definition);
  std::vector<std::string> inputs;
  inputs.reserve(result.model->inputs.size());
  for (const Input& input : result.model->inputs) inputs.push_back(project.node(input).name);
  json.field("depends_on", inputs);
  json.field("status", to_string(result.status));
  if (result.deferred) json.field("deferred", true);
  if (!result.note.empty()) json.field("note", result.note);
  write_reuse(json, result.reuse);
  json.field("rows", result.rows);
  json.field("started_seconds", rounded(result.started));
  json.field("elapsed_seconds", rounded(result.elapsed));
  write_failure(json, result.failure);
  const auto write = [&](JsonWriter& out, const JobResult& job) { write_job(out, *result.model, job); };
  json.objects("batches", result.jobs, write, JsonWriter::Layout::one_line);
}

Seconds seconds_at(const json& object, const char* key) { return Seconds{object.at(key).get<double>()}; }

/// The enumerator, from 0 to `last`, that has this name.
template <class Enum>
Enum named(const json& name, Enum last) {
  for (auto value = 0; value <= static_cast<int>(last); ++value) {
    if (to_string(static_cast<Enum>(value)) == name.get<std::string>()) return static_cast<Enum>(value);
  }
  throw std::invalid_argument{name.dump()};
}

std::optional<Failure> read_failure(const json& owner) {
  if (!owner.contains("error")) return std::nullopt;
  const json& error = owner.at("error");
  return Failure{named(error.at("kind"), ErrorKind::unsupported), error.at("message"), error.at("statement"),
                 error.at("native_code")};
}

JobResult read_job(const json& job) {
  JobResult result;
  result.job.id = job.at("id");
  if (job.contains("start")) result.job.window.instants = {instant_at(job, "start"), instant_at(job, "end")};
  result.job.batch_count = job.at("batch_count");
  result.status = named(job.at("status"), Status::cancelled);
  result.rows = job.at("rows");
  result.attempts = job.at("attempts");
  result.pieces = job.value("pieces", 1);
  result.spool_errors = job.value("spool_errors", 0);
  result.worker = job.at("worker");
  result.started = seconds_at(job, "started_seconds");
  result.evaluate = seconds_at(job, "evaluate_seconds");
  result.wait = seconds_at(job, "wait_seconds");
  result.publish = seconds_at(job, "publish_seconds");
  result.failure = read_failure(job);
  return result;
}

ModelResult read_model(const json& model) {
  ModelResult result{.name = model.at("name"),
                     .status = named(model.at("status"), Status::cancelled),
                     .note = model.value("note", ""),
                     .failure = read_failure(model),
                     .rows = model.at("rows"),
                     .started = seconds_at(model, "started_seconds"),
                     .elapsed = seconds_at(model, "elapsed_seconds")};
  // A model that succeeded has a note only if it had nothing to write.
  result.is_untouched = !result.note.empty();
  result.choice.mode = named(model.at("mode"), Mode::delete_first);
  result.choice.reasons = model.at("reasons");
  result.choice.warnings = model.at("warnings");
  if (model.contains("reuse")) {
    const auto& reuse = model.at("reuse");
    result.reuse = {.is_reused = reuse.at("reused"),
                    .reason = reuse.at("reason"),
                    .split = reuse.value("split", ""),
                    .whole_because = reuse.value("whole_because", "")};
    if (reuse.contains("reloaded")) result.reuse.reload = Reload{reuse.at("reloaded").get<std::string>()};
    std::vector<std::string> lines = reuse_lines(result.reuse);
    if (result.reuse.reload) lines.insert(lines.begin(), result.reuse.split);
    result.choice.reasons.insert(result.choice.reasons.begin(), lines.begin(), lines.end());
  }
  for (const json& job : list_at(model, "batches")) result.jobs.push_back(read_job(job));
  return result;
}

RunResult read_run(const json& run, const Location& where) {
  if (run.contains("metadata") && run.contains("results")) {
    throw ConfigError{where, "was written by dbt; `sluice run` writes one of its own"};
  }
  check_format_version(where, run.at("format_version"), run_results_format_version);
  RunResult result{.invocation_id = run.at("invocation_id"),
                   .target = run.at("target"),
                   .adapter = run.at("adapter"),
                   .started_at = instant_at(run, "started_at"),
                   .elapsed = seconds_at(run, "elapsed_seconds")};
  result.request.threads = run.at("threads");
  result.request.full_refresh = run.at("full_refresh");
  for (const json& model : list_at(run, "models")) result.models.push_back(read_model(model));
  return result;
}

}  // namespace

std::string run_results_json(const Project& project, const RunResult& run) {
  return json_document([&](JsonWriter& json) {
    json.field("format_version", run_results_format_version);
    json.field("invocation_id", run.invocation_id);
    json.field("request_id", run.request.id);
    json.field("project", project.name);
    json.field("target", run.target);
    json.field("adapter", run.adapter);
    json.field("timezone", project.zone.name());
    json.field("now", iso_utc(run.request.now));
    json.field("threads", run.request.threads);
    json.field("full_refresh", run.request.full_refresh);
    json.field("started_at", iso_utc(std::chrono::floor<std::chrono::seconds>(run.started_at)));
    json.field("elapsed_seconds", rounded(run.elapsed));
    json.field("success", run.succeeded());
    json.field("finished", run.finished());
    json.objects("models", run.models,
                 [&](JsonWriter& out, const ModelResult& model) { write_result(out, project, model); });
  });
}

RunResult read_run_results(const std::filesystem::path& file) {
  const Location where{(file.parent_path().filename() / file.filename()).string()};
  if (std::error_code absent; !std::filesystem::exists(file, absent)) {
    throw ConfigError{where, "does not exist; `sluice run` writes it"};
  }
  const auto damaged = [&] { return ConfigError{where, "is damaged; the next `sluice run` replaces it"}; };
  try {
    return read_run(json::parse(read_text_file(file, where.file, largest_file)), where);
  } catch (const json::exception&) {
    throw damaged();
  } catch (const std::invalid_argument&) {
    throw damaged();
  }
}

}  // namespace sluice
