// What a model's batches read and write.

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

/// A project whose model `m` copies raw.t, which holds the values in a column `ts`.
class OneColumn : public TestProject {
 public:
  OneColumn(const std::string& type, const std::string& values, const std::string& config,
            const std::string& zone = "UTC", const std::string& format = "")
      : TestProject{embedded("duckdb"), "[sources.raw.t]\nevent_time = 'ts'\n" + format, "timezone = '" + zone + "'"} {
    model("m", daily_config(config) + "select * from {{ source('raw', 't') }}");
    if (!format.empty()) configure("[models.m]\n" + format);
    sql("CREATE SCHEMA raw");
    sql(formatted("CREATE TABLE raw.t AS SELECT CAST(unnest({}) AS {}) AS ts", values, type));
  }

  /// The rows of each batch, as `id:rows`. Loads twice, to show that no batch erases or doubles its neighbour's.
  std::string load_twice(const std::string& flags) {
    succeed("run " + flags);
    succeed("run --event-time-start 2000-01-01 " + flags);
    CHECK(read("SELECT * FROM analytics.m ORDER BY 1") == read("SELECT * FROM raw.t ORDER BY 1"));
    const nlohmann::json result = result_of("m");
    return join(result.at("batches"), " ", [](const nlohmann::json& batch) {
      return formatted("{}:{}", batch.at("id").get<std::string>(), batch.at("rows").get<int>());
    });
  }
};

}  // namespace

TEST_CASE("a zoneless column is read on the project's wall clock") {
  OneColumn project{"TIMESTAMP", "['2024-02-28 18:19', '2024-03-01 00:19']", "batch_size='month'", "America/Chicago"};
  CHECK(project.load_twice("--now 2024-03-02") == "202401:0 202402:1 202403:1");
}

TEST_CASE("a zoned column is cut at local midnight, through a clock change") {
  OneColumn project{"TIMESTAMPTZ",
                    "range(TIMESTAMPTZ '2024-03-09 05:00:00+00', '2024-03-11 04:00:00+00', INTERVAL 1 HOUR)",
                    "begin='2024-03-09'", "America/New_York"};
  CHECK(project.load_twice("--now 2024-03-11") == "20240309:24 20240310:23");
}

TEST_CASE("the last instant of a day is in exactly one batch") {
  OneColumn project{"TIMESTAMP_NS", "['2024-01-01 21:30:15', '2024-01-01 23:59:59.9999995', '2024-01-02']", ""};
  CHECK(project.load_twice("--now 2024-01-03") == "20240101:2 20240102:1");
}

TEST_CASE("today's rows of a DATE column are loaded at midday") {
  OneColumn project{"DATE", "['2024-01-02']", ""};
  CHECK(project.load_twice("--now '2024-01-02 11:29'") == "20240101:0 20240102:1");
  CHECK(
      project.succeed("plan --sql --now 2024-01-02").says(R"("ts" >= DATE '2024-01-01' AND "ts" < DATE '2024-01-02')"));
}

TEST_CASE("text and integer time columns are compared bare, with literals of their own type") {
  const auto [type, bound] =
      GENERATE(table<std::string, std::string>({{"INTEGER", "20240101"}, {"TEXT", "'20240101'"}}));
  OneColumn project{type, "[20240101, 20240102, 20240102]", "", "UTC", "event_time_format = '%Y%m%d'"};
  CHECK(project.load_twice("--now 2024-01-03") == "20240101:1 20240102:2");
  CHECK(project.succeed("plan --sql --now 2024-01-02").says("\"ts\" >= " + bound));
}

TEST_CASE("ten-minute batches have ids that are safe in table names") {
  OneColumn project{"TIMESTAMP", "['2024-01-01 00:19:59', '2024-01-01 00:20']", "batch_size='10 minutes'"};
  CHECK(project.load_twice("--mode staged --now '2024-01-01 00:30'") ==
        "20240101T0000:0 20240101T0010:1 20240101T0020:1");
}

TEST_CASE("a time column that cannot serve the batches is refused before any write") {
  const auto [type, config, message] = GENERATE(table<std::string, std::string, std::string>({
      {"DATE", "batch_size='hour'", "no time of day"},
      {"TEXT", "", "event_time_format"},
      {"DATE", "event_time='tz'", "did you mean `ts`"},
  }));
  OneColumn project{type, "['2024-01-01']", config};
  const Outcome outcome = project.sluice("run --now 2024-01-03");
  CHECK(outcome.exit == 2);
  CHECK(outcome.says(message));
  CHECK(project.session().list_tables({.schema = "analytics"}).empty());
}

TEST_CASE("columns are checked even when the model's parents are yet to be built") {
  TestProject project;
  project.model("base", "{{ config(materialized='table') }} select date '2024-01-01' as ts");
  project.model("through", "{{ config(event_time='ts') }} select * from {{ ref('base') }}");
  project.model("m", daily_config("batch_size='hour'") + "select * from {{ ref('through').render() }}");
  const Outcome outcome = project.sluice("run --now 2024-01-02");
  CHECK(outcome.exit == 2);
  CHECK(outcome.says("models/m.sql:1: event_time `ts` of m is DATE"));
  CHECK(project.session().list_tables({.schema = "analytics"}).empty());
}

TEST_CASE("dbt's own microbatch scenario runs the same batches") {
  OneColumn project{"TIMESTAMP", "['2020-01-01', '2020-01-02', '2020-01-03']", "begin='2020-01-01'"};
  const auto run_at = [&](const std::string& now) {
    project.succeed("run --now '" + now + "'");
    return ids(project.result_of("m")) + " = " + project.read("SELECT count(*) FROM analytics.m");
  };
  CHECK(run_at("2020-01-03 13:57") == "20200101 20200102 20200103 = 3");
  project.sql("INSERT INTO raw.t VALUES ('2020-01-04'), ('2020-01-05')");
  CHECK(run_at("2020-01-03 14:57") == "20200102 20200103 = 3");
  CHECK(run_at("2020-01-04 14:57") == "20200103 20200104 = 4");
  CHECK(run_at("2020-01-05 14:57") == "20200104 20200105 = 5");
}

TEST_CASE("an input with no time column does not multiply rows, and is pointed out") {
  TestProject project{embedded("duckdb"), "[sources.raw.t]"};
  project.model("m", daily_config() + "select * from {{ source('raw', 't') }}");
  project.sql("CREATE SCHEMA raw");
  project.sql("CREATE TABLE raw.t AS SELECT DATE '2024-01-01' + n::INT AS ts FROM range(3) t(n)");
  CHECK(project.succeed("run --now 2024-01-04").says("raw.t has no event_time"));
  CHECK(project.read("SELECT count(*) FROM analytics.m") == "3");
}

TEST_CASE("a filtered input works with an alias, without one, and joined to itself") {
  Events events;
  events.model("m", daily_config("per_batch=true") +
                        "select events.* from {{ source('raw', 'events') }}\n"
                        "join {{ source('raw', 'events') }} as b on b.id = events.id\n"
                        "join {{ source('raw', 'events') }} c on c.id = b.id -- the last line; a comment");
  events.succeed("run" + events.now);
  events.check_exact();
}

TEST_CASE("restating a day redoes the days of a rolling child that read it") {
  Events events{embedded("duckdb"), 20};
  events.model("through", "{{ config(event_time='ts') }} select * from {{ ref('m') }}");
  events.model("rolling", daily_config("reads={'through': '6 days'}") +
                              "select ts::date as ts, sum(sum(version)) over (order by ts::date range interval 6 days "
                              "preceding) as total from {{ ref('through') }} group by 1");
  events.load_then_change_source();
  const std::string one_day = " --event-time-start 2024-01-10 --event-time-end 2024-01-11" + events.now;
  const std::string week = "20240110 20240111 20240112 20240113 20240114 20240115 20240116";

  SECTION("in the same run") {
    CHECK(ids(events.succeed("plan --format json --select m+" + one_day).json().at("models").at(2)) == week);
    events.succeed("run --select m+" + one_day);
    CHECK(ids(events.result_of("rolling")) == week);
  }
  SECTION("in a later one") {
    events.succeed("run --select m" + one_day);
    CHECK(events.succeed("status" + events.now).says("stale  2024-01-10 to 2024-01-17"));
    events.succeed("run --select rolling" + events.now);
    CHECK(ids(events.result_of("rolling")) == week + " 20240119 20240120");
  }
  CHECK(events.read("SELECT total FROM analytics.rolling WHERE ts BETWEEN '2024-01-09' AND '2024-01-17' ORDER BY ts") ==
        "70 80 80 80 80 80 80 80 70");
  CHECK_FALSE(events.succeed("status" + events.now).says("stale"));
}

TEST_CASE("a child that read a parent in mid-run is stale for what the parent published afterwards") {
  Events events{embedded("snowflake"), 2};
  events.model("child", daily_config("lookback=0") + "select * from {{ ref('m') }}");
  events.load_then_change_source();
  events.sql("MOCK FAULT at=begin action=stall batch=20240101");
  auto parent = events.start(events.restate + " --select m --threads 1");
  events.sql("MOCK WAIT STALLED 1");
  events.succeed(events.restate + " --select child");
  events.sql("MOCK RELEASE");
  CHECK(parent.get().exit == 0);
  events.succeed("run --select child" + events.now);
  CHECK(events.read("SELECT version, count(*) FROM analytics.child GROUP BY 1") == "2,20");
}

TEST_CASE("a model that reads itself runs in order, and is redone from a restated day onwards") {
  Events events{embedded("snowflake"), 5};
  events.model("m",
               daily_config() +
                   "select ts::date as ts, sum(version) {% if is_incremental() %} + coalesce((select total from "
                   "{{ this }} where ts = '{{ model.batch.event_time_start }}'::timestamptz::date - 1), 0) {% endif %} "
                   "as total from {{ source('raw', 'events') }} group by 1");
  events.model("child", daily_config() + "select * from {{ ref('m') }}");
  const std::string totals = "SELECT total FROM analytics.child ORDER BY ts";
  events.succeed("run" + events.now);
  CHECK(events.result_of("m").at("mode") == "serial");
  CHECK(events.read(totals) == "10 20 30 40 50");

  events.sql("UPDATE raw.events SET version = 2 WHERE ts::DATE = '2024-01-02'");
  const std::string restate = "run --event-time-start 2024-01-02 --event-time-end 2024-01-03" + events.now;
  SECTION("at once") { events.succeed(restate); }
  SECTION("or after a failure, which stops it") {
    events.sql("MOCK FAULT at=evaluate batch=20240103");
    CHECK(events.sluice(restate).exit == 1);
    CHECK(ids(events.result_of("m"), "skipped") == "20240104 20240105");
    events.succeed(GENERATE(true, false) ? "retry" : "run" + events.now);
  }
  SECTION("or in a rebuild, where it reads the table being built") {
    events.succeed("run --full-refresh" + events.now);
  }
  CHECK(events.read(totals) == "10 30 40 50 60");
}

TEST_CASE("a model that reads itself before it exists is told how to start") {
  Events events;
  events.model("m", daily_config() + "select * from {{ source('raw', 'events') }} anti join {{ this }} using (id)");
  const Outcome outcome = events.sluice("run" + events.now);
  CHECK(outcome.exit == 1);
  CHECK(outcome.says("use `this` only inside {% if is_incremental() %}"));
}

TEST_CASE("hooks run once for the model, however many batches it has") {
  Events events{embedded("duckdb"), GENERATE(1, 4)};
  events.sql("CREATE TABLE raw.log (what TEXT, n INTEGER)");
  events.copy_with(
      "pre_hook=\"insert into raw.log values ('pre', 0)\", "
      "post_hook=\"insert into raw.log select 'post', count(*) from {{ this }}\"");
  events.succeed("run" + events.now);
  CHECK(events.read("SELECT * FROM raw.log ORDER BY n") == formatted("pre,0 post,{}", 10 * events.days));
}

TEST_CASE("a changed model is reported, and never silently loses a column or a digit") {
  Events events;
  events.load_then_change_source();
  SECTION("columns go by name") {
    events.copy_with("on_edit='forward'", "version::smallint as VERSION, ts, id");
    events.succeed("run" + events.now);
    CHECK(events.versions() == "1,60 2,20");
  }
  SECTION("a new, missing or wider column is refused until a rebuild") {
    const auto [columns, message] = GENERATE(table<std::string, std::string>({
        {"*, 1 as extra", "extra is new"},
        {"ts, version", "id is gone"},
        {"id, ts, version + 0.5 as version", "does not fit in INTEGER"},
    }));
    events.copy_with("", columns);
    const Outcome outcome = events.sluice("run" + events.now);
    CHECK(outcome.exit == 1);
    CHECK(outcome.says(message));
    CHECK(events.versions() == "1,80");
    events.succeed("run --full-refresh" + events.now);
    CHECK(events.read("SELECT count(*), min(version) >= 2 FROM analytics.m") == "80,true");
  }
}

TEST_CASE("a full refresh with --allow-erase keeps only its range, unless the model forbids it") {
  Events events;
  events.model("v", "select * from {{ ref('m') }}");
  events.load_then_change_source();
  const std::string refresh =
      "run -s m --full-refresh --allow-erase --event-time-start 2024-01-02 --event-time-end 2024-01-04";
  SECTION("allowed") {
    events.succeed(refresh);
    CHECK(events.read("SELECT version, count(*) FROM analytics.v GROUP BY 1") == "2,20");
    events.succeed("run" + events.now);
    events.check_exact();
  }
  SECTION("forbidden") {
    events.copy_with("full_refresh=false");
    CHECK(events.succeed(refresh).says("full_refresh = false"));
    CHECK(events.versions() == "1,60 2,20");
  }
  SECTION("with no batch in the range") {
    CHECK(events.sluice("run --full-refresh --event-time-start 2014-01-02 --event-time-end 2014-01-04").exit == 2);
    CHECK(events.versions() == "1,80");
  }
}

TEST_CASE("a table is not dropped for a view unless the user says so") {
  Events events;
  events.succeed("run" + events.now);
  events.model("m", "select 1 as one");
  CHECK(events.sluice("run").exit == 2);
  CHECK(events.versions() == "1,80");
  events.succeed("run --full-refresh");
  CHECK(events.read("SELECT * FROM analytics.m") == "1");
  events.copy_with("");
  events.succeed("run" + events.now);
  events.check_exact();
}

TEST_CASE("a table that was dropped, or built whole, is loaded again whatever its ledger said") {
  Events events;
  events.succeed("run" + events.now);
  if (GENERATE(true, false)) {
    events.sql("DROP TABLE analytics.m");
  } else {
    events.model("m", "{{ config(materialized='table') }} select * from {{ source('raw', 'events') }} limit 3");
    events.succeed("run");
    events.copy_with("");
  }
  events.succeed("run" + events.now);
  events.check_exact();
}

TEST_CASE("the ledger is compacted without forgetting, and a newer format is refused") {
  Events events;
  events.copy_with("batch_size='30 minutes', lookback=0");
  events.succeed("run --mode staged" + events.now);
  const std::string loads = "SELECT count(*) FROM analytics.sluice_ledger WHERE entry_kind = 'publication'";
  CHECK(events.read(loads) == "384");
  events.succeed("run" + events.now);
  CHECK(events.read(loads) == "1");  // The checkpoint has the others.
  events.check_exact();

  events.sql("UPDATE analytics.sluice_ledger SET format_version = 99");
  const Outcome outcome = events.sluice("run" + events.now);
  CHECK(outcome.exit == 1);
  CHECK(outcome.says("format version 99"));
}

TEST_CASE("awkward names and values stay text") {
  TestProject project{embedded("duckdb", "schema = 'my \"schema'")};
  project.model("m", daily_config("alias=\"it's; a table\", event_time='the day'") +
                         "select date '2024-01-01' as \"the day\", '{{ var('who', '') }}' as \"a\"\"b\"");
  project.succeed(R"(run --mode staged --now 2024-01-03 --vars "who=O\'Brien")");
  CHECK(project.read(R"(SELECT * FROM "my ""schema"."it's; a table")") == "2024-01-01,O'Brien");
}

}  // namespace sluice::testing
