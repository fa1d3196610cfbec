#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/support/events.hpp"
#include "tests/support/other_run.hpp"

namespace sluice::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

/// As another tool would have left it.
void build_elsewhere(Events& events, const std::string& where = "true", const std::string& table = "m") {
  events.sql("CREATE SCHEMA IF NOT EXISTS analytics");
  events.sql(formatted("CREATE TABLE analytics.{} AS FROM raw.events WHERE {}", table, where));
}

std::string due(const Events& events, const std::string& model = "m") {
  return ids(
      events.succeed(formatted("plan --format json --select {}{}", model, events.now)).json().at("models").at(0));
}

TEST_CASE("adopt spares the next run all but the newest window and the gaps") {
  Events events{embedded(GENERATE("duckdb", "snowflake", "teradata"))};
  events.copy_with("lookback=0");
  build_elsewhere(events, "day(ts) IN (2, 3, 5) OR id = 50");
  events.sql("UPDATE raw.events SET version = 2");

  const nlohmann::json adopted = events.succeed("adopt --format json" + events.now).json().at("models").at(0);
  CHECK(adopted.at("batches") == 4);
  CHECK(adopted.at("rows") == 31);
  CHECK(adopted.at("open").at(0).at("start") == "2024-01-06T00:00:00Z");
  CHECK(adopted.at("empty").at(0).at("start") == "2024-01-04T00:00:00Z");
  CHECK(due(events) == "20240101 20240104 20240106 20240107 20240108");
  CHECK_FALSE(events.succeed("run" + events.now).says("warn"));
  CHECK(events.versions() == "1,30 2,50");
}

TEST_CASE("adopt takes windows without rows when it is told to") {
  Events events;
  events.copy_with("lookback=0");
  build_elsewhere(events, "day(ts) IN (2, 5)");
  SECTION("by a range") {
    events.succeed("adopt --event-time-start 2024-01-01 --event-time-end 2024-01-07" + events.now);
    CHECK(due(events) == "20240107 20240108");
  }
  SECTION("by a flag, also after a first adoption") {
    if (GENERATE(false, true)) events.succeed("adopt" + events.now);
    events.succeed("adopt --include-empty" + events.now);
    CHECK(due(events) == "20240101 20240105 20240106 20240107 20240108");
  }
}

TEST_CASE("adopt counts thousands of windows in a few queries, on the project's calendar") {
  TestProject project{embedded("snowflake"), "", "timezone = 'Asia/Kolkata'"};
  project.model("m", daily_config("batch_size='hour', lookback=0") + "select now() as ts");
  project.sql("CREATE SCHEMA analytics");
  project.sql(
      "CREATE TABLE analytics.m AS SELECT TIMESTAMPTZ '2023-12-31 18:30:00+00' + to_hours(n) AS ts FROM range(2500) "
      "t(n) WHERE n <> 1000");
  project.sql("MOCK RESET");
  const nlohmann::json adopted = project.succeed("adopt --format json --now 2024-05-01").json().at("models").at(0);
  CHECK(adopted.at("batches") == 2499);
  CHECK(adopted.at("empty").at(0).at("start") == "2024-02-11T10:30:00Z");
  CHECK(project.session().fetch("MOCK LOG").size() < 60);
}

TEST_CASE("an adopted window goes stale when its parent is restated, and adopting again does not hide that") {
  Events events;
  events.model("child", daily_config("lookback=0") + "select * from {{ ref('m') }}");
  build_elsewhere(events);
  build_elsewhere(events, "true", "child");
  events.succeed("adopt" + events.now);
  CHECK(due(events, "child") == "20240108");
  events.succeed("run --select m --event-time-start 2024-01-03 --event-time-end 2024-01-04" + events.now);
  CHECK(due(events, "child") == "20240103 20240108");
  CHECK(events.succeed("adopt --event-time-start 2024-01-01 --event-time-end 2024-01-09" + events.now)
            .says("nothing to adopt"));
  CHECK(due(events, "child") == "20240103 20240108");
}

TEST_CASE("adopt leaves a window due that a failed run emptied") {
  Events events;
  build_elsewhere(events);
  events.copy_with("lookback=0", "id, ts, CASE WHEN id = 25 THEN error('no') ELSE version END AS version");
  CHECK(events.sluice("run --mode delete-first --event-time-start 2024-01-03 --event-time-end 2024-01-05" + events.now)
            .exit == 1);
  events.succeed("adopt --event-time-start 2024-01-01" + events.now);
  CHECK_THAT(due(events), Catch::Matchers::StartsWith("20240103"));
}

TEST_CASE("while another run holds a model, adopt refuses it and its children, and verify goes ahead") {
  Events events;
  events.model("child", daily_config() + "select * from {{ ref('m') }}");
  build_elsewhere(events);
  build_elsewhere(events, "true", "child");
  hold_elsewhere(events);

  const Outcome outcome = events.sluice("adopt" + events.now);
  CHECK(outcome.exit == 1);
  CHECK(outcome.says("m: failed: another run holds this model"));
  CHECK(outcome.says("child: failed: m must be adopted first"));
  CHECK_THAT(due(events, "child"), Catch::Matchers::StartsWith("20240101 20240102"));
  CHECK(events.succeed("verify --event-time-start 2024-01-01" + events.now).says("a run holds the model"));
}

TEST_CASE("plan and run name adopt for as long as the table has rows that the ledger lacks") {
  Events events;
  build_elsewhere(events);
  const std::string advice = "run `sluice adopt --select m" + events.now + "` first";
  CHECK_THAT(events.succeed("plan" + events.now).out, ContainsSubstring(advice));
  events.succeed("run --event-time-start 2024-01-07" + events.now);
  CHECK_THAT(events.succeed("plan" + events.now).out, ContainsSubstring("6 batches since 2024-01-01"));
  const std::string log = events.succeed("run" + events.now).err;
  CHECK(log.find(advice) < log.find("10 rows in"));
  CHECK_FALSE(events.succeed("plan --now 2024-02-01").says(advice));
}

}  // namespace
}  // namespace sluice::testing
