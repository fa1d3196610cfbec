#include "core/run/window_feed.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace sluice {

void WindowFeed::expect(const std::vector<Job>& jobs) {
  const std::scoped_lock lock{mutex_};
  for (const Job& job : jobs) by_end_[job.window.instants.end].start = job.window.instants.start;
}

void WindowFeed::landed(const Job& job, const RequiredCommits& commits) {
  std::unique_lock lock{mutex_};
  const auto found = by_end_.find(job.window.instants.end);
  if (found == by_end_.end()) return;
  found->second.landed = true;
  found->second.commits = commits;
  const auto waiting = std::exchange(found->second.waiting, {});
  const bool is_first = !std::exchange(is_open_, true);
  lock.unlock();
  if (is_first) opened_();
  for (const auto& changed : waiting) changed();
}

void WindowFeed::close() {
  std::vector<std::function<void()>> waiting;
  std::unique_lock lock{mutex_};
  is_closed_ = true;
  for (Expected& window : by_end_ | std::views::values) {
    std::ranges::move(std::exchange(window.waiting, {}), std::back_inserter(waiting));
  }
  lock.unlock();
  for (const auto& changed : waiting) changed();
}

bool WindowFeed::is_open() const {
  const std::scoped_lock lock{mutex_};
  return is_open_;
}

WindowFeed::State WindowFeed::ask(const Interval& range, RequiredCommits& commits,
                                  const std::function<void()>& changed) {
  const std::scoped_lock lock{mutex_};
  // The last is the likeliest to land last, so a coarse window is not woken for each fine one.
  Expected* last_pending = nullptr;
  for (auto at = by_end_.upper_bound(range.start); at != by_end_.end() && at->second.start < range.end; ++at) {
    if (!at->second.landed) last_pending = &at->second;
    commits.add(at->second.commits);
  }
  if (last_pending == nullptr) return State::landed;
  if (is_closed_) return State::lost;
  last_pending->waiting.push_back(changed);
  return State::pending;
}

}  // namespace sluice
