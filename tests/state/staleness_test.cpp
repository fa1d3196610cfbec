// A restated window reaches its readers, or they say that it may not have.

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

constexpr auto from_m = "select * from {{ ref('m') }}";

std::string timed(const std::string& config) { return "{{ config(event_time='ts', " + config + ") }}"; }

/// `child` reads `link`, which reads `m`.
class Chain : public Events {
 public:
  explicit Chain(const std::string& link, const std::string& child_config = "") : Events{embedded("none")} {
    model("bare", from_m);
    model("link", link);
    model("child", daily_config(child_config) + "select * from {{ ref('link') }}");
    succeed("run" + now);
  }

  void restate_third_day() {
    sql("UPDATE raw.events SET version = version + 1 WHERE ts::date = '2024-01-03'");
    succeed("run --select m --event-time-start 2024-01-03 --event-time-end 2024-01-04" + now);
  }
  bool child_is_right() {
    return read("FROM analytics.child ORDER BY ALL") == read("FROM analytics.link ORDER BY ALL");
  }
  /// A plain run that must fail, and name its cure.
  [[nodiscard]] Outcome refused_run(const std::string& flags = "") const {
    Outcome outcome = sluice("run" + flags + now);
    CHECK(outcome.exit == 1);
    return outcome;
  }
  /// Runs the command that a failure names.
  void cure(const Outcome& failed) const {
    const std::size_t start = failed.out.find("`sluice run") + 8;
    succeed(failed.out.substr(start, failed.out.find('`', start) - start));
  }
};

TEST_CASE("a restated window makes exactly its readers stale, where the SQL between keeps rows in their time") {
  const auto [link, stale] = GENERATE(table<std::string, std::string>({
      {timed("materialized='table'") + from_m, "20240103"},
      {timed("materialized='view'") + "select * from {{ ref('bare') }}", "20240103"},
      {timed("materialized='table'") + "with a as (select ts as at, version from {{ ref('bare') }}) "
                                       "select cast(a.at as date) as ts, sum(version) as n from a group by 1",
       "20240103"},
      {timed("materialized='view'") +
           "select date_trunc('month', ts) ts, sum(version) n from {{ ref('m') }} group by 1",
       "20240101 20240102 20240103"},
  }));
  CAPTURE(link);
  Chain chain{link};
  chain.restate_third_day();
  CHECK_FALSE(chain.succeed("run" + chain.now).says("cannot tell"));
  CHECK(ids(chain.result_of("child")).starts_with(stale));
  if (!link.contains("month")) CHECK(ids(chain.result_of("child")) == stale + " 20240107 20240108");
  CHECK(chain.child_is_right());
}

TEST_CASE("a reader behind a table is stale only once the table has taken the restatement in") {
  Chain chain{timed("materialized='table'") + from_m};
  chain.restate_third_day();
  chain.succeed("run --select child --event-time-start 2024-01-03 --event-time-end 2024-01-04" + chain.now);
  CHECK(chain.status_of("child").at("stale").empty());
  chain.succeed("run --select link");
  CHECK(days_in(chain.status_of("child").at("stale")).starts_with("0103-0104"));
  chain.succeed("run" + chain.now);
  CHECK(chain.child_is_right());
}

TEST_CASE("where SQL carries a restatement to other days, the windows that differ are reloaded") {
  const std::string running = "select ts, sum(version) over (order by ts) as n from {{ ref('m') }}";
  Chain chain{timed(GENERATE("materialized='table'", "materialized='view'")) + running};
  chain.model("last", daily_config() + "select * from {{ ref('child') }}");
  chain.succeed("run" + chain.now);
  for (int round = 0; round < 2; ++round) {
    chain.restate_third_day();
    chain.succeed("run --select link");
    CHECK(chain.status_of("child").contains("doubt"));
    REQUIRE_FALSE(chain.child_is_right());
    chain.succeed("run" + chain.now);
    CHECK(chain.child_is_right());
    CHECK(chain.result_of("child").at("rows") == 60);
    CHECK(ids(chain.result_of("last")).starts_with("20240103"));
    CHECK(chain.read("FROM analytics.last ORDER BY ALL") == chain.read("FROM analytics.link ORDER BY ALL"));
    CHECK_FALSE(chain.status_of("child").contains("doubt"));
  }
  chain.succeed("run" + chain.now);
  CHECK(ids(chain.result_of("child")) == "20240107 20240108");
}

TEST_CASE("a merge or an append that picks only new rows is in doubt, and its cure reaches its readers") {
  Chain chain{timed(GENERATE("materialized='incremental', incremental_strategy='append'",
                             "materialized='incremental', incremental_strategy='merge', unique_key='id'")) +
              from_m + " {% if is_incremental() %} where ts > (select max(ts) from {{ this }}) {% endif %}"};
  chain.restate_third_day();
  chain.cure(chain.refused_run());
  chain.succeed("run" + chain.now);
  CHECK(chain.read("SELECT count(*) FROM analytics.child WHERE version = 2") == "10");
  CHECK_FALSE(chain.succeed("run" + chain.now).says("cannot tell"));
}

TEST_CASE("an edited merge, which rewrites old rows, reaches its readers") {
  const std::string merge =
      timed("materialized='incremental', incremental_strategy='merge', unique_key='id', on_edit='forward'");
  Chain chain{merge + from_m};
  chain.model("link", merge + "select * replace (version + 1 as version) from {{ ref('m') }}");
  chain.succeed("run" + chain.now);
  CHECK(chain.child_is_right());
  CHECK_FALSE(chain.succeed("run" + chain.now).says("cannot tell"));
}

TEST_CASE("an edited merge or append fails until it is rebuilt or accepted") {
  const std::string config =
      timed(GENERATE("materialized='incremental', incremental_strategy='append'",
                     "materialized='incremental', incremental_strategy='merge', unique_key='id'"));
  const std::string cure = GENERATE("run --full-refresh --select link", "adopt --accept --select link");
  const std::string only_new = " {% if is_incremental() %} where ts > (select max(ts) from {{ this }}) {% endif %}";
  Chain chain{config + from_m + only_new};
  chain.succeed("run --select link");
  chain.model("link", config + "select * replace (version + 1 as version) from {{ ref('m') }}" + only_new);
  for (int run = 0; run < 2; ++run) CHECK(chain.refused_run(" --select link").says("definition has changed"));
  chain.succeed(cure);
  chain.succeed("run --select link");
}

TEST_CASE("the lookback reaches the window that a source's new rows are rounded down to") {
  Events events;
  events.model("monthly",
               timed(GENERATE("materialized='view'", "materialized='table'")) +
                   "select date_trunc('month', ts) as ts, count(*) as n from {{ source('raw', 'events') }} group by 1");
  events.model("m", daily_config() + "select * from {{ ref('monthly') }}");
  events.succeed("run --now 2024-01-20");
  events.sql("INSERT INTO raw.events SELECT * REPLACE (timestamp '2024-01-20 01:00' AS ts) FROM raw.events LIMIT 1");
  events.succeed("run --now 2024-01-21");
  CHECK(events.read("SELECT n FROM analytics.m") == events.read("SELECT count(*) FROM raw.events"));
}

TEST_CASE("a restated partition of a model or a recipe reaches its readers") {
  Events events;
  events.configure("partition_key = 'version'");
  if (GENERATE(true, false)) {
    events.configure("[recipes.parts]\nsource = 'raw.events'\nsteps = [{ filter = 'id >= 0' }]");
  } else {
    events.model("parts",
                 "{{ config(materialized='incremental', incremental_strategy='partition', partition_key='version') }}"
                 "select * from {{ source('raw', 'events') }}");
  }
  events.model("m", daily_config() + "select * from {{ ref('parts').render() }}");
  events.succeed("run" + events.now);
  CHECK_FALSE(events.succeed("run" + events.now).says("cannot tell"));
  events.sql("UPDATE raw.events SET id = id + 1000 WHERE id = 3");
  events.succeed("run --select parts --partition 1");
  events.succeed("run" + events.now);
  CHECK(events.read("SELECT max(id) FROM analytics.m") == "1003");
}

TEST_CASE("a --partition run that partly fails still makes its children stale") {
  Events events{embedded("none")};
  events.sql("ALTER TABLE raw.events ADD COLUMN kind INTEGER; UPDATE raw.events SET kind = id % 2");
  events.configure("partition_key = 'kind'");
  events.copy_with("incremental_strategy='partition', partition_key='kind'");
  events.model("child", daily_config() + from_m);
  events.load_then_change_source();
  events.sql("MOCK FAULT at=evaluate skip=1");
  CHECK(events
            .sluice(
                "run --partition 0 --partition 1 --threads 1 --event-time-start 2024-01-02 --event-time-end 2024-01-03")
            .exit == 1);
  CHECK(days_in(events.status_of("child").at("stale")) == "0102-0103");
}

TEST_CASE("a parent that changes kind, or loses windows, still reaches its child") {
  Chain chain{timed("materialized='table'") + "select * from {{ source('raw', 'events') }}"};
  chain.sql("UPDATE raw.events SET version = 2");
  chain.model("link", daily_config() + "select * from {{ source('raw', 'events') }}");
  chain.succeed("run" + chain.now);
  CHECK(chain.child_is_right());

  chain.model("link", daily_config("begin='2024-01-04'") + "select * from {{ source('raw', 'events') }}");
  chain.succeed("run --select link --full-refresh" + chain.now);
  chain.succeed("run" + chain.now);
  CHECK(chain.read("SELECT count(*) FROM analytics.child") == "80");
  chain.succeed("run --allow-erase" + chain.now);
  CHECK(chain.read("SELECT count(*) FROM analytics.child") == "50");

  chain.model("link", timed("materialized='table'") + "select * from {{ source('raw', 'events') }}");
  chain.succeed("run" + chain.now);
  CHECK(chain.child_is_right());
}

TEST_CASE("status and the report show the ranges that an older definition built") {
  Chain chain{timed("materialized='view'") + "select * from {{ source('raw', 'events') }}"};
  SECTION("a view that it reads through") {
    chain.model("link", timed("materialized='view'") + "select * from {{ source('raw', 'events') }} where id > 3");
  }
  SECTION("its source") {
    chain.sql("CREATE TABLE raw.other AS FROM raw.events");
    chain.configure("identifier = 'other'");
  }
  SECTION("its batch size") {
    chain.model("child", daily_config("batch_size='12 hours', lookback=3") + "select * from {{ ref('link') }}");
  }
  CHECK(chain.refused_run(" --select link child").says("definition has changed"));
  CHECK(days_in(chain.status_of("child").at("outdated")) == "0101-0109");
  CHECK(chain.succeed("status" + chain.now).says("earlier definition: 2024-01-01 to 2024-01-09"));
  chain.succeed("report" + chain.now);
  CHECK(chain.folder().read("target/report.html").contains("2024-01-01 to 2024-01-09"));
  chain.succeed("adopt --accept --select child");
  CHECK(chain.status_of("child").at("outdated").empty());
}

TEST_CASE("a change of zone is refused until the table is rebuilt") {
  Events events;
  events.succeed("run" + events.now);
  events.folder().write("sluice.toml", replace_all(events.folder().read("sluice.toml"), "[project]",
                                                   "[project]\ntimezone = 'Asia/Tokyo'"));
  const Outcome refused = events.sluice("run" + events.now);
  CHECK(refused.exit == 2);
  CHECK(refused.says("`sluice run --select m --full-refresh" + events.now + "`"));
  events.succeed("run --select m --full-refresh" + events.now);
  events.succeed("run" + events.now);
  events.check_exact();
}

}  // namespace
}  // namespace sluice::testing
