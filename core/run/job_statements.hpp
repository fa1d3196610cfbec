#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/rows/delegated_rows.hpp"
#include "core/rows/model_rows.hpp"
#include "core/run/destination.hpp"
#include "core/run/job_records.hpp"
#include "core/run/moved_keys.hpp"
#include "core/run/purge_guard.hpp"

namespace sluice {

/// The statements that load a model's jobs. JobDispatcher decides when each is sent. Thread-safe.
class JobStatements {
 public:
  /// `hooks` are the pre-hooks that share the load's transaction.
  JobStatements(const ModelPlan& plan, const ModelFacts& facts, const Request& request, ClaimedTable& table,
                JobSource& source, JobDestination destination, std::vector<std::string> hooks);

  /// What comes before the first job, and after the last.
  void begin();
  void end(const std::vector<JobResult>& results);

  /// Call it before the job starts.
  void must_see(std::size_t job, const Sight& sight) { sights_[job] = sight; }
  /// What it takes to see the jobs that have landed.
  [[nodiscard]] Sight sight() const;

  /// Evaluates and publishes one job. Fills in the result's rows, counts and times.
  void load(std::size_t job, JobResult& result);
  /// Publishes the first job, and as many of the others as `shared_commit_budget` allows, in one transaction. Fills in
  /// their results, and returns how many they are.
  std::size_t load_together(const std::vector<std::size_t>& jobs, std::vector<JobResult>& results);

  // The two halves of a load through stage tables. The caller drops the tables, also after a failure.
  [[nodiscard]] Stages new_stages(std::size_t job, JobResult& result) const;
  /// Evaluates and audits a job, with no lock on the destination.
  void stage(Stages& stages, JobResult& result);
  /// Publishes the jobs in one transaction. Returns the rows of each.
  std::map<std::size_t, std::int64_t> publish(std::vector<Stages> jobs);
  void drop(const std::vector<Relation>& tables) { table_.drop(tables); }

  /// Whether a job's query can go straight into an INSERT.
  [[nodiscard]] bool can_insert_query() const { return sql_ != nullptr && !sql_->counts_strays() && !compares_; }
  /// Whether the job's rows were found to be those that the table had. For use once it has ended.
  [[nodiscard]] bool was_unchanged(std::size_t job) const { return unchanged_[job]; }
  /// Whether workers that commit by themselves have met each other's locks too often.
  [[nodiscard]] bool keeps_deadlocking() const { return lock_errors_ >= lock_errors_tolerated; }

 private:
  static constexpr int lock_errors_tolerated = 3;

  [[nodiscard]] CallOptions call_options_of(std::size_t job) const;
  [[nodiscard]] std::vector<Slice> removal(const std::vector<const Job*>& jobs) const;
  /// All of a job's publish but its rows.
  [[nodiscard]] Publish replacement_of(const Job& job) const;
  /// Marks the windows due, or deletes their rows, where the plan begins with that.
  void clear_the_way();
  /// These return false, having published nothing, if the job must go through a stage.
  bool insert_query(const JobRead& read, JobResult& result);
  bool insert_stream(const JobRead& read, JobResult& result);
  bool is_as_stored(Session& session, const Job& job, const Stages& stages) const;
  void publish_stages(CallOptions call_options, const Publish& publish);
  /// One commit, with the warehouse's retries. `send` makes each attempt.
  void commit(const CallOptions& call_options, const std::function<void(Session&, HeldLease::Ticket&)>& send);

  const ModelPlan& plan_;
  const ModelFacts& facts_;
  ClaimedTable& table_;
  Warehouse& warehouse_;
  JobSource& source_;
  ModelRows* sql_;            ///< The source, if it is a model's SQL.
  DelegatedRows* delegated_;  ///< The source, if it is a delegate.
  JobDestination destination_;
  std::vector<InputTable> inputs_;
  std::vector<std::string> hooks_;
  std::optional<BatchColumns> batch_columns_;  ///< Unless a delegate removes the old rows.
  JobRecords records_;
  PurgeGuard purge_guard_;
  Removal removal_;
  std::vector<Sight> sights_;
  bool compares_;
  std::deque<std::atomic<bool>> unchanged_;
  std::optional<MovedKeys> moved_keys_;
  std::atomic<int> lock_errors_ = 0;
};

}  // namespace sluice
