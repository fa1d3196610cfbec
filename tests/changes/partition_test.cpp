#include "tests/changes/tracked.hpp"

namespace sluice::testing {
namespace {

/// A recipe `copied` and a model `parts` that reads it, in four partitions.
class Partitioned : public Tracked {
 public:
  explicit Partitioned(const std::string& steps = "", const std::string& warehouse = "duckdb")
      : Tracked{"changes = 'checksum'\npartition_key = 'part'\n[recipes.copied]\nsource = 'raw.events'\n" + steps,
                embedded(warehouse)} {
    sql("CREATE OR REPLACE TABLE raw.events AS SELECT *, id % 4 AS part FROM raw.events");
    if (!steps.empty()) return;
    model("parts",
          "{{ config(materialized='incremental', incremental_strategy='partition', partition_key='part') }} select * "
          "from {{ ref('copied') }}");
  }

  void check_copied(const std::string& table) {
    CHECK(read("FROM analytics." + table + " ORDER BY id") == read("FROM raw.events ORDER BY id"));
  }
};

}  // namespace

TEST_CASE("a recipe and its reader copy only the partition that changed") {
  Partitioned events;
  events.loaded();
  CHECK(events.loaded("copied").empty());
  events.correct(6);
  CHECK(events.status_of("copied").at("changed_partitions") == nlohmann::json::array({"'2'"}));
  const nlohmann::json plan = events.succeed("plan --format json --select copied").json().at("models").at(0);
  CHECK(ids(plan) == "'2'");
  CHECK(plan.at("batches").at(0).at("why") == "changed");
  CHECK(events.loaded("copied") == "'2'");
  CHECK(ids(events.result_of("parts")) == "'2'");
  events.check_copied("parts");

  events.sql("DELETE FROM raw.events WHERE part = 1");
  CHECK_THAT(events.succeed("run" + events.now).all(),
             ContainsSubstring("deleted 1 partition that the input no longer has: '1'"));
  events.check_copied("parts");
}

TEST_CASE("an edit, a named partition, a rebuild and a dropped table all load what is unchanged") {
  Partitioned events;
  events.loaded();
  CHECK(events.loaded("copied", "--select copied --partition 3") == "'3'");
  CHECK(events.loaded("copied").empty());
  CHECK(events.loaded("copied", "--full-refresh") == "'0' '1' '2' '3'");
  CHECK(events.loaded("copied").empty());
  events.sql("DROP TABLE analytics.copied");
  events.loaded("copied", "--select copied --max-batches 1");
  events.loaded();
  events.check_copied("copied");
  events.configure("steps = [{ filter = 'id >= 0' }]\n");
  CHECK(events.loaded("copied") == "'0' '1' '2' '3'");
}

TEST_CASE("a recipe that is replaced whole is left alone until its source changes") {
  Partitioned events{"steps = [{ sql = 'select * from input' }]", GENERATE("duckdb", "snowflake")};
  events.loaded();
  CHECK(events.loaded("copied").empty());
  events.correct(6);
  events.loaded();
  events.check_copied("copied");
  CHECK(events.loaded("copied").empty());
}

TEST_CASE("an untouched source is not scanned for a recipe") {
  Partitioned events{"steps = []", "snowflake"};
  events.loaded("copied", "--select copied");
  CHECK(events.scans().size() == 1);
  CHECK(events.loaded("copied", "--select copied").empty());
  CHECK(events.scans().empty());
}

TEST_CASE("a partition that delete-first emptied and did not fill is loaded again") {
  Partitioned events{"steps = []", "teradata"};
  events.loaded();
  events.sql("MOCK FAULT at=load action=error kind=fatal");
  CHECK(events.sluice("run --select copied --partition 3 --mode delete-first").exit == 1);
  CHECK(events.loaded("copied") == "'3'");
  events.check_copied("copied");
}

}  // namespace sluice::testing
