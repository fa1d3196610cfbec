// Recipes that read a real PostgreSQL: snapshots, scans, ranges, windows and types.

#include <catch2/generators/catch_generators.hpp>
#include <nlohmann/json.hpp>

#include "tests/plugins/postgres/database.hpp"

namespace sluice::testing {
namespace {

/// The recipe `r` copies public.t from the connection `erp`, which is the target's own database.
class Copying : public OnPostgres {
 public:
  Copying(const std::string& source_keys, const std::string& recipe_keys) {
    configure(
        formatted("[connections.erp]\n{}[connections.duck]\nschema = 'analytics'\n{}[sources.public.t]\nconnection = "
                  "'erp'\n{}\n[recipes.r]\nsource = 'public.t'\n{}\n",
                  database.keys(), embedded("duckdb"), source_keys, recipe_keys));
  }

  std::string differences() {
    return read(
        "SELECT count(*) FROM ((TABLE t EXCEPT ALL TABLE analytics.r) UNION ALL (TABLE analytics.r EXCEPT ALL TABLE "
        "t)) d");
  }
  std::size_t batches() { return result_of("r").at("batches").size(); }

  /// Runs `change` while the copy has read some of partition 'a', and none of 'b'.
  Outcome run_during(const std::string& change) {
    sql(R"(CREATE TABLE stored AS SELECT i AS id, CASE WHEN i <= 6 THEN 'a' ELSE 'b' END AS k FROM generate_series(1, 10) i;
           CREATE FUNCTION gate(n int) RETURNS int STABLE LANGUAGE sql AS 'SELECT n FROM pg_advisory_xact_lock_shared(1)';
           CREATE VIEW t AS SELECT id, k, gate(id) AS gated FROM stored; SELECT pg_advisory_lock(1))");
    auto run = start("run --threads 1");
    wait_for_waiters(1);
    sql(change);
    sql("SELECT pg_advisory_unlock(1)");
    return run.get();
  }
};

constexpr const char* swap_keys = "UPDATE stored SET k = CASE id WHEN 1 THEN 'b' ELSE 'a' END WHERE id IN (1, 10)";
constexpr const char* three_days = "batch_size = 'day'\nbegin = 2024-01-01\nend = 2024-01-04\n";

}  // namespace

TEST_CASE("every partition is read from one snapshot") {
  Copying project{"partition_key = 'k'", "steps = [{ keep = ['id', 'k', 'gated'] }]"};
  const Outcome outcome = project.run_during(swap_keys);
  INFO(outcome.all());
  CHECK(outcome.exit == 0);
  CHECK(project.read("SELECT string_agg(id || k, '' ORDER BY id) FROM analytics.r") == "1a2a3a4a5a6a7b8b9b10b");
  CHECK_FALSE(project.succeed("plan").says("one snapshot"));
}

TEST_CASE("without a shared snapshot the plan says so, and the rows show why") {
  Copying project{"partition_key = 'k'", "[connections.erp.capabilities]\nshares_snapshots = false"};
  CHECK(project.run_during(swap_keys).exit == 0);
  CHECK(project.read("SELECT count(DISTINCT id) FROM analytics.r") == "9");
  CHECK(project.succeed("plan").says("do not read from one snapshot"));
}

TEST_CASE("a source that is replaced during its copy is not taken for an empty one") {
  Copying project{"partition_key = 'k'", ""};
  // To the snapshot, a table that is newer has no rows.
  auto other = project.open();
  project.sql(R"(CREATE TABLE stored AS SELECT i AS id, i % 2 AS k FROM generate_series(1, 10) i;
                 CREATE FUNCTION gate(n int) RETURNS int STABLE LANGUAGE sql AS 'SELECT n FROM pg_advisory_xact_lock_shared(1)';
                 CREATE VIEW t AS SELECT id, k, gate(id) AS gated FROM stored; SELECT pg_advisory_lock(1))");
  auto run = project.start("run --threads 1");
  project.wait_for_waiters(1);
  auto truncated = std::async(
      std::launch::async, [&] { return other->execute("TRUNCATE stored; INSERT INTO stored VALUES (1, 0), (2, 1)"); });
  project.wait_for_waiters(2);
  project.sql("SELECT pg_advisory_unlock(1)");
  truncated.get();
  const Outcome outcome = run.get();
  CHECK(outcome.exit == 1);
  CHECK(outcome.says("was truncated or replaced while it was copied"));
  project.succeed("run --full-refresh");
  CHECK(project.differences() == "0");
}

TEST_CASE("an unindexed key does not cost a scan for each partition") {
  const auto [rows, batches] = GENERATE(table<int, std::size_t>({{300, 30}, {100'001, 1}}));
  Copying project{"partition_key = 'k'", "reuse = false"};
  project.sql(formatted(
      "CREATE TABLE t WITH (parallel_workers = 0) AS SELECT i AS id, i % 30 AS k FROM generate_series(1, {}) i", rows));
  project.succeed("run");
  CHECK(project.batches() == batches);
  // A session reports its counts when it ends.
  project.wait_until("(SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()) = 1");
  CHECK(to_integer(project.read("SELECT seq_scan FROM pg_stat_user_tables WHERE relname = 't'")) <= 5);
  CHECK(project.differences() == "0");

  project.sql("DELETE FROM t WHERE k = 3; UPDATE t SET id = -id WHERE k < 3");
  project.succeed("run --partition 0 --partition 1");
  CHECK(project.read("SELECT DISTINCT k FROM analytics.r WHERE id < 0 ORDER BY 1") == "0 1");
  project.succeed("run");
  CHECK(project.differences() == "0");
  project.succeed("verify");
  project.sql("CREATE INDEX ON t (k)");
  project.succeed("run");
  CHECK(project.batches() == 29);
}

TEST_CASE("a table with no key is read in balanced ranges, however its values are spread") {
  const std::string value =
      GENERATE("i", "CASE WHEN i < 39000 THEN i ELSE i * 1000000000000 END", "(i / 1000.0)::numeric(9,3)",
               "exp(i / 100.0)::float8", "date '2000-01-01' + i / 10",
               "CASE WHEN i = 1 THEN 'infinity' ELSE timestamptz '2024-01-01' + i * interval '1 minute' END");
  CAPTURE(value);
  Copying project{"", "split_by = 'v'\nreuse = false"};
  project.sql(
      formatted("CREATE TABLE t AS SELECT i AS id, {} AS v FROM generate_series(1, 40000) i; INSERT INTO t VALUES (0, "
                "NULL); CREATE INDEX ON t (v)",
                value));
  for (int run = 0; run < 2; ++run) {
    project.succeed("run --threads 4");
    CHECK(project.differences() == "0");
  }
  const nlohmann::json batches = project.result_of("r").at("batches");
  REQUIRE(batches.size() == 5);
  for (std::size_t range = 0; range < 4; ++range)
    CHECK(std::abs(batches[range].at("rows").get<int>() - 10'000) < 1'300);
}

TEST_CASE("steps see every row of a long copy, and a subquery sees them all at once") {
  const auto [filter, left] = GENERATE(table<std::string, std::string>(
      {{"id > 200000 or id = 1", "50001"}, {"id > (select max(id) - 3 from input)", "3"}}));
  Copying project{"", formatted("steps = [{{ filter = '{}' }}]", filter)};
  project.sql("CREATE TABLE t AS SELECT generate_series(1, 250000) AS id");
  project.succeed("run");
  CHECK(project.read("SELECT count(*) FROM analytics.r") == left);
  CHECK(project.result_of("r").at("batches").at(0).at("rows_read") == 250'000);
}

TEST_CASE("a copy in ranges that failed starts again, and keeps the old rows meanwhile") {
  Copying project{"", "split_by = 'id'\nsteps = [{ cast = { v = 'INTEGER' } }]"};
  project.sql("CREATE TABLE t AS SELECT i AS id, '1' AS v FROM generate_series(1, 40000) i; CREATE INDEX ON t (id)");
  project.succeed("run");
  project.sql("UPDATE t SET v = CASE id WHEN 39999 THEN 'x' ELSE '2' END");
  CHECK(project.sluice("run").exit == 1);
  CHECK(project.read("SELECT sum(v) FROM analytics.r") == "40000");
  project.sql("UPDATE t SET v = '2'");
  project.succeed("retry");
  CHECK(project.read("SELECT sum(v) FROM analytics.r") == "80000");
  CHECK(project.scratch_tables().empty());
}

TEST_CASE("a recipe with batch_size copies only the windows that are due") {
  const std::string key = GENERATE("", "partition_key = 'k'");
  const std::string index = GENERATE("", "CREATE INDEX ON t (k)");
  CAPTURE(key, index);
  Copying project{"event_time = 'ts'\n" + key,
                  "batch_size = 'day'\nbegin = 2024-01-01\nlookback = 0\nsteps = [{ rename = { ts = 'seen' } }, { "
                  "filter = 'v > 0' }]"};
  project.model("child",
                "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='seen', "
                "batch_size='day', begin='2024-01-01', lookback=0) }} select * from {{ ref('r') }}");
  project.sql(
      "CREATE TABLE t AS SELECT timestamp '2024-01-01' + i * interval '12 hours' AS ts, i % 2 AS k, 1 AS v FROM "
      "generate_series(0, 7) i;" +
      index);
  const auto versions = [&](const std::string& table) {
    return project.read(formatted("SELECT string_agg(v::text, '' ORDER BY seen) FROM analytics.{}", table));
  };
  project.succeed("run --now 2024-01-04");
  CHECK(versions("r") == "111111");
  project.sql("UPDATE t SET v = 2");
  project.succeed("run --now 2024-01-05");
  CHECK(versions("r") == "11111122");
  project.succeed("run --now 2024-01-05 --select r --event-time-start 2024-01-02 --event-time-end 2024-01-03");
  CHECK(versions("r") == "11221122");
  project.succeed("run --now 2024-01-05");
  CHECK(versions("child") == "11221122");
  CHECK(project.sluice("verify --now 2024-01-05 --select r").exit == 1);
  project.succeed("run --now 2024-01-05 --full-refresh");
  project.succeed("verify --now 2024-01-05");
}

TEST_CASE("a windowed recipe copies the day that was corrected") {
  Copying project{"event_time = 'ts'\nchanges = 'checksum'", three_days};
  project.sql("CREATE TABLE t AS SELECT date '2024-01-01' + i AS ts, 1 AS v FROM generate_series(0, 2) i");
  project.succeed("run");
  project.sql("UPDATE t SET v = 2 WHERE ts = '2024-01-01'");
  project.succeed("run");
  CHECK(project.batches() == 1);
  CHECK(project.differences() == "0");
}

TEST_CASE("what a recipe cannot do in windows is said") {
  const auto [source, recipe, exit, words] = GENERATE(table<std::string, std::string, int, std::string>({
      {"event_time = 'ts'", three_days + std::string{"steps = [{ deduplicate = ['v'] }]"}, 2,
       "step 1 (deduplicate) needs rows of other times"},
      {"event_time = 'ts'", three_days + std::string{"steps = [{ drop = ['ts'] }]"}, 2, "may change or drop ts"},
      {"", three_days + std::string{"event_time = 'ts'"}, 2, "public.t must have that event_time"},
      {"event_time = 'ts'", "batch_size = 'day'", 2, "begin"},
      {"event_time = 'ts'", "", 0, "has no batch_size"},
  }));
  const Copying project{source, recipe};
  project.open()->execute("CREATE TABLE t (ts, v) AS VALUES (date '2024-01-01', 1), (NULL, 2)");
  const Outcome outcome = project.sluice("run --event-time-start 2024-01-01 --event-time-end 2024-01-04");
  CHECK_THAT(outcome.all(), ContainsSubstring(words));
  CHECK(outcome.exit == exit);
}

TEST_CASE("between two PostgreSQL databases every type keeps its type") {
  const std::string key = GENERATE("", "partition_key = 'id'");
  const std::string steps = GENERATE("", "steps = [{ filter = 'id > 0' }]");
  CAPTURE(key, steps);
  Copying project{key, steps};
  project.sql(
      R"(CREATE TABLE t (id int, free numeric, sized numeric(9,2), u uuid, doc jsonb, list int[], names text[], span interval,
                                 ts timestamp(3), day date, code char(3), address inet);
                 INSERT INTO t VALUES (1, 1e40 + 0.25, 'NaN', gen_random_uuid(), '{"a": [1]}', '{1,NULL}', '{"a,b"}',
                                       '1 mon 2 s', 'infinity', '-infinity', 'a', '10.0.0.1'),
                                      (2, 'NaN', 1.5, NULL, NULL, '{}', NULL, NULL, '2024-01-01', '0001-03-15', NULL, NULL))");
  const auto types = [&](const std::string& table) {
    return project.read(
        formatted("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = '{}'::regclass AND "
                  "attnum > 0 ORDER BY attnum",
                  table));
  };
  for (int run = 0; run < 2; ++run) {
    project.succeed("run");
    CHECK(types("analytics.r") == types("t"));
    CHECK(project.differences() == "0");
  }
  project.succeed("verify");
}

TEST_CASE("a column that an earlier copy made text stays text until a full refresh") {
  Copying project{"partition_key = 'k'", ""};
  project.sql(
      "CREATE TABLE t AS SELECT 1 AS k, gen_random_uuid() AS u; CREATE SCHEMA analytics; CREATE TABLE analytics.r (k "
      "int, u text)");
  project.succeed("run");
  CHECK(project.read("SELECT pg_typeof(u), length(u) FROM analytics.r") == "text,36");
  project.succeed("run --full-refresh");
  CHECK(project.read("SELECT pg_typeof(u) FROM analytics.r") == "uuid");
}

TEST_CASE("into another kind of database a value arrives as text, or fails with a cure that works") {
  const auto [value, step, copied] = GENERATE(table<std::string, std::string, std::string>({
      {"1.25::numeric", "{ cast = { v = 'DECIMAL(18,2)' } }", "1.25"},
      {"1.25::numeric", "{ cast = { v = 'VARCHAR' } }", "1.25"},
      {"'NaN'::numeric(9,2)", "{ cast = { v = 'DOUBLE' } }", "nan"},
      {"ARRAY[1, 2]", "{ cast = { v = 'VARCHAR' } }", "{1,2}"},
  }));
  CAPTURE(value, step);
  Copying project{"", ""};
  project.sql(formatted("CREATE TABLE t AS SELECT {} AS v", value));
  if (value.contains("NaN")) {
    const Outcome refused = project.sluice("run --target duck");
    CHECK(refused.exit != 0);
    CHECK_THAT(refused.all(), ContainsSubstring("column v") && ContainsSubstring("cast"));
  } else {
    project.succeed("run --target duck");
    CHECK(project.read("SELECT v FROM analytics.r", "duck") == copied);
  }
  project.configure(formatted("steps = [{}]", step));
  project.succeed("run --target duck --full-refresh");
  CHECK(project.read("SELECT v FROM analytics.r", "duck") == copied);
}

}  // namespace sluice::testing
