#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/sdk/error.hpp>

#include "core/plan/planner.hpp"
#include "core/write/job_result.hpp"

namespace sluice {

struct ModelResult {
  std::string name;
  const Model* model = nullptr;  ///< Null in a result that was read from a file.
  Relation relation;
  Status status = Status::skipped;
  ModeChoice choice;
  std::string note;           ///< Why it was skipped, stopped early or had nothing to do.
  bool is_untouched = false;  ///< Its plan had nothing to write.
  bool is_left = false;       ///< To another run.
  bool deferred = false;      ///< It is skipped, wholly or in part, only for --max-duration or --max-batches.
  ReuseVerdict reuse;
  std::shared_ptr<const ModelState> state;  ///< As its load has left it, if that succeeded.
  std::optional<Failure> failure;
  std::vector<JobResult> jobs;
  std::int64_t rows = 0;
  Seconds started{};
  Seconds elapsed{};

  [[nodiscard]] std::size_t batch_count() const;
  [[nodiscard]] std::size_t batch_count(Status with) const;
};

inline bool had_nothing_to_do(const ModelResult& result) {
  return result.status == Status::success && result.is_untouched;
}

struct RunResult {
  std::string invocation_id;
  std::string target;
  std::string adapter;
  Request request;
  std::chrono::system_clock::time_point started_at;
  Seconds elapsed{};
  bool interrupted = false;
  bool left_scratch = false;  ///< Some scratch table could not be dropped.
  std::vector<ModelResult> models;

  /// Nothing went wrong, though a limit may have left some work.
  [[nodiscard]] bool succeeded() const;
  [[nodiscard]] bool finished() const;
};

/// Told of a run's progress, from any thread.
class RunObserver {
 public:
  virtual ~RunObserver() = default;

  /// What the run expects to do. A model's plan may differ once its claim is granted.
  virtual void run_planned(const std::vector<ModelPlan>& /*plans*/) {}
  virtual void model_started(const ModelPlan& /*plan*/) {}
  /// The model has these further jobs.
  virtual void model_extended(const ModelPlan& /*plan*/) {}
  virtual void job_finished(const Model& /*model*/, const JobResult& /*result*/) {}
  virtual void model_finished(const ModelResult& /*result*/) {}
  /// About ten times a second.
  virtual void tick() {}
};

}  // namespace sluice
