#include "core/report/run_report.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/base/display.hpp"
#include "core/base/wording.hpp"

namespace sluice {
namespace {

constexpr int failures_shown_per_model = 3;

std::string indented(const std::string& text) { return "  " + replace_all(text, "\n", "\n  "); }

}  // namespace

std::string failure_details(const ModelResult& result) {
  std::string text;
  if (result.failure && result.status == Status::error) {
    text += formatted("\n{} failed:\n{}\n", result.model->name, indented(result.failure->describe()));
  }
  int failures = 0;
  for (const JobResult& job : result.jobs) {
    if (job.status != Status::error || ++failures > failures_shown_per_model) continue;
    text +=
        formatted("\n{}, batch {}, failed:\n{}\n", result.model->name, job.job.id, indented(job.failure->describe()));
  }
  if (failures > failures_shown_per_model) {
    text += formatted("\n{} more failures of {} are in run_results.json.\n", failures - failures_shown_per_model,
                      result.model->name);
  }
  return text;
}

std::string outcome_text(const ModelResult& result) {
  std::vector<std::string> parts;
  const std::size_t total = result.batch_count();
  const std::size_t loaded = result.batch_count(Status::success);
  if (total > 0 && (loaded > 0 || !result.failure)) {
    parts.push_back(loaded == total ? counted_batches(total) : formatted("{} of {}", loaded, counted_batches(total)));
    parts.push_back(counted(result.rows, "row"));
    parts.emplace_back(to_string(result.choice.mode));
    if (const std::size_t failed = result.batch_count(Status::error)) parts.push_back(formatted("{} failed", failed));
  } else if (result.status == Status::success && result.note.empty()) {
    parts.emplace_back(result.reuse.reload ? result.reuse.split : std::string{to_string(result.model->materialized)});
    if (result.model->materialized != Materialization::view) parts.push_back(counted(result.rows, "row"));
  }
  if (!result.note.empty()) parts.push_back(result.note);
  return join(parts, ", ");
}

std::string reuse_summary(const std::vector<ReuseVerdict>& tables, const std::vector<ReuseVerdict>& tests) {
  std::vector<std::string> parts;
  Seconds saved{};
  for (const auto& [verdicts, noun] : {std::pair{&tables, "table"}, {&tests, "test"}}) {
    if (verdicts->empty()) continue;
    parts.push_back(formatted("{} of {}", std::ranges::count(*verdicts, true, &ReuseVerdict::is_reused),
                              counted(std::ssize(*verdicts), noun)));
    for (const ReuseVerdict& each : *verdicts) saved += each.saves;
  }
  if (parts.empty()) return "";
  const auto reloaded = std::ranges::count_if(tables, [](const ReuseVerdict& each) { return each.reload.has_value(); });
  return formatted(
      "Reused {}{}{}.", join(parts, " and "),
      reloaded == 0 ? "" : formatted(", and reloaded only the changed windows of {}", counted(reloaded, "table")),
      saved == Seconds{} ? "" : formatted(", which saved about {} of warehouse time", duration_text(saved)));
}

std::string run_summary(const RunResult& run, std::string_view next_step) {
  std::vector<std::vector<std::string>> rows;
  std::string details;
  std::vector<ReuseVerdict> verdicts;
  for (const ModelResult& result : run.models) {
    rows.push_back({result.model->name, std::string{to_string(result.status)},
                    result.elapsed == Seconds{} ? "" : duration_text(result.elapsed), outcome_text(result)});
    details += failure_details(result);
    if (!result.reuse.reason.empty()) verdicts.push_back(result.reuse);
  }
  const auto good = std::ranges::count(run.models, Status::success, &ModelResult::status);
  const std::string models = counted(std::ssize(run.models), "model");
  const std::string took = duration_text(run.elapsed);
  std::string verdict = formatted("Not finished: {} of {} succeeded in {}. {}", good, models, took, next_step);
  if (run.succeeded()) {
    verdict = formatted("Stopped at the limit: {} of {} finished in {}. `sluice retry` goes on from here.", good,
                        models, took);
  }
  if (run.finished()) verdict = formatted("Done: {} in {}.", models, took);
  const auto is_spared = [](const ReuseVerdict& each) { return each.is_reused || each.reload; };
  if (std::ranges::any_of(verdicts, is_spared)) verdict += " " + reuse_summary(verdicts);
  return for_display(formatted("{}{}\n{}\n", aligned(rows), details, verdict));
}

}  // namespace sluice
