// Whole runs on a real server, with its own row locks and with Snowflake's lock rule.

#include <csignal>

#include <catch2/generators/catch_generators.hpp>
#include <nlohmann/json.hpp>

#include "tests/plugins/postgres/database.hpp"

namespace sluice::testing {
namespace {

using Locks = PostgresServer::Locks;

const std::string now = " --now 2024-01-09";
const std::string restate = "run --threads 4 --event-time-start 2024-01-01" + now;

/// Model `m` copies raw.events, which has ten rows a day for eight days. Its query waits while a test holds the gate.
class PostgresEvents : public OnPostgres {
 public:
  explicit PostgresEvents(Locks locks = Locks::rows) : OnPostgres{locks, "[sources.raw.events]\nevent_time = 'ts'"} {
    if (locks == Locks::tables) configure("[connections.main.capabilities]\ndelete_lock = 'table'");
    sql("CREATE SCHEMA raw; CREATE TABLE raw.events AS SELECT n AS id, "
        "timestamptz '2024-01-01' + n * interval '144 minutes' AS ts, 1 AS version FROM generate_series(0, 79) n");
    model("m", R"({{ config(materialized='incremental', incremental_strategy='microbatch', event_time='ts',
                            batch_size='day', begin='2024-01-01') }}
                  select * from {{ source('raw', 'events') }} where pg_advisory_xact_lock_shared(0, 0) is not null)");
  }

  void load_then_change_source() {
    succeed("run" + now);
    sql("UPDATE raw.events SET version = 2");
  }

  void close_gate() {
    gate_ = open();
    gate_->execute("SELECT pg_advisory_lock(0, 0)");
  }
  void open_gate() { gate_.reset(); }

  void check_exact() {
    CHECK(read("SELECT * FROM analytics.m ORDER BY id") == read("SELECT * FROM raw.events ORDER BY id"));
    CHECK(succeed("status --format json" + now).json().at("models").at(0).at("missing").empty());
    CHECK(scratch_tables().empty());
  }

 private:
  std::unique_ptr<Session> gate_;
};

}  // namespace

TEST_CASE("every mode gives the source's rows, and all but delete-first hide their work from a reader") {
  const Locks locks = GENERATE(Locks::rows, Locks::tables);
  PostgresEvents events{locks};
  events.succeed("run --threads 4" + now);
  CHECK(events.result_of("m").at("mode") == "insert-only");
  events.check_exact();
  CHECK(events.succeed("plan --format json" + restate.substr(3)).json().at("models").at(0).at("mode") ==
        (locks == Locks::rows ? "concurrent" : "staged"));

  for (const std::string flag :
       {"--mode serial", "--mode concurrent", "--mode staged", "--full-refresh", "--mode delete-first"}) {
    CAPTURE(flag);
    events.sql("UPDATE raw.events SET version = version + 1");
    Poller reader{events.open(), {"SELECT count(*) FROM analytics.m"}};
    events.succeed(formatted("{} {}", restate, flag));
    if (!flag.contains("delete-first")) CHECK(reader.stop() == std::set<std::string>{"80"});
    events.check_exact();
  }
}

TEST_CASE("under table locks, staged batches are evaluated at the same time") {
  PostgresEvents events{Locks::tables};
  events.load_then_change_source();
  events.close_gate();
  auto run = events.start(restate);
  events.wait_until("(SELECT count(*) FROM pg_locks WHERE NOT granted AND objid = 0) = 4");
  events.open_gate();
  CHECK(run.get().exit == 0);
  events.check_exact();
}

TEST_CASE("of two runs that start together on an empty database, one loads the rows and the other says so") {
  PostgresEvents events{GENERATE(Locks::rows, Locks::tables)};
  events.close_gate();
  std::array runs{events.start(restate), events.start(restate)};
  // The gate holds the winner, so the loser must end first.
  std::size_t loser = 0;
  while (runs.at(loser).wait_for(std::chrono::milliseconds{10}) != std::future_status::ready) loser = 1 - loser;
  events.open_gate();
  const Outcome lost = runs.at(loser).get();
  INFO(lost.all());
  CHECK(lost.exit == 1);
  CHECK(lost.says("another run"));
  CHECK(runs.at(1 - loser).get().exit == 0);
  events.check_exact();
}

TEST_CASE("the next run ends a killed run's sessions, which still hold its locks") {
  PostgresEvents events;
  events.load_then_change_source();
  events.close_gate();
  Process killed = events.spawn(restate);
  events.wait_for_waiters(4);
  const std::string sessions = events.read("SELECT string_agg(pid::text, ', ') FROM pg_locks WHERE NOT granted");
  killed.signal(SIGKILL);
  killed.wait();

  auto run = events.start(restate);
  events.wait_until(formatted("NOT EXISTS (SELECT FROM pg_locks WHERE pid IN ({}))", sessions));
  events.open_gate();
  CHECK(run.get().exit == 0);
  events.check_exact();
}

TEST_CASE("an interrupt cancels the running queries, and keeps the old rows") {
  PostgresEvents events;
  events.load_then_change_source();
  events.close_gate();
  std::stop_source stop;
  auto run = events.start(restate, stop);
  events.wait_for_waiters(4);
  stop.request_stop();
  CHECK(run.get().exit != 0);
  CHECK(events.read("SELECT version, count(*) FROM analytics.m GROUP BY 1") == "1,80");
  events.open_gate();
  events.succeed("retry");
  events.check_exact();
}

TEST_CASE("a crash that empties the stages publishes no hole") {
  PostgresEvents events{Locks::tables};
  events.load_then_change_source();
  const auto writer = events.open();
  writer->execute("BEGIN; DELETE FROM analytics.m WHERE false");
  auto run = events.start(restate);
  events.wait_for_waiters(1);
  PostgresServer::instance().crash();
  const Outcome crashed = run.get();
  INFO(crashed.all());

  CHECK(text_of(*events.open(), "SELECT count(*), count(DISTINCT id) FROM analytics.m") == "80,80");
  CHECK(error_of([&] { events.read("SELECT 1"); }).kind == ErrorKind::transient);
  events.succeed("unlock --select m");
  events.succeed(restate);
  events.check_exact();
}

TEST_CASE("stray rows are counted on PostgreSQL, on every run") {
  OnPostgres project{PostgresServer::Locks::rows, "[sources.raw.events]\nevent_time = 'ts'"};
  project.sql(
      "CREATE SCHEMA raw; CREATE TABLE raw.events AS SELECT TIMESTAMP '2024-01-01' + n * INTERVAL '1 hour' AS ts FROM "
      "generate_series(0, 47) n");
  project.model("m",
                "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='ts', "
                "batch_size='day', begin='2024-01-01', on_stray_rows='warn') }} "
                "select ts + interval '5 hours' as ts from {{ source('raw', 'events') }}");
  for (int run = 0; run < 2; ++run) {
    CHECK(project.succeed("run --now 2024-01-03").says("gave 10 rows outside"));
    CHECK(project.read("SELECT count(*) FROM analytics.m") == "38");
  }
  CHECK(project.scratch_tables().empty());
}

}  // namespace sluice::testing
