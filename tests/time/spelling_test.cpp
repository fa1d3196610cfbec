#include "core/time/spelling.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace sluice {
namespace {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("a date is midnight in the project's zone, however it is spelled") {
  const std::string text = GENERATE("2026-01-05", "2026/01/05", "2026.1.5", "20260105", " 2026-01-05 00:00:00 ",
                                    "2026-01-05T00:00", "20260105T00", "2026-01-05 0:00:00.000");
  CHECK(iso_utc(parse_instant(text, Zone::named("Europe/Rome"))) == "2026-01-04T23:00:00Z");
}

TEST_CASE("an offset overrides the project's zone") {
  const std::string text = GENERATE("2024-01-31T09:30:00Z", "2024-01-31 09:30 UTC", "2024-01-31t10:30:00+01:00",
                                    "2024-01-31 04:30:00.25 -0500", "2024-01-31 11:30+02", "20240131T1515+05:45");
  CHECK(iso_utc(parse_instant(text, Zone::named("Asia/Tokyo"))) == "2024-01-31T09:30:00Z");
}

TEST_CASE("a skipped time means the moment of the jump, and a repeated one its first occurrence") {
  const Zone new_york = Zone::named("America/New_York");
  CHECK(iso_utc(parse_instant("2024-03-10 02:30", new_york)) == "2024-03-10T07:00:00Z");
  CHECK(iso_utc(parse_instant("2024-11-03 01:30", new_york)) == "2024-11-03T05:30:00Z");
}

TEST_CASE("a doubtful or impossible time is refused with its cause") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({{"01/02/2024", "ambiguous"},
                                                                       {"31.01.2024", "ambiguous"},
                                                                       {"24-01-31", "ambiguous"},
                                                                       {"2023-02-29", "not on the calendar"},
                                                                       {"2024-31-01", "year, month, day"},
                                                                       {"0000-01-01", "1 to 9999"},
                                                                       {"10000-01-01", "1 to 9999"},
                                                                       {"9999-12-31 23:00-05", "1 to 9999"},
                                                                       {"2024-01-31 24:00", "23:59:59"},
                                                                       {"2024-01-31 9:30 PM", "write it as"},
                                                                       {"2024-01-31 9.30", "write it as"},
                                                                       {"2024-01-31-05", "write it as"},
                                                                       {"2024-01-311", "write it as"},
                                                                       {"2024-01", "write it as"},
                                                                       {"yesterday", "write it as"},
                                                                       {"", "write it as"}}));
  CHECK_THROWS_WITH(parse_instant(text, Zone{}), ContainsSubstring(cause));
}

TEST_CASE("lengths are a unit with an optional count") {
  CHECK(parse_span("day") == Span{1, Unit::day});
  CHECK(parse_span(" 10 Minutes ") == Span{10, Unit::minute});
  CHECK(to_string(parse_span("5days")) == "5 days");
  CHECK(to_string(parse_span("month")) == "1 month");
  const std::string wrong =
      GENERATE("", "5", "0 days", "-1 day", "1.5 hours", "1001 years", "99999999999999999999 days");
  CHECK_THROWS_AS(parse_span(wrong), std::invalid_argument);
}

TEST_CASE("weekdays are names") {
  CHECK(parse_weekday("Sunday") == std::chrono::Sunday);
  CHECK(parse_weekday("sat") == std::chrono::Saturday);
  CHECK_THROWS_WITH(parse_weekday("mondy"), ContainsSubstring("did you mean `monday`"));
  CHECK_THROWS_AS(parse_weekday("1"), std::invalid_argument);
}

TEST_CASE("zoned text shows the zone's offset, or UTC where that has odd seconds") {
  const Zone st_johns = Zone::named("America/St_Johns");
  CHECK(zoned_text(parse_instant("2024-01-31 09:30", st_johns), st_johns) == "2024-01-31 09:30:00-03:30");
  CHECK(zoned_text(parse_instant("0900-01-01T00:00Z", Zone{}), st_johns) == "0900-01-01 00:00:00+00:00");
}

TEST_CASE("a time format must sort in time order") {
  CHECK(check_time_format("%Y") == Unit::year);
  CHECK(check_time_format("%Y%m%d") == Unit::day);
  CHECK(check_time_format("dt=%Y-%m-%d/%H") == Unit::hour);
  CHECK(check_time_format("%Y-%m-%dT%H:%M:%S") == Unit::minute);
  CHECK(format_time(Zone{}.wall_clock(parse_instant("2025-02-03 04:05:06", Zone{})), "%Y%m%d %H%%%M:%S") ==
        "20250203 04%05:06");
  const std::string wrong = GENERATE("%d/%m/%Y", "%Y%d", "%y%m%d", "%Y-%b", "%Y%", "YYYYMMDD", "%Y%Y");
  CHECK_THROWS_AS(check_time_format(wrong), std::invalid_argument);
}

}  // namespace
}  // namespace sluice
