#include "core/time/calendar.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <sluice/sdk/text.hpp>

#include "core/time/spelling.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;
using Catch::Matchers::ContainsSubstring;

Instant utc(std::string_view text) { return parse_instant(text, Zone{}); }

Calendar calendar_in(std::string_view zone_name, std::string_view size, std::string_view begin = "2000-01-01") {
  const Zone zone = Zone::named(zone_name);
  return {zone, parse_span(size), parse_instant(begin, zone)};
}

std::vector<Window> windows(const Calendar& calendar, std::string_view start, std::string_view end) {
  return calendar.windows({parse_instant(start, calendar.zone()), parse_instant(end, calendar.zone())}, 1'000);
}

std::string ids(const Calendar& calendar, std::string_view start, std::string_view end) {
  return join(windows(calendar, start, end), " ", [&](const Window& window) { return calendar.id(window); });
}

std::chrono::seconds length(const Window& window) { return window.instants.end - window.instants.start; }

TEST_CASE("an end on a boundary adds no empty batch, and one within a batch adds that batch") {
  const Calendar days = calendar_in("UTC", "day");
  CHECK(ids(days, "2024-01-01", "2024-01-03") == "20240101 20240102");
  CHECK(ids(days, "2024-01-01", "2024-01-02 12:00") == "20240101 20240102");
  CHECK(ids(days, "2024-01-05", "2024-01-03").empty());
  CHECK(windows(days, "1998-07-01", "1998-08-02").size() == 32);
}

TEST_CASE("batch ids are dbt's") {
  const auto [size, id] = GENERATE(table<std::string, std::string>({{"year", "2024"},
                                                                    {"month", "202401"},
                                                                    {"week", "20240129"},
                                                                    {"day", "20240131"},
                                                                    {"hour", "20240131T09"},
                                                                    {"10 minutes", "20240131T0930"}}));
  CHECK(ids(calendar_in("UTC", size), "2024-01-31 09:35", "2024-01-31 09:36") == id);
}

TEST_CASE("days follow the project's calendar") {
  const Calendar tokyo = calendar_in("Asia/Tokyo", "day");
  const Window today = tokyo.window_at(parse_instant("2026-01-15 08:00", tokyo.zone()));
  const auto due = tokyo.windows(tokyo.widen(today, {8, Unit::day}, {}).instants, 100);
  REQUIRE(due.size() == 9);
  CHECK(zoned_text(due.front().instants.start, tokyo.zone()) == "2026-01-07 00:00:00+09:00");
  CHECK(zoned_text(due.back().instants.end, tokyo.zone()) == "2026-01-16 00:00:00+09:00");
}

TEST_CASE("a day lasts 23 or 25 hours when clocks change") {
  const Calendar new_york = calendar_in("America/New_York", "day");
  const auto spring = windows(new_york, "2024-03-09", "2024-03-10 07:00");
  REQUIRE(spring.size() == 2);
  CHECK(length(spring[0]) == 24h);
  CHECK(length(spring[1]) == 23h);
  CHECK(spring[0].instants.end == spring[1].instants.start);
  CHECK(length(new_york.window_at(utc("2024-11-03 12:00"))) == 25h);
  CHECK(length(calendar_in("Australia/Lord_Howe", "day").window_at(utc("2024-10-06 03:00"))) == 23h + 30min);
}

TEST_CASE("a repeated hour joins the window in progress") {
  const Calendar hours = calendar_in("America/New_York", "hour");
  CHECK(ids(hours, "2024-11-03 00:00", "2024-11-03 03:00") == "20241103T00 20241103T01 20241103T02");
  CHECK(length(hours.window_at(utc("2024-11-03 06:30"))) == 2h);

  const Calendar minutes = calendar_in("America/New_York", "10 minutes");
  const Window second_time_round = minutes.window_at(utc("2024-11-03 06:15"));
  CHECK(minutes.id(second_time_round) == "20241103T0150");
  CHECK(length(second_time_round) == 70min);
}

TEST_CASE("a skipped hour or day has no window, and its neighbours still meet on the wall clock") {
  const Calendar hours = calendar_in("America/New_York", "hour");
  CHECK(ids(hours, "2024-03-10 01:00", "2024-03-10 04:00") == "20240310T01 20240310T03");
  CHECK(timestamp_text(hours.window_at(utc("2024-03-10 06:30")).wall_end) == "2024-03-10 03:00:00");

  const Calendar samoa = calendar_in("Pacific/Apia", "day");
  CHECK(ids(samoa, "2011-12-29", "2012-01-01") == "20111229 20111231");
  CHECK(date_text(windows(samoa, "2011-12-29", "2012-01-01").front().wall_end) == "2011-12-31");
}

TEST_CASE("a day whose midnight is skipped still starts at 00:00 on the wall clock") {
  const Calendar sao_paulo = calendar_in("America/Sao_Paulo", "day");
  const Window day = sao_paulo.window_at(utc("2018-11-04 15:00"));
  CHECK(timestamp_text(day.wall_start) == "2018-11-04 00:00:00");
  CHECK(zoned_text(day.instants.start, sao_paulo.zone()) == "2018-11-04 01:00:00-02:00");
}

TEST_CASE("hours start on the local hour in a zone with a 45-minute offset") {
  const Window hour = calendar_in("Asia/Kathmandu", "hour").window_at(utc("2024-01-01 00:00"));
  CHECK(iso_utc(hour.instants.start) == "2023-12-31T23:15:00Z");
}

TEST_CASE("weeks start on the chosen day, with distinct ids across the new year") {
  CHECK(ids(calendar_in("UTC", "week"), "2024-12-30", "2025-01-13") == "20241230 20250106");
  const Calendar sundays{Zone{}, {1, Unit::week}, utc("2024-01-03"), std::chrono::Sunday};
  CHECK(ids(sundays, "2024-12-30", "2025-01-06") == "20241229 20250105");
}

TEST_CASE("multiples of a unit are counted from the anchor, whatever the range") {
  CHECK(windows(calendar_in("UTC", "10 minutes"), "2024-01-01 09:00", "2024-01-01 10:00").size() == 6);
  const Calendar five_days = calendar_in("UTC", "5 days", "2024-01-01 15:00");
  CHECK(ids(five_days, "2024-01-07", "2024-01-12") == "20240106 20240111");
  CHECK(ids(five_days, "2024-01-10", "2024-01-12") == "20240106 20240111");
  CHECK(ids(five_days, "2023-12-31", "2024-01-02") == "20231227 20240101");
  CHECK(ids(calendar_in("UTC", "3 months", "2024-02-15"), "2024-01-01", "2024-06-01") == "202311 202402 202405");
}

TEST_CASE("a seven-day rolling sum reads six days back") {
  const Calendar days = calendar_in("America/New_York", "day");
  const Window read = days.widen(days.window_at(utc("2024-03-12 12:00")), {6, Unit::day}, {1, Unit::hour});
  CHECK(timestamp_text(read.wall_start) == "2024-03-06 00:00:00");
  CHECK(iso_utc(read.instants.start) == "2024-03-06T05:00:00Z");
  CHECK(iso_utc(read.instants.end) == "2024-03-13T05:00:00Z");
}

TEST_CASE("shifting to a shorter month lands on its last day") {
  const WallClock time = Zone{}.wall_clock(utc("2024-03-31 09:30"));
  CHECK(timestamp_text(shift(time, {1, Unit::month}, -1)) == "2024-02-29 09:30:00");
  CHECK(timestamp_text(shift(time, {11, Unit::month}, 1)) == "2025-02-28 09:30:00");
  CHECK(shift(time, {1'000, Unit::year}, 100'000) > Zone{}.wall_clock(all_time.end));
  CHECK(shift(time, {100'000, Unit::week}, -100'000) < Zone{}.wall_clock(all_time.start));
}

TEST_CASE("the limit on windows is exact") {
  const Calendar hours = calendar_in("America/New_York", "hour");
  const Interval short_day = calendar_in("America/New_York", "day").window_at(utc("2024-03-10 12:00")).instants;
  CHECK(hours.windows(short_day, 23).size() == 23);
  CHECK_THROWS_AS(hours.windows(short_day, 22), std::length_error);
  CHECK_THROWS_AS(calendar_in("UTC", "minute").windows(all_time, 1'000'000'000), std::length_error);
}

TEST_CASE("windows work to the ends of time") {
  const Calendar calendar = calendar_in(GENERATE("UTC", "America/New_York", "Asia/Kathmandu"),
                                        GENERATE("minute", "5 days", "month", "1000 years"));
  const Window whole = calendar.round_out(all_time);
  CHECK(whole.instants.start <= all_time.start);
  CHECK(whole.instants.end >= all_time.end);
  const Window wide =
      calendar.widen(calendar.window_at(utc("2024-01-01")), {100'000, Unit::month}, {100'000, Unit::month});
  CHECK(date_text(wide.wall_start) == "0001-01-01");
  CHECK(date_text(wide.wall_end) == "10000-01-01");
}

TEST_CASE("zones are found in any letter case, and a wrong one gets advice") {
  CHECK(Zone::named("europe/rome").name() == "Europe/Rome");
  CHECK(Zone::named("utc").name() == "UTC");
  CHECK_THROWS_WITH(Zone::named("Europe/Roma"), ContainsSubstring("did you mean `Europe/Rome`"));
  CHECK_THROWS_WITH(Zone::named("New York"), ContainsSubstring("did you mean `America/New_York`"));
  CHECK_THROWS_WITH(Zone::named("+02:00"), ContainsSubstring("IANA name"));
}

}  // namespace
}  // namespace sluice
