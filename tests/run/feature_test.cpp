// append, merge, on_schema_change and audits.

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

void accumulate(const Events& events, const std::string& config, const std::string& new_rows) {
  events.model("m", "{{ config(materialized='incremental', " + config +
                        ") }} select * from {{ source('raw', 'events') }} {% if is_incremental() %} where " + new_rows +
                        "{% endif %}");
}

}  // namespace

TEST_CASE("append adds each new row once, whatever fails") {
  Events events{embedded("snowflake"), 2};
  accumulate(events, "incremental_strategy='append', post_hook='select 42'", "id > (select max(id) from {{ this }})");
  events.sql("MOCK FAULT at=evaluate");
  CHECK(events.sluice("run").exit == 1);
  events.succeed("run");
  CHECK(events.versions() == "1,20");

  events.sql("INSERT INTO raw.events VALUES (99, '2024-01-09', 2)");
  events.sql("MOCK FAULT at=commit action=lose_reply");
  events.succeed("run");
  CHECK(events.versions() == "1,20 2,1");

  // This filter would add its row again.
  accumulate(events, "incremental_strategy='append', post_hook='select 42', on_edit='forward'", "id = 99");
  events.sql("MOCK FAULT at=user sql=42");
  CHECK(events.sluice("run").exit == 1);
  events.succeed("retry");
  CHECK(events.versions() == "1,20 2,2");
}

TEST_CASE("merge replaces rows by key, NULL included, and refuses a key that comes twice") {
  Events events{embedded(GENERATE("duckdb", "snowflake", "teradata")), 1};
  events.sql("UPDATE raw.events SET ts = NULL WHERE id < 2; UPDATE raw.events SET id = NULL WHERE id IN (0, 2)");
  accumulate(events, "incremental_strategy='merge', unique_key=['id', 'ts']", "version > 1");
  events.succeed("run");
  events.sql("UPDATE raw.events SET version = 2 WHERE ts IS NULL OR id = 5");
  events.sql("INSERT INTO raw.events VALUES (99, NULL, 2)");
  events.succeed("run");
  events.succeed("run");
  CHECK(events.versions() == "1,7 2,4");

  events.sql("INSERT INTO raw.events VALUES (99, NULL, 3)");
  const Outcome outcome = events.sluice("run");
  CHECK(outcome.exit == 1);
  CHECK(outcome.says("unique_key(id, ts) failed"));
  CHECK(outcome.says("such as: id=99, ts=NULL"));
  CHECK(events.versions() == "1,7 2,4");
  CHECK(events.scratch_tables().empty());
}

TEST_CASE("delete+insert replaces all the rows of each key that the model gives, in one transaction") {
  Events events{embedded(GENERATE("duckdb", "snowflake", "teradata")), 1};
  events.sql("UPDATE raw.events SET id = nullif(id % 3, 2)");
  accumulate(events, "incremental_strategy='delete+insert', unique_key='id'", "version > 1");
  events.model("child", "{{ config(materialized='table') }} select count(*) as n from {{ ref('m') }}");
  events.succeed("run");
  CHECK(events.versions() == "1,10");

  events.sql("INSERT INTO raw.events VALUES (0, NULL, 2), (0, NULL, 2), (NULL, NULL, 2), (7, NULL, 2)");
  events.sql("ALTER TABLE raw.events ADD COLUMN extra INTEGER");
  CHECK(events.sluice("run").exit == 1);
  CHECK(events.versions() == "1,10");
  events.configure("[models.m]\non_schema_change = 'append_new_columns'");
  for (int run = 0; run < 2; ++run) {
    events.succeed("run");
    CHECK(events.read("SELECT id, version, count(*) FROM analytics.m GROUP BY ALL ORDER BY ALL") ==
          "0,2,2 1,1,3 7,2,1 NULL,2,1");
    CHECK(events.read("FROM analytics.child") == "7");
  }
  CHECK(events.scratch_tables().empty());

  accumulate(events, "incremental_strategy='delete+insert'", "true");
  CHECK(events.sluice("run").says("needs `unique_key`"));
}

TEST_CASE("on_schema_change says what it does with new and missing columns") {
  const auto [policy, last_row, note] = GENERATE(table<std::string, std::string, std::string>({
      {"ignore", "79,2024-01-08 21:36:00,NULL", "column extra is new, and is left out"},
      {"append_new_columns", "79,2024-01-08 21:36:00,NULL,x", "new rows have NULL there"},
      {"sync_all_columns", "79,2024-01-08 21:36:00,x", "column version is gone from the model, and is dropped"},
  }));
  Events events{embedded("snowflake")};
  events.succeed("run" + events.now);
  events.copy_with("on_edit='forward', on_schema_change='" + policy + "'", "'x' as extra, ts, id");
  if (policy != "ignore") events.sql("MOCK FAULT at=define sql=ALTER action=lose_reply");
  CHECK(events.succeed("run" + events.now).says(note));
  CHECK(events.read("SELECT * FROM analytics.m WHERE id = 79") == last_row);
  CHECK(events.read("SELECT count(*) FROM analytics.m") == "80");
}

TEST_CASE("a type widens, and never narrows") {
  Events events;
  events.succeed("run" + events.now);
  const auto type_after = [&](const std::string& policy, const std::string& type, int exit) {
    events.copy_with("on_edit='forward', on_schema_change='" + policy + "'",
                     "id, ts, version::" + type + " as version");
    CHECK(events.sluice("run" + events.now).exit == exit);
    return events.read("SELECT DISTINCT typeof(version) FROM analytics.m");
  };
  CHECK(type_after("ignore", "bigint", 1) == "INTEGER");
  CHECK(type_after("sync_all_columns", "bigint", 0) == "BIGINT");
  CHECK(type_after("sync_all_columns", "smallint", 0) == "BIGINT");
  CHECK(type_after("sync_all_columns", "decimal(10, 2)", 1) == "BIGINT");
  CHECK(type_after("append_new_columns", "decimal(30, 2)", 0) == "DECIMAL(30,2)");
}

TEST_CASE("rows that fail an audit never become visible") {
  const auto [audits, damage, message] = GENERATE(table<std::string, std::string, std::string>({
      {"{'not_null': ['id', 'version']}", "version = NULL", "audit not_null(version) failed"},
      {"{'unique': [['id', 'version']]}", "id = 26", "audit unique(id, version) failed"},
      {"{'sql': {'positive': 'select e.id from {{ this }} e where version < 0'}}", "version = -1",
       "audit positive failed"},
  }));
  const std::string how = GENERATE("--mode serial", "--mode staged", "split");
  CAPTURE(audits, how);
  Events events{embedded("teradata", how == "split" ? "spool_rows = 8" : ""), 3};
  events.copy_with("split_by='id', audits=" + audits);
  events.load_then_change_source();
  events.sql("UPDATE raw.events SET " + damage + " WHERE id = 25");
  const Outcome outcome = events.sluice(events.restate + (how == "split" ? "" : " " + how));
  CHECK(outcome.exit == 1);
  CHECK(outcome.says(message));
  CHECK(events.versions() == "1,10 2,20");
  CHECK(events.scratch_tables().empty());
}

TEST_CASE("a table that fails an audit keeps its old rows") {
  Events events{embedded("duckdb"), 1};
  events.model("m", "{{ config(materialized='table', audits={'unique': 'id'}) }} from {{ source('raw', 'events') }}");
  events.succeed("run");
  events.sql("INSERT INTO raw.events FROM raw.events");
  CHECK(events.sluice("run").says("offending repeated values: 10"));
  CHECK(events.versions() == "1,10");
  CHECK(events.scratch_tables().empty());
}

}  // namespace sluice::testing
