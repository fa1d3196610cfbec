// Values that must not change on their way into a DuckDB table: zoned times, and types that Sluice cannot compare.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/plugins/mock/test_database.hpp"
#include "tests/support/test_project.hpp"

namespace sluice::testing {
namespace {

TEST_CASE("a session's zone is its own, and it spells zoned timestamps as a session in UTC does") {
  TestDatabase database{GENERATE("duckdb", "snowflake")};
  const auto rome = database.connect({{"project_timezone", "Europe/Rome"}});
  const auto later = database.connect();
  const std::string day = "SELECT (TIMESTAMPTZ '2024-01-01 23:30:00+00')::DATE";
  CHECK(text_of(*rome, day) == "2024-01-02");
  CHECK(database.read(day) == "2024-01-01");
  CHECK(text_of(*later, day) == "2024-01-01");

  const std::string values =
      "SELECT unnest(['2024-10-27 00:30:00.25+00', '2024-10-27 01:30:00+00', '1800-01-01 00:00:00+00', 'infinity', "
      "'0044-03-15 (BC) 12:00:00+00', NULL])::TIMESTAMPTZ, TIMESTAMP '2024-03-31 02:30:00', 'A'::BLOB, [1], 'text'";
  CHECK(text_of(*rome, values) == database.read(values));
}

TEST_CASE("a cast to DATE agrees with the batch's window in the project's zone") {
  TestProject project{embedded(GENERATE("duckdb", "snowflake", "teradata")),
                      "[sources.raw.events]\nevent_time = 'ts'\n", "timezone = 'Europe/Rome'"};
  project.sql("CREATE SCHEMA raw");
  project.sql(
      "CREATE TABLE raw.events AS SELECT TIMESTAMPTZ '2024-03-29 23:00:00+00' + to_hours(n) AS ts FROM range(71) t(n)");
  project.model("daily",
                "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='day', "
                "batch_size='day', begin='2024-03-30', end='2024-04-02') }} "
                "select cast(ts as date) as day, count(*) as n from {{ source('raw', 'events') }} group by 1");
  project.succeed("run");
  CHECK(project.read("FROM analytics.daily ORDER BY day") == "2024-03-30,24 2024-03-31,23 2024-04-01,24");
  project.succeed("verify");
}

TEST_CASE("a finer list, struct or enum is refused, and the same one is taken") {
  const auto [old_value, finer] = GENERATE(table<std::string, std::string>({
      {"[1.5]::decimal(4,1)[]", "[1.55]::decimal(5,2)[]"},
      {"{'at': '2020-01-01'::timestamp_s}", "{'at': '2020-01-01 00:00:00.6'::timestamp}"},
      {"map {'a': 1}", "map {'a': 1.5}"},
      {"'a'::enum('a')", "'b'::enum('a', 'b')"},
  }));
  CAPTURE(finer);
  TestProject project;
  const auto append = [&](const std::string& value) {
    project.model("m",
                  "{{ config(materialized='incremental', incremental_strategy='append', on_edit='forward') }} select " +
                      value + " as v");
    return project.sluice("run");
  };
  REQUIRE(append(old_value).exit == 0);
  CHECK(append(old_value).exit == 0);
  CHECK(append(finer).says("does not fit"));
  CHECK(project.read("SELECT count(*) FROM analytics.m") == "2");
}

}  // namespace
}  // namespace sluice::testing
