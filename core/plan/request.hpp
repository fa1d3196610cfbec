#pragma once

#include <map>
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
  Instant clock = all_time.end;  ///< The real time. No window ends before it, whatever `now` says.
  std::optional<Instant> event_time_start;
  std::optional<Instant> event_time_end;
  std::optional<IntervalSet> windows;  ///< Set if only these are wanted of the range.
  std::vector<std::string> partitions;
  bool full_refresh = false;
  bool outdated = false;     ///< Only the windows that an earlier definition built are wanted.
  bool repairs = false;      ///< The table was found to be wrong, so no fingerprint is trusted.
  bool allow_erase = false;  ///< Rows may be replaced although their input could not give them again.
  bool adopts = false;       ///< Tables may be taken over from another target or project.
  /// The models that a `retry` loads once more although the request has loaded them, each with its time.
  std::map<std::string, IntervalSet> reloads;
  std::optional<Mode> mode;
  int threads = 1;
  bool fail_fast = false;
  Shard shard;
  std::chrono::seconds wait{};  ///< How long each model may wait for another run's claim to end.
  // The run starts no batch beyond these.
  std::optional<std::chrono::seconds> max_duration;
  std::optional<int> max_batches;
  bool resuming = false;       ///< It has run before, so it may have left hooks and cleaning up undone.
  bool on_record = false;      ///< The ledger has it as unfinished, and so has kept what it did.
  ClaimEpoch first_epoch = 0;  ///< That of its first attempt, if it is on record.
  // As in StoredRequest. A request without flags is not stored.
  std::string flags;
  std::string work;
  std::string private_flags;  ///< The same with their variables and partitions, if they have any.

  [[nodiscard]] bool has_range() const { return event_time_start || event_time_end; }
  /// Whether it names its windows, in place of taking those that are due.
  [[nodiscard]] bool chooses_windows() const { return has_range() || outdated; }
  /// Whether it is a day's run: a plain one, or one for a short range such as a scheduler gives.
  [[nodiscard]] bool is_routine() const {
    const bool is_short = event_time_start && event_time_end.value_or(now) - *event_time_start <= std::chrono::days{2};
    return is_plain() || (is_short && !outdated && !repairs && partitions.empty() && !full_refresh && shard.is_whole());
  }
  /// Whether it asks for what is due, and no more or less.
  [[nodiscard]] bool is_plain() const {
    return !chooses_windows() && !repairs && partitions.empty() && !full_refresh && shard.is_whole();
  }
};

}  // namespace sluice
