// The short cuts of an ordinary day's run keep the guarantees.

#include <random>

#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

constexpr auto table_config = "{{ config(materialized='table', event_time='ts') }}";

std::string versions_of(Events& events, const std::string& model) {
  return events.read(formatted("SELECT version, count(*) FROM analytics.{} GROUP BY 1 ORDER BY 1", model));
}

}  // namespace

TEST_CASE("a few quick batches share one DELETE and one commit, and need no stage") {
  Events events{embedded("snowflake")};
  events.load_then_change_source();
  CHECK(events.succeed("plan" + events.now).says("share one commit"));
  events.sql("MOCK RESET");
  events.succeed("run" + events.now);
  CHECK(statements_at(events, "stage") == 0);
  CHECK(statements_at(events, "remove") == 1);
  CHECK(statements_at(events, "commit") == 1);
  CHECK(events.versions() == "1,60 2,20");
}

TEST_CASE("when one of the batches in a commit fails, the other lands and the failed one stays due") {
  Events events{embedded("snowflake")};
  events.load_then_change_source();
  events.sql("MOCK FAULT at=evaluate batch=20240107 times=2");
  CHECK(events.sluice("run" + events.now).exit == 1);
  CHECK(events.versions() == "1,70 2,10");
  events.succeed("run --now 2024-01-12");
  CHECK(events.versions() == "1,60 2,20");
}

TEST_CASE("a plain table is replaced by one statement, which leaves the old rows if it fails") {
  Events events{embedded("snowflake")};
  events.model("m", table_config + std::string{"select * from {{ source('raw', 'events') }}"});
  events.load_then_change_source();
  events.sql("MOCK FAULT at=stage sql='CREATE OR REPLACE'");
  CHECK(events.sluice("run").exit == 1);
  CHECK(events.versions() == "1,80");
  events.sql("MOCK RESET");
  events.succeed("run");
  CHECK(statements_at(events, "stage") == 1);
  CHECK(statements_at(events, "define") == 0);
  CHECK(events.versions() == "2,80");
}

TEST_CASE("an edited table is swapped in with its ledger entry, so a kill cannot hide the edit from its readers") {
  Events events{embedded("snowflake")};
  events.model("t", table_config + std::string{"select * from {{ source('raw', 'events') }}"});
  events.model("m", daily_config() + "select * from {{ ref('t') }}");
  events.succeed("run" + events.now);
  events.model("t", table_config + std::string{"select id, ts, 5 as version from {{ source('raw', 'events') }}"});
  events.kill_at("at=define action=kill_after sql=REPLACE", "run" + events.now);
  const Outcome next = events.sluice("run" + events.now);
  CHECK((next.exit == 0 ? events.versions() == "5,80" : next.says("--select m")));
}

TEST_CASE("with stale_reads, a session of the mock misses what another commits later") {
  Events events{embedded("snowflake", "stale_reads = true\n")};
  const auto early = events.connect();
  events.sql("UPDATE raw.events SET version = 2");
  CHECK(early->fetch("SELECT max(version) FROM raw.events").at(0).at(0) == "1");
  CHECK(events.connect()->fetch("SELECT max(version) FROM raw.events").at(0).at(0) == "2");
}

TEST_CASE("where sessions miss each other's commits, every model of a random graph still reads its parents' new rows") {
  std::mt19937 random{GENERATE(range(1U, 9U))};
  Events events{embedded("snowflake", "stale_reads = true\n")};
  const std::vector<std::string> configs{
      "{{ config(materialized='view', event_time='ts') }}",
      table_config,
      daily_config(),
      daily_config("mode='staged'"),
      daily_config("hybrid=true, unique_key='id'"),
      "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id', event_time='ts') }}"};
  std::vector<std::string> models{"m"};
  for (int i = 0; i < 10; ++i) {
    const std::string first = models[random() % models.size()];
    const std::string second = models[random() % models.size()];
    events.model(models.emplace_back(formatted("n{}", i)),
                 formatted("{} select a.id, a.ts, least(a.version, b.version) as version from {{{{ ref('{}') }}}} a "
                           "join {{{{ ref('{}') }}}} b using (id, ts)",
                           configs[random() % configs.size()], first, second));
  }
  const auto expect_versions = [&](const std::string& command, const std::string& expected) {
    events.succeed(command + " --threads 4");
    const auto fresh = events.connect();
    for (const std::string& model : models) {
      CAPTURE(command, model);
      const std::string query = formatted("SELECT count(*) || ',' || sum(version) FROM analytics.{}", model);
      CHECK(fresh->fetch(query).at(0).at(0) == expected);
    }
  };
  expect_versions("run" + events.now, "80,80");
  events.sql("UPDATE raw.events SET version = 2 WHERE id >= 60");
  expect_versions("run" + events.now, "80,100");
  events.sql("UPDATE raw.events SET version = 3");
  expect_versions(events.restate, "80,240");
  events.sql("UPDATE raw.events SET version = 4");
  expect_versions("run --full-refresh" + events.now, "80,320");
}

TEST_CASE("a child sees the column that its parent has gained in the same run") {
  Events events{embedded("snowflake")};
  events.copy_with("on_schema_change='append_new_columns'");
  events.model("child", daily_config("on_schema_change='append_new_columns'") + "select * from {{ ref('m') }}");
  events.load_then_change_source();
  events.sql("ALTER TABLE raw.events ADD COLUMN extra INTEGER DEFAULT 7");
  events.succeed("run" + events.now);
  CHECK(versions_of(events, "child") == "1,60 2,20");
  CHECK(events.read("SELECT sum(extra) FROM analytics.child") == "140");
}

}  // namespace sluice::testing
