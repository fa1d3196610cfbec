// PostgreSQL as sites run it: with change capture, generated columns, several owners and JIT.

#include <catch2/generators/catch_generators.hpp>

#include "tests/plugins/postgres/database.hpp"

namespace sluice::testing {

TEST_CASE("models load under a publication for all tables, whenever it was made") {
  const bool comes_first = GENERATE(true, false);
  OnPostgres project;
  const auto load = [&](int version, const std::string& command) {
    const std::string query = formatted("select 1 as id, timestamp '2024-01-01' as ts, {} as v", version);
    project.model("whole", "{{ config(materialized='table') }} " + query);
    project.model("merged",
                  "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id') }} " + query);
    project.succeed(command);
    CHECK(project.read("SELECT whole.v, merged.v FROM analytics.whole, analytics.merged") ==
          formatted("{0},{0}", version));
  };
  if (!comes_first) {
    load(1, "run");
    // As the last release left them.
    project.sql(R"(DO $$DECLARE t regclass; BEGIN FOR t IN SELECT oid FROM pg_class WHERE relreplident = 'f' LOOP
                     EXECUTE format('ALTER TABLE %s REPLICA IDENTITY DEFAULT', t); END LOOP; END$$)");
  }
  project.sql("CREATE PUBLICATION everything FOR ALL TABLES");
  load(1, "run");
  load(1, "run");
  load(2, "run --full-refresh");
  CHECK(project.read("SELECT relreplident FROM pg_class WHERE oid = 'analytics.merged'::regclass") == "f");
}

TEST_CASE("a table with a generated column is refilled, unless the model gives other values for it") {
  OnPostgres project;
  project.sql(
      "CREATE SCHEMA analytics; CREATE TABLE analytics.m (id int, twice int GENERATED ALWAYS AS (id * 2) STORED)");
  const auto run = [&](const std::string& columns) {
    project.model("m", "{{ config(materialized='table') }} select " + columns);
    const int exit = project.sluice("run").exit;
    return formatted("exit {}: {}", exit, project.read("TABLE analytics.m"));
  };
  CHECK(run("1 as id, 2 as twice") == "exit 0: 1,2");
  CHECK(run("2 as id") == "exit 0: 2,4");
  CHECK(run("3 as id, 7 as twice") == "exit 1: 2,4");
}

TEST_CASE("a table is refilled if a view on it is in a schema where it could not be made again") {
  OnPostgres project;
  const std::string etl = project.database.name + "_etl";
  project.sql(formatted(R"(CREATE ROLE {0}; CREATE ROLE {0}_bi; GRANT {0}_bi TO {0};
                           CREATE SCHEMA analytics AUTHORIZATION {0}; CREATE SCHEMA reports;
                           GRANT {1} ON SCHEMA reports TO {0}; GRANT USAGE ON SCHEMA analytics TO {0}_bi)",
                        etl, GENERATE("USAGE", "ALL")));
  project.configure(
      formatted("[connections.lesser]\n{}schema = 'analytics'\nrole = '{}'", project.database.keys(), etl));
  project.model("m", "{{ config(materialized='table') }} select 1 as v");
  project.succeed("run --target lesser");
  project.sql(
      formatted("CREATE VIEW reports.v AS TABLE analytics.m; ALTER VIEW reports.v OWNER TO {0}_bi;"
                "GRANT SELECT ON analytics.m TO {0}_bi",
                etl));
  project.model("m", "{{ config(materialized='table') }} select 2 as v");
  project.succeed("run --target lesser");
  CHECK(project.read("TABLE reports.v") == "2");
}

TEST_CASE("a read from a snapshot fails if a partition has been truncated or detached, and not if one is new") {
  const auto [change, fails] = GENERATE(table<std::string, bool>({
      {"TRUNCATE b; INSERT INTO b VALUES (2)", true},
      {"ALTER TABLE t DETACH PARTITION b", true},
      {"CREATE TABLE new AS TABLE t; DROP TABLE t; ALTER TABLE new RENAME TO t", true},
      {"CREATE TABLE c PARTITION OF t FOR VALUES IN (3); INSERT INTO t VALUES (3); CREATE INDEX ON t (k)", false},
  }));
  CAPTURE(change);
  OnPostgres project;
  project.sql(R"(CREATE TABLE t (k int) PARTITION BY LIST (k); CREATE TABLE a PARTITION OF t FOR VALUES IN (1);
                 CREATE TABLE b PARTITION OF t FOR VALUES IN (2); INSERT INTO t VALUES (1), (2))");
  const auto holder = project.open();
  const auto reader = project.open();
  reader->label({.snapshot = holder->hold_snapshot()});
  project.sql(change);
  const auto stream = [&] {
    for (const auto rows = reader->query("TABLE t"); rows->next();) {
    }
  };
  if (fails) {
    CHECK_THAT(error_of([&] { reader->fetch("TABLE t"); }).what(), ContainsSubstring("truncated or replaced"));
    CHECK_THAT(error_of(stream).what(), ContainsSubstring("truncated or replaced"));
  } else {
    CHECK(text_of(*reader, "SELECT k FROM t ORDER BY 1") == "1 2");
    CHECK_NOTHROW(stream());
  }
}

TEST_CASE("JIT is off for catalog queries, and stays on for models") {
  OnPostgres project;
  project.sql(formatted("ALTER DATABASE {} SET jit = on", project.database.name));
  // Describing plans the query, which calls an immutable function.
  project.sql(R"(CREATE FUNCTION without_jit() RETURNS int IMMUTABLE LANGUAGE sql
                   AS $$SELECT 1 / (current_setting('jit') = 'off')::int$$)");
  const auto session = project.open();
  CHECK_NOTHROW(session->describe_query("SELECT without_jit() AS n"));
  CHECK_THROWS(session->fetch("SELECT without_jit()"));
}

TEST_CASE("a primary key is reported in its own order, unless child tables escape it") {
  OnPostgres project;
  project.sql(R"(CREATE TABLE t (a int, "B" int, c int, PRIMARY KEY ("B", a) INCLUDE (c)))");
  CHECK(join(project.session().primary_key({.name = "t"}), ",") == "B,a");
  project.sql("CREATE TABLE child () INHERITS (t)");
  CHECK(project.session().primary_key({.name = "t"}).empty());
}

}  // namespace sluice::testing
