#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/project/model.hpp"

namespace sluice {

/// What the user asked for. `retry` repeats a request with the same id and the same `now`.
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
  /// Leave out what the ledger shows this request to have done.
  bool resuming = false;

  [[nodiscard]] bool has_range() const { return event_time_start || event_time_end; }
};

}  // namespace sluice
