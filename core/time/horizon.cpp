#include "core/time/horizon.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/time/spelling.hpp"

namespace sluice {

Horizon Horizon::parse(std::string_view text, const Zone& zone) {
  const std::size_t after_number = text.find_first_not_of("0123456789 ");
  const bool is_date = after_number == std::string_view::npos ||
                       (after_number > 0 && std::string_view{"-/.T"}.contains(text[after_number]));
  return is_date ? Horizon{.date = parse_instant(text, zone)} : Horizon{.age = parse_span(text)};
}

Instant Horizon::at(Instant now, const Zone& zone) const {
  Instant earliest = date.value_or(all_time.end);
  if (!age) return earliest;
  const WallClock wall = zone.wall_clock(now);
  return std::min(earliest, Calendar{zone, *age, now}.widen({{now, now}, wall, wall}, *age, {}).instants.start);
}

Horizon Horizon::or_earlier(const Horizon& other) const {
  const auto reach = [](const std::optional<Span>& span) { return shift({}, span.value_or(Span{}), -1); };
  return {date && other.date ? std::min(date, other.date) : std::max(date, other.date),
          reach(age) <= reach(other.age) ? age : other.age};
}

std::string Horizon::text() const { return formatted("{} {}", date ? iso_utc(*date) : "", age ? to_string(*age) : ""); }

}  // namespace sluice
