#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include <sluice/sdk/connection.hpp>

#include "plugins/duckdb-mock/faults.hpp"
#include "plugins/duckdb-mock/locks.hpp"

namespace sluice::mock {

/// The comment that marks a table as hybrid. It is stored in the database, and follows a rename.
inline constexpr std::string_view hybrid_mark = "emulated hybrid table";

/// What the sessions of one database share. It lives until the last one closes. Tables are named as in a Statement.
class Warehouse {
 public:
  /// Also arms the faults in `options`, unless an earlier session brought the same list.
  static std::shared_ptr<Warehouse> join(const Options& options);
  explicit Warehouse(const Options& options);

  int new_session() { return ++last_session_; }
  LockTable& locks() { return locks_; }

  // ---- Committed state ----

  /// Rises with every commit.
  std::int64_t clock();
  bool changed_since(std::int64_t clock, const std::string& table);
  /// Commits are known only while the database is open, so each opening has other stamps.
  std::string stamp_of(const std::string& table);
  void note_commit(const std::set<std::string>& tables);
  bool is_marked_hybrid(const std::string& table);
  void forget_hybrid_marks();
  /// Runs a query outside every transaction.
  Rows fetch_committed(const std::string& query);

  // ---- Faults and what tests observe ----

  /// Logs the call, and returns the first fault that fires on it.
  std::optional<Fault> receive(const Call& call);
  /// Blocks until MOCK RELEASE, or for `hold`. Throws if it is stopped.
  void stall(std::chrono::milliseconds hold, const std::stop_token& stop);
  /// Runs `commit` on MOCK RELEASE, or after `hold`. It is dropped if the database closes first.
  void land_later(std::chrono::milliseconds hold, std::move_only_function<void()> commit);
  /// Counts as an evaluation until the result is destroyed.
  [[nodiscard]] std::shared_ptr<void> start_evaluation();
  /// Holds rows in the spool that all sessions share, until the result is destroyed. Throws if they do not fit.
  [[nodiscard]] std::shared_ptr<void> hold_spool(std::int64_t rows, std::int64_t quota);
  /// Answers a control statement, given the text after MOCK.
  Rows control(std::string_view command, const std::stop_token& stop);

 private:
  void arm(const std::vector<std::string>& faults);
  void release();
  void wait_until(std::string_view state, std::int64_t count, const std::stop_token& stop);

  std::atomic<int> last_session_ = 0;
  std::chrono::system_clock::time_point opened_ = std::chrono::system_clock::now();
  LockTable locks_;
  std::set<std::vector<std::string>> armed_lists_;  // Only `join` uses this, under its own lock.

  std::mutex observer_mutex_;
  std::unique_ptr<Connection> observer_;
  std::optional<std::set<std::string>> marked_hybrid_;

  std::mutex mutex_;  // Guards everything below.
  std::condition_variable_any changed_;
  std::int64_t clock_ = 0;
  std::map<std::string, std::int64_t> last_commit_;
  std::vector<Fault> faults_;
  std::deque<Call> log_;
  int faults_fired_ = 0;
  int landings_ = 0;
  int releases_ = 0;
  int stalled_ = 0;
  std::int64_t spool_used_ = 0;
  int evaluating_ = 0;
  int peak_evaluating_ = 0;
  std::vector<std::jthread> in_flight_;  // Last, as these threads use the rest until they are stopped.
};

}  // namespace sluice::mock
