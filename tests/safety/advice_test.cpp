// What Sluice tells people to type works as printed.

#include "tests/safety/checks.hpp"

namespace sluice::testing {

TEST_CASE("a suggested command keeps the run's target, variables and time") {
  Events events;
  events.configure("[connections.dev]\n" + embedded("duckdb") + "schema = 'dev'\n");
  events.model("base", "{{ config(event_time='ts') }} select *" + from_events);
  events.model("m",
               daily_config() + "select id, ts, length('{{ var('word', 'a') }}') as version from {{ ref('base') }}");
  events.succeed("run" + events.now);
  const Outcome failed = events.sluice("run --target dev --select m --vars 'word=a $b'" + events.now);
  REQUIRE(failed.exit == 1);
  events.succeed(suggested(failed, "run --select +m"));
  CHECK(events.versions() == "1,80");
  CHECK(events.read("SELECT version, count(*) FROM dev.m GROUP BY 1") == "4,80");
  CHECK_THAT(suggested(failed, "retry"), ContainsSubstring("--target dev") && !ContainsSubstring("--now"));
}

TEST_CASE("retry succeeds once the cause is mended in the source, whatever lies between") {
  Events events;
  const std::string between = GENERATE("recipe", "windowed recipe", "table", "microbatch");
  CAPTURE(between);
  if (between.ends_with("recipe")) {
    events.configure(std::string{"[recipes.between]\nsource = 'raw.events'\nevent_time = 'ts'\n"} +
                     (between == "recipe" ? "" : "batch_size = 'day'\nbegin = 2024-01-01\n"));
  } else {
    events.model("between",
                 (between == "table" ? "{{ config(materialized='table', event_time='ts') }}" : daily_config()) +
                     "select *" + from_events);
  }
  events.model("m", daily_config("audits={'not_null': ['version']}") + "select * from {{ ref('between') }}");
  events.model("sibling", "{{ config(materialized='table') }} select * from {{ ref('between') }}");
  events.model("log", "{{ config(materialized='incremental', incremental_strategy='append') }} select 1 as n");
  events.sql("UPDATE raw.events SET version = NULL WHERE id = 25");
  const Outcome failed = events.sluice("run" + events.now);
  REQUIRE(failed.exit == 1);
  CHECK(events.sluice("retry").exit == 1);

  events.sql("UPDATE raw.events SET version = 1 WHERE id = 25");
  if (GENERATE(false, true)) events.forget_last_run();
  events.succeed(suggested(failed, "retry"));
  events.check_exact();
  check_rows(events, "sibling", "FROM raw.events");
  CHECK(events.read("FROM analytics.log") == "1");
}

TEST_CASE("retry leaves out the windows that another run has loaded since its request began") {
  Events events;
  events.model("m", daily_config() + "select *" + from_events);
  events.model("total",
               "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id') }} select * from "
               "{{ ref('m') }} {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}");
  events.succeed("run" + events.now);
  events.sql("UPDATE raw.events SET version = 2");
  const Outcome doubted = events.sluice("run --event-time-start 2024-01-01" + events.now);
  REQUIRE(doubted.exit == 1);
  // The schedule loads the newest windows again, and stops at the same doubt.
  REQUIRE(events.sluice("run" + events.now).exit == 1);

  events.succeed(suggested(doubted, "run --select total"));
  events.forget_last_run();
  events.succeed("retry");
  events.check_exact();
  check_rows(events, "total", "FROM raw.events");
}

TEST_CASE("retry after an edit that mends the model redoes what its first attempt had loaded") {
  Events events;
  events.copy_with("", "id, ts, if(id = 25, error('bad'), 7) as version");
  REQUIRE(events.sluice("run" + events.now).exit == 1);
  events.copy_with("");
  events.succeed("retry");
  events.check_exact();
}

TEST_CASE("plan predicts no failure for a model over a copy's own types") {
  Events events;
  events.sql("CREATE TABLE raw.customers AS SELECT 1::SMALLINT AS id, 'DE' AS country, 1.5::DECIMAL(4, 1) AS rate");
  events.configure("[sources.raw.customers]\n[recipes.copy]\nsource = 'raw.customers'\n");
  events.model("m",
               "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id') }} select * from "
               "{{ ref('copy') }}");
  events.succeed("run");
  CHECK_FALSE(events.succeed("plan").says("will fail"));
}

}  // namespace sluice::testing
