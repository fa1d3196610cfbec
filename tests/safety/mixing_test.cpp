// Batches give the rows of the same SQL run whole, or the model is refused.

#include "tests/safety/checks.hpp"

namespace sluice::testing {
namespace {

std::string as_model(const std::string& sql) {
  return replace_all(replace_all(sql, "raw.events", "{{ source('raw', 'events') }}"), "raw.users",
                     "{{ source('raw', 'users') }}");
}

class WithUsers : public Events {
 public:
  WithUsers() {
    sql("CREATE TABLE raw.users AS SELECT id AS user_id, TIMESTAMP '2024-01-01' + to_days(id::INT % 3) AS ts, ts::date "
        "AS born FROM raw.events");
    configure("[sources.raw.users]\nevent_time = 'ts'\n");
  }
};

}  // namespace

TEST_CASE("SQL that mixes windows is refused by its clause, unless it is meant for each batch") {
  const auto [sql, clause] = GENERATE(table<std::string, std::string>({
      {"select ts, sum(id) over (order by ts) as total from raw.events", "sum() OVER"},
      {"select version, min(ts) as ts from raw.events group by version", "GROUP BY"},
      {"select * from raw.events order by id desc limit 5", "LIMIT"},
      {"select e.* from raw.events e join raw.users u on u.user_id = e.id", "JOIN"},
      {"select * from raw.events where id > (select avg(id) from raw.events)", "a subquery"},
      {"with t as (select distinct on (version) * from raw.events) select * from t", "DISTINCT ON"},
      {"select ts, rank() over (partition by date_trunc('month', ts) order by id) as r from raw.events", "rank() OVER"},
      {"select ts, sum(id) over (partition by year(ts), month(ts) order by ts) as n from raw.events", "sum() OVER"},
      {"select ts, sum(id) over (partition by (ts - interval 12 hour)::date) as n from raw.events", "sum() OVER"},
      {"select min(ts) as ts, strftime(ts, '%Y-%m') as m from raw.events group by 2", "GROUP BY"},
      {"from raw.events select ts, sum(id) over (order by ts) as total", "sum() OVER"},
      {"select e.* from raw.events e join raw.users u on u.ts + interval 1 day = e.ts", "JOIN"},
      {"select e.* from raw.events e join raw.users u on u.user_id = e.id and u.born = e.ts::date", "JOIN"},
      {"select z as ts, sum(id) over (partition by ts) as n from (select id, ts as z, id % 2 as ts from raw.events)",
       "sum() OVER"},
  }));
  CAPTURE(sql);
  WithUsers events;
  events.model("m", daily_config() + as_model(sql));
  CHECK(events.sluice("run" + events.now).says(formatted("its SQL has {},", clause)));
  CHECK(events.read("SELECT count(*) FROM duckdb_tables() WHERE table_name = 'm'") == "0");
  events.model("m", daily_config("per_batch=true") + as_model(sql));
  events.succeed("run" + events.now);
}

TEST_CASE("SQL that keeps windows apart loads the rows that it gives whole") {
  const std::string sql = GENERATE(
      "select ts, rank() over (partition by cast(ts as date) order by id) as r from raw.events",
      "select min(ts) as ts, count(*) as n from raw.events group by date_trunc('hour', ts), version",
      "select ts::date as ts, ts::date as day, rank() over (partition by day order by id) as r from raw.events",
      "select events.ts, user_id from raw.events join raw.users on users.ts::date = events.ts::date",
      "select time_bucket(interval 6 hour, ts) as ts, count(*) as n from raw.events group by 1",
      "select d::date as ts, n from (select strftime(ts, '%Y-%m-%d') as d, count(*) as n from raw.events group by d)",
      "select coalesce(e.ts, u.ts) as ts, count(*) as n from raw.events e full join raw.users u on u.ts = e.ts group "
      "by 1",
      "select ts, count(*) as n from (select ts from raw.events union all select ts from raw.users) group by all",
      "select * from raw.events e where exists (select 1 from raw.users u where u.ts = e.ts)");
  CAPTURE(sql);
  WithUsers events;
  events.model("m", daily_config() + as_model(sql));
  events.succeed("run" + events.now);
  check_rows(events, "m", sql);
}

TEST_CASE("a week is a key only where the windows begin on Mondays") {
  const auto [size, is_refused] =
      GENERATE(table<std::string, bool>({{"batch_size='week'", false},
                                         {"batch_size='14 days'", false},
                                         {"batch_size='10 days'", true},
                                         {"batch_size='week', week_start='sunday'", true}}));
  CAPTURE(size);
  Events events{embedded("duckdb"), 21};
  const std::string sql = "select ts, sum(id) over (partition by date_trunc('week', ts)) as n from raw.events";
  events.model("m", daily_config(size) + as_model(sql));
  CHECK(events.sluice("run" + events.now).says("its SQL has sum() OVER") == is_refused);
  if (!is_refused) check_rows(events, "m", sql);
}

TEST_CASE("SQL that mixes partitions is refused too") {
  Events events;
  events.configure("partition_key = 'version'\n");
  events.sql("UPDATE raw.events SET version = id % 3");
  const std::string config =
      "{{ config(materialized='incremental', incremental_strategy='partition', partition_key='version') }}";
  events.model("m", config + as_model("select version, rank() over (order by id) as r from raw.events"));
  CHECK(events.sluice("run").says("its SQL has rank() OVER, which puts together rows of different partitions"));
  const std::string keyed = "select version, rank() over (partition by version order by id) as r from raw.events";
  events.model("m", config + as_model(keyed));
  events.succeed("run");
  check_rows(events, "m", keyed);
}

TEST_CASE("a model may group by another column that holds its input's day") {
  Events events;
  events.sql("ALTER TABLE raw.events ADD day DATE; UPDATE raw.events SET day = ts::date");
  const std::string sql = "select day as ts, count(*) as n from raw.events group by day";
  events.model("m", daily_config() + as_model(sql));
  events.succeed("run" + events.now);
  check_rows(events, "m", sql);
  events.sql("UPDATE raw.events SET day = day + 1 WHERE id = 25");
  CHECK(events.sluice(events.restate).exit == 1);
}

TEST_CASE("`reads` and .render() cure SQL that looks into other windows") {
  WithUsers events;
  const std::string rolling =
      "select ts, sum(id) over (order by ts range interval 1 day preceding) as total from raw.events";
  const std::string joined = "select e.* from raw.events e join raw.users u on u.user_id = e.id";
  events.model("m", daily_config("reads={'events': '1 day'}") + as_model(rolling));
  events.model("joined", daily_config() + replace_all(as_model(joined), "'users')", "'users').render()"));
  events.succeed("run" + events.now);
  check_rows(events, "m", rolling);
  check_rows(events, "joined", joined);
}

TEST_CASE("a batch is split for spool only where that gives the same rows") {
  const auto [sql, may_split] = GENERATE(table<std::string, bool>({
      {"select ts::date as ts, id, sum(version) as n from raw.events group by 1, 2", true},
      {"select ts, id, sum(version) over (partition by ts::date) as n from raw.events", false},
      {"select ts::date as ts, count(id) as n from raw.events group by 1", false},
      {"select distinct ts::date as ts from raw.events where id >= 0", false},
  }));
  CAPTURE(sql);
  Events events{embedded("teradata", "spool_rows = 8"), 2};
  events.model("m", daily_config("split_by='id'") + as_model(sql));
  const Outcome outcome = events.sluice("run" + events.now);
  CHECK((outcome.exit == 0 || (!may_split && outcome.says("might give other rows"))));
  if (outcome.exit == 0) check_rows(events, "m", sql);
}

}  // namespace sluice::testing
