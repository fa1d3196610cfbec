// Partitions, recipes, merges, audits and schema changes in each warehouse's own SQL.

#include "tests/standin/loads.hpp"

namespace sluice::testing {

TEST_CASE("a merge with a NULL key, audits and a new column") {
  Loads loads{GENERATE("snowflake", "teradata")};
  const auto define = [&](const std::string& more_columns) {
    loads.model("m",
                "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id', "
                "on_schema_change='append_new_columns', audits={'not_null': 'edition'}) }} "
                "select nullif(id, 0) as id, edition" +
                    more_columns + " from {{ source('raw', 'events') }}");
  };
  define("");
  loads.succeed("run");
  loads.change_source();
  define(", ts");
  loads.succeed("run");
  const std::string totals = formatted("SELECT count(*), count(ts), sum(edition) FROM {}", loads.table("m"));
  CHECK(loads.read(totals) == "6,6,12");

  loads.sql(formatted("UPDATE {} SET edition = NULL WHERE id = 3", loads.table("events")));
  CHECK(loads.sluice("run").says("audit not_null(edition) failed"));
  CHECK(loads.read(totals) == "6,6,12");
}

TEST_CASE("a partitioned model lists, loads and removes partitions") {
  Loads loads{GENERATE("snowflake", "teradata")};
  loads.configure("partition_key = 'edition'");
  loads.model("m",
              "{{ config(materialized='incremental', incremental_strategy='partition', partition_key='edition') }}"
              "with e as (select id, edition from {{ source('raw', 'events') }}) select id, edition from e");
  loads.succeed("run");
  loads.change_source();
  loads.succeed("run");
  CHECK(loads.rows() == Loads::all_of_edition(2));
}

TEST_CASE("a recipe takes every spelling from Teradata to Snowflake, through a spool error") {
  const StandIn teradata{"teradata"};
  const StandIn snowflake{"snowflake"};
  TestProject project{snowflake.connection(),
                      formatted("[connections.erp]\n{}\n[sources.erp.parts]\nconnection = 'erp'\nschema = '{}'\n"
                                "partition_key = 'kind'\n[recipes.m]\nsource = 'erp.parts'\nsplit_by = 'id'\n",
                                teradata.connection(), teradata.schema())};
  const std::string parts = teradata.schema() + ".parts";
  project.session("erp").create_schema({.schema = teradata.schema()});
  project.sql(
      formatted("CREATE MULTISET TABLE {} (id INTEGER, kind VARCHAR(9) NOT CASESPECIFIC) NO PRIMARY INDEX", parts),
      "erp");
  int id = 0;
  for (const std::string kind : {"'a'", "'A'", "'a '", "' a'", "''", "' '", "NULL"}) {
    project.sql(formatted("INSERT INTO {} VALUES ({}, {})", parts, ++id, kind), "erp");
  }
  const std::string loaded = formatted("SELECT id, '[' || kind || ']' FROM {}.m ORDER BY id", snowflake.schema());

  teradata.fail(R"(SELECT "id", "kind" FROM)", 2646);
  project.succeed("run --threads 1");
  CHECK(project.result_of("m").at("batches").size() == 4);
  CHECK(project.result_of("m").at("batches").at(0).at("pieces") == 2);
  CHECK(project.read(loaded) == "1,[a] 2,[A] 3,[a ] 4,[ a] 5,[] 6,[ ] 7,NULL");

  project.sql(formatted("DELETE FROM {} WHERE id = 3", parts), "erp");
  project.succeed("run");
  CHECK(project.read(loaded) == "1,[a] 2,[A] 4,[ a] 5,[] 6,[ ] 7,NULL");
}

}  // namespace sluice::testing
