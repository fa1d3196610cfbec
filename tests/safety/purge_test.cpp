// A batched model keeps the windows that its input no longer reaches.

#include "tests/plugins/postgres/database.hpp"
#include "tests/safety/checks.hpp"

namespace sluice::testing {
namespace {

const std::string daily_totals = "select cast(ts as date) as ts, sum(version) as total";

/// Loaded at version 1. `raw.all_events` is what the source would hold without a purge.
class Loaded : public Events {
 public:
  explicit Loaded(const std::string& source_keys = "") {
    configure(source_keys + "\n");
    model("totals", daily_config() + daily_totals + from_events + " group by 1");
    succeed("run" + now);
    sql("CREATE TABLE raw.all_events AS SELECT * FROM raw.events");
  }

  void update(const std::string& condition) {
    for (const std::string table : {"events", "all_events"})
      sql(formatted("UPDATE raw.{} SET version = 2 WHERE {}", table, condition));
  }

  void check_whole() {
    check_rows(*this, "m", "FROM raw.all_events");
    check_rows(*this, "totals", daily_totals + " FROM raw.all_events GROUP BY 1");
  }
};

}  // namespace

TEST_CASE("no way of loading erases what a source has purged, and each still loads the rest") {
  Loaded events{"changes = 'checksum'"};
  const std::string purged = GENERATE("id < 35", "id < 30", "id < 5", "id < 45 AND id NOT IN (0, 17, 23)");
  const std::string command =
      GENERATE("run", "run --event-time-start 2024-01-01", "run --full-refresh", "verify --fix");
  CAPTURE(purged, command);
  events.sql("DELETE FROM raw.events WHERE " + purged);
  events.update("id IN (52, 79)");
  events.succeed(command + events.now);
  events.check_whole();
  events.succeed("run" + events.now);
  events.check_whole();
}

TEST_CASE("a late row for a purged day does not hide the purge") {
  Loaded events{"changes = 'checksum'"};
  events.sql("DELETE FROM raw.events WHERE id < 40");
  events.succeed("run" + events.now);
  events.sql("INSERT INTO raw.events VALUES (900, '2024-01-02 09:00', 1), (901, '1970-01-01', 1)");
  events.succeed("run" + events.now);
  events.check_whole();
}

TEST_CASE("an old row or day that comes after a purge does not make the later days look deleted") {
  Loaded events{"changes = 'checksum'"};
  events.sql("DELETE FROM raw.events WHERE id < 60");
  events.succeed("run" + events.now);
  events.sql("INSERT INTO raw.events FROM raw.all_events WHERE id < 10");
  for (const char* command : {"run", "run", "run --full-refresh"}) events.succeed(command + events.now);
  events.check_whole();
}

TEST_CASE("leftovers in every old day do not replace its totals") {
  Loaded events;
  events.sql("DELETE FROM raw.events WHERE id < 50 AND id % 10 <> 7");
  events.succeed("run --full-refresh" + events.now);
  events.check_whole();
}

TEST_CASE("a window that outlasts its source's retention still gets its new rows, or the run fails") {
  Events events;
  const std::string monthly_total = "select date_trunc('month', ts) as ts, count(*) as n";
  events.copy_with("batch_size='month'");
  events.model("total", daily_config("batch_size='month'") + monthly_total + from_events + " group by 1");
  events.sql("CREATE TABLE raw.all_events AS FROM raw.events; DELETE FROM raw.events WHERE id >= 40");
  events.succeed("run --now 2024-01-05");
  for (const int day : {6, 8}) {
    events.sql(
        formatted("DELETE FROM raw.events; INSERT INTO raw.events FROM raw.all_events WHERE id BETWEEN {} AND {}",
                  (10 * day) - 35, (10 * day) - 1));
    const Outcome failed = events.sluice(formatted("run --now 2024-01-0{}", day + 1));
    check_rows(events, "m", formatted("FROM raw.all_events WHERE id < {}", 10 * day));
    CHECK(failed.exit == 1);
    CHECK(events.read("SELECT n FROM analytics.total") == "40");
    if (day == 8) events.succeed(suggested(failed, "run --select total"));
  }
  check_rows(events, "total", monthly_total + " FROM raw.events GROUP BY 1");
}

TEST_CASE("a sparse input that is purged holds up no window that read nothing from it") {
  Events events;
  events.configure("[sources.raw.more]\nevent_time = 'ts'\n");
  events.sql("CREATE TABLE raw.all_events AS FROM raw.events; DELETE FROM raw.events WHERE id >= 42");
  events.sql("CREATE TABLE raw.more AS FROM raw.events WHERE id < 10");
  events.model("m", daily_config("per_batch=true") + "select e.id, e.ts, f.version" + from_events +
                        " e left join {{ source('raw', 'more') }} f on e.id = f.id");
  events.succeed("run --now 2024-01-05T03:00");
  events.sql("DELETE FROM raw.more; INSERT INTO raw.events FROM raw.all_events WHERE id >= 42");
  events.succeed("run" + events.now);
  check_rows(events, "m", "SELECT id, ts, CASE WHEN id < 10 THEN 1 END FROM raw.all_events");
}

TEST_CASE("a purge is seen in a table that a view joins, and in an input with no event_time") {
  Events events;
  events.configure("[sources.raw.more]\nevent_time = 'ts'\n");
  events.sql("CREATE TABLE raw.more AS FROM raw.events");
  const std::string more = " {{ source('raw', 'more') }} ";
  events.model("between", GENERATE(false, true) ? "select * from" + more
                                                : "{{ config(event_time='ts') }} select e.id, e.ts, f.version" +
                                                      from_events + " e left join" + more + "f on e.id = f.id");
  events.model("m", daily_config() + "select * from {{ ref('between') }}");
  events.succeed("run" + events.now);
  events.sql("DELETE FROM raw.more WHERE id < 35");
  events.succeed("run --full-refresh" + events.now);
  check_rows(events, "m", "FROM raw.events");
}

TEST_CASE("a day in the middle or at the end that was really deleted is emptied, beside a purge too") {
  Loaded events;
  if (GENERATE(false, true)) events.sql("DELETE FROM raw.events WHERE id < 10");
  const std::string deleted = GENERATE("id BETWEEN 20 AND 59", "id >= 70");
  for (const std::string table : {"events", "all_events"})
    events.sql(formatted("DELETE FROM raw.{} WHERE {}", table, deleted));
  events.succeed(events.restate);
  events.check_whole();
}

TEST_CASE("a correction reaches the first day, and a day that a purge has left whole") {
  Events events;
  events.sql("UPDATE raw.events SET ts = ts + INTERVAL 1 HOUR");
  events.model("totals", daily_config() + daily_totals + from_events + " group by 1");
  events.load_then_change_source();
  events.succeed(events.restate);
  check_rows(events, "totals", daily_totals + " FROM raw.events GROUP BY 1");

  events.sql("DELETE FROM raw.events WHERE id < 30; UPDATE raw.events SET version = 3");
  events.succeed(events.restate);
  CHECK(events.versions() == "2,30 3,50");
}

TEST_CASE("--allow-erase loads from what is left") {
  Loaded events;
  events.sql("DELETE FROM raw.events WHERE id < 35");
  const std::string command = GENERATE("run --event-time-start 2024-01-01", "run --full-refresh", "verify --fix");
  events.succeed(command + " --allow-erase" + events.now);
  check_rows(events, "m", "FROM raw.events");
}

TEST_CASE("an empty source erases nothing, and is loaded once it is back") {
  Loaded events;
  events.sql("DELETE FROM raw.events");
  events.succeed(GENERATE("run", "run --full-refresh") + events.now);
  events.check_whole();
  events.sql("INSERT INTO raw.events FROM raw.all_events");
  events.update("id = 75");
  events.succeed("run" + events.now);
  events.check_whole();
}

TEST_CASE("a table that the ledger does not know keeps its purged days") {
  Loaded events;
  events.sql("DROP TABLE analytics.sluice_ledger; DELETE FROM raw.events WHERE id < 35");
  events.update("id = 60");
  events.succeed(GENERATE("run", "run --full-refresh") + events.now);
  events.check_whole();
  CHECK(events.status_of("m").at("missing").empty());
}

TEST_CASE("a purge among the rows of one date keeps that day") {
  Events events;
  events.sql("ALTER TABLE raw.events ALTER ts TYPE DATE");
  events.succeed("run" + events.now);
  events.sql("DELETE FROM raw.events WHERE id < 35");
  events.succeed(events.restate);
  CHECK(events.versions() == "1,80");
}

TEST_CASE("a purge is seen through views and tables, and a filter on the way is no purge") {
  Events events;
  const std::string config =
      "{{ config(event_time='ts', materialized='" + std::string{GENERATE("view", "table")} + "') }}";
  events.model("between", config + "select *" + from_events + " where version < 9");
  events.model("m", daily_config() + "select * from {{ ref('between') }}");
  events.succeed("run" + events.now);

  events.sql("UPDATE raw.events SET version = 9 WHERE id < 15");
  events.succeed(events.restate);
  CHECK(events.versions() == "1,65");
  events.sql("DELETE FROM raw.events WHERE id < 45");
  events.succeed(events.restate);
  CHECK(events.versions() == "1,65");
}

TEST_CASE("a child keeps its history when its parent loses its own, and follows a parent's edit") {
  Events events;
  events.model("archive", daily_config("full_refresh=false") + "select * from {{ ref('m') }}");
  events.succeed("run" + events.now);
  std::string expected = "80";

  SECTION("the parent is erased") {
    events.sql("DELETE FROM raw.events WHERE id < 35");
    events.succeed("run --full-refresh --allow-erase" + events.now);
  }
  SECTION("the parent is dropped") { events.sql("DELETE FROM raw.events WHERE id < 35; DROP TABLE analytics.m"); }
  SECTION("a retention job trims the parent") {
    events.sql("DELETE FROM analytics.m WHERE id < 35");
    events.succeed(events.restate + " --select archive");
  }
  SECTION("an edit leaves out the parent's first rows") {
    events.model("m", daily_config() + "select *" + from_events + " where id >= 35");
    events.succeed("run --outdated" + events.now);
    expected = "45";
  }
  events.succeed("run" + events.now);
  CHECK(events.read("SELECT count(*) FROM analytics.archive") == expected);
}

TEST_CASE("a child is loaded again from the rows that its parent has kept") {
  Events events;
  events.sql("UPDATE raw.events SET ts = ts + INTERVAL 1 HOUR");
  events.model("child", daily_config() + "select * from {{ ref('m') }}");
  events.succeed("run" + events.now);
  events.sql("DELETE FROM raw.events WHERE id < 30");
  events.model("child", daily_config() + "select id, ts, 2 * version as version from {{ ref('m') }}");
  events.succeed("run --full-refresh" + events.now);
  CHECK(events.read("SELECT version, count(*) FROM analytics.child GROUP BY 1") == "2,80");
}

TEST_CASE("a first row that a view rounds down to an earlier window is not taken for a purge") {
  Events events;
  events.sql("DELETE FROM raw.events WHERE ts < '2024-01-01 13:00'");
  events.model("days", "{{ config(event_time='ts') }} select date_trunc('day', ts) as ts, version from {{ ref('m') }}");
  const auto halves = [&](const std::string& value) {
    events.model("halves", daily_config("batch_size='12 hours', reads={'days': {'before': '2 days'}}") + "select ts, " +
                               value + " as version from {{ ref('days') }}");
  };
  halves("version");
  events.succeed("run" + events.now);
  halves("version + 1");
  events.succeed("run --outdated" + events.now);
  CHECK(events.read("SELECT DISTINCT version FROM analytics.halves") == "2");
}

TEST_CASE("a change of zone is not taken for a purge") {
  Events events;
  events.sql("UPDATE raw.events SET ts = ts + INTERVAL 1 HOUR");
  events.model("totals", daily_config() + daily_totals + from_events + " group by 1");
  events.load_then_change_source();
  events.folder().write("sluice.toml", replace_all(events.folder().read("sluice.toml"), "[project]",
                                                   "[project]\ntimezone = 'America/Lima'"));
  events.succeed("run --full-refresh" + events.now);
  check_rows(events, "totals", daily_totals + " FROM raw.events GROUP BY 1");
}

TEST_CASE("of two inputs, one that is purged counts, and one that only began later does not") {
  Events events;
  events.configure("[sources.raw.more]\nevent_time = 'ts'\n");
  events.sql("CREATE TABLE raw.more AS SELECT id + 100 AS id, ts, version FROM raw.events WHERE id >= 40");
  events.model("m", daily_config() + "select *" + from_events + " union all select * from {{ source('raw', 'more') }}");
  events.load_then_change_source();
  events.succeed(events.restate);
  CHECK(events.versions() == "1,40 2,80");

  SECTION("with the ledger") {
    events.sql("DELETE FROM raw.more WHERE id < 160");
    events.succeed(events.restate);
    CHECK(events.versions() == "1,40 2,80");
  }
  SECTION("without it, the run asks") {
    events.sql("DROP TABLE analytics.sluice_ledger");
    const Outcome asked = events.sluice("run" + events.now);
    CHECK(asked.exit == 1);
    CHECK_THAT(asked.all(), ContainsSubstring("run again with --allow-erase"));
    events.succeed("run --allow-erase" + events.now);
    events.succeed(events.restate);
    CHECK(events.versions() == "1,40 2,80");
  }
}

TEST_CASE("a full refresh of a range keeps the rows outside it") {
  Events events;
  events.load_then_change_source();
  if (GENERATE(false, true)) events.sql("DROP TABLE analytics.sluice_ledger");
  const std::string ranged =
      "run --full-refresh --event-time-start 2024-01-03 --event-time-end 2024-01-05" + events.now;
  events.succeed(ranged);
  CHECK(events.versions() == "1,60 2,20");
  events.succeed(ranged + " --allow-erase");
  CHECK(events.versions() == "2,20");
}

TEST_CASE("a rebuild refuses to lose the values of rows that it keeps") {
  Loaded events;
  events.sql("DELETE FROM raw.events WHERE id < 35");
  events.copy_with("", "id, ts, version as edition");
  const Outcome refused = events.sluice("run --select m --full-refresh" + events.now);
  CHECK(refused.exit == 1);
  CHECK_THAT(refused.all(), ContainsSubstring("rename it in the table first"));
  events.sql("ALTER TABLE analytics.m RENAME version TO edition");
  events.succeed("run --select m --full-refresh" + events.now);
  events.succeed("run" + events.now);
  events.check_whole();
}

TEST_CASE("the retry of an old rebuild keeps the days that have been loaded since") {
  Events events;
  events.sql("CREATE TABLE raw.switch AS SELECT 1 AS ok");
  events.model("a", "{{ config(materialized='table') }} select if(ok = 1, 1, error('down')) as x from raw.switch");
  events.model("m", daily_config() + "-- depends_on: {{ ref('a') }}\nselect *" + from_events);
  events.succeed("run --now 2024-01-04");
  events.sql("UPDATE raw.switch SET ok = 0");
  REQUIRE(events.sluice("run --full-refresh --now 2024-01-04").exit == 1);
  events.sql("UPDATE raw.switch SET ok = 1");
  events.load_then_change_source();
  events.succeed("retry");
  CHECK(events.versions() == "2,80");
}

TEST_CASE("a purge in mid-run fails the batches that it has reached, and retry loads the rest") {
  OnPostgres project{PostgresServer::Locks::rows, "[sources.raw.events]\nevent_time = 'ts'\n"};
  // The first day's batch commits the purge.
  project.sql(
      "CREATE SCHEMA raw; CREATE TABLE raw.events AS SELECT n AS id, TIMESTAMP '2024-01-01' + n * INTERVAL '12 hours' "
      "AS ts, 1 AS version FROM generate_series(0, 15) n; CREATE FUNCTION raw.purge() RETURNS int LANGUAGE sql AS "
      "'DELETE FROM raw.events WHERE id BETWEEN 0 AND 7 AND version = 2; SELECT 1'");
  project.model("m", daily_config() + "select e.*" + from_events + " e where id <> 1 or raw.purge() = 1");
  project.succeed("run --now 2024-01-09");
  project.sql("UPDATE raw.events SET version = 2");
  const std::string command = GENERATE("run --full-refresh", "run --event-time-start 2024-01-01");
  CHECK(project.sluice(command + " --threads 1 --now 2024-01-09").says("lost its oldest rows during this run"));
  CHECK(project.read("SELECT count(*) FROM analytics.m") == "16");
  project.succeed("retry");
  CHECK(project.read("SELECT count(*), min(version) FILTER (WHERE id > 7) FROM analytics.m") == "16,2");
}

TEST_CASE("a purge is seen however the model reads its source") {
  Events events;
  events.configure("changes = 'checksum'\n");
  events.model("filled",
               "{{ config(event_time='ts') }} select d::date as ts, count(id) as total from "
               "generate_series(date '2024-01-01', date '2024-01-08', interval 1 day) g(d) left join "
               "{{ source('raw', 'events') }} e on e.ts::date = d group by 1");
  events.model("by_view", daily_config() + "select * from {{ ref('filled') }}");
  events.model("by_itself", daily_config() +
                                "select * from {{ source('raw', 'events').render() }} where ts >= "
                                "'{{ model.batch.event_time_start }}' and ts < '{{ model.batch.event_time_end }}'");
  events.succeed("run" + events.now);
  events.sql("DELETE FROM raw.events WHERE id < 35");
  events.succeed(GENERATE("run", "run --full-refresh") + events.now);
  CHECK(events.read("SELECT sum(total) FROM analytics.by_view") == "80");
  CHECK(events.read("SELECT count(*) FROM analytics.by_itself") == "80");
}

TEST_CASE("a parent that was adopted has not purged when it first records where its input begins") {
  Events events;
  events.sql("DELETE FROM raw.events WHERE id < 4");
  const std::string total = "select date_trunc('{}', ts) as ts, sum(version) as version from {} group by 1";
  const auto rolled_up = [&](const std::string& unit, const std::string& input) {
    return std::vformat(total, std::make_format_args(unit, input));
  };
  events.model("m", daily_config() + rolled_up("day", "{{ source('raw', 'events') }}"));
  events.model("weekly", daily_config("batch_size='week'") + rolled_up("week", "{{ ref('m') }}"));
  events.succeed("run" + events.now);
  events.sql("DROP TABLE analytics.sluice_ledger");
  events.succeed("adopt" + events.now);
  for (const std::string reload : {"--event-time-start 2024-01-03 --event-time-end 2024-01-04", "--full-refresh"}) {
    events.sql("UPDATE raw.events SET version = version + 1 WHERE ts::date = '2024-01-03'");
    events.succeed("run --select m " + reload + events.now);
    events.succeed("run" + events.now);
    check_rows(events, "weekly", rolled_up("week", "raw.events"));
  }
}

TEST_CASE("a model stops if a table without a time no longer gives its oldest days") {
  Events events;
  events.sql("CREATE TABLE raw.lines AS SELECT id FROM raw.events");
  events.configure("[sources.raw.lines]\n");
  const std::string lines = GENERATE("raw.lines", "{{ source('raw', 'lines') }}");
  events.model("m", daily_config() + "select e.*" + from_events + " e join " + lines + " l using (id)");
  events.load_then_change_source();
  events.sql("DELETE FROM raw.lines WHERE id < 30");
  const std::string cure = R"(frozen_before = "2024-01-04 00:00:00")";
  CHECK(events.sluice(GENERATE("run --full-refresh", "run --event-time-start 2024-01-02") + events.now).says(cure));
  CHECK(events.versions() == "1,80");
  events.model("m", daily_config(cure) + "select e.*" + from_events + " e join " + lines + " l using (id)");
  events.succeed("run --full-refresh" + events.now);
  CHECK(events.read("SELECT count(*), sum(version) FROM analytics.m") == "80,130");
}

TEST_CASE("a day that is put back after a purge does not make the others look deleted") {
  Loaded events;
  events.sql("DELETE FROM raw.events WHERE id < 50");
  events.succeed("run" + events.now);
  events.sql("INSERT INTO raw.events FROM raw.all_events WHERE id BETWEEN 10 AND 19");
  events.succeed("run --full-refresh" + events.now);
  events.check_whole();
}

TEST_CASE("rows from before a model's begin show whether its first day was purged or deleted") {
  Loaded events{"changes = 'checksum'"};
  events.copy_with("begin='2024-01-03'");
  events.succeed("run --select m --full-refresh --allow-erase" + events.now);
  events.sql("DELETE FROM raw.events WHERE id BETWEEN 20 AND 29");
  events.succeed("run --select m" + events.now);
  check_rows(events, "m", "FROM raw.events WHERE id >= 20");
}

TEST_CASE("a model that loses its windows stops before it loses its history") {
  Loaded events;
  events.sql("DELETE FROM raw.events WHERE id < 50");
  events.model("m", "{{ config(materialized='table') }} select *" + from_events);
  const Outcome stopped = events.sluice("run" + events.now);
  CHECK(stopped.exit == 1);
  events.check_whole();
  events.succeed(suggested(stopped, "run --select m"));
  check_rows(events, "m", "FROM raw.events");
}

TEST_CASE("the retry of a rebuild loads again the days that have changed since") {
  Loaded events{"changes = 'checksum'"};
  events.copy_with("", "id, ts, if(version = 0, error('bad'), version) as version");
  events.succeed("run --select m --outdated" + events.now);
  events.sql("UPDATE raw.events SET version = if(id = 15, 9, 0) WHERE id IN (15, 45)");
  REQUIRE(events.sluice("run --select m --full-refresh" + events.now).exit == 1);
  events.sql("UPDATE raw.events SET version = 1");
  events.succeed("retry");
  events.check_whole();
}

}  // namespace sluice::testing
