// Time zones, and types whose differences Sluice sees only in their spelling.

#include "tests/plugins/standin/loads.hpp"

namespace sluice::testing {
namespace {

TEST_CASE("a Snowflake session has the project's zone, and reads both of an hour that comes twice there") {
  const StandIn server{"snowflake"};
  const auto rome = open_session(server, "snowflake", {{"project_timezone", "Europe/Rome"}});
  const std::string table = server.schema() + ".t";
  rome->execute(formatted("CREATE TABLE {} (n INT, instant TIMESTAMP_LTZ(6), wall TIMESTAMP_NTZ(6))", table));
  rome->execute(
      formatted("INSERT INTO {} VALUES (1, '2024-10-27 00:30:00+00:00', '2024-10-27 02:30:00'), "
                "(2, '2024-10-27 01:30:00+00:00', NULL), (3, '2024-10-26 23:00:00+00:00', NULL)",
                table));
  CHECK(text_of(*rome, formatted("SELECT DISTINCT CAST(instant AS DATE) FROM {}", table)) == "2024-10-27");
  CHECK(server.statements("RESULT_SCAN").empty());

  const std::string all = formatted("SELECT * FROM {} ORDER BY n", table);
  CHECK(text_of(*rome, all) == text_of(*open_session(server, "snowflake"), all));
  CHECK(server.statements("RESULT_SCAN").size() == 1);
}

TEST_CASE("TIMESTAMP_TZ does not go into TIMESTAMP_LTZ, which would lose its offset") {
  const auto [stored, given] =
      GENERATE(table<std::string, std::string>({{"ltz", "tz"}, {"tz", "ltz"}, {"tz", "tz"}, {"ltz", "ltz"}}));
  CAPTURE(stored, given);
  const Loads loads{"snowflake"};
  const auto append = [&](const std::string& kind) {
    loads.model("m",
                formatted("{{{{ config(materialized='incremental', incremental_strategy='append', "
                          "on_edit='forward') }}}} select cast('2024-01-01 00:00:00+05:00' as timestamp_{}(6)) as v",
                          kind));
    return loads.sluice("run");
  };
  REQUIRE(append(stored).exit == 0);
  const Outcome second = append(given);
  const bool loses_offset = stored == "ltz" && given == "tz";
  CHECK(second.exit == (loses_offset ? 1 : 0));
  CHECK(second.says("does not fit") == loses_offset);
}

TEST_CASE("Teradata's intervals, periods and zoned times are spelled with their digits of seconds") {
  const StandIn server{"teradata"};
  const auto session = open_session(server, "teradata");
  const auto [name, digits, spelled] = GENERATE(table<std::string, int, std::string>({
      {"INTERVAL DAY TO SECOND", 3, "INTERVAL DAY(4) TO SECOND(3)"},
      {"INTERVAL_SECOND", 6, "INTERVAL SECOND(4,6)"},
      {"INTERVAL YEAR TO MONTH", 0, "INTERVAL YEAR(4) TO MONTH"},
      {"INTERVAL HOUR(2) TO SECOND(0)", 0, "INTERVAL HOUR(2) TO SECOND(0)"},
      {"INTERVAL DAY TO SECOND", 18, "INTERVAL DAY TO SECOND /* 18 characters */"},
      {"PERIOD(DATE)", 0, "PERIOD(DATE)"},
      {"PERIOD(TIMESTAMP WITH TIME ZONE)", 2, "PERIOD(TIMESTAMP(2) WITH TIME ZONE)"},
      {"TIME WITH TIME ZONE", 0, "TIME(0) WITH TIME ZONE"},
  }));
  server.describe_as("AS sample_value", name, digits);
  CHECK(session->describe_query("SELECT 1 AS sample_value").at(0).type == spelled);
}

}  // namespace
}  // namespace sluice::testing
