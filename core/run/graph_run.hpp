#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "core/run/model_run.hpp"

namespace sluice {

/// Walks the graph, longest remaining path first. At most `threads` models are under way at once, and as many again
/// that follow a parent window by window.
class GraphRun {
 public:
  GraphRun(RunContext& run, const std::vector<ModelPlan>& plans, std::vector<ModelResult>& results);

  void start();
  /// Once all is over: has the ledger keep the windows due that a limit kept the run from claiming. Throws Error.
  void claim_deferred();

 private:
  struct Node {
    std::optional<ModelRun> run;
    std::optional<WindowFeed> feed;
    std::vector<std::pair<std::size_t, bool>> children;  ///< With Prerequisite::by_window.
    std::size_t waiting = 0;
    RequiredCommits commits;
    bool asked_to_claim = false;
    bool has_let_followers_go = false;
    bool is_follower = false;
    bool is_finished = false;
    bool changes_inputs = false;  ///< It, or an ancestor, has written a table.
    std::size_t stopped_by = 0;   ///< If it has not succeeded, the model at the root of that.
  };

  void claim_ahead(std::size_t index);
  [[nodiscard]] std::vector<AskedClaim> view_claims() const;
  void opened(std::size_t index);
  void finished(std::size_t index);

  // These need the mutex.
  void start_ready();
  void begin(std::size_t index);
  [[nodiscard]] bool has_unfinished_parent(std::size_t index) const;
  [[nodiscard]] std::optional<std::size_t> stopping_parent(std::size_t index, bool windows_too) const;
  void explain_skip(std::size_t index, std::optional<std::size_t> parent);
  void conclude(std::size_t index);
  void release_children(std::size_t index, bool by_window);

  RunContext& run_;
  const std::vector<ModelPlan>& plans_;
  std::vector<ModelResult>& results_;
  RunOrder order_;
  std::vector<Urgency> urgencies_;
  std::vector<Seconds> likely_starts_;
  std::deque<Node> nodes_;

  std::mutex claims_mutex_;  ///< Guards each `asked_to_claim`, and the next.
  bool has_asked_for_views_ = false;
  std::mutex mutex_;
  std::set<std::pair<Seconds, std::size_t>> ready_;  ///< By urgency, negated.
  int under_way_ = 0;
  int followers_ = 0;
};

}  // namespace sluice
