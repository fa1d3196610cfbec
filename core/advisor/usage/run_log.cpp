#include "core/advisor/usage/run_log.hpp"

#include <fstream>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/advisor/graph.hpp"
#include "core/advisor/usage/store.hpp"
#include "core/base/digest.hpp"
#include "core/base/format_version.hpp"
#include "core/base/json.hpp"
#include "core/base/log.hpp"
#include "core/run/results.hpp"
#include "core/time/spelling.hpp"

namespace sluice::advisor {
namespace {

namespace fs = std::filesystem;

constexpr int run_log_version = 1;
// When the file reaches this size it replaces the older one, so there are at least 30,000 lines and at most 32 MB.
constexpr std::uintmax_t max_run_log_bytes = std::uintmax_t{16} << 20U;
constexpr auto current_file = "runs.jsonl";
constexpr auto older_file = "runs.1.jsonl";

/// The source that the model's first input comes from. Empty if it has none.
std::string first_source(const Project& project, const Model* model) {
  while (!model->inputs.empty() && model->inputs.front().kind == Input::Kind::model)
    model = &project.models[model->inputs.front().index];
  return model->inputs.empty() ? "" : project.node(model->inputs.front()).name;
}

/// For a plain run of a model that could skip what is unchanged: enough to see whether a later one loads the same
/// again.
void write_batch_rows(JsonWriter& json, const Project& project, const RunResult& run, const ModelResult& result) {
  constexpr std::size_t most_batches_logged = 40;
  const Model& model = *result.model;
  if (!run.request.is_plain() || model.inherited_changes || !model.is_incremental() ||
      load_method(project, model).accumulates())
    return;
  json.field("source", first_source(project, &model));
  json.objects("loaded", result.jobs | std::views::reverse | std::views::take(most_batches_logged),
               [](JsonWriter& out, const JobResult& job) {
                 out.field("id", digest(job.job.id));
                 out.field("n", job.rows);
                 out.field("s", rounded((job.evaluate + job.publish).count(), 3));
               });
}

/// One that would let the table be reused or split. Empty if none is known.
std::string edit_for(const ReuseVerdict& verdict) {
  constexpr auto edits = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"reads the clock", "move that expression to a view that reads this table"},
      {"takes for the clock", "move that expression to a view that reads this table"},
      {"it has a hook", "use the `grants` and `indexes` configs in its place, or move it to a later model"},
      {"which a user has defined", "write the function's expression out in the SQL"},
  });
  for (const auto& [reason, edit] : edits) {
    if (verdict.reason.contains(reason)) return formatted("{}: {}", verdict.reason, edit);
  }
  return verdict.edit;
}

std::string summary_line(const Project& project, const RunResult& run, const ModelResult& result) {
  constexpr std::size_t most_partitions_named = 5;
  const Model& model = *result.model;
  JobResult total;
  std::vector<std::string> out_of_spool;
  for (const JobResult& job : result.jobs) {
    total.evaluate += job.evaluate;
    total.wait += job.wait;
    total.publish += job.publish;
    total.spool_errors += job.spool_errors;
    if (job.spool_errors > 0 && out_of_spool.size() < most_partitions_named) out_of_spool.push_back(job.job.id);
  }
  JsonWriter json{JsonWriter::Layout::one_line};
  json.object([&] {
    json.field("format_version", run_log_version);
    json.field("start_time", iso_utc(run.request.now));
    json.field("invocation_id", run.invocation_id);
    json.field("node_id", node_id_of(project, model));
    json.field("materialization", to_string(model.materialized));
    json.field("strategy", to_string(model.strategy));
    json.field("tuning", tuning_of(model));
    json.field("split_by", model.split_by);
    json.field("succeeded", result.status == Status::success);
    json.field("mode", to_string(result.choice.mode));
    json.field("workers", result.choice.workers);
    json.field("delete_waits", result.choice.delete_waits);
    json.field("row_count", result.rows);
    json.field("batches", result.batch_count());
    json.field("queries", result.jobs.size());
    json.field("seconds", rounded(result.elapsed.count(), 6));
    json.field("evaluate_seconds", rounded(total.evaluate.count(), 6));
    json.field("wait_seconds", rounded(total.wait.count(), 6));
    json.field("publish_seconds", rounded(total.publish.count(), 6));
    json.field("spool_errors", total.spool_errors);
    json.field("out_of_spool", out_of_spool);
    if (!result.reuse.split.empty()) json.field("split", result.reuse.split);
    if (result.reuse.reload) json.field("reloaded", true);
    if (const std::string edit = edit_for(result.reuse); !edit.empty()) json.field("edit", edit);
    write_batch_rows(json, project, run, result);
  });
  return json.text();
}

bool did_work(const ModelResult& result) {
  if (result.model->seed || result.status == Status::skipped || result.status == Status::cancelled) return false;
  if (had_nothing_to_do(result) || result.reuse.is_reused) return false;
  return result.model->materialized == Materialization::table || !result.jobs.empty();
}

}  // namespace

fs::path state_folder(const fs::path& project_directory, std::string_view connection) {
  const bool is_safe = is_plain_identifier(replace_all(connection, "-", "_"));
  return project_directory / ".sluice" / (is_safe ? std::string{connection} : digest(connection));
}

void record_run(const Project& project, std::string_view connection, const RunResult& run) {
  // Each line starts with a line end, so that one cut short by a kill does not spoil the next.
  std::string lines;
  for (const ModelResult& result : run.models) {
    if (did_work(result)) lines += '\n' + summary_line(project, run, result);
  }
  if (lines.empty()) return;
  const fs::path folder = state_folder(project.directory, connection);
  std::error_code problem;
  fs::create_directories(folder, problem);
  if (const auto size = fs::file_size(folder / current_file, problem); !problem && size >= max_run_log_bytes) {
    fs::rename(folder / current_file, folder / older_file, problem);
  }
  std::ofstream file;
  file.rdbuf()->pubsetbuf(nullptr, 0);  // One write, which another run's cannot split.
  file.open(folder / current_file, std::ios::app | std::ios::binary);
  if (file.write(lines.data(), std::ssize(lines)).flush()) return;
  log::warn(
      {}, formatted("cannot write {}, so `sluice advise` will not know of this run", (folder / current_file).string()));
}

void load_runs(Store& store, const std::vector<fs::path>& folders) {
  store.execute(store.script("run_log", "table"));
  for (const auto& [folder, name] : std::views::cartesian_product(folders, std::array{older_file, current_file})) {
    if (std::error_code absent; !fs::is_regular_file(folder / name, absent)) continue;
    store.execute(formatted("SET VARIABLE run_log = {}; {}", sql_path(folder / name), store.script("run_log", "read")));
    const auto version = parse_integer(store.value("SELECT max(format_version) FROM logged_runs"));
    check_format_version({folder / name}, version.value_or(run_log_version), run_log_version);
  }
}

}  // namespace sluice::advisor
