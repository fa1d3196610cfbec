// Every row exactly once, however the keys are spelled and however little spool there is.

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/parts.hpp"
#include "tests/support/property.hpp"

namespace sluice::testing {
namespace {

using Copy = Parts::Copy;

const std::string awkward_keys =
    R"(['a', 'A', 'a ', ' a', '', NULL, 'NULL', 'it''s', '"q"', 'é', 'É', '日本', 'x\', '--', '%'])";
constexpr int awkward_count = 15;
const std::string awkward_kind = formatted("{}[n % {} + 1]", awkward_keys, awkward_count);

/// One partition of 200 rows, and twenty of 40.
const std::string skewed_kind = "if(n < 200, 'big', 'k' || n % 20)";

}  // namespace

TEST_CASE("awkward keys are loaded once each, in every mode") {
  const Copy copy = GENERATE(Copy::model, Copy::recipe);
  Parts parts{copy};
  parts.fill(45, awkward_kind);
  parts.succeed("run");
  CHECK(parts.result_of("m").at("batches").size() == awkward_count);
  CHECK(parts.is_exact());
  for (const std::string mode : {"serial", "concurrent", "staged", "delete-first"}) {
    CAPTURE(mode);
    parts.source("UPDATE erp.parts SET qty = qty + 1");
    parts.succeed("run --mode " + mode);
    CHECK(parts.is_exact());
  }
}

TEST_CASE("a source that ignores case loses and doubles nothing in a target that does not") {
  const Copy copy = GENERATE(Copy::model, Copy::recipe);
  Parts parts{copy};
  parts.fill(12, "['kit', 'KIT', 'Kit', 'box'][n % 4 + 1]", "TEXT COLLATE NOCASE");
  parts.sql("CREATE SCHEMA analytics");
  parts.sql("CREATE TABLE analytics.m (id BIGINT, kind TEXT, qty INTEGER)");
  parts.succeed("run");
  CHECK(parts.result_of("m").at("batches").size() == 2);
  parts.succeed("run --partition Kit");
  CHECK(parts.is_exact());

  parts.source("UPDATE erp.parts SET kind = 'kiT' WHERE id % 4 = 1");
  parts.succeed("run");
  CHECK(parts.is_exact());
}

TEST_CASE("partitions of a strict source do not erase each other in a target that ignores case") {
  Parts parts{GENERATE(Copy::model, Copy::recipe)};
  parts.fill(12, "['kit', 'KIT', 'box'][n % 3 + 1]");
  parts.sql("CREATE SCHEMA analytics");
  parts.sql("CREATE TABLE analytics.m (id BIGINT, kind TEXT COLLATE NOCASE, qty INTEGER)");
  parts.succeed("run");
  parts.succeed("run --partition kit");
  CHECK(parts.is_exact());
  parts.source("DELETE FROM erp.parts WHERE kind = 'KIT'");
  parts.succeed("run");
  CHECK(parts.is_exact());
}

TEST_CASE("keys of other types, all NULL, or none at all") {
  const auto [rows, kind, type] = GENERATE(table<int, std::string, std::string>({
      {3, "NULL", "TEXT"},
      {0, "NULL", "TEXT"},
      {6, "n % 3 * -1.5", "DECIMAL(5, 2)"},
      {6, "TIMESTAMP '2024-01-01 00:00:00.5' + to_days(n::INT % 2)", "TIMESTAMP"},
      {6, "n % 2 = 0", "BOOLEAN"},
  }));
  Parts parts{GENERATE(Copy::model, Copy::recipe)};
  parts.fill(rows, kind, type);
  parts.succeed("run");
  parts.succeed("run");
  CHECK(parts.is_exact());
}

TEST_CASE("a partition that left the source leaves the target, and --partition narrows a run") {
  Parts parts{GENERATE(Copy::model, Copy::recipe)};
  parts.fill(9, "['a', ' a', NULL][n % 3 + 1]");
  parts.succeed("run");
  parts.source("UPDATE erp.parts SET qty = 2");
  parts.source("DELETE FROM erp.parts WHERE kind = 'a'");

  parts.succeed("run --partition ' a' --partition NULL");
  CHECK(parts.read("SELECT kind, sum(qty) FROM analytics.m GROUP BY 1 ORDER BY 1") == " a,6 a,3 NULL,6");
  CHECK(parts.sluice("run --partition b").says("has no partition `b`"));
  CHECK(parts.sluice("run --partition a --full-refresh").exit == 2);
  CHECK(parts.succeed("plan").says("no longer in the source"));
  parts.succeed("run");
  CHECK(parts.is_exact());
}

TEST_CASE("retry redoes only the partition that failed") {
  Parts parts{GENERATE(Copy::model, Copy::recipe)};
  const std::string how = GENERATE("run", "run --full-refresh");
  parts.fill(9, "'k' || n % 3");
  parts.succeed("run");
  parts.source("UPDATE erp.parts SET qty = 2");
  parts.source(formatted("MOCK FAULT at={} sql=k1", parts.home == "erp" ? "query" : "stage"));
  CHECK(parts.sluice(how).exit == 1);
  CHECK(parts.read("SELECT sum(qty) FROM analytics.m") == (how == "run" ? "15" : "9"));
  parts.succeed("retry");
  CHECK(ids(parts.result_of("m")) == "'k1'");
  CHECK(parts.is_exact());
}

TEST_CASE("time crossed with a key of two columns gives a unit for each pair") {
  Events events{embedded("snowflake"), 3};
  events.sql("ALTER TABLE raw.events ADD shop TEXT; ALTER TABLE raw.events ADD till INTEGER");
  events.sql("UPDATE raw.events SET shop = 's' || id % 5, till = nullif(id % 2, 0)");
  events.configure("partition_key = ['shop', 'till']");
  events.copy_with("incremental_strategy='partition', partition_key=['shop', 'till'], lookback=0");
  events.model("child", daily_config("lookback=0") + "select * from {{ ref('m') }}");
  CHECK(events.succeed("plan --format json" + events.now).json().at("models").at(0).at("batches").size() == 30);

  events.sql("MOCK FAULT at=evaluate batch=\"20240102 ('s1', NULL)\"");
  CHECK(events.sluice("run" + events.now).exit == 1);
  CHECK(events.succeed("status" + events.now).says("missing  2024-01-02 to 2024-01-03"));
  events.succeed("retry");
  CHECK(ids(events.result_of("m")) == "20240102 ('s1', NULL)");
  events.check_exact();

  events.sql("UPDATE raw.events SET version = 2 WHERE id = 1");
  events.succeed(events.restate + " --select m --partition s1,1");
  events.succeed("run --select child" + events.now);
  CHECK(events.read("SELECT sum(version) FROM analytics.child") == "31");
  events.sql("DELETE FROM raw.events WHERE shop = 's2'");
  events.succeed(events.restate);
  events.check_exact();
}

TEST_CASE("partitions are listed from every input that has the key") {
  Parts parts{Copy::model};
  parts.fill(4, "'k' || n % 2");
  parts.source("CREATE TABLE erp.more AS SELECT 9::BIGINT AS id, 'other' AS kind, 1 AS qty");
  parts.configure("[sources.erp.more]\npartition_key = 'kind'");
  parts.model("m", "from {{ source('erp', 'parts') }} union all from {{ source('erp', 'more') }}");
  parts.succeed("run");
  CHECK(parts.read("SELECT kind, count(*) FROM analytics.m GROUP BY 1 ORDER BY 1") == "k0,2 k1,2 other,1");
}

TEST_CASE("a model that changes its key is told which partitions gave nothing") {
  Parts parts{Copy::model};
  parts.fill(4, "['a', ' a'][n % 2 + 1]");
  parts.model("m",
              "{{ config(on_stray_rows='warn') }} select id, trim(kind) as kind from {{ source('erp', 'parts') }}");
  CHECK(parts.succeed("run").says("partition ' a' has 2 rows, but the model gave none"));
}

TEST_CASE("without partition_pushdown the source is read once") {
  const Copy copy = GENERATE(Copy::model, Copy::recipe);
  Parts parts{copy, "capabilities.partition_pushdown = false"};
  parts.fill(45, awkward_kind, "TEXT COLLATE NOCASE");
  parts.succeed("run");
  parts.source("DELETE FROM erp.parts WHERE kind = ''");
  parts.source("MOCK RESET");
  parts.succeed("run");
  const Rows log = parts.session(parts.home).fetch("MOCK LOG");
  CHECK(std::ranges::count(log, copy == Copy::model ? "evaluate" : "query", [](const Row& row) { return *row[1]; }) ==
        1);
  CHECK(parts.is_exact());
}

TEST_CASE("a table ten times the spool fails as one query, and loads one partition at a time") {
  Parts parts{GENERATE(Copy::model, Copy::recipe), "spool_rows = 100", "split_by = 'id'"};
  parts.fill(1000, skewed_kind);
  CHECK_THROWS(parts.session(parts.home).query("SELECT * FROM erp.parts"));

  const Outcome plan = parts.succeed("plan --threads 8");
  CHECK(plan.says("'big'  200 rows  in 4 pieces"));
  CHECK(plan.says("at most 2 workers: spool holds 100 rows at once"));
  parts.succeed("run --threads 8");
  CHECK(parts.result_of("m").at("batches").at(0).at("id") == "'big'");
  CHECK(parts.is_exact());
}

TEST_CASE("an undeclared spool is learned, and the next run does not fail its way there again") {
  Parts parts{GENERATE(Copy::model, Copy::recipe), "spool_rows = 100\nevaluate_ms = 15\ncapabilities.spool_rows = 0",
              "split_by = 'id'"};
  parts.fill(1000, skewed_kind);
  parts.succeed("run --threads 8");
  CHECK(parts.total("spool_errors") > 0);
  CHECK(parts.is_exact());

  CHECK(parts.succeed("plan --threads 8").says("spool was found to hold"));
  parts.succeed("run --threads 8");
  CHECK(parts.total("spool_errors") == 0);
  CHECK(parts.is_exact());
}

TEST_CASE("what cannot fit fails by name, with the cure, and keeps its old rows") {
  const auto [split_by, errors, cure] = GENERATE(table<std::string, int, std::string>({
      {"", 1, "set split_by"},
      {"split_by = 'qty'", 7, "too many rows share one qty"},
  }));
  Parts parts{GENERATE(Copy::model, Copy::recipe), "spool_rows = 100", split_by};
  parts.fill(20, "['big', 'small'][n % 2 + 1]");
  parts.succeed("run");
  parts.fill(220, "if(n < 200, 'big', 'small')");
  const Outcome outcome = parts.sluice("run --threads 1");
  CHECK(outcome.exit == 1);
  CHECK(outcome.says("partition 'big' runs out of spool"));
  CHECK(outcome.says(cure));
  CHECK(parts.total("spool_errors") == errors);
  CHECK(parts.read("SELECT kind, count(*) FROM analytics.m GROUP BY 1 ORDER BY 1") == "big,10 small,20");
  CHECK(parts.scratch_tables().empty());
}

TEST_CASE("a batch in time is split too, and its pieces publish together") {
  Events events{embedded("teradata", "spool_rows = 8"), 2};
  events.copy_with("split_by='id'");
  events.succeed("run --threads 1" + events.now);
  CHECK(events.result_of("m").at("batches").at(0).at("pieces") > 1);
  CHECK(statements_at(events, "insert") == 2);
  events.check_exact();
}

TEST_CASE("a listing that runs out of spool is made in parts, and too many partitions are refused") {
  Parts parts{Copy::recipe};
  parts.fill(45, awkward_kind);
  parts.source("MOCK FAULT at=read sql=sluice_rank kind=out_of_spool times=2");
  parts.succeed("run");
  CHECK(parts.is_exact());

  parts.fill(100'001, "n");
  CHECK(parts.sluice("run").says("over 100000 values"));
}

TEST_CASE("a source that changes after it was listed is reported") {
  Parts parts{Copy::recipe};
  parts.fill(3, "'a'");
  parts.source("MOCK FAULT at=query action=stall");
  auto run = parts.start("run");
  parts.source("MOCK WAIT STALLED 1");
  parts.source("INSERT INTO erp.parts VALUES (9, 'a', 1)");
  parts.source("MOCK RELEASE");
  CHECK(run.get().says("listed with 3 rows, but 4 were read"));
}

TEST_CASE("any keys, threads and spool give the unsplit result") {
  check_property(
      [] {
        const auto either = [](const std::string& one, const std::string& other) {
          return any_between(0, 1) == 0 ? one : other;
        };
        const Copy copy = any_between(0, 1) == 0 ? Copy::model : Copy::recipe;
        Parts parts{copy,
                    formatted("spool_rows = {}\n{}", any_between(8, 120), either("", "capabilities.spool_rows = 0")),
                    "split_by = 'id'\n" + (copy == Copy::recipe ? either("", "steps = [{ filter = 'qty > 0' }]") : "")};
        const std::string type = either("TEXT", "TEXT COLLATE NOCASE");
        for (int run = 0; run < 2; ++run) {
          parts.fill(static_cast<int>(any_between(0, 120)),
                     formatted("{}[(hash(n + {}) % {})::INT + 1]", awkward_keys, any_between(0, 999),
                               any_between(1, awkward_count)),
                     type);
          const Outcome outcome = parts.sluice(formatted("run --threads {}", any_between(1, 8)));
          if (outcome.exit != 0) RC_FAIL(outcome.all());
          RC_ASSERT(parts.is_exact());
        }
      },
      15);
}

}  // namespace sluice::testing
