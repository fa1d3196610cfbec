#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/random_id.hpp"

namespace sluice {

/// The run that holds a lease, in enough detail to tell, on the same machine, that it has died.
struct Owner {
  std::string invocation_id;
  std::string host;
  std::string pid;
  std::string machine;  ///< This boot and this process namespace, since containers share host names and process ids.
  std::string started;  ///< Tells the process from a later one with the same id.
  bool renews = true;   ///< False for a run with one session, which a long query keeps from renewing its lease.

  std::optional<std::int64_t> lease_seconds;  ///< Its own setting, by which others must judge its silence.

  static Owner this_process(std::string invocation_id);
  static Owner parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string describe() const;

  /// False if it is alive, and also if it is elsewhere, where only the lease's age can tell.
  [[nodiscard]] bool known_dead() const;
};

}  // namespace sluice
