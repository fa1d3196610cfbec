#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "core/run/job_dispatcher.hpp"
#include "core/run/model_hooks.hpp"

namespace sluice {

/// One model's part in a run: claim, plan, hooks, load, swap, release.
class ModelRun {
 public:
  /// `expected` is the plan made before the run. `finished` is called on a pool thread, once `result` is final.
  /// Its statements see `parents`. It is made just before it starts, since it keeps a session for itself.
  ModelRun(RunContext& run, const ModelPlan& expected, ModelResult& result, Neighbours neighbours,
           const RequiredCommits& parents, std::function<void()> finished);

  /// What it takes to see its work so far. Thread-safe, until `finished` has returned.
  [[nodiscard]] RequiredCommits commits() const {
    return call_options_.affinity ? call_options_.affinity->commits() : RequiredCommits{};
  }

  /// Returns once the model's jobs are under way, or it is finished. `parents_changed` tells whether the expected plan
  /// may be out of date.
  void start(bool parents_changed);

 private:
  /// One plan, and what carries it out. A rebuild may need a second, for what other runs loaded meanwhile.
  struct Pass {
    ModelFacts facts;
    const ModelPlan plan;
    Relation destination;
    std::unique_ptr<RowSource> source;
    std::vector<JobResult> jobs;
    std::unique_ptr<Writer> writer;
    std::optional<JobDispatcher> dispatcher;
    Records confirmations;
  };

  /// Runs a step, and finishes the model if it throws or says that the model is done.
  void step(const std::function<bool()>& work);
  [[nodiscard]] bool has_nothing_to_do(bool parents_changed) const;
  void announce(const ModelPlan& plan);
  void run_view();
  void inspect(ModelFacts& facts);
  void run_hooks_of_windows(ModelFacts& facts);
  void check_reuse(ModelFacts& facts);
  /// Returns the table's rows, or -1.
  std::int64_t note_built(std::int64_t rows, std::optional<Published> reload = {});
  bool begin_load();
  void check(const ModelPlan& plan) const;
  /// Plans a pass under the claim, once the pre-hooks have run.
  Pass& plan_pass(ModelFacts facts, const ModelPlan& work);
  void open_writer(Pass& pass);
  void start_jobs();
  bool end_pass();
  bool end_short(const Pass& pass);
  bool reload_concurrent_windows();
  /// Tells the ledger what the rows that are now in the table were loaded from. That is safe to lose.
  void record_fingerprints(const Pass& pass);
  void confirm(Pass& pass);
  /// Throws Error if the table is left in doubt.
  void settle_doubt(const Pass& pass);
  void run_post_hooks(bool incremental);
  void record_mark();
  void finish();

  void warn(std::string warning);
  void compare_with_listing(const Pass& pass);
  void report_lost_rows(const Pass& pass);
  [[nodiscard]] const CallOptions& call_options() const { return table_ ? table_->call_options() : call_options_; }

  RunContext& run_;
  const Model& model_;
  const ModelPlan& expected_;
  ModelResult& result_;
  Neighbours neighbours_;
  std::function<void()> finished_;
  CallOptions call_options_;
  ModelHooks hooks_;

  std::optional<ClaimedTable> table_;
  std::deque<Pass> passes_;
  std::mutex warnings_mutex_;
  Seconds untimed_{};                    ///< Spent on the claim and on jobs.
  std::optional<Seconds> watched_from_;  ///< When its build began, if a later run may reuse it.
  bool is_noted_ = false;                ///< The checks of its readers know that it was written.
};

}  // namespace sluice
