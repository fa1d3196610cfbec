#include <csignal>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <sluice/sdk/text.hpp>

#include "tests/support/test_project.hpp"

namespace sluice::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string all_tables(TestProject& project) {
  return project.read("SELECT table_name FROM information_schema.tables ORDER BY 1");
}

std::string names_with(const Outcome& outcome, const std::string& status) {
  const nlohmann::json report = outcome.json();
  std::vector<std::string> names;
  for (const nlohmann::json& check : report.at("checks")) {
    if (check.at("status") == status) names.push_back(check.at("name"));
  }
  return join(names, ", ");
}

TEST_CASE("DuckDB and both emulations conform, and no table is left") {
  const std::string warehouse = GENERATE("duckdb", "snowflake", "teradata");
  TestProject project{embedded(warehouse)};
  const Outcome outcome = project.succeed("conform --format json");
  const nlohmann::json report = outcome.json();
  CHECK(report.at("conforms") == true);
  for (const nlohmann::json& check : report.at("checks")) {
    const std::string name = check.at("name");
    const bool is_snowflake_only =
        name.contains("stamp changes") || name.contains("hybrid") || name.contains("overwrites a table");
    const bool is_offered = check.at("group") == "stream" || name.contains("a watch") || name.contains("a window")
                                ? warehouse == "duckdb"
                                : !is_snowflake_only || warehouse == "snowflake";
    const bool is_emulated = !name.contains("grants") && !name.contains("described together");
    CAPTURE(warehouse, name);
    CHECK(check.at("status") == (is_offered && is_emulated ? "passed" : "skipped"));
  }
  CHECK(all_tables(project).empty());
}

TEST_CASE("a lock declared narrower than it is fails, with the value to set") {
  const TestProject project{embedded("teradata", "capabilities = {delete_lock = 'partition', insert_lock = 'none'}")};
  const Outcome outcome = project.sluice("conform --only locks");
  CHECK(outcome.exit == 1);
  CHECK_THAT(outcome.out, ContainsSubstring("declared `partition`; measured: waits") &&
                              ContainsSubstring("set delete_lock = \"table\"") &&
                              ContainsSubstring("set insert_lock = \"table\"") &&
                              ContainsSubstring("does not conform"));
}

TEST_CASE("a lock declared wider than it is fails too") {
  const TestProject project{embedded("duckdb", "capabilities = {delete_lock = 'table', hybrid_tables = true}")};
  const Outcome outcome = project.sluice("conform --only locks --format json");
  CHECK(outcome.exit == 1);
  CHECK(names_with(outcome, "failed") == "DELETE, DELETE on a hybrid table, INSERT on a hybrid table");
  CHECK(outcome.says("measured: does not wait"));
}

TEST_CASE("a lock timeout counts as waiting") {
  TestProject{embedded("snowflake", "lock_timeout_ms = 0")}.succeed("conform --only locks");
}

TEST_CASE("a statement that stands still once is not taken for a lock") {
  // The contender's DELETE is the third: after its own trial run, and the holder's.
  const TestProject project{embedded("none", "faults = ['at=remove action=stall skip=2 hold_ms=1000']")};
  CHECK(project.succeed("conform --only locks").says("declared `row`; measured: does not wait"));
}

TEST_CASE("checks that need two sessions are skipped where only one is allowed") {
  const TestProject project{embedded("duckdb", "capabilities.max_sessions = 1")};
  CHECK(
      names_with(project.succeed("conform --only fence locks --format json"), "skipped").starts_with("DELETE, INSERT"));
}

TEST_CASE("a user who may create no table gets one error, and no verdict on the adapter") {
  const TestProject project{embedded("none", "faults = [\"at=define sql='CREATE TABLE' times=always\"]")};
  const Outcome outcome = project.sluice("conform");
  CHECK(outcome.exit == 1);
  CHECK(outcome.out.empty());
  CHECK(outcome.says("no table can be created in analytics"));
}

TEST_CASE("a stop cancels the check in progress and drops its tables") {
  TestProject project{embedded("snowflake", "faults = ['at=fence action=stall']")};
  project.session();
  std::stop_source stop;
  auto running = project.start("conform --only publish fence", stop);
  project.sql("MOCK WAIT STALLED 1");
  stop.request_stop();
  const Outcome outcome = running.get();
  CHECK(outcome.exit == 1);
  CHECK_THAT(outcome.out, ContainsSubstring("was not fully checked") && !ContainsSubstring("FAILED"));
  CHECK(all_tables(project).empty());
}

TEST_CASE("the tables of a killed or day-old run are swept, and no others") {
  TestProject project{embedded("snowflake", "faults = ['at=fence action=kill']")};
  REQUIRE(project.spawn("conform --only publish").wait().exit == 128 + SIGKILL);
  REQUIRE_FALSE(all_tables(project).empty());
  const std::string live_elsewhere = "sluice_conform_9999999999_elsewhere1_abcd_1";
  for (const std::string& name :
       {live_elsewhere, {"sluice_conform_1700000000_elsewhere1_abcd_1"}, {"sluice_conform_notes"}}) {
    project.sql(formatted("CREATE TABLE analytics.{} (n INTEGER)", name));
  }
  project.succeed("conform --only errors");
  CHECK(all_tables(project) == live_elsewhere + " sluice_conform_notes");
}

TEST_CASE("debug passes on a sound project, and leaves no table") {
  TestProject project{embedded("duckdb"), "[sources.raw.events]\nevent_time = 'ts'"};
  project.sql("CREATE SCHEMA raw; CREATE TABLE raw.events (ts TIMESTAMP)");
  CHECK_THAT(project.succeed("debug").out,
             ContainsSubstring("may drop a table") && ContainsSubstring("raw.events can be read: 1 column"));
  CHECK(all_tables(project) == "events");
}

TEST_CASE("debug names the step that fails, and what to do") {
  const auto [connection, more, failed, advice,
              exit] = GENERATE(table<std::string, std::string, std::string, std::string, int>({
      {embedded("duckdb"), "[nonsense]", "project", "--project-dir", 2},
      {embedded("duckdb", "password = '${SLUICE_NEVER_SET}'"), "", "main: settings", "environment variables", 2},
      {"adapter = 'oracle'", "", "main: adapter", "sluice adapters", 2},
      {embedded("none", "faults = ['at=connect']"), "", "main: driver and login", "credentials", 1},
      {embedded("none", "faults = [\"at=define sql='CREATE SCHEMA'\"]"), "", "main: may use or create the schema",
       "granted", 1},
      {embedded("none", "faults = [\"at=define sql='CREATE TABLE'\"]"), "", "main: may create a table", "granted", 1},
      {embedded("none", "faults = ['at=user sql=DELETE']"), "", "main: may insert, update, read and delete rows",
       "granted", 1},
      {embedded("none", "faults = [\"at=define sql='DROP TABLE'\"]"), "", "main: may drop a table", "granted", 1},
      {embedded("duckdb"), "[sources.raw.events]", "source raw.events can be read", "SELECT on raw.events", 1},
      {embedded("duckdb"), "[sources.information_schema.tables]\nevent_time = 'ts'",
       "source information_schema.tables can be read", "is not among its columns", 1},
  }));
  const Outcome outcome = TestProject{connection, more}.sluice("debug --format json");
  INFO(outcome.all());
  CHECK(names_with(outcome, "failed") == failed);
  CHECK(outcome.says(advice));
  CHECK(outcome.exit == exit);
}

}  // namespace
}  // namespace sluice::testing
