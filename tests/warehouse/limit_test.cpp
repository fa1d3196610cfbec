// A server that allows fewer sessions than the run has threads.

#include <catch2/generators/catch_generators.hpp>

#include "tests/plugins/postgres/database.hpp"
#include "tests/plugins/standin/standin.hpp"
#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

std::size_t warnings_in(const Outcome& outcome) {
  return static_cast<std::size_t>(std::ranges::count_if(split(outcome.err, '\n'), [](const std::string& line) {
    return line.contains("set `capabilities.max_sessions`");
  }));
}

/// A database with 48 events over eight days, and a role that may have only so many connections.
class LimitedRole : public OnPostgres {
 public:
  explicit LimitedRole(int connections) : role_{"limited_" + database.name} {
    sql(formatted(
        "CREATE ROLE {0} LOGIN PASSWORD 'limited' CONNECTION LIMIT {1}; CREATE SCHEMA analytics AUTHORIZATION {0};"
        "CREATE SCHEMA raw AUTHORIZATION {0}; CREATE TABLE raw.events AS SELECT n AS id, n % 6 AS k, "
        "timestamp '2024-01-01' + n * interval '4 hours' AS ts FROM generate_series(0, 47) n;"
        "GRANT SELECT ON raw.events TO {0}",
        role_, connections));
  }

  [[nodiscard]] std::string keys() const {
    return formatted(
        "adapter = 'postgres'\nhost = '127.0.0.1'\nport = {}\nuser = '{}'\npassword = 'limited'\ndatabase = '{}'\n"
        "threads = 6\n",
        PostgresServer::instance().port(), role_, database.name);
  }

  /// Makes every read of the events wait, until `release_after_refusal`.
  void hold_readers() {
    sql(
        formatted("ALTER TABLE raw.events RENAME TO stored; CREATE VIEW raw.events AS SELECT * FROM raw.stored "
                  "WHERE pg_advisory_xact_lock_shared(1)::text = ''; GRANT SELECT ON raw.events TO {}",
                  role_));
    read("SELECT pg_advisory_lock(1)::text");
  }

  void release_after_refusal() {
    CHECK_NOTHROW(wait_until(formatted("pg_read_file('../log') LIKE '%too many connections for role \"{}\"%'", role_)));
    read("SELECT pg_advisory_unlock(1)");
  }

 private:
  std::string role_;
};

constexpr const char* events_source = "[sources.raw.events]\nevent_time = 'ts'\npartition_key = 'k'\n";
constexpr const char* copy_events = "select * from {{ source('raw', 'events') }}";

TEST_CASE("several models load through as few connections as the server allows, with one warning") {
  const int connections = GENERATE(1, 2, 3);
  const std::string mode = GENERATE("concurrent", "staged");
  CAPTURE(connections, mode);
  LimitedRole server{connections};
  const TestProject project{server.keys() + "retries = 0", events_source};
  project.model("a", daily_config() + copy_events);
  project.model("b", daily_config() + copy_events);
  project.model("c", daily_config() + "select * from {{ ref('a') }} union all select * from {{ ref('b') }}");

  const Outcome outcome = project.succeed("run --now 2024-01-09 --mode " + mode);
  CHECK(warnings_in(outcome) == 1);
  CHECK(server.read("SELECT count(*), count(DISTINCT id) FROM analytics.c") == "96,48");
  CHECK(server.scratch_tables().empty());
}

TEST_CASE("the lease is renewed while long queries hold every other connection") {
  const std::string declared = GENERATE("", "capabilities.max_sessions = 3");
  LimitedRole server{3};
  const TestProject project{server.keys() + "lease_seconds = 1\n" + declared, events_source};
  project.model("m", daily_config() + copy_events + " where pg_advisory_xact_lock_shared(1)::text = ''");
  server.read("SELECT pg_advisory_lock(1)::text");
  auto run = project.start("run --now 2024-01-09");
  server.wait_for_waiters(2);

  const std::string renewed = "(SELECT renewed_ms FROM analytics.sluice_lease_1 WHERE slot_id = 0)";
  CHECK_NOTHROW(server.wait_until(formatted("{} > {} + 1500", renewed, server.read("SELECT " + renewed))));
  server.read("SELECT pg_advisory_unlock(1)");

  const Outcome outcome = run.get();
  CHECK(outcome.exit == 0);
  CHECK(warnings_in(outcome) == (declared.empty() ? 1 : 0));
  CHECK(server.read("SELECT count(*) FROM analytics.m") == "48");
}

TEST_CASE("recipes read through a source's few connections, also when the target shares them") {
  const bool shared = GENERATE(false, true);
  CAPTURE(shared);
  LimitedRole server{2};
  TestProject project{shared ? server.keys() : embedded("duckdb", "threads = 6"),
                      formatted("{}connection = 'erp'\n[connections.erp]\n{}", events_source, server.keys())};
  // Planning these takes the target's connections before the source has one.
  for (const std::string name : {"a", "b", "c", "d"}) {
    project.model(name, daily_config() + "select timestamp '2024-01-01' as ts");
    project.configure(formatted("[recipes.copy_{}]\nsource = 'raw.events'", name));
  }
  server.hold_readers();
  auto run = project.start("run --now 2024-01-03");
  server.release_after_refusal();
  const Outcome outcome = run.get();
  CHECK(outcome.exit == 0);
  CHECK(warnings_in(outcome) >= 1);
  for (const std::string name : {"a", "b", "c", "d"}) {
    CHECK((shared ? server : project).read("SELECT count(*) FROM analytics.copy_" + name) == "48");
  }
}

TEST_CASE("an adapter that calls the refusal fatal is not asked again, and one that calls it transient is") {
  Events events{embedded("snowflake", "retries = 0\ncapabilities.stale_reads = false")};
  events.sql("MOCK RESET");
  SECTION("fatal") {
    events.sql("MOCK FAULT at=connect skip=2 times=always");
    CHECK(warnings_in(events.succeed("run --threads 4" + events.now)) == 1);
    CHECK(statements_at(events, "connect") <= 2 + 5);  // At most one refusal for each thread of the run.
    events.sql("MOCK RESET");
  }
  SECTION("transient") {
    events.sql("MOCK FAULT at=connect kind=transient skip=1 times=3");
    events.sql("MOCK FAULT at=evaluate action=stall times=4");
    auto run = events.start("run --threads 4" + events.now);
    events.sql("MOCK WAIT STALLED 4");
    events.sql("MOCK RELEASE");
    const Outcome outcome = run.get();
    CHECK(outcome.exit == 0);
    CHECK(warnings_in(outcome) == 1);
  }
  events.check_exact();
}

TEST_CASE("a Teradata with no session free is tried again") {
  const StandIn server{"teradata"};
  TestProject project{server.connection()};
  project.model("m", "{{ config(materialized='table') }} select 1 as n");
  server.fail("LOGIN", 8024, 2);
  project.succeed("run");
  CHECK(project.read(formatted("SELECT n FROM {}.m", server.schema())) == "1");
}

}  // namespace
}  // namespace sluice::testing
