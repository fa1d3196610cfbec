// Each table is compared with its SQL run whole, in the database itself.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <sluice/sdk/text.hpp>

#include "tests/support/postgres_server.hpp"
#include "tests/support/test_project.hpp"

namespace sluice::testing {
namespace {

std::string keys_of(const std::string& warehouse) {
  if (warehouse == "postgres") return PostgresServer::instance().create_database().keys();
  return embedded(warehouse, warehouse == "duckdb" ? "" : "capabilities.watches = true\n");
}

class Shop : public TestProject {
 public:
  explicit Shop(const std::string& warehouse, const std::string& project_keys = "")
      : TestProject{keys_of(warehouse), "[sources.raw.orders]\n", project_keys} {
    sql("CREATE SCHEMA raw");
    sql("CREATE TABLE raw.orders (id INT, amount INT, note TEXT)");
    sql("INSERT INTO raw.orders VALUES (1, 10, 'a'), (2, 20, NULL), (3, 30, 'c')");
    table("slim", "select id, amount from {{ source('raw', 'orders') }}");
    model("passed", "select * from {{ ref('slim') }}");
    table("total", "select sum(amount) as amount from {{ ref('passed') }}");
  }

  void table(const std::string& name, const std::string& query, const std::string& config = "") const {
    model(name, formatted("{{{{ config(materialized='table'{}) }}}} {}", config, query));
  }

  /// The tables that a run reuses, which its plan must have foreseen.
  std::string reused(const std::string& flags = "") {
    const nlohmann::json plan = succeed("plan --format json " + flags).json();
    succeed("run " + flags);
    std::vector<std::string> names;
    for (const auto& planned : plan.at("models")) {
      const nlohmann::json reuse = result_of(planned.at("name")).value("reuse", nlohmann::json::object());
      if (reuse.value("reused", false)) names.push_back(planned.at("name"));
      if (planned.contains("reuse") && !planned.at("reuse").contains("provisional"))
        CHECK(planned.at("reuse").at("reused") == reuse.at("reused"));
    }
    std::ranges::sort(names);
    return join(names, " ");
  }

  [[nodiscard]] std::string why(const std::string& name) const { return result_of(name).at("reuse").at("reason"); }
  void check_total() { CHECK(read("SELECT * FROM analytics.total") == read("SELECT sum(amount) FROM raw.orders")); }
};

TEST_CASE("a table is reused until something that it depends on changes") {
  Shop shop{GENERATE("duckdb", "postgres", "snowflake")};
  CHECK(shop.reused().empty());
  CHECK(shop.reused() == "slim total");
  CHECK(shop.succeed("run").says("Reused 2 of 2 tables"));
  for (const char* change :
       {"INSERT INTO raw.orders VALUES (4, 5, '')", "UPDATE raw.orders SET amount = 1 WHERE id = 1",
        "DELETE FROM raw.orders WHERE id = 2", "ALTER TABLE raw.orders ALTER amount TYPE BIGINT"}) {
    CAPTURE(change);
    shop.sql(change);
    CHECK(shop.reused().empty());
    shop.check_total();
    CHECK(shop.reused() == "slim total");
  }
  CHECK(shop.reused("--full-refresh").empty());
  CHECK(shop.reused() == "slim total");
  shop.model("passed", "select id, 2 * amount as amount from {{ ref('slim') }}");
  CHECK(shop.reused() == "slim");
  CHECK(shop.read("SELECT * FROM analytics.total") == "72");
}

TEST_CASE("the children of a table that is rebuilt with the same rows are reused") {
  Shop shop{GENERATE("duckdb", "postgres")};
  shop.table("listed", "select string_agg(id::text, '') as ids from {{ ref('slim') }}");
  shop.reused();
  shop.sql("UPDATE raw.orders SET note = 'other' WHERE id = 3");
  CHECK(shop.reused() == "listed total");
  shop.table("slim", "select id, amount from {{ source('raw', 'orders') }} order by id desc");
  CHECK(shop.reused() == "total");
  CHECK(shop.read("SELECT * FROM analytics.listed") == "321");
}

TEST_CASE("the order of rows counts in every table upstream of one that depends on it") {
  Shop shop{GENERATE("duckdb", "postgres")};
  shop.table("listed", "select array(select id from {{ ref('passed') }})::text as ids");
  shop.reused();
  shop.sql("DELETE FROM raw.orders WHERE id = 1");
  shop.sql("INSERT INTO raw.orders VALUES (1, 10, 'a')");
  CHECK(shop.reused() == "total");
  CHECK(shop.read("SELECT * FROM analytics.listed") == shop.read("SELECT array(SELECT id FROM raw.orders)::text"));
}

TEST_CASE("a zero's sign, a replaced operator and a renamed object are seen") {
  const auto [warehouse, create, query, change] = GENERATE(table<std::string, std::string, std::string, std::string>(
      {{"duckdb", "SELECT 0::double AS v", "v::text", "CREATE OR REPLACE TABLE raw.t AS SELECT '-0.0'::double AS v"},
       {"duckdb", "SELECT 3 AS v", "v ** 2", R"(CREATE MACRO "**"(x, y) AS 7)"},
       {"postgres", "SELECT 'raw.orders'::regclass AS v", "v::text", "ALTER TABLE raw.orders RENAME TO sales"}}));
  Shop shop{warehouse};
  shop.sql("CREATE TABLE raw.t AS " + create);
  shop.table("odd", formatted("select {} as v from raw.t", query));
  shop.reused("--select odd");
  shop.sql(change);
  CHECK(shop.reused("--select odd").empty());
  CHECK(shop.read("SELECT * FROM analytics.odd") == shop.read(formatted("SELECT {} FROM raw.t", query)));
}

TEST_CASE("a table that something else has written is rebuilt") {
  Shop shop{GENERATE("duckdb", "postgres")};
  shop.reused();
  for (const char* change : {"UPDATE analytics.total SET amount = 0", "INSERT INTO analytics.total VALUES (1)",
                             "TRUNCATE analytics.total", "ALTER TABLE analytics.total ADD COLUMN more INT",
                             "ALTER TABLE analytics.total RENAME amount TO other", "DROP TABLE analytics.total"}) {
    CAPTURE(change);
    shop.sql(change);
    CHECK(shop.reused() == "slim");
    shop.check_total();
  }
}

TEST_CASE("tables and views that are named without ref are watched too") {
  Shop shop{GENERATE("duckdb", "postgres")};
  shop.sql("CREATE VIEW raw.inner_view AS SELECT amount FROM raw.orders");
  shop.sql("CREATE VIEW raw.outer_view AS SELECT amount FROM raw.inner_view");
  shop.table("direct", "select max(amount) as most from raw.outer_view");
  shop.reused();
  CHECK(shop.reused("--select direct") == "direct");
  shop.sql("CREATE OR REPLACE VIEW raw.inner_view AS SELECT amount + 1 AS amount FROM raw.orders");
  CHECK(shop.reused("--select direct").empty());
  shop.sql("UPDATE raw.orders SET amount = 50");
  CHECK(shop.reused("--select direct").empty());
  CHECK(shop.read("SELECT * FROM analytics.direct") == "51");
  shop.sql("CREATE OR REPLACE VIEW raw.inner_view AS SELECT amount FROM raw.orders WHERE now() IS NOT NULL");
  shop.reused();
  CHECK(shop.reused("--select direct").empty());
  CHECK(shop.why("direct").contains("the view raw.inner_view calls now"));
}

TEST_CASE("without proof a table is built, and the run says why") {
  Shop shop{GENERATE("duckdb", "postgres")};
  const bool is_duckdb = shop.read("SELECT version()").starts_with('v');
  shop.sql(is_duckdb ? "CREATE MACRO raw.one() AS 1" : "CREATE FUNCTION raw.one() RETURNS int IMMUTABLE RETURN 1");
  shop.table("clock", "select current_date as day");
  shop.table("own", "select raw.one() as n");
  shop.table("hooked", "select 1 as n", ", post_hook='select 1'");
  shop.table("off", "select 1 as n", ", reuse=false");
  shop.reused();
  CHECK(shop.reused() == "slim total");
  CHECK(shop.why("clock").contains("current_date"));
  CHECK(shop.why("own").contains("raw.one"));
  CHECK(shop.why("hooked") == "it has a hook");
  CHECK(shop.why("off") == "it has reuse = false");
}

TEST_CASE("a project can turn reuse off, and a model on again") {
  Shop shop{"duckdb", "reuse = false\n"};
  shop.table("on", "select 1 as n", ", reuse=true");
  shop.reused();
  CHECK(shop.reused() == "on");
}

TEST_CASE("a hook's write to a source is seen by the tables that come after it") {
  Shop shop{GENERATE("duckdb", "postgres")};
  shop.table("bump", "select * from {{ ref('slim') }}", ", post_hook='update raw.orders set amount = amount + 1'");
  shop.table("after", "select sum(amount) as n from raw.orders where exists (select 1 from {{ ref('bump') }})");
  for (int run = 0; run < 3; ++run) {
    shop.succeed("run");
    CHECK(shop.read("SELECT * FROM analytics.after") == shop.read("SELECT sum(amount) FROM raw.orders"));
  }
}

TEST_CASE("on PostgreSQL, what changes a table's rows without a write is seen") {
  Shop shop{"postgres"};
  shop.sql(
      "CREATE TYPE raw.mood AS ENUM ('sad'); CREATE TABLE raw.parts (n INT, mood raw.mood) PARTITION BY LIST (n);"
      "CREATE TABLE raw.one PARTITION OF raw.parts FOR VALUES IN (1);"
      "CREATE TABLE raw.two PARTITION OF raw.parts FOR VALUES IN (2); INSERT INTO raw.parts VALUES (1, 'sad'), (2, "
      "'sad')");
  shop.table("moods", "select n, mood::text as mood from raw.parts");
  shop.reused();
  for (const char* change :
       {"ALTER TABLE raw.parts DETACH PARTITION raw.two", "ALTER TYPE raw.mood RENAME VALUE 'sad' TO 'glad'",
        "ALTER TABLE raw.parts ATTACH PARTITION raw.two FOR VALUES IN (2)", "TRUNCATE raw.one",
        "ALTER TABLE raw.parts DROP COLUMN mood, ADD COLUMN mood raw.mood DEFAULT NULL"}) {
    CAPTURE(change);
    CHECK(shop.reused("--select moods") == "moods");
    shop.sql(change);
    CHECK(shop.reused("--select moods").empty());
    CHECK(shop.read("SELECT * FROM analytics.moods ORDER BY 1") == shop.read("SELECT * FROM raw.parts ORDER BY 1"));
  }
}

TEST_CASE("the grants of a reused table are enforced") {
  Shop shop{"postgres"};
  shop.table("slim", "select id, amount from {{ source('raw', 'orders') }}", ", grants={'select': ['pg_monitor']}");
  shop.reused();
  shop.sql("REVOKE SELECT ON analytics.slim FROM pg_monitor");
  CHECK(shop.reused() == "slim total");
  CHECK(shop.read("SELECT has_table_privilege('pg_monitor', 'analytics.slim', 'SELECT')::int") == "1");
}

TEST_CASE("a whole-table recipe is reused until its source or its steps change") {
  TestProject project{embedded("duckdb"), "[connections.erp]\n" + keys_of("postgres") + R"(
schema = "public"
[sources.public.parts]
connection = "erp"
[sources.landing.prices]
path = "prices.csv"
[recipes.prices]
source = "landing.prices"
[recipes.parts]
source = "public.parts"
)"};
  project.sql("CREATE TABLE public.parts AS SELECT 1 AS id, ' a ' AS name", "erp");
  project.folder().write("prices.csv", "id,price\n1,5\n");
  const auto reused = [&] {
    project.succeed("run");
    UNSCOPED_INFO(project.result_of("prices").at("reuse").at("reason"));
    return formatted("{} {}", project.result_of("parts").at("reuse").at("reused").get<bool>(),
                     project.result_of("prices").at("reuse").at("reused").get<bool>());
  };
  CHECK(reused() == "false false");
  CHECK(reused() == "true true");
  project.sql("UPDATE public.parts SET id = 2", "erp");
  CHECK(reused() == "false true");
  project.configure("steps = [{ trim = [\"name\"] }]\n");
  project.folder().write("prices.csv", "id,price\n1,6\n");
  CHECK(reused() == "false false");
  CHECK(project.read("SELECT * FROM analytics.parts, analytics.prices") == "2,a,1,6");
}

TEST_CASE("the records of a table's builds do not pile up") {
  Shop shop{"duckdb"};
  for (int run = 0; run < 20; ++run) {
    shop.sql("UPDATE raw.orders SET amount = amount + 1");
    shop.succeed("run --select slim");
  }
  CHECK(std::stoi(shop.read("SELECT count(*) FROM analytics.sluice_ledger WHERE entry_kind = 'built'")) <= 8);
  CHECK(shop.reused("--select slim") == "slim");
}

}  // namespace
}  // namespace sluice::testing
