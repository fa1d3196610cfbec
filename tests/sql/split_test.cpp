// What is proved of a query. soak/splits checks the proofs against databases.

#include "core/sql/split.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <sluice/sdk/text.hpp>

namespace sluice::sql {
namespace {

std::vector<Described> look_up(const sluice::Relation& name, const std::string& /*view*/) {
  if (name.name == "v") return {{"v", {{"day"}, {"n"}}, "select cast(ts as date), count(*) from a group by 1"}};
  if (name.name == "dim")
    return {{"dim", {{.name = "k", .kind = TypeKind::text}, {.name = "label", .kind = TypeKind::text}}}};
  return {{name.name,
           {{.name = "id", .kind = TypeKind::integer},
            {.name = "ts", .kind = TypeKind::timestamp},
            {.name = "tz", .type = "TZ", .kind = TypeKind::timestamp_tz},
            {.name = "k", .kind = TypeKind::text}},
           "",
           name.name == "offsets"}};
}

/// The grain of the column `t`, and the inputs that it cuts.
std::string split_of(const std::string& sql) {
  constexpr std::array grains{"exact", "minute", "hour", "day", "week", "month", "quarter", "year"};
  for (const SplitColumn& column : find_splits(sql, {}, look_up).columns) {
    if (column.name != "t") continue;
    std::string text = grains.at(static_cast<std::size_t>(column.grain));
    for (const auto& [table, columns] : column.inputs)
      text += formatted(" {}.{}", table, join({columns.begin(), columns.end()}, "+"));
    return text;
  }
  return "";
}

TEST_CASE("a time is followed through the clauses that keep its days apart") {
  const auto [sql, split] = GENERATE(table<std::string, std::string>({
      {"with x as (select * from a where id > 0) select x.ts as t from x", "exact a.ts"},
      {"select id::bigint as t from a", "exact a.id"},
      {"select date_trunc('month', day) as t, sum(n) from v group by 1", "month a.ts"},
      {"select ts as t, label from a left join dim using (k)", "exact a.ts"},
      {"select a.ts as t from a left join b on a.ts::date = b.ts::date", "day a.ts b.ts"},
      {"select b.ts as t from a, b where a.ts = b.ts", "exact a.ts b.ts"},
      {"select a.ts as t from a join b on a.id = b.id", "exact a.ts"},
      {"select coalesce(a.ts, b.ts) as t from a full join b on a.ts = b.ts", "exact a.ts b.ts"},
      {"select ts as t from a full join b using (ts)", "exact a.ts b.ts"},
      {"select ts::date as t from a union select tz::date from a except select day from v", "day a.ts+tz"},
      {"select min(ts) as t from a group by ts::date, k", "day a.ts"},
      {"select ts as t, rank() over (partition by date_trunc('week', ts) order by id) from a", "week a.ts"},
      {"select ts::date as t from a qualify row_number() over (partition by t, k order by ts) = 1", "day a.ts"},
      {"select distinct on (ts, k) ts as t from a", "exact a.ts"},
      {"select tz::date as t, count(*) from offsets group by 1", "day offsets.tz"},
  }));
  CAPTURE(sql);
  CHECK(split_of(sql) == split);
}

TEST_CASE("what only looks as if it kept days apart is not proved") {
  const std::string sql =
      GENERATE("select ts + interval '1 hour' as t from a", "select ts::timestamp(0) as t from a",
               "select ts::timestamptz as t from a", "select try_cast(id as int) as t from a",
               "select ts as t from a union all select tz from b", "select a.ts as t from dim left join a using (k)",
               "select ts as t, sum(id) over (order by ts) from a", "select ts as t from a limit 5",
               "select ts as t from a where id = (select max(id) from a)", "select max(ts) as t from a group by k",
               "select ts as t from a group by rollup (ts)", "select a.ts as t from a join a b on a.id = b.id",
               "select a.ts as t from a join a b on a.ts = b.ts or a.id = b.id",
               "select t from (select * replace (id as ts), ts t from a) x (t)",
               "select date_trunc('month', date_trunc('week', ts)) as t from a", "select distinct tz as t from offsets",
               "with recursive r as (select ts from a union select ts from r) select ts as t from r",
               "select ts as t from a tablesample bernoulli (5)", "select s.*, ts as t from a",
               "select unnest(s), ts as t from a", "select t from (select u.*, ts as t from a, unnest(s) u) x",
               "select tz as ts, ts as t, rank() over (partition by ts) from a");
  CAPTURE(sql);
  CHECK(split_of(sql).empty());
}

TEST_CASE("the clause that is in the way is named with its line") {
  const auto [sql, text] = GENERATE(table<std::string, std::string>({
      {"select ts,\n sum(id) over (order by ts) from a", "sum() OVER on line 2 compares rows of different days"},
      {"select k, count(*)\nfrom a\ngroup by k", "GROUP BY on line 3 compares rows of different days"},
      {"select ts from a\nwhere id > (select avg(id)\nfrom a)", "a on line 3 is read again, for all days"},
      {"select ts from dim\nleft join a using (k)", "the outer join on line 2 can make the time NULL"},
      {"select * from a\n\nlimit 1", "LIMIT on line 3 compares rows of different days"},
  }));
  CHECK(find_splits(sql, {}, look_up).obstacle.text() == text);
}

}  // namespace
}  // namespace sluice::sql
