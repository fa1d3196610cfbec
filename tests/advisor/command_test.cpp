// `sluice advise` as people use it: on exports, on a connection, and after runs.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include "core/base/files.hpp"
#include "tests/advisor/account.hpp"
#include "tests/plugins/standin/standin.hpp"
#include "tests/support/events.hpp"
#include "tests/support/paths.hpp"

namespace sluice::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

/// A copy of config/advisor.
class Example : public TestProject {
 public:
  Example() {
    fs::copy(source_dir() / "config/advisor", folder().path(),
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    fs::remove_all(folder().path() / ".sluice");
    folder().write("sluice.toml", replace_all(folder().read("sluice.toml"), "[project]",
                                              formatted("[project]\nplugin_dirs = ['{}']", plugin_dir().string())));
  }

  [[nodiscard]] std::string advise(const std::string& flags) const {
    return formatted("advise --usage-dir {}/usage {}", folder().path().string(), flags);
  }
};

/// Two queries that spill, in the columns that this needs.
const std::string header = "QUERY_ID,START_TIME,QUERY_TYPE,QUERY_TEXT,EXECUTION_TIME,BYTES_SPILLED_TO_REMOTE_STORAGE";

std::string spilling_rows(const std::string& model, const std::string& time = "2026-02-28 23:30:00.000 -0800") {
  return formatted(
      R"({0}1,{1},INSERT,"/* {{""app"": ""dbt"", ""node_id"": ""model.test.{0}""}} */ select 1",1500,1073741824)"
      "\n",
      model, time);
}

Outcome advise_on(const TestProject& project, const std::string& flags = "--view top_spillage_models --format json") {
  return project.sluice(formatted("advise --usage-dir {}/usage {}", project.folder().path().string(), flags));
}

}  // namespace

TEST_CASE("the example defers a second cluster, and promotes it once the model's fix is verified") {
  const Example example;
  const Outcome before = example.succeed(example.advise("--as-of 2026-03-01"));
  CHECK_THAT(before.out, ContainsSubstring("1. orders: Make this table incremental") &&
                             ContainsSubstring("Wait: it may not be needed after apply_incremental_merge on orders."));
  CHECK_THAT(before.out, ContainsSubstring("rebuilt 2 times a day"));
  CHECK(before.err.empty());

  // The proposed config is one that Sluice accepts.
  const nlohmann::json fix = example.succeed(example.advise("--as-of 2026-03-01 --format json")).json().at(0);
  example.model("orders", replace_all(fix.at("model_config").get<std::string>(), "<the model's query>", "select 1"));
  const Outcome observed = example.succeed(example.advise("--as-of 2026-03-02 --explain transform_wh"));
  CHECK_THAT(observed.out, ContainsSubstring("P2") && ContainsSubstring("being observed") &&
                               ContainsSubstring("idle_pct 0.1 > 0.2 [idle_pct]"));

  const Outcome after = example.succeed(example.advise(""));
  CHECK_THAT(after.out, ContainsSubstring("as of 2026-03-10") &&
                            ContainsSubstring("P1, actionable, overload_enable_mcw") && ContainsSubstring("Promoted") &&
                            ContainsSubstring("apply_incremental_merge on orders: verified"));
  CHECK(example.succeed(example.advise("")).out == after.out);

  const Outcome earlier = example.sluice(example.advise("--as-of 2026-03-05"));
  CHECK(earlier.exit == 2);
  CHECK(earlier.says("before the last run, of 2026-03-10"));
}

TEST_CASE("a signal is dismissed, restored and recorded as applied by name") {
  const Example example;
  const auto told = [&](const std::string& flags) {
    return row_with(
        example.succeed(example.advise("--as-of 2026-03-01 --view resolutions --format json " + flags)).json(),
        "entity", "REPORTING_WH");
  };
  CHECK(told("--dismiss reporting_wh --reason 'the cache matters'").at("backlog_status") == "stable");
  CHECK(told("--restore REPORTING_WH").at("backlog_status") == "actionable");
  CHECK(told("--applied REPORTING_WH --signal idle_reduce_auto_suspend --on 2026-02-27").at("state") == "observing");
  CHECK(example.sluice(example.advise("--as-of 2026-03-01 --applied order")).says("did you mean `orders`?"));
  CHECK(example.sluice(example.advise("--dismiss orders")).says("--dismiss needs --reason"));
}

TEST_CASE("a wrong [advisor] key or value is refused with its line") {
  const auto [line, message] = GENERATE(table<std::string, std::string>({
      {"idle_pc = 0.3", "did you mean `idle_pct`?"},
      {"idle_pct = 30", "must be a number from 0 to 1"},
      {"spill_days = 1.5", "must be a whole number from 1 to 365"},
      {"credit_rate_usd = '2; DROP'", "must be a number"},
  }));
  const TestProject project;
  project.configure("[advisor]\n" + line);
  const Outcome outcome = project.sluice("advise");
  CHECK(outcome.exit == 2);
  CHECK_THAT(outcome.err, ContainsSubstring(message) &&
                              ContainsSubstring(formatted(
                                  "sluice.toml:{}", std::ranges::count(project.folder().read("sluice.toml"), '\n'))));
}

TEST_CASE("the reference names every setting, signal and view") {
  const std::string reference = read_text_file(source_dir() / "docs/advisor-reference.md", "", 1U << 20U);
  const advisor::Record defaults = advisor::Settings::defaults();
  std::vector<std::string> missing;
  const auto expect = [&](const std::string& text) {
    if (!reference.contains(text)) missing.push_back(text);
  };
  for (const auto& [name, value] : defaults.values()) expect(formatted("`{}` ({})", name, value));
  for (const advisor::SignalKind& kind : advisor::signal_kinds()) expect(formatted("`{}`", kind.id));
  for (const std::string& view : advisor::view_names()) expect(formatted("`{}`", view));
  INFO(join(missing, " "));
  CHECK(missing.empty());
}

TEST_CASE("exports give the same advice however they were saved, with no project") {
  TestProject project;
  const auto write = [&](const std::string& name, const std::string& text) {
    project.folder().write("usage/" + name, text);
  };
  const auto file = [&](const std::string& name) { return (project.folder().path() / "usage" / name).string(); };
  write("query_history_1.csv", header + '\n' + spilling_rows("plain"));
  write("query_history_2.csv", header + "\r\n  \n" + spilling_rows("plain"));  // Exports may overlap.
  write("QUERY_HISTORY_3.CSV",
        "\xEF\xBB\xBFsep=;\r\nUsage\r\nquery_id;Start "
        "Time;query_type;query_text;execution_time;bytes_spilled_to_remote_storage\r\n"
        "s1;2026/03/01 07:30;INSERT;\"/* {\"\"node_id\"\": \"\"model.test.spreadsheet\"\"} "
        "*/\";1.500;1.073.741.824\r\n;;;;;\r\n");
  std::string utf16 = "\xFF\xFE";
  for (const char c : header + '\n' + spilling_rows("wide", "2026-03-01T08:30:00+01:00")) utf16 += {c, '\0'};
  write("query_history_4.csv", utf16);
  write("query_history/data_0_0_0.csv", header +
                                            "\nc1,2026-03-01 07:30:00.000 Z,INSERT,/* {\"app\": \"dbt\"\\, "
                                            "\"node_id\": \"model.test.copied\"} */\\\nselect 1,1500,1073741824\n"
                                            "c2,2026-03-01 07:30:00.000 Z,SELECT,select 1,\\\\N,\\N\n");
  for (const auto& [model, name] :
       std::map<std::string, std::string>{{"zipped", "query_history_5.csv.gz"}, {"typed", "query_history_6.parquet"}}) {
    project.folder().write("seed.csv", header + '\n' + spilling_rows(model, "2026-02-28 23:30:00-08"));
    project.sql(formatted("COPY (FROM '{}/seed.csv') TO '{}'", project.folder().path().string(), file(name)));
  }
  fs::remove(project.folder().path() / "sluice.toml");
  const Outcome outcome =
      project.spawn(formatted("advise --usage-dir {} --view top_spillage_models --format json", file(""))).wait();
  INFO(outcome.all());
  REQUIRE(outcome.exit == 0);
  const nlohmann::json rows = outcome.json();
  CHECK(join(rows, " ", [](const nlohmann::json& row) {
          return advisor::short_name(row.at("entity").get<std::string>());
        }) == "copied plain spreadsheet typed wide zipped");
  for (const nlohmann::json& row : rows) {
    CHECK(row.at("remote_gb") == 1);
    CHECK(row.at("last_spill") == "2026-03-01 07:30:00");
  }
  CHECK(outcome.says("WAREHOUSES is missing"));
  CHECK(outcome.says("QUERY_HISTORY has no column QUERY_HASH"));
}

TEST_CASE("an export that cannot be trusted is refused with its cause") {
  const TestProject project;
  project.folder().write("usage/notes.txt", "");
  CHECK(advise_on(project).says("has no usage files"));
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {spilling_rows("m"), "HEADER = TRUE"},
           {header + '\n' + spilling_rows("m", "01/03/2026 07:30"), "START_TIME has `01/03/2026 07:30`"},
           {header + "\nq,2026-03-01,SELECT,x,soon,0\n", "EXECUTION_TIME has `soon`, which is not a number"},
           {header + "\nq,2026-03-01,SELECT\n", "Line: 2"},
           {header + "\nq,2026-03-01,SELECT,caf\xE9,1,0\n", "UTF-8"},
           {"QUERY_ID,START_TIME,SESSION_ID\nq,2026-03-01,1.23457E+15\n", "a spreadsheet has rounded"}}) {
    project.folder().write("usage/query_history.csv", text);
    const Outcome outcome = advise_on(project);
    CHECK(outcome.exit == 2);
    CHECK_THAT(outcome.err, ContainsSubstring("query_history.csv") && ContainsSubstring(message));
  }
}

TEST_CASE("empty exports are named, and a newer one adds to the stored days") {
  const TestProject project;
  project.folder().write("usage/query_history.csv", header + '\n');
  project.folder().write("usage/warehouses.csv", "");
  const Outcome empty = advise_on(project, "--as-of 2026-03-01");
  CHECK(empty.exit == 0);
  CHECK_THAT(empty.all(), ContainsSubstring("QUERY_HISTORY has no rows") &&
                              ContainsSubstring("WAREHOUSES is an empty file") &&
                              ContainsSubstring("nothing to do now.\nSome usage data was missing"));

  project.folder().write("usage/query_history.csv",
                         header + '\n' + spilling_rows("older", "2026-02-20") + spilling_rows("both"));
  CHECK(advise_on(project).json().size() == 2);
  project.folder().write("usage/query_history.csv",
                         header + '\n' + spilling_rows("both") + spilling_rows("newer", "2026-03-02"));
  const nlohmann::json rows = advise_on(project).json();
  CHECK(rows.size() == 3);
  CHECK(row_with(rows, "entity", "model.test.both").at("remote_gb") == 1);
}

TEST_CASE("stored data from a newer Sluice is refused, and left as it is") {
  TestProject project{embedded("duckdb"),
                      "[connections.store]\nadapter = 'duckdb'\npath = '.sluice/main/usage.duckdb'\nschema = 'main'"};
  const std::string file = GENERATE("history/2026-01-01.json", "decisions.json", "runs.jsonl", "usage.duckdb");
  const std::string newer = R"({"format_version": 2})";
  if (file == "usage.duckdb") {
    project.sql("CREATE TABLE store_format AS SELECT 2 AS version", "store");
  } else {
    project.folder().write(".sluice/main/" + file, newer);
  }
  const Outcome outcome = project.sluice("advise --as-of 2026-01-01");
  CHECK(outcome.exit == 2);
  CHECK_THAT(outcome.err, ContainsSubstring(file) && ContainsSubstring("has format version 2") &&
                              ContainsSubstring("upgrade Sluice"));
  if (file != "usage.duckdb") CHECK(project.folder().read(".sluice/main/" + file) == newer);
}

TEST_CASE("real runs leave what the advisor needs, outside target/") {
  Events events{embedded("teradata", "spool_rows = 8\ncapabilities.spool_rows = 0"), 2};
  events.configure("[advisor]\nrun_min_build_s = 0");
  events.model("whole", "{{ config(materialized='table', reuse=false) }} select 1 as n");
  for (int run = 0; run < 3; ++run) CHECK(events.sluice("run" + events.now).exit == 1);
  fs::remove_all(events.folder().path() / "target");
  const nlohmann::json backlog =
      events.succeed("advise --as-of 2024-01-03 --view optimization_backlog --format json").json();
  CHECK(row_with(backlog, "entity", "model.test.whole").at("signal_id") == "rebuild_barely_changes");
  CHECK(row_with(backlog, "entity", "model.test.m").at("signal_id") == "partitions_out_of_spool");
}

TEST_CASE("a retry that only runs a hook is no rebuild") {
  TestProject project;
  project.configure("[advisor]\nrun_min_build_s = 0");
  project.model("whole", "{{ config(materialized='table', post_hook='from gate') }} select 1 as n");
  project.sql("CREATE TABLE gate (n INTEGER)");
  for (int run = 0; run < 3; ++run) project.succeed("run --now 2024-01-01");
  project.sql("DROP TABLE gate");
  REQUIRE(project.sluice("run --now 2024-01-02").exit == 1);
  project.sql("CREATE TABLE gate (n INTEGER)");
  project.succeed("retry");
  CHECK_THAT(project.succeed("advise --as-of 2024-01-03").out, ContainsSubstring("built whole 3 times"));
}

TEST_CASE("the advisor shows the edit that would spare a table's rebuilds, and leaves a split table alone") {
  Events events{embedded("duckdb"), 20};
  events.configure("[advisor]\nrun_min_build_s = 0");
  const std::string table = "{{ config(materialized='table') }}\n";
  const std::string from_events = " from raw.events";
  events.model("m", table + "select *" + from_events);
  events.model("ranked", table + "select ts,\n rank() over (order by version) as place" + from_events);
  events.model("stamped", table + "select ts, now() as loaded" + from_events);
  for (int run = 0; run < 4; ++run) {
    events.sql("UPDATE raw.events SET version = version + 1");
    events.succeed("run --now 2024-01-01");
  }
  const nlohmann::json backlog =
      events.succeed("advise --as-of 2024-01-02 --view optimization_backlog --format json").json();
  CHECK(backlog.size() == 2);
  const auto advice = [&](const std::string& name) {
    return row_with(backlog, "entity", "model.test." + name).at("recommendation").get<std::string>();
  };
  CHECK_THAT(advice("ranked"), ContainsSubstring("rank() OVER on line 3") &&
                                   ContainsSubstring("add cast(ts as date) to its PARTITION BY"));
  CHECK_THAT(advice("stamped"), ContainsSubstring("calls now") && ContainsSubstring("to a view"));
}

TEST_CASE("a project whose name has a dot is in scope, and thresholds are shown as they were given") {
  const TestProject project;
  project.folder().write("sluice.toml", replace_all(project.folder().read("sluice.toml"), "'test'", "'shop.eu'"));
  project.configure("[advisor]\nrun_min_build_s = 100000");
  project.model("whole", "{{ config(materialized='table') }} select 1 as n");
  project.succeed("run --now 2024-01-01");
  CHECK_THAT(project.succeed("advise --as-of 2024-01-01 --explain model.shop.eu.whole").out,
             ContainsSubstring(">= 100000 [run_min_build_s]"));
}

TEST_CASE("a run goes on if its summary cannot be kept") {
  const Events events;
  events.folder().write(".sluice", "a file where the folder should be");
  CHECK(events.succeed("run" + events.now).says("will not know of this run"));
}

TEST_CASE("usage is read from Snowflake by column name, a few days at a time, and probed on request") {
  const StandIn server{"snowflake"};
  TestProject project{server.connection()};
  project.model("orders", "{{ config(materialized='table') }} select 1 as order_id");
  const std::string schema = to_upper(server.schema());
  const auto view = [&](const std::string& name, const std::string& columns, const std::string& rows) {
    project.sql(formatted("CREATE OR REPLACE TABLE snowflake.account_usage.{} ({})", name, columns));
    project.sql(formatted("INSERT INTO snowflake.account_usage.{} {}", name, rows));
  };
  project.sql("CREATE DATABASE IF NOT EXISTS snowflake");
  project.sql("CREATE SCHEMA IF NOT EXISTS snowflake.account_usage");
  project.sql("CREATE SCHEMA IF NOT EXISTS sluice." + schema);
  project.sql(formatted("CREATE TABLE sluice.{}.orders AS SELECT 1 AS order_id UNION ALL SELECT 2", schema));

  const auto build = [&](int number) {
    return formatted(
        R"(('q{0}', '/* {{"app": "sluice", "node_id": "model.test.orders"}} */ create table sluice_build_{0} as select 1', )"
        "'CREATE_TABLE_AS_SELECT', 1, 'LOADER', 'LOADER', 'SMALL_WH', 'Small', 'SUCCESS', 'h', 'p', "
        "'{1} 23:00:00-08:00', 500000, 400000, 100000, 0, 100, 0, 0, 0, 1000, 'tag')",
        number, day_text(-2 - (number / 2)));
  };
  view("query_history",
       "query_id VARCHAR, query_text VARCHAR, query_type VARCHAR, session_id NUMBER, user_name VARCHAR, role_name "
       "VARCHAR, "
       "warehouse_name VARCHAR, warehouse_size VARCHAR, execution_status VARCHAR, query_hash VARCHAR, "
       "query_parameterized_hash VARCHAR, start_time TIMESTAMP_LTZ, total_elapsed_time NUMBER, execution_time NUMBER, "
       "queued_overload_time NUMBER, queued_provisioning_time NUMBER, query_load_percent NUMBER, bytes_scanned NUMBER, "
       "bytes_spilled_to_local_storage NUMBER, bytes_spilled_to_remote_storage NUMBER, rows_inserted NUMBER, query_tag "
       "VARCHAR",
       "VALUES " + join(std::views::iota(0, 24), ", ", build));
  project.sql(
      "INSERT INTO snowflake.account_usage.query_history (query_id, query_type, query_text, start_time) VALUES "
      "('old', 'SELECT', 'select 1', '2025-12-15 00:00:00+00:00')");
  // The comment is found at the end of a statement whose middle is not fetched.
  project.sql(
      "INSERT INTO snowflake.account_usage.query_history (query_id, query_type, query_text, start_time, "
      "bytes_spilled_to_local_storage) SELECT 'long', 'SELECT', 'select 1' || REPEAT(' ', 20000) || "
      R"('/* {"node_id": "model.test.long"} */', '2026-02-27 00:00:00+00:00', 1073741824)");
  view("warehouse_metering_history",
       "start_time TIMESTAMP_LTZ, warehouse_name VARCHAR, credits_used NUMBER(38, 9), credits_used_compute NUMBER(38, "
       "9), "
       "credits_attributed_compute_queries NUMBER(38, 9)",
       "VALUES ('2026-02-27 10:00:00+00:00', 'SMALL_WH', 6.5, 6.25, 6.125)");
  view("access_history",
       "query_id VARCHAR, query_start_time TIMESTAMP_LTZ, direct_objects_accessed ARRAY, base_objects_accessed ARRAY, "
       "objects_modified ARRAY",
       formatted(R"(SELECT 'q0', '2026-02-28 07:00:00+00:00', PARSE_JSON('[]'), PARSE_JSON('[]'), )"
                 R"(PARSE_JSON('[{{"objectName": "SLUICE.{}.ORDERS"}}]'))",
                 schema));
  const std::string names = "table_catalog VARCHAR, table_schema VARCHAR, table_name VARCHAR, ";
  const std::string orders = formatted("'SLUICE', '{}', 'ORDERS'", schema);
  view("tables", names + "row_count NUMBER, bytes NUMBER, clustering_key VARCHAR, deleted TIMESTAMP_LTZ",
       formatted("VALUES ({}, 1000, 1, NULL, NULL)", orders));
  view("table_storage_metrics", names + "active_bytes NUMBER, deleted BOOLEAN, table_dropped TIMESTAMP_LTZ",
       formatted("VALUES ({0}, 5368709120, FALSE, NULL), ({0}, 99999999999, TRUE, NULL)", orders));
  view("columns", names + "column_name VARCHAR, data_type VARCHAR, ordinal_position NUMBER, deleted TIMESTAMP_LTZ",
       formatted("VALUES ({0}, 'ORDER_ID', 'NUMBER', 1, NULL), ({0}, 'UPDATED_AT', 'DATE', 2, NULL)", orders));
  server.answer(
      "^SHOW WAREHOUSES",
      R"(SELECT 'STARTED' AS "state", 3 AS "max_cluster_count", 'SMALL_WH' AS "name", 1 AS "min_cluster_count", )"
      R"('Small' AS "size", 60 AS "auto_suspend", 'true' AS "auto_resume", 'STANDARD' AS "scaling_policy")");

  const Outcome first = project.succeed("advise --as-of 2026-03-01 --format json");
  INFO(first.err);
  CHECK(first.json().at(0).at("signal_id") == "convert_to_incremental");
  CHECK(first.json().at(1).at("ddl") == "ALTER WAREHOUSE SMALL_WH SET MAX_CLUSTER_COUNT = 4;");
  CHECK(first.json().at(1).at("estimated_annual_savings_usd") == 156);  // A tenth of 6.5 credits in three days.
  CHECK(first.json().at(1).at("priority_tier") == 2);
  CHECK(first.says("SESSIONS cannot be read"));
  CHECK(project.succeed("advise --as-of 2026-03-01 --view top_spillage_models").says("model.test.long"));

  project.sql("DELETE FROM snowflake.account_usage.query_history WHERE start_time < '2026-02-25'");
  const Outcome probed = project.succeed("advise --as-of 2026-03-02 --probe --format json");
  INFO(probed.err);
  CHECK(probed.json().at(0).at("signal_id") == "apply_incremental_merge");
  CHECK(probed.json().at(0).at("estimated_annual_savings_usd") ==
        first.json().at(0).at("estimated_annual_savings_usd"));
  const std::vector<std::string> reads = server.statements("ACCOUNT_USAGE.QUERY_HISTORY WHERE \"START_TIME\"");
  CHECK_THAT(reads.front(), ContainsSubstring("2025-12-01") && ContainsSubstring("RIGHT(QUERY_TEXT") &&
                                !ContainsSubstring("QUERY_TAG"));
  CHECK_THAT(reads.back(), ContainsSubstring("2026-02-26"));
}

}  // namespace sluice::testing
