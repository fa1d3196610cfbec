#pragma once

// Times and lengths as text. The parsers throw std::invalid_argument, saying what to type instead.

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "core/time/calendar.hpp"

namespace sluice {

/// A date, or a date and time, year first. Without an offset it is on the zone's wall clock. A spelling such as
/// 01/02/2024 is refused as ambiguous.
Instant parse_instant(std::string_view text, const Zone& zone);
/// "day", "10 minutes", "5 days".
Span parse_span(std::string_view text);
/// "90s", "10m", "2 hours". At most 30 days.
std::chrono::seconds parse_duration(std::string_view text);
/// The same for how old something may get, which may be up to 1,000 days.
std::chrono::seconds parse_age(std::string_view text);
std::chrono::weekday parse_weekday(std::string_view text);

std::string to_string(Span span);
/// 2024-01-31T09:30:00Z
std::string iso_utc(Instant instant);
/// 2024-01-31
std::string date_text(WallClock time);
/// 2024-01-31 09:30:00
std::string timestamp_text(WallClock time);
/// 2024-01-31 09:30:00+01:00
std::string zoned_text(Instant instant, const Zone& zone);
/// "2024-01-01 to 2024-02-01" on the zone's wall clock, with times only where they are not midnight.
std::string range_text(const Interval& range, const Zone& zone);

/// The ticks in a second, if an `event_time_format` is a count since 1970: 1 for %s, and 1000 for %Q.
std::optional<int> epoch_ticks(std::string_view format);
/// The finest unit that an `event_time_format` such as "%Y%m%d" shows. Refuses a format whose text would not sort in
/// time order, since batches compare it with < and >=.
Unit check_time_format(std::string_view format);
/// `format` must have passed check_time_format, and not be a count since 1970.
std::string format_time(WallClock time, std::string_view format);
/// The reverse. Nothing if the format would not write any time so.
std::optional<WallClock> parse_formatted_time(std::string_view text, std::string_view format);

}  // namespace sluice
