#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ledger/claim.hpp"
#include "core/project/model.hpp"

namespace sluice {

/// What the user asked for. `retry` repeats a request with the same id and the same `now`, and a plan leaves out what
/// the ledger shows that id to have done.
struct Request {
  std::string id;
  Instant now;
  std::optional<Instant> event_time_start;
  std::optional<Instant> event_time_end;
  std::optional<IntervalSet> windows;  ///< Set if only these are wanted of the range.
  std::vector<std::string> partitions;
  bool full_refresh = false;
  bool outdated = false;  ///< Only the windows that an earlier definition built are wanted.
  bool repairs = false;   ///< The table was found to be wrong, so no fingerprint is trusted.
  std::optional<Mode> mode;
  int threads = 1;
  bool fail_fast = false;
  Shard shard;
  std::chrono::seconds wait{};  ///< How long each model may wait for another run's claim to end.
  // The run starts no batch beyond these.
  std::optional<std::chrono::seconds> max_duration;
  std::optional<int> max_batches;
  bool resuming = false;   ///< It has run before, so it may have left hooks and cleaning up undone.
  bool on_record = false;  ///< The ledger has it as unfinished, and so has kept what it did.
  // As in StoredRequest. A request without flags is not stored.
  std::string flags;
  std::string work;

  [[nodiscard]] bool has_range() const { return event_time_start || event_time_end; }
  /// Whether it names its windows, in place of taking those that are due.
  [[nodiscard]] bool chooses_windows() const { return has_range() || outdated; }
  /// Whether it asks for what is due, and no more or less.
  [[nodiscard]] bool is_plain() const {
    return !chooses_windows() && !repairs && partitions.empty() && !full_refresh && shard.is_whole();
  }
};

}  // namespace sluice
