#include "core/sql/uses.hpp"

#include <catch2/catch_test_macros.hpp>

#include <sluice/sdk/text.hpp>

namespace sluice::sql {
namespace {

std::string tables_of(std::string_view sql, SqlRules rules = {}) {
  const Uses uses = find_uses(sql, rules);
  return !uses.problem.empty() ? "?" : join(uses.tables, " ", [](const Relation& table) {
    return formatted("{}/{}/{}", table.catalog, table.schema, table.name);
  });
}

std::string obstacle_of(std::string_view sql, const SessionFacts& session = {}) {
  return why_unrepeatable(find_uses(sql, {}), {}, session);
}

TEST_CASE("every table of a query is found, as it is spelled") {
  CHECK(tables_of(R"(select (select 1 from a) from "B".c join d.e.F on exists (from g) where x in (table h))") ==
        R"(//a //g //h /"B"/c d/e/F)");
  CHECK(tables_of("select 1 from a order by (select 1 from b) limit (select 1 from c)") == "//a //b //c");
  CHECK(tables_of("select sum(x) filter (where x in (select 1 from a)) over (order by (select 1 from b))") ==
        "//a //b");
  CHECK(tables_of("select * from `a``b`", {.backtick_names = true}) == R"(//"a`b")");
}

TEST_CASE("a CTE hides a table only where it can be seen") {
  CHECK(tables_of("with a as (select * from a) select * from A") == "//a");
  CHECK(tables_of("with a as (select * from b), b as (select 1) select * from a, b") == "//b");
  CHECK(tables_of("select * from (with a as (select 1) select * from a) x, a") == "//a");
  CHECK(tables_of("with a as (select 1) select * from s.a") == "/s/a");
  CHECK(tables_of("with recursive a as (select 1 union all select * from a) select * from a").empty());
  CHECK(tables_of("with recursive a as (select * from a union all select 1) select * from a") == "//a");
}

TEST_CASE("a name that could mean more than one thing is not understood") {
  for (const char* sql :
       {R"(with "A" as (select 1) select * from a)", "select * from db..t", "select * from table('t')", "select $limit",
        "select @total", "select * from identifier('t')", "select 1; select 2"}) {
    CAPTURE(sql);
    CHECK(tables_of(sql) == "?");
  }
}

TEST_CASE("only what is known to be pure is repeatable") {
  CHECK(obstacle_of("select upper(a), sum(b), string_agg(c, ',') from t where d = 'ordered today' group by 1").empty());
  for (const char* sql : {"select current_date", "select 1 from t order by random()", "select date 'Today'",
                          "select '[now,)'::tsrange", "select 'tomorrow 10:00 Europe/Berlin'::timestamptz",
                          "select 1 from t tablesample system (1)", "select mine(1)", "select s.upper('a')",
                          "select current_user", "select * from read_csv('a')", "select * from t at (offset => -60)"}) {
    CAPTURE(sql);
    CHECK(!obstacle_of(sql).empty());
  }
  CHECK(obstacle_of("select upper(1)", {.functions = {"upper"}}).contains("a user has defined"));
  CHECK(obstacle_of("select t.xmin from t", {.names = {"xmin"}}).contains("xmin"));
  CHECK(obstacle_of("select 't'::regclass", {.names = {"::regclass"}}).contains("regclass"));
}

TEST_CASE("a query knows whether the order of its inputs' rows matters") {
  for (const char* sql : {"select * from t limit 1", "select row_number() over () from t", "select array_agg(a) from t",
                          "select array(select a from t)", "select distinct on (a) * from t",
                          "select sum(a) over (order by b rows 1 preceding) from t"}) {
    CAPTURE(sql);
    CHECK(find_uses(sql, {}).depends_on_order);
  }
  CHECK(!find_uses("select rank() over (order by a), sum(a) over (order by b) from t order by 1", {}).depends_on_order);
}

}  // namespace
}  // namespace sluice::sql
