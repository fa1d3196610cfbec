// Rows that no batch loads, and the time columns and partitions that decide it.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

// Two of each day's ten rows cross midnight.
constexpr auto shifted = "id, ts + INTERVAL 5 HOUR AS ts, version";

TEST_CASE("rows outside their batch are counted, fail verify, and are cured as the warning says") {
  Events events{embedded(GENERATE("duckdb", "snowflake"), GENERATE("", "capabilities.select_alarm = false")), 4};
  const std::string mode = GENERATE(" --mode serial", " --mode concurrent", " --mode staged");
  events.copy_with("on_stray_rows='warn'", shifted);
  const std::string later = " --now 2024-01-06";
  const Outcome outcome = events.succeed("run" + later + mode);
  CHECK(outcome.says("the model gave 8 rows outside the batch that read them"));
  CHECK(outcome.says(R"(reads = { "raw.events" = { before = "1 day", after = "1 day" } })"));
  CHECK(events.result_of("m").at("batches").at(0).at("stray_rows") == 2);
  CHECK(events.versions() == "1,32");
  CHECK(events.scratch_tables().empty());
  const Outcome verified = events.sluice("verify" + later);
  CHECK(verified.exit == 1);
  CHECK(verified.says("lacks 8 rows"));

  events.configure(R"([models.m]
reads = { "raw.events" = { before = "1 day", after = "1 day" } })");
  CHECK_FALSE(events.succeed("run --event-time-start 2024-01-01" + later + mode).says("outside the batch"));
  CHECK(events.versions() == "1,40");
  events.succeed("verify" + later);
}

TEST_CASE("on_stray_rows can fail a batch, which keeps its old rows, or say nothing") {
  Events events{embedded("duckdb", GENERATE("", "capabilities.select_alarm = false")), 2};
  events.load_then_change_source();
  const std::string one_null = "id, CASE WHEN id <> 3 THEN ts END AS ts, version";
  events.copy_with("on_stray_rows='fail'", one_null);
  const Outcome failed = events.sluice(events.restate);
  CHECK(failed.exit == 1);
  CHECK(failed.says("nothing was published, because the model gave 1 row outside"));
  CHECK(events.versions() == "1,10 2,10");
  CHECK(events.scratch_tables().empty());

  events.copy_with("on_stray_rows='ignore'", one_null);
  CHECK_FALSE(events.succeed(events.restate).says("outside the batch"));
  CHECK(events.versions() == "2,19");
  events.succeed("verify" + events.now);
}

TEST_CASE("looking for stray rows evaluates no batch twice, but for the first that has some") {
  Events events{embedded("snowflake"), 8};
  const auto evaluations = [&] {
    events.sql("MOCK RESET");
    events.succeed(events.restate + " --threads 1");
    return std::ranges::count_if(events.session().fetch("MOCK LOG"), [](const Row& row) {
      return (row.at(1) == "evaluate" || row.at(1) == "stage") &&
             std::ranges::any_of(row, [](const Cell& cell) { return cell && cell->contains(R"("raw"."events")"); });
    });
  };
  CHECK(evaluations() == 8);
  events.copy_with("on_stray_rows='warn'", shifted);
  CHECK(evaluations() == 9);
}

TEST_CASE("stray rows are found among batches that share a commit") {
  Events events{embedded("duckdb"), 4};
  events.copy_with("batch_size='hour', on_stray_rows='warn'",
                   "id, ts + to_hours(CASE WHEN id = 30 THEN 1 ELSE 0 END) AS ts, version");
  CHECK(events.succeed("run" + events.now).says("gave 1 row outside"));
  CHECK(events.versions() == "1,39");
}

TEST_CASE("a row whose partition key the model changes is a stray") {
  TestProject project{embedded("duckdb"), "[sources.raw.t]\npartition_key = 'shop'"};
  project.sql("CREATE SCHEMA raw; CREATE TABLE raw.t AS SELECT n % 3 AS shop, n FROM range(9) t(n)");
  project.model("m",
                "{{ config(materialized='incremental', incremental_strategy='partition', partition_key='shop') }} "
                "select case when n = 4 then 2 else shop end as shop, n from {{ source('raw', 't') }}");
  const Outcome failed = project.sluice("run");
  CHECK(failed.exit == 1);
  CHECK(failed.says("gave 1 row outside"));
}

TEST_CASE("a source whose times are not spelled as its format says fails the model") {
  const auto [value, format] = GENERATE(table<std::string, std::string>(
      {{"'02/01/2024'", "%Y-%m-%d"}, {"1704153600000", "%s"}, {"1704153600", "%Q"}, {"1704153600", "%Y%m%d"}}));
  TestProject project{embedded("duckdb"),
                      "[sources.raw.events]\nevent_time = 'at'\nevent_time_format = '" + format + "'"};
  project.sql("CREATE SCHEMA raw; CREATE TABLE raw.events AS SELECT " + value + " AS \"at\", DATE '2024-01-02' AS ts");
  project.model("m", daily_config() + "select ts from {{ source('raw', 'events') }}");
  const Outcome outcome = project.sluice("run --now 2024-01-05");
  CHECK(outcome.exit == 1);
  CHECK(outcome.says("which its event_time_format " + format + " does not spell"));
}

TEST_CASE("a quiet day, or an empty source, is not reported") {
  Events events{embedded("duckdb"), 2};
  events.succeed("run --now 2024-01-09");
  CHECK_FALSE(events.succeed("run --now 2024-01-10").says("none in any window"));
  events.sql("DELETE FROM raw.events");
  CHECK_FALSE(events.succeed("run --now 2024-01-10").says("none in any window"));
}

TEST_CASE("a time column may count seconds or milliseconds since 1970") {
  const auto [format, ticks] = GENERATE(table<std::string, int>({{"%s", 1}, {"%Q", 1000}}));
  TestProject project{embedded("duckdb"),
                      "[sources.raw.events]\nevent_time = 'ts'\nevent_time_format = '" + format + "'",
                      "timezone = 'Europe/Rome'"};
  // The last second of 1 January in Rome, and the first of the 2nd.
  project.sql(formatted(
      "CREATE SCHEMA raw; CREATE TABLE raw.events AS SELECT n * {} AS ts FROM range(1704149999, 1704150001) t(n)",
      ticks));
  project.model("m",
                daily_config("event_time_format='" + format + "'") + "select * from {{ source('raw', 'events') }}");
  for (int run = 0; run < 2; ++run) {
    CHECK_FALSE(project.succeed("run --now 2024-01-03").says("warning"));
    for (const nlohmann::json& batch : nlohmann::json(project.result_of("m").at("batches")))
      CHECK(batch.at("rows") == 1);
    CHECK(project.read("SELECT count(*) FROM analytics.m") == "2");
  }
}

TEST_CASE("a partitioned model's rows do not depend on partition_pushdown") {
  const auto [select, rows, queries] = GENERATE(table<std::string, std::string, int>({
      {"select * from @ order by n desc limit 2", "6,69", 3},
      {"select max(shop) as shop, count(*) as n from @", "3,15", 3},
      {"select shop, n - (select min(n) from @) as n from @", "15,90", 3},
      {"select shop, rank() over (order by n) as n from @", "15,45", 3},
      {"select distinct on (n % 2) shop, 1 as n from @", "6,6", 3},
      {"select t.shop, sum(n) as n from @ t group by 1", "3,105", 1},
  }));
  const std::string pushdown = GENERATE("true", "false");
  CAPTURE(select, pushdown);
  TestProject project{embedded("duckdb", "capabilities.partition_pushdown = " + pushdown),
                      "[sources.raw.t]\npartition_key = 'shop'"};
  project.sql("CREATE SCHEMA raw; CREATE TABLE raw.t AS SELECT n % 3 AS shop, n FROM range(15) t(n)");
  project.model("m",
                "{{ config(materialized='incremental', incremental_strategy='partition', partition_key='shop', "
                "per_batch=true) }} " +
                    replace_all(select, "@", "{{ source('raw', 't') }}"));
  project.succeed("run");
  project.succeed("run");
  CHECK(project.read("SELECT count(*), sum(n) FROM analytics.m") == rows);
  CHECK(std::ssize(project.result_of("m").at("batches")) == (pushdown == "true" ? 3 : queries));
  project.succeed("verify");
}

TEST_CASE("a split_by that could change the rows is reported") {
  const Events events;
  events.model("m", daily_config("split_by='id'") + "select * from {{ source('raw', 'events') }} limit 3");
  CHECK(events.succeed("plan" + events.now).says("the model has LIMIT, so a batch that is split by id"));
}

}  // namespace
}  // namespace sluice::testing
