// An edit or a restated input never leaves a wrong table behind exit 0.

#include "tests/safety/checks.hpp"

namespace sluice::testing {
namespace {

const std::string doubled = "id, ts, 2 * version as version";
const std::string merge_config =
    "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id') }}";
const std::string only_new = "{% if is_incremental() %} where ts > (select max(ts) from {{ this }}) {% endif %}";

}  // namespace

TEST_CASE("an edited model stops before it mixes two definitions, and both choices work as printed") {
  Events events;
  const bool merges = GENERATE(false, true);
  const auto write = [&](const std::string& columns) {
    events.model(
        "m", (merges ? merge_config : daily_config()) + "select " + columns + from_events + (merges ? only_new : ""));
  };
  write("*");
  events.succeed("run" + events.now);
  write(doubled);
  CHECK_THAT(events.succeed("plan" + events.now).out, ContainsSubstring("`run` will fail: its definition has changed"));
  const Outcome stopped = events.sluice(GENERATE("run", "run --event-time-start 2024-01-05") + events.now);
  CHECK(stopped.exit == 1);
  CHECK(events.versions() == "1,80");

  const bool redoes = GENERATE(false, true);
  events.succeed(suggested(stopped, redoes ? "run --outdated" : "adopt --accept"));
  CHECK(events.versions() == (redoes ? "2,80" : "1,80"));
  events.succeed("retry");
  events.succeed("run" + events.now);
}

TEST_CASE("on_edit chooses once") {
  Events events;
  events.model("merged", merge_config + "{{ config(on_edit='redo') }} select *" + from_events + only_new);
  events.succeed("run" + events.now);
  const bool redoes = GENERATE(false, true);
  events.copy_with(redoes ? "on_edit='redo'" : "on_edit='forward'", doubled);
  events.model("merged", merge_config + "{{ config(on_edit='redo') }} select " + doubled + from_events + only_new);
  events.succeed("run" + events.now);
  CHECK(events.versions() == (redoes ? "2,80" : "1,60 2,20"));
  CHECK(events.read("SELECT sum(version) FROM analytics.merged") == "160");
}

TEST_CASE("a redo that is spread over nights is a choice, but only for its own edit") {
  Events events;
  events.succeed("run" + events.now);
  events.copy_with("", doubled);
  events.succeed(GENERATE("run --outdated --max-batches 3", "run --full-refresh --max-batches 3") + events.now);
  events.succeed("run" + events.now);
  events.copy_with("", "id, ts, 3 * version as version");
  CHECK(events.sluice("run" + events.now).exit == 1);
}

TEST_CASE("after a purge, the redo of an edit keeps the old days, and later runs go on") {
  Events events;
  events.succeed("run" + events.now);
  events.sql("DELETE FROM raw.events WHERE id < 25");
  events.copy_with("", doubled);
  const Outcome stopped = events.sluice("run" + events.now);
  CHECK_THAT(stopped.all(), ContainsSubstring("those that the input no longer reaches keep their old rows"));
  events.succeed(suggested(stopped, "run --outdated"));
  events.succeed("run" + events.now);
  CHECK(events.versions() == "1,25 2,55");
}

TEST_CASE("--outdated loads the outdated models and their readers, and nothing else") {
  Events events;
  events.model("reader", "{{ config(materialized='table') }} select sum(version) as total from {{ ref('m') }}");
  events.model("other", "{{ config(materialized='table') }} select sum(version) as total" + from_events);
  events.model("log", "{{ config(materialized='incremental', incremental_strategy='append') }} select 1 as n");
  events.load_then_change_source();
  events.copy_with("", doubled);
  events.succeed("run --outdated" + events.now);
  CHECK(events.read("SELECT * FROM analytics.reader, analytics.other, analytics.log") == "320,80,1");
}

TEST_CASE("a merge in doubt fails until it is redone or accepted") {
  Events events;
  events.model(
      "running",
      "{{ config(event_time='ts') }} select id, ts, sum(version) over (order by ts) as total from {{ ref('m') }}");
  events.model("reader", merge_config + "select * from {{ ref('running') }}" + only_new);
  events.succeed("run" + events.now);
  events.sql("UPDATE raw.events SET version = 2 WHERE id = 15");
  CHECK(events.sluice("run --event-time-start 2024-01-02 --event-time-end 2024-01-03" + events.now).exit == 1);
  const Outcome failed = events.sluice("run" + events.now);
  CHECK(failed.exit == 1);

  const bool redoes = GENERATE(false, true);
  events.succeed(suggested(failed, redoes ? "run --select reader" : "adopt --accept"));
  events.succeed("run" + events.now);
  if (redoes) check_rows(events, "reader", "FROM analytics.running");
}

TEST_CASE("a merge that rewrites all of its rows is in doubt only if it has some left over") {
  Events events;
  events.model("merged", merge_config + "select * from {{ ref('m') }}");
  events.load_then_change_source();
  events.succeed(events.restate);
  events.succeed("run" + events.now);
  check_rows(events, "merged", "FROM raw.events");
  events.sql("DELETE FROM raw.events WHERE id = 33");
  CHECK(events.sluice(events.restate).exit == 1);
}

TEST_CASE("a rebuild under a limit ends, although plain runs go on beside it") {
  Events events{embedded("duckdb"), 14};
  events.succeed("run --now 2024-01-09");
  events.succeed("run --now 2024-01-09 --full-refresh --max-batches 4");
  for (int day = 10; day <= 15; ++day) events.succeed(formatted("run --now 2024-01-{}", day));
  events.sql("UPDATE raw.events SET version = 2 WHERE id >= 40");
  for (int attempt = 0; attempt < 4; ++attempt) events.succeed("retry");
  events.check_exact();
}

TEST_CASE("a full refresh of a table with a time reaches its batched reader") {
  Events events;
  events.model("between", "{{ config(materialized='table', event_time='ts') }} select *" + from_events);
  events.model("m", daily_config() + "select * from {{ ref('between') }}");
  events.load_then_change_source();
  events.succeed("run --select between --full-refresh" + events.now);
  events.succeed("run" + events.now);
  events.check_exact();
}

}  // namespace sluice::testing
