// A source that has purged its old days must not take the table's with it by accident.

#include "tests/changes/tracked.hpp"

namespace sluice::testing {
namespace {

/// Its source has lost the first three days, and the others are at version 2.
class Purged : public Tracked {
 public:
  explicit Purged(const std::string& config, const std::string& keys = "", const std::string& warehouse = "duckdb")
      : Tracked{keys, embedded(warehouse)} {
    copy_with(config);
    load_then_change_source();
    sql("DELETE FROM raw.events WHERE id < 30");
  }
};

}  // namespace

TEST_CASE("a run says so when it empties batches that had rows") {
  Purged events{GENERATE("", "batches_per_query=5")};
  const Outcome outcome =
      events.succeed(events.restate + " --allow-erase" + GENERATE("", " --full-refresh", " --mode staged"));
  CHECK_THAT(outcome.err, ContainsSubstring("emptied 3 batches that had 30 rows: 2024-01-01 to 2024-01-04"));
  events.succeed(events.restate);
  CHECK(events.result_of("m").at("warnings").empty());
  events.sql("DELETE FROM raw.events WHERE id >= 70");
  CHECK_THAT(events.succeed("run" + events.now).err, ContainsSubstring("emptied 1 batch that had 10 rows"));
}

TEST_CASE("max_shrink refuses a batch that loses too much, and keeps its rows") {
  Purged events{"audits={'max_shrink': 0.5}"};
  events.sql("DELETE FROM raw.events WHERE id BETWEEN 30 AND 35 OR id BETWEEN 40 AND 44");
  events.restate += " --allow-erase";
  const Outcome refused = events.sluice(events.restate);
  CHECK(refused.exit == 1);
  CHECK_THAT(refused.all(), ContainsSubstring("would go from 10 rows to 4, and may lose 50%"));
  CHECK(events.versions() == "1,40 2,35");
  CHECK(events.sluice(events.restate + " --mode delete-first").exit == 2);
  CHECK(events.sluice("run --full-refresh --allow-erase" + events.now).exit == 1);
  CHECK(events.versions() == "1,40 2,35");

  SECTION("the cure for a purge") {
    events.copy_with("audits={'max_shrink': 0.5}, frozen_before='2024-01-05'");
    events.loaded();
    CHECK(events.versions() == "1,40 2,35");
  }
  SECTION("the cure for a loss that is meant") {
    events.copy_with("audits={'max_shrink': 1}");
    events.loaded("m", "--allow-erase");
    CHECK(events.versions() == "2,39");
  }
}

TEST_CASE("max_shrink looks at each batch of a joined query, at partitions and at tables") {
  Purged events{"audits={'max_shrink': 0.5}, batches_per_query=8", "partition_key = 'version'"};
  CHECK_THAT(events.sluice(events.restate + " --allow-erase").all(),
             ContainsSubstring("batch 20240101 would go from 10 rows to 0"));
  CHECK(events.versions() == "1,80");

  events.model(
      "whole",
      "{{ config(materialized='table', audits={'max_shrink': 0.1}) }} select * from {{ source('raw', 'events') }}");
  events.configure("[recipes.copied]\nsource = 'raw.events'\naudits = { max_shrink = 0.9 }\n");
  events.succeed("run --exclude m");
  events.sql("DELETE FROM raw.events");
  CHECK(events.sluice("run --exclude m").exit == 1);
  for (const std::string table : {"whole", "copied"})
    CHECK(events.read("SELECT count(*) FROM analytics." + table) == "50");
}

TEST_CASE("frozen windows outlast a restatement, a change, a repair and a rebuild") {
  Purged events{formatted("frozen_before='{}'", GENERATE("5 days", "2024-01-04")), "changes = 'checksum'",
                GENERATE("duckdb", "snowflake", "teradata")};
  for (const char* command :
       {"run", "run --event-time-start 2024-01-01", "verify --fix", "run --full-refresh", "run"}) {
    CAPTURE(command);
    events.succeed(command + events.now);
    CHECK(events.versions() == "1,30 2,50");
  }
  CHECK(days_in(events.status_of("m").at("frozen")) == "0101-0104");
  CHECK(events.sluice("verify --fix --event-time-start 2024-01-01" + events.now).exit == 1);
  CHECK(events.versions() == "1,30 2,50");
}

TEST_CASE("a rebuild gives frozen rows its new columns, and a model that reads itself sees them") {
  Purged events{"frozen_before='2024-01-04'"};
  events.copy_with(
      "frozen_before='2024-01-04'",
      "*, {% if is_incremental() %}(select count(*) from {{ this }}){% else %}0::bigint{% endif %} AS earlier");
  CHECK_THAT(events.succeed("run --full-refresh" + events.now).err,
             ContainsSubstring("2024-01-01 to 2024-01-04 are frozen"));
  CHECK(events.read("SELECT count(*), count(earlier), min(earlier) FROM analytics.m") == "80,50,30");
  CHECK(events.status_of("m").at("outdated").empty());
}

TEST_CASE("frozen rows that the ledger lacks must be adopted first") {
  Purged events{"frozen_before='2024-01-04'"};
  events.sql("DELETE FROM analytics.sluice_ledger");
  for (const char* command : {"run --allow-erase", "run --full-refresh --allow-erase"}) {
    CHECK_THAT(events.sluice(command + events.now).all(), ContainsSubstring("sluice adopt --select m"));
    CHECK(events.versions() == "1,80");
  }
  events.succeed("adopt --select m" + events.now);
  events.succeed("run --full-refresh" + events.now);
  CHECK(events.versions() == "1,30 2,50");
}

}  // namespace sluice::testing
