#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/project/model.hpp"

namespace sluice {

/// What the user asked for. `retry` repeats a request with the same id and the same `now`, and a plan leaves out what
/// the ledger shows that id to have done.
struct Request {
  std::string id;
  Instant now;
  std::optional<Instant> event_time_start;
  std::optional<Instant> event_time_end;
  std::vector<std::string> partitions;
  bool full_refresh = false;
  std::optional<Mode> mode;
  int threads = 1;
  bool fail_fast = false;
  bool resuming = false;  ///< It has run before, so it may have left hooks and cleaning up undone.

  [[nodiscard]] bool has_range() const { return event_time_start || event_time_end; }
};

}  // namespace sluice
