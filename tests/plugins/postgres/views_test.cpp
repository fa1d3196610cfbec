// The project's own views never stand in the way of an edit.

#include <catch2/generators/catch_generators.hpp>

#include "tests/plugins/postgres/database.hpp"

namespace sluice::testing {
namespace {

const std::string table_config = "{{ config(materialized='table') }} ";
const std::string view_config = "{{ config(materialized='view') }} ";
const std::string merge_config =
    "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='a', "
    "on_schema_change='sync_all_columns', on_edit='forward') }} ";

/// View `top` reads view `v`, which reads columns `a` and `b` of `m`.
class Chain : public OnPostgres {
 public:
  explicit Chain(const std::string& config) {
    model("m", config + "select 1 as a, 2 as b");
    model("v", "select a, b from {{ ref('m') }}");
    model("top", "select * from {{ ref('v') }}");
    model("copy", table_config + "select * from {{ ref('top') }}");
    succeed("run");
    sql("GRANT SELECT ON analytics.m, analytics.v, analytics.top TO PUBLIC; COMMENT ON VIEW analytics.v IS 'kept'");
  }

  void rename_b(const std::string& config) const {
    model("m", config + "select 1 as a, 3 as c");
    model("v", "select a, c from {{ ref('m') }}");
  }

  void check_grants_and_comment() {
    CHECK(read("SELECT count(*), obj_description('analytics.v'::regclass) FROM information_schema.table_privileges "
               "WHERE grantee = 'PUBLIC' AND table_schema = 'analytics'") == "3,kept");
  }
};

}  // namespace

TEST_CASE("a column that the project's views read can be renamed in one run") {
  const std::string config = GENERATE(table_config, view_config, merge_config);
  CAPTURE(config);
  Chain chain{config};
  chain.rename_b(config);
  chain.succeed("run");
  CHECK(chain.read("SELECT a, c FROM analytics.top") == "1,3");
  CHECK(chain.read("SELECT c FROM analytics.copy") == "3");
  chain.check_grants_and_comment();
}

TEST_CASE("until its model runs, a view that no longer fits says so to its readers") {
  const std::string config = GENERATE(table_config, view_config, merge_config);
  CAPTURE(config);
  Chain chain{config};
  chain.rename_b(config);
  const Outcome outcome = chain.succeed("run --select m");
  CHECK(outcome.says("view analytics.v does not fit"));
  CHECK_FALSE(outcome.says("view analytics.top"));
  for (const std::string query : {"TABLE analytics.v", "SELECT count(*) FROM analytics.top"}) {
    CHECK_THAT(error_of([&] { chain.read(query); }).what(), ContainsSubstring("run its model"));
  }
  chain.check_grants_and_comment();
  chain.succeed("plan");
  chain.succeed("run");
  CHECK(chain.read("SELECT c FROM analytics.top") == "3");
}

TEST_CASE("someone else's view stops a rename, even from above the project's views") {
  const std::string config = GENERATE(table_config, view_config, merge_config);
  const std::string read = GENERATE("m", "top");
  CAPTURE(config, read);
  Chain chain{config};
  chain.sql("CREATE VIEW theirs AS SELECT b FROM analytics." + read);
  chain.rename_b(config);
  const Outcome outcome = chain.sluice("run");
  CHECK(outcome.exit == 1);
  CHECK_THAT(outcome.all(), ContainsSubstring("view theirs"));
  CHECK(chain.read("SELECT theirs.b, top.b FROM theirs, analytics.top") == "2,2");
  chain.sql("DROP VIEW theirs");
  chain.succeed("run");
}

TEST_CASE("every view that fits survives a widening") {
  Chain chain{merge_config};
  chain.sql(
      "CREATE VIEW theirs AS SELECT b FROM analytics.top; CREATE MATERIALIZED VIEW of_a AS SELECT a FROM analytics.m");
  chain.model("m", merge_config + "select 1 as a, 5000000000 as b");
  CHECK_FALSE(chain.succeed("run --select m").says("does not fit"));
  CHECK(chain.read("TABLE theirs") == "5000000000");
  chain.check_grants_and_comment();
}

TEST_CASE("a table becomes a view and a table again under its views") {
  Chain chain{table_config};
  chain.sql(
      "CREATE VIEW theirs AS SELECT b FROM analytics.top; CREATE INDEX ON analytics.m (a); "
      "COMMENT ON TABLE analytics.m IS 'mine'");
  const std::string state =
      "SELECT b, relkind, obj_description(oid) FROM theirs, pg_class WHERE oid = 'analytics.m'::regclass";
  chain.model("m", view_config + "select 1 as a, 3 as b");
  chain.succeed("run --full-refresh");
  CHECK(chain.read(state) == "3,v,mine");
  chain.model("m", table_config + "select 1 as a, 4 as b");
  chain.succeed("run --full-refresh");
  CHECK(chain.read(state) == "4,r,mine");
  chain.check_grants_and_comment();
}

TEST_CASE("a chain of views may be of any depth") {
  OnPostgres project;
  project.sql(R"(CREATE TABLE v0 AS SELECT 7 AS n; DO $$BEGIN FOR i IN 1 .. 120 LOOP
                   EXECUTE format('CREATE VIEW v%s AS TABLE v%s', i, i - 1); END LOOP; END$$)");
  project.session().alter_table({.name = "v0"}, Alteration::widen, {.name = "n", .type = "bigint"});
  CHECK(project.read("SELECT n, pg_typeof(n) FROM v120") == "7,bigint");
}

TEST_CASE("tables that share a view are rebuilt at the same time, and the view keeps its grants") {
  OnPostgres project;
  for (int round = 0; round < 4; ++round) {
    const std::string column = formatted("c{}", round / 2);
    for (const std::string name : {"a", "b", "c", "d"})
      project.model(name, formatted("{}select {} as {}", table_config, round, column));
    project.model("v", formatted("select a.{0} + b.{0} + c.{0} + d.{0} as total from {1}", column,
                                 "{{ ref('a') }} a, {{ ref('b') }} b, {{ ref('c') }} c, {{ ref('d') }} d"));
    project.succeed("run --threads 4");
    if (round == 0) project.sql("GRANT SELECT ON analytics.v TO PUBLIC");
    CHECK(project.read("SELECT total, has_table_privilege('public', 'analytics.v', 'select') FROM analytics.v") ==
          formatted("{},true", round * 4));
  }
}

}  // namespace sluice::testing
