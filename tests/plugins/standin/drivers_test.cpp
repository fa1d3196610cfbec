// Habits of the vendors' drivers and servers, which the stand-ins copy.

#include <csignal>

#include "tests/plugins/standin/loads.hpp"

namespace sluice::testing {

TEST_CASE("text beyond ASCII survives in values, literals, names and errors") {
  const std::string adapter = GENERATE("snowflake", "teradata");
  CAPTURE(adapter);
  Loads loads{adapter};
  loads.configure(
      formatted("[sources.raw.towns]\nschema = '{}'\npartition_key = 'town'\n[recipes.again]\nsource = 'raw.towns'",
                loads.schema()));
  const Relation towns{.schema = loads.schema(), .name = "towns"};
  loads.session().create_table({.relation = towns,
                                .columns = {{.name = "größe", .kind = TypeKind::integer, .length = 32},
                                            {.name = "town", .kind = TypeKind::text, .length = 9}}});
  const auto duck = open_session("duckdb", {{{"path", ":memory:"}}});
  loads.session().load(towns, duck->query("VALUES (1, 'München'), (2, '東京 🙂'), (3, 'Munchen')"));
  loads.succeed("run --select again");
  loads.succeed("run --select again --partition München");
  CHECK(loads.read(formatted("SELECT * FROM {} ORDER BY 1", loads.table("again"))) == "1,München 2,東京 🙂 3,Munchen");
  CHECK(loads.session().describe_table({.schema = loads.schema(), .name = "again"}).columns.at(0).name == "größe");
  CHECK(std::string{error_of([&] { loads.session().fetch("SELECT \"fehlt_ü\" FROM " + loads.table("again")); }).what()}
            .contains("fehlt_ü"));
}

TEST_CASE("debug fails if text does not come back as it was sent") {
  Loads loads{"snowflake"};
  CHECK(loads.succeed("debug").says("may send and receive text beyond ASCII"));
  loads.answer("AS sluice_text", "SELECT 'Z?rich, S?o Tom?', 0");
  const Outcome outcome = loads.sluice("debug");
  CHECK(outcome.exit == 1);
  CHECK(outcome.says("came back as 'Z?rich"));
}

TEST_CASE("single sign-on opens one browser for all sessions") {
  const StandIn server{"snowflake"};
  for (int login = 0; login < 3; ++login)
    open_session(server, "snowflake", {{"password", ""}, {"authenticator", "externalbrowser"}});
  CHECK(server.statements("a browser opens").size() == 1);
  CHECK(server.logins("USE_PROXY_ENV").back() + server.logins("application").back() == "true");
}

TEST_CASE("a table is found beyond the 10,000 that one SHOW gives") {
  const StandIn server{"snowflake"};
  const auto session = open_session(server, "snowflake", {});
  const Relation last{.schema = server.schema() + "_crowded", .name = "z"};
  session->create_schema(last);
  session->stage({.relation = last, .query = "SELECT 1 AS n"});
  const std::vector<Table> tables = session->list_tables(last);
  CHECK(tables.size() == 10'001);
  CHECK(tables.back().name == "Z");
}

TEST_CASE("a takeover goes on if the role may not end a session") {
  Loads loads{"snowflake", "lock_timeout_seconds = 5\nretries = 0\n"};
  loads.succeed("run");
  loads.change_source();
  loads.hold("^COMMIT");
  Process killed = loads.spawn(Loads::restate + std::string{"--mode serial"});
  loads.await_blocked(1);
  killed.signal(SIGKILL);
  killed.wait();
  loads.fail("ABORT_SESSION", 3001);
  CHECK(loads.succeed(Loads::restate).says("could not be ended"));
  CHECK(loads.rows() == Loads::all_of_edition(2));
}

TEST_CASE("a model's own warehouse is not woken for leases") {
  Loads loads{"snowflake", "threads = 1\nglobal_read_consistency = true\n"};
  loads.define("snowflake_warehouse='large_wh'");
  loads.succeed("run");
  bool on_large = false;
  int leases = 0;
  for (const std::string& sql : loads.statements()) {
    if (sql.starts_with("USE WAREHOUSE")) on_large = sql.contains("LARGE_WH");
    if (!sql.contains("SET lease_owner") && !sql.contains("renewed_ms")) continue;
    ++leases;
    CAPTURE(sql);
    CHECK(!on_large);
  }
  CHECK(leases > 0);
}

TEST_CASE("many rows reach Snowflake as Parquet, through a transient stage") {
  Loads loads{"snowflake"};
  loads.configure(
      "[connections.files]\nadapter = 'duckdb'\npath = 'files.duckdb'\nschema = 'main'\n[sources.main.towns]\n"
      "connection = 'files'\npartition_key = 'half'\n[recipes.copied]\nsource = 'main.towns'\nreuse = false");
  loads.sql(
      "CREATE TABLE towns AS SELECT i AS id, i % 2 = 0 AS half, 'ü' || i AS town, (i / 100)::DECIMAL(12,2) AS price, "
      "DATE '9999-12-31' AS last_day, "
      "TIMESTAMP '2024-01-01' + to_microseconds(i) AS seen, nullif(i % 3, 0) / 2 AS share FROM range(30000) t (i)",
      "files");
  for (const char* run : {"run --select copied", "run --select copied"}) {
    loads.forget();
    loads.succeed(run);
    CHECK(loads.statements("PUT 'file://").size() == 2);
    CHECK(loads.statements("COPY INTO").size() == 2);
    CHECK(loads.statements("VALUES (?").empty());
    CHECK(loads.statements("DATA_RETENTION_TIME_IN_DAYS = 0").size() >= 2);
    CHECK(loads.read("SELECT COUNT(*), MAX(price), COUNT(share), MAX(town), MAX(last_day), MAX(seen) FROM " +
                     loads.table("copied")) == "30000,299.99,20000,ü9999,9999-12-31,2024-01-01 00:00:00.029999");
  }
  loads.answer("^COPY INTO", R"(SELECT 7 AS "rows_loaded")");
  CHECK(loads.sluice("run --select copied").says("15000 rows were uploaded but 7 were loaded"));
  CHECK(loads.read("SELECT COUNT(*) FROM " + loads.table("copied")) == "30000");
}

}  // namespace sluice::testing
