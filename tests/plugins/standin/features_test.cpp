// Partitions, recipes, merges, audits, schema changes and verify in each warehouse's own SQL.

#include "tests/plugins/standin/loads.hpp"

namespace sluice::testing {

TEST_CASE("a merge with a NULL key, audits and a new column") {
  Loads loads{GENERATE("snowflake", "teradata")};
  const auto define = [&](const std::string& more_columns) {
    loads.model("m",
                "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id', "
                "on_edit='forward', on_schema_change='append_new_columns', audits={'not_null': 'edition'}) }} "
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

TEST_CASE("longer text widens its column, and a change that the warehouse refuses leaves the table as it was") {
  const auto [adapter, refusal] =
      GENERATE(table<std::string, std::string>({{"snowflake", "2108"}, {"teradata", "3558"}}));
  CAPTURE(adapter);
  Loads loads{adapter};
  const auto restate_with = [&](const std::string& note, const std::string& price_type) {
    loads.define("on_schema_change='sync_all_columns'",
                 formatted("select id, ts, edition, cast('{}' as varchar({})) as note, cast(id as {}) as price "
                           "from {{{{ source('raw', 'events') }}}}",
                           note, note.size(), price_type));
    return loads.sluice(Loads::restate);
  };
  const auto notes = [&] {
    const Table table = loads.session().describe_table({.schema = loads.schema(), .name = "m"});
    return formatted("{} in {}", loads.read("SELECT DISTINCT note FROM " + loads.table("m")),
                     table.columns.at(3).length);
  };
  REQUIRE(restate_with("abc", "decimal(9,2)").exit == 0);
  CHECK(restate_with("abcdef", "decimal(9,2)").says("is widened"));
  CHECK(notes() == "abcdef in 6");
  CHECK(restate_with("ab", "decimal(9,2)").exit == 0);
  CHECK(notes() == "ab in 6");

  const Outcome refused = restate_with("cd", "decimal(12,4)");
  CHECK(refused.exit == 1);
  CHECK(refused.says(refusal));
  CHECK(notes() == "ab in 6");
}

TEST_CASE("verify finds changed, doubled and stray rows, in a model that begins with WITH") {
  const std::string adapter = GENERATE("snowflake", "teradata");
  CAPTURE(adapter);
  Loads loads{adapter};
  loads.define("",
               "with e as (select id, ts, nullif(edition, id) as edition from {{ source('raw', 'events') }}) "
               "select id, ts, edition from e");
  loads.succeed("run");
  loads.succeed("verify");

  loads.sql(formatted("UPDATE {} SET edition = 7 WHERE id = 1", loads.table("m")));
  loads.sql(formatted("INSERT INTO {0} SELECT * FROM {0} WHERE id = 4", loads.table("m")));
  loads.sql(formatted("INSERT INTO {} VALUES (9, NULL, 1)", loads.table("events")));
  const Outcome outcome = loads.sluice("verify --format json");
  CHECK(outcome.exit == 1);
  const nlohmann::json model = outcome.json().at("models").at(0);
  const auto counts = [](const nlohmann::json& batch) { return batch.at("missing").dump() + batch.at("extra").dump(); };
  CHECK(join(model.at("batches"), " ", counts) == "11 00 01");
  CHECK(model.at("in_no_batch").at("inputs").at(0).at("null_time") == 1);
}

TEST_CASE("a seed is loaded, and verified through a scratch table") {
  Loads loads{GENERATE("snowflake", "teradata")};
  loads.configure("[seeds.prices]\ncolumn_types = { label = 'varchar(9)' }");
  loads.folder().write("seeds/prices.csv", "label,price,since\nit's,1.50,2024-01-31\n,0.25,\n");
  loads.succeed("seed");
  CHECK(loads.read(formatted("SELECT * FROM {} ORDER BY price", loads.table("prices"))) ==
        "NULL,0.25,NULL it's,1.50,2024-01-31");
  loads.succeed("verify --select prices");
  loads.sql(formatted("DELETE FROM {} WHERE price < 1", loads.table("prices")));
  CHECK(loads.sluice("verify --select prices").says("1 missing"));
  CHECK(loads.scratch_tables().empty());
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
  loads.succeed("verify");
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
