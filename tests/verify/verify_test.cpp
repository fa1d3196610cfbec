#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/plugins/postgres/database.hpp"
#include "tests/support/parts.hpp"

namespace sluice::testing {
namespace {

/// `id missing extra` for each batch that differs.
std::string differences(const TestProject& project, const std::string& flags = "") {
  const Outcome outcome = project.sluice("verify --select m --format json " + flags);
  const nlohmann::json report = outcome.json();
  std::vector<std::string> found;
  for (const nlohmann::json& batch : report.at("models").at(0).at("batches")) {
    if (batch.at("status") == "same") continue;
    INFO(batch.dump());
    found.push_back(formatted("{} {} {}", batch.at("id").get<std::string>(), batch.at("missing").get<int>(),
                              batch.at("extra").get<int>()));
  }
  INFO(outcome.all());
  CHECK(outcome.exit == (found.empty() ? 0 : 1));
  return join(found, "; ");
}

TEST_CASE("verify names the batches that differ, counting duplicates and taking NULLs as equal") {
  Events events{embedded(GENERATE("duckdb", "snowflake", "teradata"))};
  events.sql("UPDATE raw.events SET version = NULL WHERE id % 2 = 0");
  events.succeed("run" + events.now);
  CHECK(differences(events).empty());

  events.sql("INSERT INTO analytics.m FROM analytics.m WHERE id = 10");
  events.sql("UPDATE analytics.m SET version = 7 WHERE id IN (30, 31)");
  events.sql("DELETE FROM analytics.m WHERE id = 79");
  events.copy_with("", "version, ts, id");
  const std::string everything = "FROM analytics.m, analytics.sluice_ledger ORDER BY ALL";
  const std::string before = events.read(everything);
  CHECK(differences(events) == "20240102 0 1; 20240104 2 2; 20240108 1 0");
  CHECK(differences(events, "--event-time-start 2024-01-03 --event-time-end 2024-01-08") == "20240104 2 2");
  CHECK_THAT(events.sluice("verify").out, ContainsSubstring("20240104  2 missing  2 extra"));
  CHECK(events.read(everything) == before);
}

TEST_CASE("verify counts the rows that belong to no batch") {
  Events events;
  const std::string moved = "id, CASE WHEN id = 5 THEN ts + INTERVAL 2 DAY WHEN id <> 15 THEN ts END AS ts";
  events.copy_with("on_stray_rows='warn'", moved);
  events.sql("INSERT INTO raw.events VALUES (100, NULL, 1), (101, '2023-12-31', 1), (102, '2023-01-01', 1)");
  events.succeed("run" + events.now);
  events.sql("INSERT INTO analytics.m VALUES (1, NULL), (2, NULL), (3, NULL), (4, '2020-01-01'), (5, '2999-01-01')");
  CHECK(events.sluice("verify" + events.now).exit == 1);
  events.copy_with("on_stray_rows='ignore'", moved);
  const Outcome outcome = events.succeed("verify" + events.now);
  CHECK(outcome.out ==
        "m: same in 8 batches, 78 rows\n"
        "  in no batch: 3 rows of the table with a NULL time\n"
        "  in no batch: 2 rows of the table outside every window\n"
        "  in no batch: 1 row of raw.events with a NULL time\n"
        "  in no batch: 2 rows of raw.events outside every window\n"
        "  in no batch: 2 rows that the model yields outside the batch that reads them\n");
}

TEST_CASE("verify compares partitions, also those that are new or gone") {
  Parts parts{GENERATE(Parts::Copy::model, Parts::Copy::recipe)};
  parts.fill(9, "['a', 'b', NULL][n % 3 + 1]");
  parts.succeed("run");
  CHECK(differences(parts).empty());
  parts.source("UPDATE erp.parts SET kind = 'c' WHERE kind = 'b'");
  parts.source("UPDATE erp.parts SET qty = 2 WHERE id = 2");
  CHECK(differences(parts) == "NULL 1 1; 'c' 3 0; 'b' 0 3");
  CHECK(differences(parts, "--partition a").empty());
  CHECK(parts.scratch_tables().empty());
}

TEST_CASE("verify compares what is replaced as a whole") {
  Parts parts{Parts::Copy::recipe, "", GENERATE("steps = [{ deduplicate = ['id'] }]", "steps = [{ drop = ['kind'] }]")};
  parts.fill(9, "n % 3");
  parts.succeed("run");
  CHECK(differences(parts).empty());
  parts.source("DELETE FROM erp.parts WHERE id = 1");
  CHECK(differences(parts) == "all 0 1");
  CHECK(parts.scratch_tables().empty());
}

TEST_CASE("verify compares tables and seeds, and says what it cannot verify") {
  TestProject project;
  project.folder().write("seeds/s.csv", "id\n1\n2\n");
  project.model("m", "{{ config(materialized='table') }} select id from {{ ref('s') }}");
  project.model("v", "select 1 as id");
  project.model("log", "{{ config(materialized='incremental', incremental_strategy='append') }} select 1 as id");
  CHECK(project.sluice("verify").says("its table does not exist"));
  project.succeed("run");
  const Outcome same = project.succeed("verify");
  CHECK(same.says("v: cannot be verified"));
  CHECK(same.says("log: cannot be verified"));

  project.sql("DELETE FROM analytics.s WHERE id = 2");
  CHECK(differences(project) == "all 0 1");
  CHECK(project.sluice("verify --select s").says("all  1 missing  0 extra"));
  project.succeed("seed");
  project.model("m", "{{ config(materialized='table') }} select id, 1 as more from {{ ref('s') }}");
  const Outcome wider = project.sluice("verify");
  CHECK(wider.exit == 1);
  CHECK(wider.says("the table lacks column more"));
  CHECK(project.scratch_tables().empty());
}

TEST_CASE("a batch that cannot be evaluated fails verify, and the others are still compared") {
  Events events;
  events.succeed("run" + events.now);
  events.copy_with("", "id, ts, CASE WHEN id = 25 THEN error('no') ELSE version END AS version");
  const Outcome outcome = events.sluice("verify --format json");
  CHECK(outcome.exit == 1);
  CHECK(ids(outcome.json().at("models").at(0), "error") == "20240103");
  CHECK(ids(outcome.json().at("models").at(0), "same").size() == 62);
}

TEST_CASE("seed, adopt and verify work on PostgreSQL") {
  OnPostgres project{PostgresServer::Locks::rows, "[seeds.s]\nevent_time = 'ts'"};
  project.folder().write("seeds/s.csv",
                         "Id;ts;Unit price;zip;ok\n1;2024-01-01T10:00Z;1,50;007;true\n2;2024-01-02T10:00Z;;\"\";\n");
  const std::string without_equality = "'{}'::json AS extra, ARRAY['{}'::json] AS extras, '<(0,0),1>'::circle AS zone";
  project.model("m", daily_config("lookback=0") + "select *, " + without_equality + " from {{ ref('s') }}");
  project.succeed("seed");
  CHECK(project.read(R"(SELECT id, "Unit price", zip, ok FROM analytics.s ORDER BY id)") ==
        "1,1.50,007,true 2,NULL,,NULL");

  project.sql("CREATE TABLE analytics.m AS SELECT *, " + without_equality + " FROM analytics.s");
  CHECK(project.succeed("adopt").says("m: adopted 2 batches, 2 rows"));
  project.succeed("verify");
  project.sql("UPDATE analytics.m SET zip = NULL WHERE id = 2");
  CHECK(differences(project) == "20240102 1 1");
  CHECK(project.scratch_tables().empty());
}

}  // namespace
TEST_CASE("--details counts the rows to add, remove and change, and shows a few") {
  Events events;
  events.copy_with("unique_key='id'", "*, nullif(id % 2, 0) AS odd");
  events.succeed("run" + events.now);
  events.sql("UPDATE raw.events SET version = 2 WHERE id IN (3, 14, 15, 16, 17)");
  events.sql("UPDATE analytics.m SET odd = NULL WHERE id = 3");
  events.sql("DELETE FROM raw.events WHERE id IN (20, 21)");
  events.sql("INSERT INTO raw.events VALUES (99, '2024-01-05', 1)");

  const nlohmann::json details =
      events.sluice("verify --details --format json" + events.now).json().at("models").at(0).at("details");
  CHECK(formatted("{} {} {}", details.at("added").dump(), details.at("removed").dump(), details.at("changed").dump()) ==
        "1 2 5");
  CHECK(details.at("changed_by_column") == nlohmann::json{{"version", 5}, {"odd", 1}});
  CHECK(details.at("examples").size() == 6);
  const Outcome shown = events.sluice("verify --details --event-time-end 2024-01-02" + events.now);
  CHECK(shown.exit == 1);
  CHECK(shown.says("id='3', version: '1' -> '2', odd: NULL -> '1'"));

  events.copy_with("", "*, nullif(id % 2, 0) AS odd");
  CHECK(events.sluice("verify --details" + events.now).says("6 rows would be added"));
}

TEST_CASE("--fix loads just the batches that differ, parents first, and says if that did not help") {
  Events events{embedded(GENERATE("duckdb", "snowflake"))};
  events.configure("changes = 'checksum'\n[recipes.copied]\nsource = 'raw.events'\npartition_key = 'version'\n");
  events.model("child", daily_config() + "select * from {{ ref('m') }}");
  events.succeed("run" + events.now);
  events.sql("UPDATE raw.events SET version = 2 WHERE id IN (3, 44)");
  events.sql("DELETE FROM analytics.child WHERE id = 70");

  std::map<std::string, int> reloaded;
  const nlohmann::json report = events.succeed("verify --fix --format json" + events.now).json();
  for (const nlohmann::json& model : report.at("models")) {
    CHECK(model.at("status") == "fixed");
    reloaded[model.at("name")] = model.at("reloaded");
  }
  CHECK(reloaded == std::map<std::string, int>{{"m", 2}, {"child", 3}, {"copied", 2}});
  events.succeed("verify" + events.now);
  events.succeed("run" + events.now);
  CHECK(ids(events.result_of("child")).empty());

  events.copy_with("", "id, ts, (1e9 * random())::integer AS version");
  const Outcome hopeless = events.sluice("verify --fix --select m" + events.now);
  CHECK(hopeless.exit == 1);
  CHECK(hopeless.says("still differs after the reload"));
}

}  // namespace sluice::testing
