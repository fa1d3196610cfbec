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

/// Entries for windows that are added in order, with one for each stretch of a kind.
class AdoptedEntries {
 public:
  void add(EntryKind kind, const Candidate& window);
  /// They say that the model, as it is, loaded the windows from its inputs as they are.
  std::vector<LedgerEntry> describing(const ModelFacts& facts) &&;

 private:
  std::vector<LedgerEntry> entries_;
};

}  // namespace sluice
