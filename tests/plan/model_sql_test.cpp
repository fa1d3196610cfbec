#include "core/plan/model_sql.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <sluice/sdk/text.hpp>

#include "core/project/project.hpp"
#include "core/time/spelling.hpp"
#include "tests/support/temp_dir.hpp"

namespace sluice::testing {
namespace {

/// Where the column `ts` comes from, in SQL over the inputs A and B.
std::string origins_of(const std::string& sql) {
  const TempDir folder;
  folder.write("sluice.toml", "[project]\nname = 'p'\n[connections.c]\nadapter = 'duckdb'\nschema = 's'");
  folder.write("models/a.sql", "select 1");
  folder.write("models/b.sql", "select 1");
  folder.write("models/m.sql", replace_all(replace_all(sql, "A", "{{ ref('a') }}"), "B", "{{ ref('b') }}"));
  const Project project = load_project(folder.path());
  const Model& model = project.models.back();
  return join(trace_time(project, model, "ts"), " ", [&](const TimeOrigin& origin) {
    return formatted("{}.{}{}", project.node(model.inputs[origin.input]).name, origin.column,
                     origin.grain ? " by " + to_string(Span{1, *origin.grain}) : "");
  });
}

TEST_CASE("a time column is followed through SQL that keeps each row in its time") {
  const auto [sql, origins] = GENERATE(table<std::string, std::string>({
      {"select * from A", "a.ts"},
      {"select x.created as ts, y.name from A x left join B y on x.k = y.k", "a.created"},
      {"select x.*, y.name from A as x join B y using (k)", "a.ts"},
      {"with one as (select created ts from A), two as (select * from one) select * from two", "a.created"},
      {"select * from (select * from A) t where n > (select avg(n) from B)", "a.ts"},
      {"select y.ts from A x join B y using (k)", "b.ts"},
      {"select x.ts from A x left join B y on y.day = x.ts::date", "a.ts b.day by 1 day"},
      {"select ts, rank() over (partition by date(ts) order by n) from A qualify n = 1", "a.ts by 1 day"},
      {"select n, ts from A union all select ts, created from B", "a.ts b.created"},
      {"select ts from A union all select created as ts from B", "a.ts b.created"},
      {"select created::date as ts, count(*) from A group by 1", "a.created by 1 day"},
      {"select date_trunc('month', cast(t.ts as date)) as ts from A t", "a.ts by 1 month"},
  }));
  CAPTURE(sql);
  CHECK(origins_of(sql) == origins);
}

TEST_CASE("and not through SQL that could carry a row's effect to another time") {
  const std::string sql = GENERATE(
      "select ts, sum(n) over (order by ts) from A", "select * from A order by ts limit 3",
      "select max(ts) as ts from A group by k", "select ts + interval '1 day' as ts from A",
      "select y.ts from A x left join B y using (k)", "select x.* from A x join A y using (k)",
      "select * from A x right join B y using (k)", "select distinct on (k) * from A",
      "with c as (select * from A) select * from c where n > (select avg(n) from c)",
      "select * replace (ts - 1 as ts) from A", "select * from A except select * from B",
      "select ts, count(*) from A group by rollup (ts)", "select case when k then ts end ts from A",
      "with recursive c as (select * from A union all select * from c) select * from c",
      "select * from A qualify rank() over (order by n) = 1",
      "select * from A where n > (select avg(n) from {{ ref('a').render() }})", "select ( from A", "with from A");
  CAPTURE(sql);
  CHECK(origins_of(sql).empty());
}

}  // namespace
}  // namespace sluice::testing
