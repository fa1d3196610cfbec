#include "core/warehouse/spool_gate.hpp"

#include <algorithm>

#include <sluice/sdk/error.hpp>

namespace sluice {
namespace {

template <class Number>
void lower(Number& limit, Number to) {
  if (to > 0 && (limit == 0 || to < limit)) limit = to;
}

}  // namespace

void SpoolGate::respect(const LearnedSpoolLimits& learned_limits) {
  const std::scoped_lock lock{mutex_};
  lower(row_limit_, learned_limits.rows_at_once);
  lower(query_limit_, learned_limits.queries_at_once);
}

bool SpoolGate::has_room(std::int64_t rows, bool alone) const {
  if (running_.empty()) return true;
  if (alone || running_.front().alone) return false;
  return (query_limit_ == 0 || std::ssize(running_) < query_limit_) &&
         (row_limit_ == 0 || rows == 0 || rows_running_ + rows <= row_limit_);
}

SpoolGate::Pass SpoolGate::enter(std::int64_t rows, bool alone, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  const auto place = waiting_.emplace(waiting_.end());
  const bool admitted = changed_.wait(lock, stop, [&] { return place == waiting_.begin() && has_room(rows, alone); });
  waiting_.erase(place);
  if (!waiting_.empty()) changed_.notify_all();
  if (!admitted) throw Error{ErrorKind::cancelled, "cancelled"};

  const auto entry = running_.emplace(running_.end(), rows, alone, failures_);
  rows_running_ += rows;
  for (Running& each : running_) {
    each.peak_rows = std::max(each.peak_rows, rows_running_);
    each.peak_queries = std::max(each.peak_queries, static_cast<int>(running_.size()));
  }
  return {*this, entry};
}

SpoolGate::Pass::~Pass() {
  const std::scoped_lock lock{gate_.mutex_};
  gate_.rows_running_ -= running_->rows;
  gate_.running_.erase(running_);
  gate_.changed_.notify_all();
}

void SpoolGate::Pass::succeeded() const {
  const std::scoped_lock lock{gate_.mutex_};
  gate_.largest_success_ = std::max(gate_.largest_success_, running_->rows);
  if (running_->failures_before != gate_.failures_) return;
  gate_.load_since_failure_ = std::max(gate_.load_since_failure_, running_->peak_rows);
}

bool SpoolGate::Pass::ran_out(bool size_is_sure) const {
  const std::scoped_lock lock{gate_.mutex_};
  ++gate_.failures_;
  gate_.load_since_failure_ = 0;
  const bool alone = running_->peak_queries == 1;
  if (alone && size_is_sure) lower(gate_.smallest_too_large_, running_->rows);
  if (running_->rows == 0) {
    if (!alone) lower(gate_.query_limit_, running_->peak_queries / 2);
  } else if (!alone || size_is_sure) {
    lower(gate_.row_limit_, std::max<std::int64_t>(1, running_->peak_rows / 2));
  }
  return alone;
}

bool SpoolGate::is_too_large(std::int64_t rows) {
  const std::scoped_lock lock{mutex_};
  return smallest_too_large_ > 0 && rows >= smallest_too_large_;
}

void SpoolGate::teach(LearnedSpoolLimits& learned_limits) {
  const std::scoped_lock lock{mutex_};
  learned_limits.rows_at_once = std::max(largest_success_, load_since_failure_);
  learned_limits.queries_at_once = query_limit_;
}

}  // namespace sluice
