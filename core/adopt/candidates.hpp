#pragma once

#include <span>

#include "core/adopt/adopt.hpp"
#include "core/state/claimed_table.hpp"

namespace sluice {

/// A window that the table may hold.
struct Candidate {
  Batch batch;
  bool known = false;  ///< Its rows need not be counted.
  std::int64_t rows = 0;
};

inline void add_window(WindowSet& set, const Candidate& window) {
  set.time.add(window.batch.window.instants);
  ++set.batches;
  set.rows += window.rows;
}

/// Fills in `rows`.
void count_rows(ClaimedTable& table, const ModelFacts& facts, std::span<Candidate> candidates);

/// Records for windows that are added in order. They say that the model, as it is, loaded the windows from its inputs
/// as they are.
class AdoptedWindows {
 public:
  /// Without `is_new`, the rows count as older than any that their readers have.
  AdoptedWindows(const ModelFacts& facts, bool is_new);

  void add(const Candidate& window, bool closed);
  [[nodiscard]] Records records() const { return {publications_.begin(), publications_.end()}; }

 private:
  Publication common_;
  std::vector<Publication> publications_;
};

}  // namespace sluice
