#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "core/time/interval_set.hpp"

namespace sluice {

using WallClock = std::chrono::local_seconds;

/// A time zone; UTC by default. UTC never loads the zone database, which would dominate a short run.
class Zone {
 public:
  Zone() = default;
  /// An IANA name, in any letter case. Throws std::invalid_argument, with a near match if there is one.
  static Zone named(std::string_view name);

  [[nodiscard]] std::string name() const;
  [[nodiscard]] WallClock wall_clock(Instant instant) const;
  /// The first instant at which clocks show this time or a later one.
  [[nodiscard]] Instant first_instant(WallClock time) const;

 private:
  const std::chrono::time_zone* zone_ = nullptr;
};

}  // namespace sluice
