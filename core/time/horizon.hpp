#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/time/calendar.hpp"

namespace sluice {

/// A moment in the past, given as a date or as an age. With both, the earlier counts.
struct Horizon {
  std::optional<Instant> date;
  std::optional<Span> age;

  /// "2024-01-31" or "90 days". Throws std::invalid_argument.
  static Horizon parse(std::string_view text, const Zone& zone);
  [[nodiscard]] Instant at(Instant now, const Zone& zone) const;
  /// One that is never later than this or the other.
  [[nodiscard]] Horizon or_earlier(const Horizon& other) const;
  [[nodiscard]] std::string text() const;
};

}  // namespace sluice
