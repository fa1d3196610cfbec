#include "core/sql/reader.hpp"

#include <cstdio>
#include <ranges>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/support/events.hpp"
#include "tests/support/python_tools.hpp"

namespace sluice::testing {
namespace {

nlohmann::json random_queries() {
  const std::string command =
      formatted("'{}' -B '{}/tests/sql/queries.py' 1 300", test_python().string(), source_dir().string());
  std::FILE* const output = ::popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor): it is the test's own
  nlohmann::json queries = nlohmann::json::parse(output);
  REQUIRE(::pclose(output) == 0);
  return queries;
}

std::set<std::string> tables_in(const sql::Reading& reading) {
  return reading.scans | std::views::transform([](const auto& name) { return name.back(); }) |
         std::ranges::to<std::set>();
}

/// The query over tables of which those that `is_cut` picks have only one day's rows.
std::string for_day(const std::string& query, int day, const auto& is_cut) {
  const auto table = [&](const std::string& name) {
    return formatted("{0} AS (FROM raw.{0} WHERE {1} OR day(ts) = {2})", name, !is_cut(name), day);
  };
  return formatted("WITH {} FROM ({})", join(std::vector<std::string>{"a", "b", "c"}, ", ", table), query);
}

}  // namespace

TEST_CASE("the reader sees the tables and windows that sqlglot does, in each dialect") {
  for (const nlohmann::json& each : random_queries()) {
    for (const std::string sql : each.at("spellings")) {
      CAPTURE(sql);
      const sql::Reading reading = sql::read_query(sql, {});
      REQUIRE(reading.problem.empty());
      CHECK(tables_in(reading) == each.at("tables").get<std::set<std::string>>());
      const auto is_window = [](const sql::Grouping& grouping) { return grouping.clause.ends_with("OVER"); };
      CHECK(std::ranges::any_of(reading.groupings, is_window) == each.at("has_window").get<bool>());
    }
  }
}

TEST_CASE("what the reader proves of a random query holds for its rows") {
  TestProject project;
  project.sql("CREATE SCHEMA raw");
  for (const std::string name : {"a", "b", "c"}) {
    project.sql(
        formatted("CREATE TABLE raw.{0} AS SELECT i % 9 AS id, TIMESTAMP '2024-01-01' + to_hours(6 * (hash(i, '{0}') % "
                  "12)::INT) AS ts, "
                  "i % 3 AS k, (hash('{0}', i) % 5)::INT AS n FROM range(14) t(i)",
                  name));
  }
  const auto rows = [&](const std::string& query) { return project.read(formatted("FROM ({}) ORDER BY ALL", query)); };
  int separable = 0;
  int mixing = 0;
  int aligned = 0;
  for (const nlohmann::json& each : random_queries()) {
    const std::string query = each.at("sql");
    CAPTURE(query);
    const sql::Reading reading = sql::read_query(query, {});
    const std::string whole = for_day(query, 0, [](const std::string&) { return false; });

    sql::Slicing by_day{.coarsest = sql::Grain::day};
    for (std::size_t scan = 0; scan < reading.scans.size(); ++scan) by_day.columns[scan] = "ts";
    const auto of_day = [&](int day) {
      return formatted("({})", for_day(query, day, [](const std::string&) { return true; }));
    };
    const bool is_same = rows(join(std::array{1, 2, 3}, " UNION ALL ", of_day)) == rows(whole);
    const bool is_proved = !reading.mixing(by_day);
    CHECK((is_same || !is_proved));
    separable += is_proved ? 1 : 0;
    mixing += is_same ? 0 : 1;

    const std::vector<sql::Origin> origins = reading.aligned_with("ts");
    const auto is_aligned = [&](const std::string& name) {
      const auto is_of_it = [&](const sql::Origin& origin) {
        return reading.scans[origin.scan].back() == name && origin.column == "ts" && origin.grain <= sql::Grain::day;
      };
      return std::ranges::count_if(origins, is_of_it) == std::ranges::count(reading.scans, std::vector{name});
    };
    aligned += std::ranges::any_of(tables_in(reading), is_aligned) ? 1 : 0;
    const auto second_day = [&](const std::string& sql) { return rows(formatted("FROM ({}) WHERE day(ts) = 2", sql)); };
    CHECK(second_day(for_day(query, 2, is_aligned)) == second_day(whole));
  }
  // Otherwise the checks above would show little.
  CHECK(std::min({separable, mixing, aligned}) > 40);
}

TEST_CASE("the reader finds every function, wherever it stands") {
  const auto [sql, functions] = GENERATE(table<std::string, std::string>({
      {"select payload:end::string, s.f(x) from t where d > current_date", "current_date s.f"},
      {"select extract(year from now()), 'today'::date from t order by random()", "'today' extract now random"},
      {"select case when a between g(1) and 2 then h(b) end from t, lateral flatten(input => i(c))", "flatten g h i"},
      {"select count(*) filter (where f(x)) over (order by g(y)) from t tablesample system (3)", "count f g sample"},
      {"select seq.nextval, \"now\", 'x' as curtime from t at (offset => -60)", "at nextval"},
  }));
  CAPTURE(sql);
  CHECK(join(sql::read_query(sql, {}).functions, " ", std::identity{}) == functions);
}

TEST_CASE("SQL that is too deep, too large or no query is not understood") {
  const auto repeated = [](const std::string& text) {
    return join(std::views::iota(0, 100'000), "", [&](int) { return text; });
  };
  const auto doubling = [](int at) { return formatted(", t{0} as (from t{1} union all from t{1})", at, at - 1); };
  const std::vector<std::string> queries{
      "select ts" + repeated("::date"),
      "select " + repeated("(") + "1" + repeated(")"),
      "select " + repeated("case when "),
      "with t0 as (from t)" + join(std::views::iota(1, 60), "", doubling) + " from t59",
      "delete from t",
      "select 1; select 2",
      "select * from identifier('t')",
      "select (1",
      ""};
  for (const std::string& sql : queries) {
    CAPTURE(sql.substr(0, 50));
    CHECK_FALSE(sql::read_query(sql, {}).problem.empty());
  }
  CHECK(sql::read_query("select 1" + repeated(" + 1 and x"), {}).problem.empty());
}

}  // namespace sluice::testing
