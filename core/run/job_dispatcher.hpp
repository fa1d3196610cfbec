#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <set>
#include <vector>

#include "core/plan/forecast.hpp"
#include "core/run/job_queue.hpp"
#include "core/run/run_context.hpp"
#include "core/run/window_feed.hpp"
#include "core/write/writer.hpp"

namespace sluice {

/// A model's place among the others of a run.
struct Neighbours {
  Urgency urgency;
  std::vector<FollowedInput> followed;
  WindowFeed* feed = nullptr;  ///< Set if other models may follow this one.
};

/// Runs one model's jobs on the shared pool, in the plan's mode.
///
/// In staged mode there is one publish at a time, so no statement of ours ever waits for the table's lock. A publish
/// costs the same round trips for one job as for a hundred, so ready jobs wait a little for others. In the other
/// modes a worker is offered several jobs for one transaction, if the latest ones were quick.
class JobDispatcher {
 public:
  /// `results` has one element for each job. `finished` is submitted once they are final and the stages are dropped.
  JobDispatcher(RunContext& run, const ModelPlan& plan, const Neighbours& neighbours, Writer& writer,
                std::vector<JobResult>& results, std::function<void()> finished);

  void start();
  /// Whether it gave up committing concurrently, and staged the remaining jobs. For use once finished.
  [[nodiscard]] bool fell_back() const { return staged_ && plan_.mode != Mode::staged; }
  /// Why jobs were left out; empty if none were. For use once finished.
  [[nodiscard]] std::string stop_reason() const { return queue_.stop_reason(); }
  /// Whether jobs were left for a parent's window that did not land. For use once finished.
  [[nodiscard]] bool lacked_input() const { return lacked_input_; }

 private:
  // Tasks. Each ends by calling `advance`.
  void evaluate(const std::vector<std::size_t>& jobs, bool staged);
  void load(std::size_t job);
  void load_together(const std::vector<std::size_t>& jobs);
  void stage(std::size_t job);
  void publish(const std::vector<Stages>& group);
  void drop(const std::vector<Relation>& tables);

  void publish_together(const std::vector<Stages>& group);
  JobResult& begin(std::size_t job);
  void succeed(std::size_t job, std::int64_t rows);
  void fail(std::size_t job, const Failure& failure);

  // These need the mutex.
  /// Queues the job once the windows that it reads have landed.
  void admit(std::size_t job);
  bool admit_now(std::size_t job);
  [[nodiscard]] Seconds urgency_of(std::size_t job) const;
  /// Submits whatever can go ahead now.
  void advance();
  [[nodiscard]] std::size_t jobs_per_commit() const;
  void start_jobs();
  void start_publish();
  void discard(const std::vector<Relation>& tables);

  RunContext& run_;
  const ModelPlan& plan_;
  const Neighbours& neighbours_;
  Writer& writer_;
  std::vector<JobResult>& results_;
  std::function<void()> finished_;
  std::size_t group_size_;
  bool publishes_in_order_;

  std::mutex mutex_;
  JobQueue queue_;
  bool staged_;
  std::size_t awaiting_input_ = 0;
  bool lacked_input_ = false;
  int evaluating_ = 0;
  int committing_alone_ = 0;  ///< Workers that will publish by themselves. The publisher waits for them.
  Seconds latest_job_time_ = shared_commit_budget;
  std::set<std::size_t> being_staged_;
  std::vector<Stages> ready_;
  bool publishing_ = false;
  bool waited_enough_ = false;
  std::size_t publishes_ = 0;
  std::size_t undropped_ = 0;  ///< Stage tables that are no longer needed.
};

}  // namespace sluice
