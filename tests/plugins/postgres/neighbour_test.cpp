// What other clients see while Sluice works: lock queues, and sessions that a pooler shares.

#include <catch2/generators/catch_generators.hpp>

#include "tests/plugins/postgres/database.hpp"

namespace sluice::testing {

TEST_CASE("DDL that waits behind a long reader lets new readers pass, and keeps trying") {
  OnPostgres project;
  const auto [config, after] = GENERATE(table<std::string, std::string>({
      {"materialized='table'", "2 as v"},
      {"materialized='view'", "2 as v"},
      {"materialized='view'", "2::bigint as v"},
      {"materialized='incremental', incremental_strategy='merge', unique_key='id', on_schema_change='sync_all_columns'",
       "2 as v, 3 as w"},
      {"materialized='incremental', incremental_strategy='merge', unique_key='id', on_schema_change='sync_all_columns'",
       "2::bigint as v"},
  }));
  CAPTURE(config, after);
  project.model("m", formatted("{{{{ config({}) }}}} select 1 as id, 1 as v", config));
  project.succeed("run");
  project.model("m", formatted("{{{{ config({}, on_edit='forward') }}}} select 1 as id, {}", config, after));
  const auto long_reader = project.open();
  long_reader->execute("BEGIN; TABLE analytics.m");
  auto run = project.start("run");
  for (int round = 0; round < 2; ++round) {
    project.wait_for_waiters(1);
    CHECK(project.read("SELECT v FROM analytics.m") == "1");
  }
  long_reader->execute("COMMIT");
  const Outcome outcome = run.get();
  INFO(outcome.all());
  CHECK(outcome.exit == 0);
  CHECK_FALSE(outcome.says("lock timeout"));
  CHECK(project.read("SELECT v FROM analytics.m") == "2");
}

TEST_CASE("waiting DDL gives up at the lock timeout, and can be cancelled") {
  OnPostgres project;
  project.sql("CREATE TABLE t (n int)");
  const auto long_reader = project.open();
  long_reader->execute("BEGIN; TABLE t");
  const auto widen = [](Session& session) {
    return error_of([&] { session.alter_table({.name = "t"}, Alteration::widen, {.name = "n", .type = "bigint"}); })
        .kind;
  };
  CHECK(widen(*project.open({{"lock_timeout_ms", "20"}})) == ErrorKind::lock);

  const auto patient = project.open({{"lock_timeout_ms", "0"}});
  auto waiting = std::async(std::launch::async, [&] { return widen(*patient); });
  project.wait_for_waiters(1);
  while (waiting.wait_for(std::chrono::milliseconds{20}) != std::future_status::ready) patient->cancel();
  CHECK(waiting.get() == ErrorKind::cancelled);
}

TEST_CASE("commands work through PgBouncer, and leave its other clients' settings alone") {
  OnPostgres project;
  const std::string mode = GENERATE("transaction", "session");
  const std::string port = PostgresServer::instance().start_pooler(mode);
  // A client that sets nothing itself, unlike the ODBC driver.
  project.sql("CREATE EXTENSION dblink");
  const auto other_clients_settings = [&] {
    const std::string login = formatted("host=127.0.0.1 port={} dbname={} user=sluice password={}", port,
                                        project.database.name, PostgresServer::instance().password());
    // PL/pgSQL adds its own settings to the list when it is first used.
    return project.read(
        formatted("SELECT name || '=' || setting FROM dblink('{}', 'SELECT name, setting FROM pg_settings') "
                  "settings (name text, setting text) WHERE name NOT LIKE 'plpgsql.%' ORDER BY 1",
                  login));
  };
  const std::string before = other_clients_settings();
  REQUIRE_THAT(before, ContainsSubstring("default_transaction_read_only=off"));

  const TestProject pooled{
      replace_all(project.database.keys(), formatted("\"{}\"", PostgresServer::instance().port()), port), "",
      "timezone = 'Asia/Tokyo'"};
  pooled.model("m",
               "{{ config(materialized='table', post_hook=['create index on {{ this }} (id)', 'vacuum {{ this }}']) }} "
               "select 1 as id, '{\"a\": 1}'::jsonb ? 'a' as has_a");
  pooled.model("v", "select * from {{ ref('m') }}");
  for (const std::string command : {"run --threads 1", "status", "plan", "run --threads 1"}) {
    CAPTURE(command);
    pooled.succeed(command);
    CHECK(other_clients_settings() == before);
  }
  CHECK(project.read("TABLE analytics.v") == "1,true");

  const auto reader = project.open({{"port", port}, {"read_only", "true"}, {"project_timezone", "Asia/Tokyo"}});
  CHECK(other_clients_settings() == before);
  CHECK(text_of(*reader, "SELECT current_setting('TimeZone'), current_setting('transaction_read_only')") ==
        "Asia/Tokyo,on");
}

}  // namespace sluice::testing
