// Runs that meet in one model.

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

constexpr auto first_half = " --event-time-start 2024-01-01 --event-time-end 2024-01-05";

/// A run that has claimed its batches, and is held before it loads the first.
class Held {
 public:
  Held(Events& events, const std::string& command_line, const std::string& where = "") : events_{events} {
    events.sql("MOCK FAULT at=evaluate action=stall " + where);
    run_ = events.start(command_line + " --threads 1");
    events.sql("MOCK WAIT STALLED 1");
  }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() {
    if (run_.valid()) finish();
  }

  Outcome finish() {
    events_.sql("MOCK RELEASE");
    return run_.get();
  }

 private:
  Events& events_;
  std::future<Outcome> run_;
};

void add_day(Events& events, int day, int version = 2) {
  events.sql(formatted("INSERT INTO raw.events VALUES ({0}00, TIMESTAMP '2024-01-{0:02} 12:00', {1})", day, version));
}

void partition_by_kind(Events& events) {
  events.sql("ALTER TABLE raw.events ADD COLUMN kind VARCHAR; UPDATE raw.events SET kind = 'k' || id % 8");
  events.configure("partition_key = 'kind'");
  events.model("m",
               "{{ config(materialized='incremental', incremental_strategy='partition', partition_key='kind') }}"
               "select * from {{ source('raw', 'events') }}");
}

TEST_CASE("runs on disjoint windows proceed together, and one that overlaps is turned away") {
  Events events{embedded("none")};
  events.load_then_change_source();
  Held first{events, "run" + (first_half + events.now)};
  CHECK(days_in(events.status_of("m").at("claims").at(0).at("windows")) == "0101-0105");

  events.succeed("run --event-time-start 2024-01-05" + events.now);
  CHECK(events.versions() == "1,40 2,40");
  const Outcome overlapping = events.sluice("run --event-time-start 2024-01-04" + events.now);
  CHECK(overlapping.exit == 1);
  CHECK(overlapping.says("another run holds this model's batches"));
  CHECK(first.finish().exit == 0);
  events.check_exact();
}

TEST_CASE("--wait waits for the other run, but only so long") {
  Events events{embedded("none")};
  events.load_then_change_source();
  Held first{events, "run" + (first_half + events.now)};
  CHECK(events.sluice(events.restate + " --wait 1s").exit == 1);
  CHECK(events.sluice(events.restate + " --wait soon").says("write it as 90s"));

  // Its second look at the ledger shows that it has begun to wait.
  events.sql("MOCK FAULT at=read node='model.test.m' sql=entry_kind skip=1 action=stall");
  auto waiting = events.start(events.restate + " --wait 10m");
  events.sql("MOCK WAIT STALLED 2");
  CHECK(first.finish().exit == 0);
  CHECK(waiting.get().exit == 0);
  events.check_exact();
}

TEST_CASE("a model that picks only new rows waits while another run fills its input's gaps") {
  Events events{embedded("none")};
  events.model("newer",
               "{{ config(materialized='incremental', incremental_strategy='append') }} select * from {{ ref('m') }} "
               "{% if is_incremental() %} where ts > (select max(ts) from {{ this }}) {% endif %}");
  const bool exists = GENERATE(false, true);
  if (exists) events.succeed("run --event-time-end 2024-01-02" + events.now);
  Held backfill{events, "run --select m --event-time-start 2024-01-02 --event-time-end 2024-01-05" + events.now};
  const Outcome beside = events.sluice("run" + events.now);
  CHECK(beside.exit == (exists ? 0 : 1));
  CHECK(beside.says(exists ? "leaves the model to another run" : "it would pass over rows"));
  CHECK(backfill.finish().exit == 0);
  events.succeed((exists ? "run" : "run --select newer") + events.now);
  CHECK(events.read("SELECT count(*), count(DISTINCT id) FROM analytics.newer") == "80,80");
}

TEST_CASE("runs on disjoint partitions proceed together") {
  Events events{embedded("none")};
  partition_by_kind(events);
  events.load_then_change_source();
  Held first{events, "run --partition k1"};
  events.succeed("run --partition k2");
  CHECK(events.sluice("run --partition k1 --partition k3").exit == 1);
  CHECK(events.succeed("run").says("leaves the model to another run"));
  CHECK(first.finish().exit == 0);
  CHECK(events.versions() == "1,60 2,20");
}

TEST_CASE("a plain run beside a backfill loads the new windows and its children's, and leaves the rest") {
  Events events{embedded("none")};
  events.model("child", daily_config() + "select * from {{ ref('m') }}");
  events.model("total", "{{ config(materialized='table') }} select count(*) as n from {{ ref('child') }}");
  events.load_then_change_source();
  Held backfill{events, "run" + (first_half + events.now), "batch=20240103"};
  add_day(events, 9);

  const Outcome plain = events.succeed("run --now 2024-01-10");
  CHECK(plain.says("leaves 2 batches to another run"));
  CHECK(ids(events.result_of("m")) == "20240108 20240109");
  CHECK(ids(events.result_of("child")) == "20240108 20240109");
  CHECK(events.read("FROM analytics.total") == "81");

  CHECK(backfill.finish().exit == 0);
  CHECK(events.read("FROM analytics.child ORDER BY id") == events.read("FROM analytics.m ORDER BY id"));
  events.succeed("run --now 2024-01-10");
  CHECK(ids(events.result_of("child")) == "20240108 20240109");
}

TEST_CASE("a plain run beside a first load leaves its children's and grandchildren's history too") {
  Events events{embedded("none")};
  events.model("child", daily_config() + "select * from {{ ref('m') }}");
  events.model("grandchild", daily_config() + "select * from {{ ref('child') }}");
  Held backfill{events, "run" + (first_half + events.now)};
  events.succeed("run" + events.now);
  CHECK(ids(events.result_of("grandchild")) == "20240105 20240106 20240107 20240108");
  CHECK(backfill.finish().exit == 0);
  CHECK(events.read("SELECT count(*) FROM analytics.grandchild") == "80");
}

TEST_CASE("plain runs keep the table current during a rebuild, which catches up before it swaps") {
  Events events{embedded(GENERATE("none", "snowflake"))};
  events.load_then_change_source();
  Held rebuild{events, "run --full-refresh" + events.now, "batch=20240108"};
  add_day(events, 9);
  events.sql("UPDATE raw.events SET version = 3 WHERE ts::date = '2024-01-02'");
  CHECK_FALSE(events.succeed("run --now 2024-01-10").says("unfinished"));
  events.succeed("run --event-time-start 2024-01-02 --event-time-end 2024-01-03");
  CHECK(events.versions() == "1,60 2,11 3,10");
  CHECK(events.sluice("run --full-refresh" + events.now).exit == 1);

  CHECK(rebuild.finish().exit == 0);
  events.check_exact();
  CHECK(days_in(events.status_of("m").at("done")) == "0101-0108");
  CHECK(days_in(events.status_of("m").at("open")) == "0108-0110");
}

TEST_CASE("shards take equal shares that together are the whole, at the same time") {
  Events events{embedded(GENERATE("none", "snowflake", "teradata")), 9};
  const bool by_partition = GENERATE(false, true);
  if (by_partition) partition_by_kind(events);
  for (const int version : {1, 2}) {
    events.sql(formatted("UPDATE raw.events SET version = {}", version));
    std::vector<std::future<Outcome>> shards;
    for (const int shard : {1, 2, 3})
      shards.push_back(events.start(formatted("{} --shard {}/3 --format json", events.restate, shard)));
    std::set<std::string> batches;
    for (auto& shard : shards) {
      const Outcome outcome = shard.get();
      INFO(outcome.all());
      REQUIRE(outcome.exit == 0);
      const nlohmann::json own = outcome.json().at("models").at(0).at("batches");
      if (!by_partition) CHECK(own.size() == 3);
      for (const nlohmann::json& batch : own) CHECK(batches.insert(batch.at("id").get<std::string>()).second);
    }
    CHECK(batches.size() == (by_partition ? 8 : 9));
    CHECK(events.versions() == formatted("{},90", version));
  }
  CHECK(events.scratch_tables().empty());
}

TEST_CASE("a shard builds the tables that it reads, and leaves what reads other shards for later") {
  Events events;
  events.model("staged",
               "{{ config(materialized='table', event_time='ts') }} select * from {{ source('raw', 'events') }}");
  events.model("m", daily_config() + "select * from {{ ref('staged') }}");
  events.model("child", daily_config() + "select * from {{ ref('m') }}");
  events.model("rolling", daily_config("reads={'m': '1 day'}") + "select * from {{ ref('m') }}");
  events.model("total", "{{ config(materialized='table') }} select count(*) as n from {{ ref('child') }}");
  CHECK(events.succeed("run --shard 2/2" + events.now).says("run `sluice run --select rolling total --now"));
  CHECK(events.read("SELECT count(*) FROM analytics.child") == "40");
  events.succeed("run --shard 1/2" + events.now);
  events.succeed("run --select rolling total" + events.now);
  CHECK(events.read("SELECT n, (SELECT count(*) FROM analytics.rolling) FROM analytics.total") == "80,80");

  for (const std::string wrong : {"0/2", "3/2", "2", "1/0", "a/b", "1/2 --full-refresh"}) {
    CHECK(events.sluice("run --shard " + wrong).exit == 2);
  }
}

TEST_CASE("a lease from another host lasts until the server's clock says that it is old") {
  Events events{embedded("none"), 1};
  events.load_then_change_source();
  events.kill_at("at=evaluate action=kill", events.restate);
  events.sql(
      "UPDATE analytics.sluice_lease_1 SET lease_owner = split_part(lease_owner, ' ', 1) || ' far-away 7 other-boot "
      "1'");
  CHECK(events.sluice(events.restate).says("process 7 on far-away"));
  events.sql("UPDATE analytics.sluice_lease_1 SET renewed_ms = renewed_ms - 301000");
  CHECK(events.succeed(events.restate).says("taking over"));
  events.check_exact();
}

TEST_CASE("the lease of a run with one session does not run out, since a long query keeps it from being renewed") {
  Events events{embedded("none", "capabilities.max_sessions = 1"), 1};
  Held first{events, events.restate};
  events.sql("UPDATE analytics.sluice_lease_1 SET renewed_ms = 0");
  CHECK(events.sluice(events.restate).exit == 1);
  CHECK(first.finish().exit == 0);
}

TEST_CASE("a run that has lost its lease stops, even within a query") {
  Events events{embedded("none", "lease_seconds = 1")};
  events.sql("MOCK FAULT at=evaluate action=stall");
  auto run = events.start(events.restate + " --threads 1");
  events.sql("MOCK WAIT STALLED 1");
  events.succeed("unlock");
  CHECK(run.get().exit == 1);
  CHECK(events.read("SELECT count(*) FROM analytics.m") == "0");
}

TEST_CASE("a run that stalls at the gate is overtaken, and then sees the other's claim") {
  Events events{embedded("none", "lease_seconds = 1")};
  events.model("m", "{{ config(materialized='incremental', incremental_strategy='append') }} select 1 as version");
  events.succeed("run");
  events.sql("MOCK FAULT at=lease sql=holder action=stall");
  auto overtaken = events.start("run");
  events.sql("MOCK WAIT STALLED 1");
  events.succeed("run");
  events.sql("MOCK RELEASE");
  CHECK(overtaken.get().exit == 0);
  CHECK(events.versions() == "1,3");
  // Its first grant was never recorded, and its second came after the other's.
  CHECK(events.read("SELECT count(*) FROM analytics.sluice_ledger WHERE entry_kind = 'claim'") == "3");
}

TEST_CASE("a stalled run's swap does not overwrite a newer table") {
  Events events{embedded("snowflake"), 1};
  events.model("m", "{{ config(materialized='table') }} select * from {{ source('raw', 'events') }}");
  // A plain table has no swap. Its one statement reads the inputs as they are when it arrives.
  const bool is_plain = GENERATE(false, true);
  if (!is_plain) events.configure("[models.m]\naudits.not_null = ['id']");
  events.succeed("run");
  events.sql(formatted("MOCK FAULT at={} sql=REPLACE action=stall", is_plain ? "stage" : "define"));
  auto stalled = events.start("run");
  events.sql("MOCK WAIT STALLED 1");
  events.sql("UPDATE raw.events SET version = 2");
  events.succeed("unlock");
  events.succeed("run");
  events.sql("MOCK RELEASE");
  CHECK(stalled.get().exit == 1);
  CHECK(events.versions() == "2,10");
}

}  // namespace
}  // namespace sluice::testing
