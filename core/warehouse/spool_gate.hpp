#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <stop_token>

#include "core/ledger/record.hpp"

namespace sluice {

/// Admits one warehouse's queries so that together they fit in its spool, and learns from those that do not. A query
/// waits only for queries that are running, so the pool cannot deadlock here.
class SpoolGate {
  struct Running;

 public:
  class Pass {
   public:
    Pass(SpoolGate& gate, std::list<Running>::iterator running) : gate_{gate}, running_{running} {}
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass();

    void succeeded() const;
    /// Lowers the limits. Returns whether the query had the warehouse to itself. `size_is_sure` is false if its size
    /// is only a guess, and then it sets no limit on the size of other queries.
    [[nodiscard]] bool ran_out(bool size_is_sure) const;

   private:
    SpoolGate& gate_;
    std::list<Running>::iterator running_;
  };

  /// Never raises a limit.
  void respect(const LearnedSpoolLimits& learned_limits);
  /// Waits, in order of arrival, until the query fits. `rows` is 0 if unknown. Throws Error if it is stopped.
  Pass enter(std::int64_t rows, bool alone, const std::stop_token& stop);

  /// Whether a query no larger has run out of spool by itself.
  bool is_too_large(std::int64_t rows);
  /// Sets the limits to a load that has been seen to work.
  void teach(LearnedSpoolLimits& learned_limits);

 private:
  struct Running {
    std::int64_t rows = 0;
    bool alone = false;
    int failures_before = 0;
    // The most that ran at once while it did, itself included.
    std::int64_t peak_rows = 0;
    int peak_queries = 0;
  };

  [[nodiscard]] bool has_room(std::int64_t rows, bool alone) const;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<Running> running_;
  std::list<int> waiting_;
  std::int64_t rows_running_ = 0;
  // In these, 0 means that none is known.
  std::int64_t row_limit_ = 0;
  int query_limit_ = 0;
  std::int64_t smallest_too_large_ = 0;
  std::int64_t largest_success_ = 0;
  std::int64_t load_since_failure_ = 0;
  int failures_ = 0;
};

}  // namespace sluice
