#pragma once

#include <map>

#include "core/rows/row_source.hpp"
#include "core/state/claimed_table.hpp"
#include "core/write/job_result.hpp"
#include "core/write/row_saver.hpp"

namespace sluice {

/// One plan to carry out, under a claim on the model's table.
struct WriteTask {
  const ModelPlan& plan;
  const ModelFacts& facts;
  const Request& request;
  ClaimedTable& table;
  std::vector<std::string> hooks;         ///< The pre-hooks that share the load's transaction.
  std::function<void(std::string)> warn;  ///< Thread-safe.
  std::shared_ptr<RowSaver> saver;
  /// Set if the caller looks at a new table anyway, which spares counting its rows. It may give -1.
  std::function<std::int64_t()> count_built;
  /// The same for a table of which only some windows were replaced, which it must be told.
  std::function<std::int64_t(const Published&)> count_reloaded;
};

/// Gets a plan's rows into the model's table. There is one for each way that rows land. The calls come in the order
/// below, and JobDispatcher decides when each job's is made. Those for jobs are thread-safe.
class Writer {
 public:
  explicit Writer(WriteTask task) : task_{std::move(task)}, required_(task_.plan.jobs.size()) {}
  virtual ~Writer() = default;

  /// Makes the destination ready.
  void begin();

  /// Call it before the job starts.
  void must_see(std::size_t job, const RequiredCommits& commits) { required_[job] = commits; }
  /// Evaluates and publishes the first job, and as many of the others as can share its transaction. Fills in their
  /// results, and returns how many they are.
  std::size_t load(const std::vector<std::size_t>& jobs, std::vector<JobResult>& results);
  /// Whether `load` may be given more than one.
  [[nodiscard]] virtual bool shares_commits() const { return false; }

  // The two halves of a load through stage tables. The caller drops the tables, also after a failure.
  [[nodiscard]] Stages new_stages(std::size_t job, JobResult& result) const;
  /// Evaluates and audits a job, with no lock on the destination.
  virtual void stage(Stages& stages, JobResult& result) = 0;
  /// Publishes the jobs in one transaction. Returns the rows of each.
  virtual std::map<std::size_t, std::int64_t> publish(std::vector<Stages> jobs) = 0;
  void drop(const std::vector<Relation>& tables) { task_.table.warehouse().drop_scratch(job_options_, tables); }

  /// What it takes to see the jobs that have landed.
  [[nodiscard]] RequiredCommits commits() const { return task_.table.call_options().as_concurrent().must_see; }
  /// Whether workers that commit by themselves have met each other's locks too often.
  [[nodiscard]] bool keeps_deadlocking() const { return lock_errors_ >= lock_errors_tolerated; }

  /// After the last job, however they ended.
  virtual void end_jobs(const std::vector<JobResult>& results) = 0;
  /// Once they have all succeeded, puts what was built aside in the table's place. Takes the rows that the jobs gave,
  /// and returns those that were loaded.
  virtual std::int64_t finish(std::int64_t rows) = 0;

 protected:
  virtual void prepare() = 0;
  /// As `load`, but without a stage. Returns 0, having published nothing, if the first job needs one.
  virtual std::size_t load_directly(const std::vector<std::size_t>& /*jobs*/, std::vector<JobResult>& /*results*/) {
    return 0;
  }

  [[nodiscard]] const WriteTask& task() const { return task_; }
  [[nodiscard]] const ModelPlan& plan() const { return task_.plan; }
  [[nodiscard]] ClaimedTable& table() const { return task_.table; }
  [[nodiscard]] Warehouse& warehouse() const { return task_.table.warehouse(); }
  /// Calls with these need not see the other jobs' commits.
  [[nodiscard]] CallOptions options_of(const std::vector<std::size_t>& jobs) const;
  /// These do, for a call that reads a stage or the destination.
  [[nodiscard]] CallOptions reading_options_of(std::size_t job) const;
  /// One commit, with the warehouse's retries. `send` makes each attempt.
  void commit(const CallOptions& call_options, const std::function<void(Session&, HeldLease::Ticket&)>& send);
  /// Commits what is left to record of the jobs, and what they have taught about the spool of `reader`.
  void record_end(Records records, const std::vector<JobResult>& results, Warehouse& reader);
  void warn_of_emptied(std::int64_t old_rows) const;

 private:
  static constexpr int lock_errors_tolerated = 3;

  WriteTask task_;
  CallOptions job_options_;
  std::vector<RequiredCommits> required_;
  std::atomic<int> lock_errors_ = 0;
};

/// `source` is null for a model whose rows dbt gives.
std::unique_ptr<Writer> make_writer(WriteTask task, RowSource* source);

// These five are what it chooses from.
std::unique_ptr<Writer> make_range_writer(WriteTask task, JobSource& source);
std::unique_ptr<Writer> make_key_writer(WriteTask task, JobSource& source);
std::unique_ptr<Writer> make_history_writer(WriteTask task, JobSource& source);
std::unique_ptr<Writer> make_whole_writer(WriteTask task, RowSource& source);
std::unique_ptr<Writer> make_dbt_writer(const WriteTask& task);

}  // namespace sluice
