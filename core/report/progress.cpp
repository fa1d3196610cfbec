#include "core/report/progress.hpp"

#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/log.hpp"
#include "core/base/wording.hpp"
#include "core/report/plan_report.hpp"
#include "core/report/run_report.hpp"

namespace sluice {
namespace {

constexpr std::size_t bar_width = 20;
constexpr std::size_t models_shown = 8;

std::string bar(std::size_t done, std::size_t total) {
  std::string text;
  for (std::size_t i = 0; i < bar_width; ++i) text += i < done * bar_width / total ? "█" : "░";
  return text;
}

}  // namespace

std::vector<std::string> Progress::Running::cells(const Model& model) const {
  const auto now = Clock::now();
  if (batches == 0) return {model.name, "running for " + duration_text(now - started)};
  std::vector<std::string> row{model.name, bar(finished, batches),
                               formatted("{}/{} batches", with_commas(static_cast<std::int64_t>(finished)),
                                         with_commas(static_cast<std::int64_t>(batches))),
                               counted(rows, "row")};
  if (finished > 0 && finished < batches) {
    const Seconds each = (last_finish - started) / static_cast<double>(finished);
    const Seconds left = (each * static_cast<double>(batches - finished)) - (now - last_finish);
    row.push_back("ETA " + duration_text(std::max(left, Seconds{})));
  }
  if (failed > 0) row.push_back(formatted("{} failed", failed));
  return row;
}

void Progress::run_planned(const std::vector<ModelPlan>& plans) {
  const std::scoped_lock lock{mutex_};
  models_ = plans.size();
}

void Progress::model_started(const ModelPlan& plan) {
  const log::Subject subject{plan.model->name};
  if (!plan.jobs.empty()) {
    log::info(subject, plan_headline(plan));
    log::debug(subject, join(plan.reasons, "; "));
  }
  for (const std::string& warning : plan.warnings) log::remind(subject, warning);
  const std::scoped_lock lock{mutex_};
  running_[plan.model].batches = plan.batch_count();
  running_[plan.model].buffered = plan.method.landing == Landing::buffer;
}

void Progress::model_extended(const ModelPlan& plan) {
  const std::scoped_lock lock{mutex_};
  running_[plan.model].batches += plan.batch_count();
}

void Progress::job_finished(const Model& model, const JobResult& result) {
  std::unique_lock lock{mutex_};
  Running& running = running_[&model];
  running.finished += result.job.batch_count;
  running.failed += result.status == Status::error ? result.job.batch_count : 0;
  const std::int64_t rows = running.buffered ? result.rows_read.value_or(0) : result.rows;
  running.rows += rows;
  running.last_finish = Clock::now();
  const Running counts = running;
  lock.unlock();

  const log::Subject subject{model.name, result.job.id};
  if (result.status == Status::error) log::error(subject, trim(result.failure->message));
  if (result.status != Status::success) return;
  log::write(screen_.is_live() ? log::Level::debug : log::Level::info, subject,
             formatted("{} in {} ({}/{})", counted(rows, "row"),
                       duration_text(result.evaluate + result.wait + result.publish), counts.finished, counts.batches));
}

void Progress::model_finished(const ModelResult& result) {
  {
    const std::scoped_lock lock{mutex_};
    running_.erase(result.model);
    ++models_finished_;
  }
  const log::Subject subject{result.model->name};
  const std::string outcome = outcome_text(result);
  switch (result.status) {
    case Status::success:
      log::info(subject, formatted("done in {}: {}", duration_text(result.elapsed), outcome));
      break;
    case Status::error: log::error(subject, result.failure ? trim(result.failure->message) : outcome); break;
    case Status::skipped: log::warn(subject, result.jobs.empty() ? "skipped: " + outcome : outcome); break;
    case Status::cancelled: log::warn(subject, outcome.empty() ? "cancelled" : "cancelled: " + outcome); break;
  }
}

void Progress::tick() {
  if (!screen_.is_live()) return;
  std::unique_lock lock{mutex_};
  std::vector<std::vector<std::string>> rows;
  for (const auto& [model, running] : running_ | std::views::take(models_shown)) rows.push_back(running.cells(*model));
  const std::string total =
      formatted("{} of {} models finished, {}", models_finished_, models_, duration_text(Clock::now() - started_));
  lock.unlock();
  screen_.show_status(split(aligned(rows) + total, '\n'));
}

}  // namespace sluice
