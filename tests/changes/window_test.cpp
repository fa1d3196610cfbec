#include "tests/changes/tracked.hpp"

namespace sluice::testing {

TEST_CASE("plan, status and run agree on the days that have changed") {
  Tracked events;
  events.loaded();
  CHECK(events.loaded().empty());
  events.correct(5);
  events.sql("INSERT INTO raw.events VALUES (99, '2024-01-04 09:00:00', 1)");
  CHECK(days_in(events.status_of("m").at("changed")) == "0101-0102 0104-0105");
  const nlohmann::json plan = events.succeed("plan --format json" + events.now).json().at("models").at(0);
  CHECK(ids(plan) == "20240101 20240104");
  CHECK(plan.at("batches").at(0).at("why") == "changed");
  CHECK(events.loaded() == "20240101 20240104");
  events.check_exact();
  CHECK(events.loaded().empty());
}

TEST_CASE("a column shows the writes that set it and the counts, and nothing else") {
  Tracked events{"changes = { column = 'version' }"};
  events.sql("ALTER TABLE raw.events ADD COLUMN note VARCHAR");
  events.loaded();
  events.correct(15);
  events.sql("DELETE FROM raw.events WHERE id = 25");
  events.sql("UPDATE raw.events SET note = 'unseen' WHERE id = 35");
  CHECK(events.loaded() == "20240102 20240103");
}

TEST_CASE("changes_since bounds what is compared, and the lookback still applies before it") {
  Tracked events{formatted("changes = 'checksum'\nchanges_since = '{}'", GENERATE("3 days", "2024-01-06"))};
  events.loaded();
  events.sql("UPDATE raw.events SET version = 2 WHERE id IN (45, 55)");
  CHECK(events.loaded() == "20240106");
  events.copy_with("lookback=3");
  CHECK(events.loaded() == "20240105");
}

TEST_CASE("one query serves every reader, and none is needed for a table that is untouched") {
  Tracked events{"changes = 'checksum'", embedded("snowflake")};
  events.model("hourly", daily_config("batch_size='hour', batches_per_query=200") +
                             "select * from {{ source('raw', 'events') }}");
  events.model("weekly", daily_config("batch_size='week'") + "select * from {{ source('raw', 'events') }}");
  events.loaded();
  events.scans();
  events.correct(21);
  CHECK(events.loaded("hourly") == "20240103T02");
  CHECK(ids(events.result_of("weekly")) == "20240101");
  CHECK(events.scans().size() == 1);

  CHECK(events.loaded().empty());
  CHECK(events.scans().empty());
  CHECK(events.loaded("m", "--select m --now 2024-01-10") == "20240109");
  CHECK_THAT(join(events.scans(), ";"), ContainsSubstring(">= TIMESTAMP '2024-01-09"));
}

TEST_CASE("a change that is made while its batch runs is loaded next time") {
  Tracked events{"changes = 'checksum'", embedded("snowflake")};
  events.loaded();
  events.correct(5);
  events.sql("MOCK FAULT at=commit batch=20240101 action=stall");
  auto run = events.start("run" + events.now);
  events.sql("MOCK WAIT stalled 1");
  events.correct(6);
  events.sql("MOCK RELEASE");
  REQUIRE(run.get().exit == 0);
  CHECK(events.loaded() == "20240101");
  events.check_exact();
}

TEST_CASE("a changed batch that fails is still due, although the source has not been written since") {
  Tracked events{"changes = 'checksum'", embedded("snowflake")};
  events.loaded();
  events.sql("UPDATE raw.events SET version = 2 WHERE id IN (5, 15, 25)");
  CHECK(events.loaded("m", "--max-batches 1").starts_with("20240101"));
  CHECK(events.loaded() == "20240102 20240103");
  events.check_exact();
}

TEST_CASE("what a checksum cannot vouch for keeps its lookback, and the plan says why") {
  const auto [columns, why] = GENERATE(table<std::string, std::string>({
      {"*, current_date as today", "m uses current_date"},
      {"*, (select count(*) from {{ source('raw', 'other') }}) as n", "raw.other has no `changes`"},
      {"*, (select count(*) from raw.other) as n", "m reads other without ref() or source()"},
  }));
  Tracked events{"changes = 'checksum'\n[sources.raw.other]"};
  events.sql("CREATE TABLE raw.other AS SELECT 1 AS n");
  events.copy_with("", columns);
  events.loaded();
  events.correct(5);
  CHECK_THAT(events.succeed("plan" + events.now).out, ContainsSubstring(why));
  CHECK(events.loaded() == "20240101 20240107 20240108");
}

TEST_CASE("EXTRACT, CTEs and IS DISTINCT FROM are not taken for other tables") {
  Tracked events;
  events.model(
      "m", daily_config() +
               "with e as (select * from {{ source('raw', 'events') }}), f as (select * from e) select f.*, "
               "extract(day from f.ts) as d, id is distinct from version as b from f, unnest([1]) u order by id, ts");
  events.loaded();
  CHECK(events.loaded().empty());
}

TEST_CASE("a tracked table that every batch reads whole reaches them all") {
  Tracked events{"changes = 'checksum'\n[sources.raw.rates]\nchanges = 'checksum'"};
  events.sql("CREATE TABLE raw.rates AS SELECT 1 AS rate");
  events.model("rates", "select rate from {{ source('raw', 'rates') }}");
  events.copy_with("", "*, (select rate from {{ ref('rates').render() }}) as rate");
  events.loaded();
  CHECK(events.loaded().empty());
  events.sql("UPDATE raw.rates SET rate = 2");
  events.loaded();
  CHECK(events.read("SELECT rate, count(*) FROM analytics.m GROUP BY 1") == "2,80");
}

TEST_CASE("a view that may move rows in time is compared itself, and so is a table") {
  Tracked events;
  events.model("later", formatted("{{{{ config(materialized='{}', event_time='ts') }}}} select id, ts + interval 2 day "
                                  "as ts, version from {{{{ source('raw', 'events') }}}}",
                                  GENERATE("view", "table")));
  events.model("child", daily_config() + "select * from {{ ref('later') }}");
  events.loaded();
  events.correct(5);
  CHECK(events.loaded("child") == "20240103");
  CHECK(events.result_of("child").at("warnings").empty());
  CHECK(events.loaded("child").empty());
}

TEST_CASE("a table is compared as it is, so a change reaches its reader only once it is rebuilt") {
  Tracked events;
  events.model("stored", "{{ config(materialized='table', event_time='ts') }} select * from {{ ref('m') }}");
  events.model("child", daily_config() + "select * from {{ ref('stored') }}");
  events.loaded();
  events.correct(5);
  CHECK(events.loaded("child", "--exclude stored").empty());
  CHECK(events.loaded("child") == "20240101");
  CHECK_FALSE(events.status_of("child").contains("doubt"));
}

TEST_CASE("windows that were loaded before `changes` was set are checked once") {
  Tracked events{""};
  events.loaded();
  events.correct(25);
  events.configure("changes = 'checksum'\n");
  events.loaded();
  CHECK(events.result_of("m").at("rows") == 10);
  events.check_exact();
  events.correct(5);
  CHECK(events.loaded() == "20240101");
  CHECK(events.result_of("m").at("warnings").empty());
}

TEST_CASE("a window that ends unchanged is closed without a load, and so is its reader's") {
  Tracked events;
  events.model("child", daily_config() + "select * from {{ ref('m') }}");
  events.loaded("m", "--now 2024-01-08T23:00:00");
  events.sql("INSERT INTO raw.events VALUES (80, '2024-01-09 00:00', 1)");
  CHECK(events.loaded("child").empty());
  for (const char* model : {"m", "child"}) CHECK(days_in(events.status_of(model).at("done")) == "0101-0109");
}

TEST_CASE("a restatement, a rebuild and a compacted ledger all keep the fingerprints") {
  Tracked events;
  events.copy_with("batch_size='hour'");
  for (const char* flags : {"", "--full-refresh", "--event-time-start 2024-01-01", "--event-time-start 2024-01-01"}) {
    events.loaded("m", flags);
    events.correct(21);
    CHECK(events.loaded() == "20240103T02");
    CHECK(events.result_of("m").at("warnings").empty());
  }
  CHECK(events.read("SELECT count(*) FROM analytics.sluice_ledger WHERE entry_kind = 'checkpoint'") == "1");
}

TEST_CASE("each kind of time column places a change in the window whose batch reads it") {
  const auto [column, format] = GENERATE(table<std::string, std::string>({
      {"ts", ""},
      {"ts::date", ""},
      {"ts AT TIME ZONE 'Asia/Kolkata'", ""},
      {"epoch_ms(ts AT TIME ZONE 'Asia/Kolkata')", "%Q"},
      {"strftime(ts, '%Y-%m-%d %H:%M:%S')", "%Y-%m-%d %H:%M:%S"},
      {"strftime(ts, '%Y%m%d%H')::bigint", "%Y%m%d%H"},
  }));
  CAPTURE(column);
  const std::string key = format.empty() ? "" : formatted("event_time_format='{}'", format);
  TestProject project{embedded("duckdb"), "[sources.raw.events]\nevent_time = 'ts'\nchanges = 'checksum'\n" + key,
                      "timezone = 'Asia/Kolkata'"};
  project.sql("CREATE SCHEMA raw");
  project.sql(
      formatted("CREATE TABLE raw.events AS SELECT id, {} AS ts, 1 AS version FROM (SELECT n AS id, TIMESTAMP "
                "'2024-01-01' + to_minutes(10 * n) AS ts FROM range(432) t(n))",
                column));
  project.model("m", daily_config(key) + "select * from {{ source('raw', 'events') }}");
  project.succeed("run --now 2024-01-04");
  for (const auto& [id, day] : {std::pair{143, "20240101"}, {144, "20240102"}, {287, "20240102"}}) {
    project.sql(formatted("UPDATE raw.events SET version = 2 WHERE id = {}", id));
    project.succeed("run --now 2024-01-04");
    CHECK(ids(project.result_of("m")) == day);
  }
}

TEST_CASE("a scan that runs out of spool is made in halves") {
  Tracked events{"changes = 'checksum'", embedded("teradata")};
  events.loaded();
  events.correct(35);
  events.sql("MOCK FAULT at=read sql='sum(hash(' action=error kind=out_of_spool times=2");
  CHECK(events.loaded() == "20240104");
}

TEST_CASE("wrong keys for changes are refused with their cure") {
  const auto [keys, message] = GENERATE(table<std::string, std::string>({
      {"changes = true", "must be \"checksum\", or a column"},
      {"changes = { colum = 'version' }", "column"},
      {"changes = { column = 'verson' }", "did you mean `version`"},
      {"changes_since = '3 days'", "needs `changes`"},
      {"changes = 'checksum'\nchanges_since = '01/02/2024'", "changes_since"},
  }));
  const Outcome outcome = Tracked{keys}.sluice("run --now 2024-01-09");
  CHECK(outcome.exit == 2);
  CHECK_THAT(outcome.err, ContainsSubstring(message));
}

TEST_CASE("skip_empty records a window with no input and no old rows, and sends no query for it") {
  Tracked events{""};
  events.copy_with("skip_empty=true");
  events.sql("DELETE FROM raw.events WHERE id BETWEEN 10 AND 59");
  CHECK_THAT(events.succeed("plan" + events.now).out, ContainsSubstring("5 batches with no input"));
  CHECK(events.loaded() == "20240101 20240107 20240108");
  CHECK(days_in(events.status_of("m").at("done")) == "0101-0108");
  events.sql("DELETE FROM raw.events WHERE id < 10");
  CHECK(events.loaded("m", "--event-time-start 2024-01-01 --event-time-end 2024-01-05 --allow-erase") == "20240101");
  CHECK(events.loaded("m", "--event-time-start 2024-01-01 --event-time-end 2024-01-05").empty());
  events.check_exact();
}

TEST_CASE("--outdated fills in a new column, newest first and a few batches a night") {
  Tracked events{""};
  events.model("child", daily_config() + "select id, ts from {{ ref('m') }}");
  events.loaded();
  events.copy_with("on_schema_change='append_new_columns'", "*, 2 * id AS twice");
  CHECK_THAT(events.sluice("run" + events.now).all(), ContainsSubstring("--outdated"));
  CHECK(events.loaded("m", "--outdated --max-batches 4") == "20240105 20240106 20240107 20240108");
  CHECK(days_in(events.status_of("m").at("outdated")) == "0101-0105");

  const Outcome between = events.succeed("run" + events.now);
  CHECK(ids(events.result_of("m")) == "20240107 20240108");
  CHECK_THAT(between.all(), !ContainsSubstring("was not finished"));
  CHECK(events.loaded("child", "--outdated --max-batches 4") == "20240101 20240102 20240103 20240104");
  CHECK(events.read("SELECT count(twice) FROM analytics.m") == "80");
  events.succeed("run --outdated" + events.now);
  CHECK(events.results().at("models").empty());
}

}  // namespace sluice::testing
