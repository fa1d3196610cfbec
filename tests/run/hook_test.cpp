#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

TEST_CASE("hooks know the names of their table and their target") {
  TestProject project;
  project.sql("CREATE TABLE main.seen (text VARCHAR)");
  project.model("m", R"sql({{ config(materialized='table', alias="o'clock", schema='finance', post_hook=[
      "insert into main.seen values ('{{ this.schema }} {{ this.name }} {{ target.name }} {{ target.schema }}')",
      'create or replace table {{ this.schema }}."{{ this.name }}_copy" as from {{ this }}']) }} select 7 as n)sql");
  project.succeed("run");
  CHECK(project.read("FROM main.seen") == "finance o'clock main analytics");
  CHECK(project.read(R"(FROM finance."o'clock_copy")") == "7");
}

TEST_CASE("a pre-hook that changes the model's rows commits with the load, or not at all") {
  Events events{embedded(GENERATE("duckdb", "snowflake", "teradata")), 1};
  const std::string strategy = GENERATE("'append'", "'merge', unique_key='id'");
  const auto model = [&](const std::string& version) {
    events.model(
        "m",
        "{{ config(materialized='incremental', incremental_strategy=" + strategy +
            ", on_edit='forward', pre_hook='delete from {{ this }} where id >= 5') }} select id, (" + version +
            ")::int as version from {{ source('raw', 'events') }} {% if is_incremental() %} where id >= 8 {% endif %}");
  };
  model("1");
  events.succeed("run");
  model("'no number' || id");
  CHECK(events.sluice("run").exit == 1);
  CHECK(events.versions() == "1,10");
  CHECK(events.sluice("run --full-refresh").exit == 1);
  CHECK(events.versions() == "1,10");
  model("2");
  events.succeed("run");
  CHECK(events.versions() == "1,5 2,2");
}

TEST_CASE("an append sees what its pre-hook deleted") {
  Events events{embedded("duckdb"), 1};
  events.model("m",
               "{{ config(materialized='incremental', incremental_strategy='append', "
               "pre_hook='delete from {{ this }} where id > 6') }} select * from {{ source('raw', 'events') }} "
               "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}");
  events.load_then_change_source();
  events.succeed("run");
  CHECK(events.versions() == "1,7 2,3");
}

TEST_CASE("a pre-hook whose change could outlive a failed load is refused") {
  const std::string hook =
      GENERATE("delete from {{ this }} where id = 1", "UPDATE analytics.m SET version = 9", "truncate table m",
               "drop table if exists {{ this.schema }}.{{ this.name }}", "alter table {{ this }} drop column version",
               "{% if is_incremental() %} insert into {{ this }} from {{ this }} {% endif %}");
  Events events{embedded("duckdb"), 1};
  events.succeed("run" + events.now);
  events.copy_with("pre_hook='" + hook + "'");
  const Outcome outcome = events.sluice("run" + events.now);
  CHECK(outcome.exit == 2);
  CHECK(outcome.says("models/m.sql:1"));
  CHECK(outcome.says("Make it a post_hook"));
  events.check_exact();
}

TEST_CASE("a pre-hook may read the model's table, add to its columns, and change other tables") {
  Events events{embedded("duckdb"), 1};
  events.succeed("run" + events.now);
  events.sql("CREATE TABLE raw.m AS SELECT 0 AS n");
  events.copy_with(
      "pre_hook=['delete from raw.m', 'insert into raw.m select count(*) from {{ this }}', "
      "'alter table {{ this }} add column if not exists version int']");
  events.succeed("run" + events.now);
  CHECK(events.read("FROM raw.m") == "10");
}

}  // namespace
}  // namespace sluice::testing
