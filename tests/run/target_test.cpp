// What a model's keys and its connection make of its table.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

TEST_CASE("schema_prefix keeps a target out of another's schemas, and a run is refused where nothing does") {
  const std::string file = "adapter = 'duckdb'\npath = 'one.duckdb'\n";
  TestProject project{file,
                      "[connections.dev]\n" + file + "schema = 'dev'\nschema_prefix = '${SLUICE_TEST_UNSET:-dev_}'"};
  project.model("total", "{{ config(materialized='table', schema='finance') }} select {{ var('n') }} as n");
  project.model("shown", "select n from {{ ref('total') }}");
  project.succeed("run --vars n=2400");
  project.succeed("run --target dev --vars n=240");
  project.configure("[vars]\nn = 1");
  CHECK(project.read("FROM finance.total, analytics.shown, dev_finance.total, dev.shown") == "2400,2400,240,240");

  project.configure("[connections.careless]\n" + file + "schema = 'mine'");
  CHECK(project.sluice("run --target careless").says("finance.total belongs to target main"));
  CHECK(project.read("FROM finance.total") == "2400");
}

TEST_CASE("column keys take quoted names") {
  TestProject project{embedded("duckdb"), "[sources.raw.t]\nevent_time = '\"Seen At\"'\npartition_key = '\"Shop\"'"};
  project.sql(
      R"(CREATE SCHEMA raw; CREATE TABLE raw.t AS SELECT 1 AS "OrderId", 2 AS "Shop", DATE '2024-01-01' AS "Seen At")");
  const std::string select = " select * from {{ source('raw', 't') }}";
  project.model("merged", R"({{ config(materialized='incremental', incremental_strategy='merge', unique_key='"OrderId"',
      audits={'not_null': '"Shop"', 'unique': [['"Shop"', '"Seen At"']]}) }})" +
                              select);
  project.model(
      "crossed",
      daily_config(
          R"(incremental_strategy='partition', event_time='"Seen At"', partition_key='"Shop"', split_by='"OrderId"')") +
          select);
  project.succeed("run --now 2024-01-02");
  project.succeed("run --now 2024-01-02");
  CHECK(project.read("FROM analytics.merged UNION ALL FROM analytics.crossed") == "1,2,2024-01-01 1,2,2024-01-01");
}

TEST_CASE("plan names the column on which run will fail, also in a child") {
  Events events;
  events.model("child", daily_config() + "select * from {{ ref('m') }}");
  events.succeed("run" + events.now);
  const auto failures = [&] {
    const nlohmann::json models = events.succeed("plan --format json" + events.now).json().at("models");
    return std::pair{models.at(0).value("failure", ""), models.at(1).value("failure", "")};
  };
  CHECK(failures() == std::pair<std::string, std::string>{});

  events.copy_with("", "*, 1 AS extra");
  CHECK(failures().first.contains("extra is new"));
  CHECK(events.succeed("plan" + events.now).says("`run` will fail"));
  CHECK(events.sluice("run" + events.now).says(failures().first));

  events.copy_with("on_edit='forward', on_schema_change='append_new_columns'", "*, 1 AS extra");
  const auto [parent, child] = failures();
  CHECK(parent.empty());
  CHECK(child.contains("extra is new"));
  CHECK(events.sluice("run" + events.now).says(child));
}

TEST_CASE("concurrent mode falls back to staged after repeated deadlocks") {
  Events events{embedded("none", GENERATE("retries = 0", "retries = 4")), 12};
  events.load_then_change_source();
  events.sql("MOCK FAULT at=evaluate kind=lock times=always");
  const Outcome outcome = events.succeed(events.restate);
  CHECK(outcome.says("the rest were loaded in staged mode"));
  CHECK(events.result_of("m").at("mode") == "staged");
  events.check_exact();
}

TEST_CASE("variables and names cannot grow SQL without bound") {
  const std::string big(100'000, 'x');
  const TestProject project{embedded("duckdb"),
                            formatted("[vars]\na = '{0}'\n[sources.raw.t]\nidentifier = '{0}'", big)};
  const std::string tag = GENERATE("'{{ var(\"a\") }}',", "{{ source('raw', 't') }},");
  project.model("m", "select " + join(std::vector(1000, tag), "") + "1");
  const Outcome outcome = project.sluice("plan --sql");
  CHECK(outcome.exit == 2);
  CHECK(outcome.says("models/m.sql:1"));
  CHECK(outcome.says(" MiB "));
}

}  // namespace
}  // namespace sluice::testing
