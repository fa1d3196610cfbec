// Plain tables of which only some windows are reloaded. Each is compared with its SQL run whole.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <sluice/sdk/text.hpp>

#include "tests/support/postgres_server.hpp"
#include "tests/support/test_project.hpp"

namespace sluice::testing {
namespace {

/// A year of sales, with thirty rows a day.
class Year : public TestProject {
 public:
  explicit Year(const std::string& warehouse)
      : TestProject{warehouse == "postgres"
                        ? PostgresServer::instance().create_database().keys()
                        : embedded(warehouse, warehouse == "duckdb" ? "" : "capabilities.watches = true\n")} {
    sql("CREATE SCHEMA raw");
    sql("CREATE TABLE raw.sales AS SELECT n::int AS id, TIMESTAMP '2023-01-01' + n * INTERVAL '48 minutes' AS ts, "
        "(n % 3)::int AS shop, 1 AS amount FROM generate_series(0, 10949) numbers (n)");
    sql("CREATE TABLE raw.shops AS SELECT n::int AS shop, 'open' AS state FROM generate_series(0, 2) numbers (n)");
  }

  void table(const std::string& name, const std::string& query, const std::string& config = "") {
    model(name, formatted("{{{{ config(materialized='table'{}) }}}}\n{}", config,
                          replace_all(replace_all(query, "[", "{{ ref('"), "]", "') }}")));
    queries_[name] = replace_all(replace_all(query, "[", "analytics."), "]", "");
  }

  /// Checks every table, and returns how many rows each was given.
  std::string run(const std::string& flags = "") {
    succeed("run " + flags);
    std::vector<std::string> written;
    for (const auto& [name, query] : queries_) {
      CAPTURE(name);
      CHECK(read(formatted("SELECT count(*) FROM ((SELECT * FROM analytics.{0} EXCEPT ALL SELECT * FROM ({1}) q) "
                           "UNION ALL (SELECT * FROM ({1}) q EXCEPT ALL SELECT * FROM analytics.{0})) d",
                           name, query)) == "0");
      written.push_back(formatted("{} {}", name, result_of(name).at("rows").get<int>()));
    }
    CHECK(scratch_tables().empty());
    return join(written, ", ");
  }

  void correct(const std::string& day) {
    sql(formatted("UPDATE raw.sales SET amount = amount + 1 WHERE ts::date = '{}'", day));
  }
  [[nodiscard]] std::string why_whole(const std::string& name) const {
    return result_of(name).at("reuse").value("whole_because", "");
  }

 private:
  std::map<std::string, std::string> queries_;
};

TEST_CASE("only the changed days of a table and of its children are reloaded") {
  Year year{GENERATE("duckdb", "postgres", "snowflake", "teradata")};
  year.table("facts", "select id, ts, state, amount from raw.sales join raw.shops using (shop)");
  year.table("daily", "select cast(ts as date) as day, sum(amount) as amount from [facts] group by 1");
  CHECK(year.run() == "daily 365, facts 10950");
  year.correct("2023-03-05");
  year.sql("INSERT INTO raw.sales VALUES (20000, '2024-01-01 10:00', 1, 5)");
  const Outcome plan = year.succeed("plan");
  CHECK(plan.says(
      "facts: by day on ts\n  - reloads 2 of 366 days (2023-03-05, 2024-01-01), because raw.sales has changed"));
  CHECK(plan.says("daily: by day on day"));
  CHECK(year.run() == "daily 2, facts 31");
  CHECK(year.run() == "daily 0, facts 0");
  year.sql("UPDATE raw.sales SET ts = NULL WHERE id = 0");
  CHECK(year.run() == "daily 2, facts 30");
  year.sql("DELETE FROM raw.sales WHERE ts < '2023-01-20'");
  CHECK(year.run() == "daily 0, facts 0");
  CHECK(year.read("SELECT min(day) FROM analytics.daily") == "2023-01-20");
}

TEST_CASE("a monthly table follows a daily one, also when it has missed some runs") {
  Year year{GENERATE("duckdb", "postgres")};
  year.table("daily", "select cast(ts as date) as day, sum(amount) as amount from raw.sales group by 1");
  year.table("monthly", "select date_trunc('month', day), sum(amount) from [daily] group by 1");
  year.run();
  for (const char* day : {"2023-02-28", "2023-07-01"}) {
    year.correct(day);
    year.succeed("run --select daily");
  }
  CHECK(year.run() == "daily 0, monthly 2");
}

TEST_CASE("a dimension rebuilds its readers, and only the windows that then differ pass on") {
  Year year{GENERATE("duckdb", "postgres")};
  year.sql("UPDATE raw.sales SET shop = 7 WHERE id = 100");
  year.table("facts", "select ts, state from raw.sales left join raw.shops using (shop)");
  year.table("daily", "select cast(ts as date) as day, count(state) as n from [facts] group by 1");
  year.run();
  year.sql("INSERT INTO raw.shops VALUES (7, 'new')");
  CHECK(year.run() == "daily 1, facts 10950");
  CHECK(year.why_whole("facts") == "every window reads it");
}

TEST_CASE("a struct's field that takes a time's name, and a union's tag, are noticed") {
  Year year{"duckdb"};
  year.sql(
      "CREATE TABLE raw.odd AS SELECT ts, {'ts': ts + INTERVAL 9 DAY} AS s, "
      "union_value(a := 1)::UNION(a int, b int) AS u, amount FROM raw.sales");
  year.table("shadowed", "select s.*, ts, amount from raw.odd");
  year.table("tagged", "select ts, u.a from raw.odd");
  year.run();
  year.sql("UPDATE raw.odd SET amount = 9 WHERE ts::date = '2023-03-05'");
  year.run();
  year.sql("UPDATE raw.odd SET u = union_value(b := 1) WHERE ts::date = '2023-03-07'");
  year.run();
}

TEST_CASE("DuckDB is kept from pushing a join's filter below a LIMIT") {
  Year year{"duckdb"};
  year.model("setting", "{{ config(materialized='table') }} select current_setting('disabled_optimizers') as names");
  year.succeed("run");
  CHECK(year.read("SELECT names FROM analytics.setting") == "join_filter_pushdown");
}

TEST_CASE("a restated day reaches the later days of a week that is summed") {
  Year year{"duckdb"};
  const std::string daily =
      "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='ts', batch_size='day', "
      "begin='2023-01-01') }} select * from ";
  year.configure("[sources.raw.sales]\nevent_time = \"ts\"\n");
  year.model("parent", daily + "{{ source('raw', 'sales') }}");
  year.model("weekly", formatted("{{{{ config(materialized='{}', event_time='ts') }}}} select ts, sum(amount) over "
                                 "(partition by date_trunc('week', ts)) as total from {{{{ ref('parent') }}}}",
                                 GENERATE("view", "table")));
  year.model("child", daily + "{{ ref('weekly') }}");
  year.succeed("run --now 2023-01-30");
  year.correct("2023-01-04");
  year.succeed("run --now 2023-01-30 --select parent --event-time-start 2023-01-04 --event-time-end 2023-01-05");
  year.succeed("run --now 2023-01-30");
  CHECK(year.read("SELECT DISTINCT total FROM analytics.child WHERE ts >= '2023-01-02' AND ts < '2023-01-09'") ==
        "240");
}

TEST_CASE("a table with no time is reloaded by ranges of a key") {
  Year year{GENERATE("duckdb", "postgres")};
  year.table("keyed", "select id, amount from raw.sales");
  year.run();
  year.sql("UPDATE raw.sales SET id = -1 WHERE id = 5000");
  CHECK(year.run() == "keyed 32");
  CHECK(year.result_of("keyed").at("reuse").at("split") == "by range on id");
}

TEST_CASE("a table is built whole where that is asked for, or better, or needed, and the run says why") {
  Year year{"duckdb"};
  year.table("asked", "select * from raw.sales", ", reuse='whole'");
  year.table("plain", "select * from raw.sales");
  year.table("running", "select ts,\n sum(amount) over (order by ts) as total from raw.sales");
  year.run();
  year.correct("2023-03-05");
  CHECK(year.run() == "asked 10950, plain 30, running 10950");
  CHECK(year.why_whole("asked") == R"(it has reuse = "whole")");
  CHECK(year.why_whole("running") == "sum() OVER on line 3 compares rows of different days");
  year.sql("UPDATE raw.sales SET amount = 9 WHERE ts < '2023-04-03'");
  CHECK(year.run().contains("plain 10950"));
  CHECK(year.why_whole("plain").contains("over a quarter"));
  year.correct("2023-03-05");
  year.sql("UPDATE analytics.plain SET amount = 0 WHERE id = 9000");
  CHECK(year.run().contains("plain 10950"));
  year.correct("2023-03-05");
  year.sql("ALTER TABLE raw.sales ADD COLUMN note TEXT");
  CHECK(year.run().contains("plain 10950"));
}

TEST_CASE("a reload that fails an audit or its SQL changes nothing, and the next one is right") {
  Year year{GENERATE("duckdb", "postgres")};
  year.table("facts", "select id, ts, cast(repeat('1', amount) as int) as n from raw.sales",
             ", audits={'unique': ['id']}");
  year.run();
  for (const char* edit : {"amount = 20", "id = 9000"}) {
    year.sql(formatted("UPDATE raw.sales SET {} WHERE ts = '2023-01-01'", edit));
    CHECK(year.sluice("run").exit == 1);
    CHECK(year.read("SELECT count(DISTINCT id), max(n) FROM analytics.facts") == "10950,1");
    year.sql("UPDATE raw.sales SET id = 0, amount = 1 WHERE ts = '2023-01-01'");
  }
  year.correct("2023-03-05");
  // The day that changed and changed back counts too.
  CHECK(year.run() == "facts 60");
}

TEST_CASE("on PostgreSQL a new partition is one more window, and a trigger is not set off") {
  Year year{"postgres"};
  year.sql(
      "CREATE TABLE raw.parts (ts timestamp) PARTITION BY RANGE (ts);"
      "CREATE TABLE raw.old PARTITION OF raw.parts FOR VALUES FROM ('2023-01-01') TO ('2024-01-01');"
      "INSERT INTO raw.parts SELECT ts FROM raw.sales, generate_series(1, 47)");
  year.table("daily", "select ts::date as day, count(*) from raw.parts group by 1");
  year.run();
  year.sql(
      "CREATE TABLE raw.new PARTITION OF raw.parts FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');"
      "INSERT INTO raw.parts VALUES ('2024-01-01')");
  CHECK(year.run() == "daily 1");
  year.sql(
      "CREATE FUNCTION raw.skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';"
      "CREATE TRIGGER skip BEFORE DELETE ON analytics.daily FOR EACH ROW EXECUTE FUNCTION raw.skip();"
      "INSERT INTO raw.parts VALUES ('2024-01-01')");
  year.succeed("run");
  CHECK(year.read("SELECT count FROM analytics.daily WHERE day = '2024-01-01'") == "2");
}

}  // namespace
}  // namespace sluice::testing
