#include "core/run/job_queue.hpp"

#include <numeric>

namespace sluice {
namespace {

constexpr int failures_before_probing = 3;

/// The first line without its digits, which hold the dates and names that differ from batch to batch.
std::string gist(const Failure& failure) {
  std::string line = failure.message.substr(0, failure.message.find('\n'));
  std::erase_if(line, [](char c) { return c >= '0' && c <= '9'; });
  return line;
}

}  // namespace

JobQueue::JobQueue(std::size_t count, bool in_order, bool dependent)
    : in_order_{in_order}, dependent_{dependent}, pending_(count) {
  std::ranges::iota(pending_, std::size_t{0});
}

std::optional<std::size_t> JobQueue::next() {
  if (pending_.empty() || (!probes_.empty() && !probes_.contains(pending_.front()))) return std::nullopt;
  const std::size_t job = pending_.front();
  pending_.pop_front();
  return job;
}

void JobQueue::succeeded() {
  streak_ = 0;
  probes_.clear();
}

void JobQueue::failed(std::size_t job, const Failure& failure) {
  if (failure.kind == ErrorKind::cancelled) return stop("cancelled");
  if (failure.kind == ErrorKind::fenced) return stop("another run has taken over");
  if (dependent_) return stop("later batches read the one that failed");

  if (std::string message = gist(failure); message != streak_message_) {
    streak_message_ = std::move(message);
    streak_ = 0;
    probes_.clear();
  }
  ++streak_;
  if (probes_.erase(job) != 0 && probes_.empty()) return stop("every batch tried fails in the same way");
  if (streak_ == failures_before_probing) start_probes();
}

void JobQueue::start_probes() {
  if (pending_.size() <= 2) return;
  if (!in_order_) {
    for (const std::size_t position : {pending_.size() / 2, pending_.size() - 1}) {
      const std::size_t job = pending_[position];
      pending_.erase(pending_.begin() + static_cast<std::ptrdiff_t>(position));
      pending_.push_front(job);
    }
  }
  probes_ = {pending_[0], pending_[1]};
}

void JobQueue::stop(std::string why) {
  if (!pending_.empty()) stop_reason_ = std::move(why);
  pending_.clear();
}

}  // namespace sluice
