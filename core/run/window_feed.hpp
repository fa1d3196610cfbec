#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "core/plan/planner.hpp"
#include "core/warehouse/required_commits.hpp"

namespace sluice {

/// Tells the models that follow one which of its windows have landed. Thread-safe.
class WindowFeed {
 public:
  enum class State { landed, pending, lost };

  /// `opened` is called when the first window lands.
  explicit WindowFeed(std::function<void()> opened) : opened_{std::move(opened)} {}

  void expect(const std::vector<Job>& jobs);
  void landed(const Job& job, const RequiredCommits& commits);
  /// What has not landed never will.
  void close();

  [[nodiscard]] bool is_open() const;
  /// Whether the expected windows in the range have landed. If so, adds what it takes to see them. While they are
  /// pending, `changed` is called once, when it is worth asking again.
  State ask(const Interval& range, RequiredCommits& commits, const std::function<void()>& changed);

 private:
  struct Expected {
    Instant start;
    bool landed = false;
    RequiredCommits commits;
    std::vector<std::function<void()>> waiting;
  };

  std::function<void()> opened_;
  mutable std::mutex mutex_;
  std::map<Instant, Expected> by_end_;
  bool is_open_ = false;
  bool is_closed_ = false;
};

/// A parent that is still loading, as one model reads it.
struct FollowedInput {
  WindowFeed* feed = nullptr;
  Upstream path;
};

}  // namespace sluice
