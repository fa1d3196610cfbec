// A window is done only when it is complete, and a record describes the rows that were loaded.

#include "tests/plugins/postgres/database.hpp"
#include "tests/safety/checks.hpp"

namespace sluice::testing {
namespace {

/// The source has only its first rows, until `deliver`.
class Outage : public Events {
 public:
  explicit Outage(int first_held) {
    sql(formatted("CREATE TABLE raw.held AS FROM raw.events WHERE id >= {0}; DELETE FROM raw.events WHERE id >= {0}",
                  first_held));
  }

  void deliver() { sql("INSERT INTO raw.events FROM raw.held"); }

  std::string loaded(const std::string& day) {
    succeed("run --now " + day);
    return ids(result_of("m"));
  }
};

}  // namespace

TEST_CASE("a feed that was down for days is caught up") {
  Outage events{GENERATE(0, 20, 25)};
  const std::string between = GENERATE("", "view", "table", "merge", "running view");
  CAPTURE(between);
  const std::map<std::string, std::string> configs{
      {"view", "'view'"},
      {"running view", "'view'"},
      {"table", "'table'"},
      {"merge", "'incremental', incremental_strategy='merge', unique_key='id'"}};
  if (!between.empty()) {
    events.model(
        "between",
        formatted("{{{{ config(event_time='ts', materialized={}) }}}} select id, ts, {} as version{}",
                  configs.at(between), between == "running view" ? "min(version) over ()" : "version", from_events));
    events.model("m", daily_config() + "select * from {{ ref('between') }}");
  }
  events.model("child", daily_config() + "select * from {{ ref('m') }}");
  // A row from the far future does not show that the feed has caught up.
  events.sql("INSERT INTO raw.events VALUES (999, '2999-01-01', 1)");
  for (const std::string day : {"2024-01-04", "2024-01-06", "2024-01-08"}) events.loaded(day);
  events.deliver();
  events.loaded("2024-01-09");
  check_rows(events, "child", "FROM raw.events WHERE id < 999");
}

TEST_CASE("a quiet source does not make each run longer, and its last window is still watched") {
  Outage events{25};
  events.loaded("2024-01-04");
  events.loaded("2024-01-20");
  CHECK(events.loaded("2024-01-21") == "20240119 20240120");
  CHECK(events.loaded("2024-01-22") == "20240120 20240121");
  CHECK(days_in(events.status_of("m").at("done")) == "0101-0103");

  events.sql("INSERT INTO raw.events VALUES (900, '2024-01-03 00:01', 1)");
  CHECK(events.loaded("2024-01-22") == "20240103 20240120 20240121");
  check_rows(events, "m", "FROM raw.events");
}

TEST_CASE("a total that grows while its time stays the same is not taken for a quiet input") {
  Outage events{25};
  events.model("weeks",
               "{{ config(materialized='table', event_time='ts') }} select date_trunc('week', ts) as ts, max(n) as n "
               "from (select ts, count(*) over (order by id) as n" +
                   from_events + ") group by 1");
  events.model("m", daily_config() + "select * from {{ ref('weeks') }}");
  events.loaded("2024-01-05");
  events.sql("INSERT INTO raw.events FROM raw.held WHERE id < 70");
  events.loaded("2024-01-07");
  CHECK(events.read("SELECT n FROM analytics.m") == "70");
}

TEST_CASE("a window waits for each of its inputs") {
  Outage events{20};
  events.configure("[sources.raw.prompt]\nevent_time = 'ts'\n");
  events.sql("CREATE TABLE raw.prompt AS FROM raw.events UNION ALL FROM raw.held");
  events.model("m", daily_config() +
                        "select p.id, p.ts, e.version from {{ source('raw', 'prompt') }} p left join "
                        "{{ source('raw', 'events') }} e on e.id = p.id and e.ts = p.ts");
  events.loaded("2024-01-09");
  events.deliver();
  events.loaded("2024-01-09");
  CHECK(events.versions() == "1,80");
}

TEST_CASE("a --now in the future closes no window that has not ended") {
  Events events;
  events.sql("UPDATE raw.events SET ts = ts + INTERVAL 7000 YEAR");
  events.copy_with("begin='9024-01-01'");
  events.succeed("run --now 9024-01-09");
  CHECK(events.succeed("status --format json --now 9024-01-09").json().at("models").at(0).at("done").empty());
}

TEST_CASE("a table that someone has emptied is loaded again") {
  Events events;
  events.configure("partition_key = 'version'\nchanges = 'checksum'\n[recipes.copy]\nsource = 'raw.events'\n");
  events.model("merged",
               "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id') }} select *" +
                   from_events + "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}");
  events.folder().write("seeds/codes.csv", "code\na\n");
  events.succeed("run" + events.now);
  for (const std::string table : {"m", "copy", "merged", "codes"}) events.sql("TRUNCATE analytics." + table);
  // A range must not make the table look loaded.
  if (GENERATE(false, true)) events.succeed("run --select m --event-time-start 2024-01-08" + events.now);
  events.succeed("run" + events.now);
  for (const std::string table : {"m", "copy", "merged"}) check_rows(events, table, "FROM raw.events");
  CHECK(events.read("FROM analytics.codes") == "a");
}

TEST_CASE("windows from before `changes` was set are checked once, and only those that differ reach the readers") {
  Events events;
  events.model("child", daily_config("lookback=0") + "select * from {{ ref('m') }}");
  events.succeed("run" + events.now);
  events.sql("UPDATE raw.events SET version = 2 WHERE id = 15");
  events.configure("changes = 'checksum'\n");
  events.succeed("run" + events.now);
  check_rows(events, "child", "FROM raw.events");
  CHECK(ids(events.result_of("child")) == "20240102");
  events.succeed("run" + events.now);
  CHECK(ids(events.result_of("m")).empty());
}

TEST_CASE("`changes` reaches through a renamed column, a whole copy and a merge") {
  Events events;
  events.sql("CREATE TABLE raw.names AS SELECT id, 'old' AS name FROM raw.events");
  events.configure(
      "changes = 'checksum'\n[sources.raw.names]\nchanges = 'checksum'\n[recipes.names]\nsource = 'raw.names'\n");
  events.copy_with("on_schema_change='sync_all_columns'");
  events.model(
      "merged",
      "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id', event_time='ts') }}"
      "select id, ts, m.* exclude (id, ts) from {{ ref('m') }} m");
  events.model("named",
               daily_config() + "select id, ts, name from {{ ref('m') }} join {{ ref('names').render() }} using (id)");
  events.model("behind", daily_config() + "select * from {{ ref('merged') }}");
  events.succeed("run" + events.now);
  events.sql("UPDATE raw.names SET name = 'new' WHERE id = 3; UPDATE raw.events SET version = 2 WHERE id = 14");
  events.succeed("run" + events.now);
  check_rows(events, "named", "SELECT id, ts, name FROM raw.events JOIN raw.names USING (id)");
  check_rows(events, "behind", "FROM raw.events");

  events.sql("ALTER TABLE raw.events RENAME version TO edition");
  events.succeed("run --select m" + events.now);
  CHECK(events.read("SELECT sum(edition) FROM analytics.m") == "81");
}

TEST_CASE("a window of which some partitions were loaded at another time has no fingerprint or version of its own") {
  Events events;
  events.sql("ALTER TABLE raw.events ADD k INTEGER; UPDATE raw.events SET k = id % 2");
  const std::string by_partition = "incremental_strategy='partition', partition_key='k'";

  SECTION("after --partition") {
    events.configure("partition_key = 'k'\nchanges = 'checksum'\n");
    events.copy_with(by_partition);
    events.load_then_change_source();
    events.succeed("run --partition 0" + events.now);
    events.sql("UPDATE raw.events SET version = 1");
    events.succeed("run" + events.now);
    check_rows(events, "m", "FROM raw.events");
  }
  SECTION("after retry") {
    events.copy_with("partition_key='k'");
    events.model("child", daily_config(by_partition) +
                              "select * from {{ ref('m') }} where if(id * version = 1, error('bad'), true)");
    REQUIRE(events.sluice("run" + events.now).exit == 1);
    events.sql("UPDATE raw.events SET version = 2 WHERE id < 2");
    events.succeed("run --select m --event-time-start 2024-01-01 --event-time-end 2024-01-02" + events.now);
    events.succeed("retry");
    check_rows(events, "child", "FROM raw.events");
  }
}

TEST_CASE("a source that changes during a load, and changes back, is loaded again") {
  OnPostgres project{PostgresServer::Locks::rows, "[sources.raw.events]\nevent_time = 'ts'\nchanges = 'checksum'\n"};
  project.sql(
      "CREATE SCHEMA raw; CREATE TABLE raw.events AS SELECT n AS id, timestamp '2024-01-01' + n * interval '6 hours' "
      "AS ts, "
      "1 AS version FROM generate_series(0, 19) n");
  project.model(
      "m", daily_config() + "select *" + from_events + " e where (select pg_advisory_xact_lock_shared(1)::text) = ''");
  const auto latch = project.open();
  latch->execute("SELECT pg_advisory_lock(1)");
  auto run = project.start("run --threads 1 --now 2024-01-06");
  project.wait_for_waiters(1);
  project.sql("UPDATE raw.events SET version = 2");
  latch->execute("SELECT pg_advisory_unlock(1)");
  REQUIRE(run.get().exit == 0);
  project.sql("UPDATE raw.events SET version = 1");
  project.succeed("run --now 2024-01-06");
  CHECK(project.read("SELECT version, count(*) FROM analytics.m GROUP BY 1") == "1,20");
}

TEST_CASE("a time that the format does not spell fails the model") {
  const auto [format, value] = GENERATE(table<std::string, std::string>({
      {"%Y%m%d", "strftime(ts, '%Y-%m-%d')"},
      {"%Y%m%d", "if(id = 33, '20240132', strftime(ts, '%Y%m%d'))"},
      {"%s", "epoch_ms(ts)"},
      {"%Q", "cast(epoch(ts) as bigint)"},
  }));
  CAPTURE(format, value);
  Events events;
  events.sql("CREATE TABLE raw.coded AS SELECT id, ts, " + value + " AS code FROM raw.events");
  events.configure("[sources.raw.coded]\nevent_time = 'code'\nevent_time_format = '" + format + "'\n");
  events.model("m", daily_config() + "select id, ts from {{ source('raw', 'coded') }}");
  const Outcome outcome = events.sluice("run" + events.now);
  CHECK(outcome.exit == 1);
  CHECK_THAT(outcome.all(), ContainsSubstring("does not spell"));
}

TEST_CASE("rows that move further than `reads` fail their batch") {
  const auto [shift, reads, is_enough] = GENERATE(table<std::string, std::string, bool>({
      {"+ interval 2 day", "'2 days'", true},
      {"+ interval 2 day", "'1 day'", false},
      {"+ interval 27 hour", "'1 day'", false},
      {"- interval 1 day", "'2 days'", false},
      {"- interval 1 day", "{'after': '1 day'}", true},
  }));
  CAPTURE(shift, reads);
  Events events;
  events.copy_with("begin='2023-12-30', reads={'events': " + reads + "}", "id, ts " + shift + " as ts");
  const Outcome outcome = events.sluice("run --now 2024-01-12");
  CHECK(outcome.exit == (is_enough ? 0 : 1));
  CHECK(outcome.says("which no batch loads") == !is_enough);
  if (is_enough) check_rows(events, "m", "SELECT id, ts " + shift + " FROM raw.events");
}

}  // namespace sluice::testing
