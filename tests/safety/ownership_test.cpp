// A run writes only its own tables, ends no other run, and shows nothing to those who may not see it.

#include "tests/plugins/postgres/database.hpp"
#include "tests/safety/checks.hpp"

namespace sluice::testing {
namespace {

/// Another checkout on the same database.
std::unique_ptr<TestProject> checkout(const OnPostgres& beside, const std::string& keys = "",
                                      const std::string& more = "") {
  return std::make_unique<TestProject>(beside.database.keys() + keys, more);
}

const std::string source_toml = "[sources.raw.events]\nevent_time = 'ts'\n";
const std::string make_source =
    "CREATE SCHEMA raw; CREATE TABLE raw.events AS SELECT n AS id, timestamp '2024-01-01' + n * interval '6 hours' AS "
    "ts "
    "FROM generate_series(0, 19) n";

}  // namespace

TEST_CASE("no model replaces a declared source or another model's table, however the names are written") {
  Events events;
  const std::string config =
      GENERATE("schema='raw', alias='events'", R"(schema='"RAW"', alias='"Events"')", R"(alias='"m"')");
  events.model("thief", "{{ config(materialized='table', " + config + ") }} select 1 as id");
  CHECK(events.sluice("run --select thief").exit == 2);
  CHECK(events.read("SELECT count(*) FROM raw.events") == "80");
}

TEST_CASE("a source is safe from a model that does not read it, however its connection spells the file") {
  TestProject project{"adapter = 'duckdb'\npath = 'one.duckdb'\n",
                      "[connections.other]\nadapter = 'duckdb'\npath = './one.duckdb'\n"
                      "[sources.raw.orders]\nconnection = 'other'\n"};
  project.sql("CREATE SCHEMA raw; CREATE TABLE raw.orders AS SELECT 1 AS id");
  project.model("m", "{{ config(materialized='table', schema='raw', alias='ORDERS') }} select 2 as id");
  CHECK(project.sluice("run").exit == 2);
  CHECK(project.read("FROM raw.orders") == "1");
}

TEST_CASE("a table of another target is refused, until it is adopted by name") {
  OnPostgres production;
  const std::string total = "{{ config(schema='finance', materialized='" + std::string{GENERATE("table", "view")} +
                            "') }} select {{ var('n') }} as n";
  production.model("total", total);
  production.configure("[vars]\nn = 0\n");
  production.succeed("run --vars n=2400");

  const bool is_checkout = GENERATE(false, true);
  const auto other = checkout(production, "schema = 'dev'\n");
  other->model("total", total);
  production.configure("[connections.dev]\n" + production.database.keys() + "schema = 'dev'\n");
  const TestProject& development = is_checkout ? *other : production;
  const std::string flags = is_checkout ? " --vars n=240" : " --vars n=240 --target dev";
  const Outcome refused = development.sluice("run" + flags);
  CHECK(refused.exit == 2);
  development.succeed("adopt" + flags);
  CHECK(development.sluice("run" + flags).exit == 2);
  production.succeed("run --vars n=2400");
  CHECK(production.read("TABLE finance.total") == "2400");

  development.succeed(suggested(refused, "adopt"));
  development.succeed("run" + flags);
  CHECK(production.read("TABLE finance.total") == "240");
}

TEST_CASE("a run is judged by its own lease_seconds") {
  OnPostgres slow;
  slow.model("a", "{{ config(materialized='table') }} select pg_advisory_xact_lock_shared(1)::text as x");
  const auto latch = slow.open();
  latch->execute("SELECT pg_advisory_lock(1)");
  Process run = slow.spawn("run");
  slow.wait_for_waiters(1);
  slow.sql("UPDATE analytics.sluice_lease_1 SET renewed_ms = renewed_ms - 30000");

  const auto neighbour = checkout(slow, "lease_seconds = 1\n");
  neighbour->model("b", "{{ config(materialized='table') }} select 1 as x");
  neighbour->succeed("run");
  latch->execute("SELECT pg_advisory_unlock(1)");
  CHECK(run.wait().exit == 0);
}

TEST_CASE("batches are read through the views of their own project") {
  OnPostgres old_code{PostgresServer::Locks::rows, source_toml};
  const auto new_code = checkout(old_code, "", source_toml);
  old_code.sql(make_source);
  for (const auto& [project, edition] : {std::pair<TestProject*, int>{&old_code, 1}, {new_code.get(), 2}}) {
    project->model("v", formatted("{{{{ config(event_time='ts') }}}} select *, {} as edition{}", edition, from_events));
    project->model("m",
                   daily_config("pre_hook='select pg_advisory_xact_lock_shared(1)'") + "select * from {{ ref('v') }}");
  }
  old_code.succeed("run --now 2024-01-06");

  SECTION("a run of old code cannot put a view back under a rebuild") {
    const auto latch = old_code.open();
    latch->execute("SELECT pg_advisory_lock(1)");
    Process rebuild = new_code->spawn("run --full-refresh --now 2024-01-06");
    old_code.wait_for_waiters(1);
    CHECK(old_code.sluice("run --select v").exit == 1);
    latch->execute("SELECT pg_advisory_unlock(1)");
    CHECK(rebuild.wait().exit == 0);
  }
  SECTION("an edited view that was not selected is not read") {
    const Outcome failed = new_code->sluice("run --select m --full-refresh --now 2024-01-06");
    CHECK(failed.exit == 1);
    new_code->succeed(suggested(failed, "run --select v"));
    new_code->succeed("retry");
  }
  CHECK(old_code.read("SELECT edition, count(*) FROM analytics.m GROUP BY 1") == "2,20");
}

TEST_CASE("the ledger shows no partition or variable, and a retry from another folder still has them") {
  OnPostgres project{PostgresServer::Locks::rows, "[sources.raw.people]\npartition_key = 'email'\n"};
  project.sql(
      "CREATE SCHEMA raw; CREATE TABLE raw.people AS SELECT 0 AS id, email FROM unnest(array['ann@example.com', "
      "'bo@example.com']) email");
  project.sql("CREATE SCHEMA analytics; ALTER DEFAULT PRIVILEGES IN SCHEMA analytics GRANT SELECT ON TABLES TO PUBLIC");
  project.model("m",
                "{{ config(materialized='incremental', incremental_strategy='partition', partition_key='email') }}"
                "select email, 1 / id as share, '{{ var('token') }}' as token from {{ source('raw', 'people') }}");
  REQUIRE(project.sluice("run --vars token=tok_abcdef --partition ann@example.com").exit == 1);
  const std::string open_to_all =
      "SELECT string_agg(query_to_xml(format('TABLE %s', oid::regclass), false, false, '')::text, '') FROM pg_class "
      "WHERE relkind = 'r' AND relname LIKE 'sluice%' AND has_table_privilege('public', oid, 'select')";
  const auto check_nothing_shows = [&] {
    CHECK_THAT(project.read(open_to_all),
               ContainsSubstring("sluice_requests") && !ContainsSubstring("tok_abcdef") && !ContainsSubstring("ann@"));
  };
  check_nothing_shows();

  project.sql("UPDATE raw.people SET id = 1");
  std::filesystem::remove_all(project.folder().path() / "target");
  project.succeed("retry");
  CHECK(project.read("TABLE analytics.m") == "ann@example.com,1,tok_abcdef");
  check_nothing_shows();
  CHECK(project.read("SELECT count(*) FROM pg_class WHERE relname LIKE 'sluice_flags%'") == "0");
}

TEST_CASE("a model does not overwrite the table behind a source's query") {
  Events events;
  events.configure("[sources.raw.some]\nsql = 'select * from raw.events where id < 5'\n");
  events.model("events", "{{ config(materialized='table', schema='raw') }} select * from {{ source('raw', 'some') }}");
  events.folder().write("sluice.toml", replace_all(events.folder().read("sluice.toml"), "[sources.raw.events]",
                                                   "[sources.raw.events]\nidentifier = 'other'"));
  CHECK(events.sluice("run --select events").says("would overwrite the source `raw.some`"));
  CHECK(events.read("SELECT count(*) FROM raw.events") == "80");
}

}  // namespace sluice::testing
