// Modes and threads change how long a load takes, and nothing else.

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/events.hpp"

namespace sluice::testing {

TEST_CASE("every mode gives the serial result") {
  const std::string warehouse = GENERATE("duckdb", "snowflake", "teradata");
  CAPTURE(warehouse);
  Events events{embedded(warehouse)};
  events.succeed("run --mode insert-only" + events.now);
  events.check_exact();

  for (const std::string mode : {"serial", "concurrent", "staged", "delete-first"}) {
    CAPTURE(mode);
    events.sql("UPDATE raw.events SET version = version + 1");
    events.sql("DELETE FROM raw.events WHERE id = (SELECT min(id) FROM raw.events WHERE id > 0)");
    events.succeed(events.restate + " --mode " + mode);
    CHECK(events.result_of("m").at("mode") == mode);
    events.check_exact();
  }
}

TEST_CASE("changing only the warehouse changes the mode") {
  const auto [warehouse, config, first, again] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"duckdb", "", "insert-only", "concurrent"},
      {"snowflake", "", "insert-only", "staged"},
      {"snowflake", "hybrid=true, unique_key='id'", "insert-only", "concurrent"},
      {"teradata", "", "staged", "staged"},
  }));
  Events events{embedded(warehouse)};
  events.copy_with(config);
  events.load_then_change_source();
  CHECK(events.result_of("m").at("mode") == first);
  events.succeed(events.restate);
  CHECK(events.result_of("m").at("mode") == again);
  events.check_exact();
}

TEST_CASE("a polling reader never sees part of a batch") {
  const std::string warehouse = GENERATE("duckdb", "snowflake", "teradata");
  const std::string how = GENERATE("--mode serial", "--mode concurrent", "--mode staged", "--full-refresh");
  CAPTURE(warehouse, how);
  Events events{embedded(warehouse)};
  events.load_then_change_source();

  auto run = events.start(events.restate + " " + how);
  do {
    // Eight days, each with ten rows of one version.
    CHECK(events.read("SELECT count(*), min(n), max(n), max(v) FROM (SELECT count(*) n, count(DISTINCT version) v "
                      "FROM analytics.m GROUP BY ts::DATE)") == "8,10,10,1");
  } while (run.wait_for(std::chrono::seconds{0}) != std::future_status::ready);
  CHECK(run.get().exit == 0);
  CHECK(events.versions() == "2,80");
}

TEST_CASE("between the DELETE and the commit a reader sees the old rows") {
  const auto [mode, step] = GENERATE(table<std::string, std::string>(
      {{"serial", "remove"}, {"serial", "evaluate"}, {"staged", "remove"}, {"staged", "insert"}, {"staged", "fence"}}));
  Events events{embedded("snowflake")};
  events.load_then_change_source();
  events.sql("MOCK FAULT action=stall_after at=" + step);
  auto run = events.start(events.restate + " --mode " + mode);
  events.sql("MOCK WAIT STALLED 1");
  CHECK(events.versions() == "1,80");
  events.sql("MOCK RELEASE");
  CHECK(run.get().exit == 0);
  events.check_exact();
}

TEST_CASE("delete-first shows a hole, warns of it, and records it") {
  Events events{embedded("snowflake")};
  events.load_then_change_source();
  events.sql("MOCK FAULT at=evaluate batch=20240103");
  const Outcome outcome = events.sluice(events.restate + " --mode delete-first");
  CHECK(outcome.exit == 1);
  CHECK(outcome.says("not atomic"));
  CHECK(events.versions() == "2,70");
  events.succeed("run" + events.now);
  events.check_exact();
}

TEST_CASE("on a table-locking warehouse all batches are evaluated at once, the first and last too") {
  Events events{embedded("snowflake")};
  events.load_then_change_source();
  events.sql("MOCK FAULT at=stage action=stall times=always");
  auto run = events.start(events.restate + " --threads 8");
  events.sql("MOCK WAIT STALLED 8");
  CHECK(events.sluice("status").says("held by process"));
  events.sql("MOCK RELEASE");
  CHECK(run.get().exit == 0);
  events.check_exact();
}

TEST_CASE("many threads never queue more statements on a lock than the warehouse allows") {
  const std::string mode = GENERATE("", " --mode concurrent", " --mode delete-first");
  CAPTURE(mode);
  Events events{embedded("snowflake", "retries = 0"), 58};
  events.succeed("run --threads 32" + events.now);
  events.sql("UPDATE raw.events SET version = 2");
  events.succeed(events.restate + " --threads 32" + mode);
  CHECK(to_integer(events.session().fetch("MOCK STATS").at(0).at(0)) <= 20);
  const nlohmann::json result = events.result_of("m");
  CHECK(result.at("workers") == (mode.empty() ? 32 : 20));
  for (const nlohmann::json& batch : result.at("batches")) CHECK(batch.at("worker") <= 32);
  events.check_exact();
}

TEST_CASE("models that wait for their batches never starve the pool") {
  const int threads = GENERATE(1, 2, 4);
  const std::string limit = GENERATE("", "capabilities.max_sessions = 2");
  Events events{embedded("snowflake", limit), 3};
  for (const std::string name : {"a", "b", "c"}) {
    events.model(name, daily_config() + "select * from {{ source('raw', 'events') }}");
  }
  events.model("last", daily_config() + "from {{ ref('a') }} union from {{ ref('b') }} union from {{ ref('m') }}");
  events.succeed(formatted("run --threads {} --mode staged{}", threads, events.now));
  CHECK(events.read("SELECT count(*) FROM analytics.last") == "30");
  CHECK(events.scratch_tables().empty());
}

TEST_CASE("a forced mode that would break a guarantee is refused before any write") {
  Events events;
  events.load_then_change_source();
  const Outcome doubled = events.sluice(events.restate + " --mode insert-only");
  CHECK(doubled.exit == 2);
  CHECK(doubled.says("already has rows in the range"));

  events.copy_with("concurrent_batches=false");
  CHECK(events.sluice(events.restate + " --mode staged").exit == 2);
  CHECK(events.versions() == "1,80");
}

TEST_CASE("rows that the ledger does not know of are replaced, not doubled") {
  Events events;
  events.sql("CREATE SCHEMA analytics");
  events.sql("CREATE TABLE analytics.m AS FROM raw.events");
  CHECK(events.succeed("run" + events.now).says("rows but no ledger"));
  events.check_exact();
}

TEST_CASE("batches that share a query are still recorded day by day") {
  Events events{embedded("snowflake")};
  events.copy_with("batches_per_query=3, lookback=0");
  events.succeed("run --now '2024-01-08 12:00'");
  CHECK(statements_at(events, "evaluate") == 3);
  events.succeed("run" + events.now);
  CHECK(ids(events.result_of("m")) == "20240108");
  events.check_exact();
}

TEST_CASE("independent models are planned at the same time, and a child after its parent") {
  Events events{embedded("snowflake")};
  events.model("twin", daily_config() + "select timestamp '2024-01-01' as ts");  // A shared source is described once.
  events.model("child", daily_config() + "select ts from {{ ref('m') }}");
  events.sql("MOCK FAULT at=read sql='DESCRIBE select' action=stall times=2");
  auto planning = events.start("plan --threads 2 --format json" + events.now);
  events.sql("MOCK WAIT STALLED 2");
  events.sql("MOCK RELEASE");
  const Outcome outcome = planning.get();
  CHECK(outcome.json().at("models").size() == 3);
  CHECK_FALSE(outcome.says("cannot be described yet"));
}

}  // namespace sluice::testing
