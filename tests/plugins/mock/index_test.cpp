// Indexes, keys and comments through a project's runs, on DuckDB and on each emulation.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <sluice/sdk/text.hpp>

#include "tests/support/test_project.hpp"

namespace sluice::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr const char* as_table = "materialized='table'";
constexpr const char* as_merge =
    "materialized='incremental', incremental_strategy='merge', unique_key='id', on_schema_change='sync_all_columns', "
    "on_edit='forward'";

class Indexed : public TestProject {
 public:
  explicit Indexed(const std::string& warehouse) : TestProject{embedded(warehouse)} { UNSCOPED_INFO(warehouse); }

  void define(const std::string& config, const std::string& query = "select 1 as id, 2 as a, 3 as b") const {
    model("m", formatted("{{{{ config({}) }}}} {}", config, query));
  }
  /// Each of `m`'s, as its kind and its columns.
  std::string indexes() {
    return read(
        "SELECT if(is_unique, 'unique', 'index') || expressions FROM duckdb_indexes() WHERE table_name = 'm' UNION ALL "
        "SELECT 'key' || constraint_column_names::VARCHAR FROM duckdb_constraints() "
        "WHERE table_name = 'm' AND constraint_type IN ('PRIMARY KEY', 'UNIQUE') ORDER BY 1");
  }
  std::string comments() {
    return read(
        "SELECT comment FROM (SELECT table_name, comment FROM duckdb_tables() UNION ALL SELECT table_name, comment "
        "FROM "
        "duckdb_columns() UNION ALL SELECT table_name, comment FROM duckdb_indexes()) "
        "WHERE table_name = 'm' AND comment IS NOT NULL ORDER BY 1");
  }
  std::string rows() { return read("FROM analytics.m ORDER BY ALL"); }
};

TEST_CASE("a rebuild keeps indexes, keys and comments, but for those whose column is gone") {
  Indexed project{GENERATE("duckdb", "snowflake", "teradata")};
  project.define(as_table);
  project.succeed("run");
  project.sql("ALTER TABLE analytics.m ADD PRIMARY KEY (id)");
  for (const char* sql :
       {"COMMENT ON TABLE analytics.m IS 'it''s'", "COMMENT ON COLUMN analytics.m.a IS 'of a'",
        "COMMENT ON COLUMN analytics.m.b IS 'of b'", R"(CREATE UNIQUE INDEX "by ""a""" ON analytics.m (a))",
        R"(COMMENT ON INDEX analytics."by ""a""" IS 'mine')", "CREATE INDEX by_b ON analytics.m (b, id)"}) {
    project.sql(sql);
  }
  project.succeed("run");
  CHECK(project.indexes() == "index[b, id] key[id] unique[a]");
  CHECK(project.comments() == "it's mine of a of b");

  project.define(as_table, "select 1 as id, 7 as a");
  CHECK_THAT(project.succeed("run").err, ContainsSubstring("the index on (b, id) is left out, since column b is gone"));
  CHECK(project.indexes() == "key[id] unique[a]");
  CHECK(project.comments() == "it's mine of a");

  project.define(as_table, "from (values (1, 8), (2, 8)) v(id, a)");
  const Outcome refused = project.sluice("run");
  CHECK(refused.exit == 1);
  CHECK(refused.says("DROP INDEX"));
  CHECK(project.rows() == "1,7");
  CHECK(project.indexes() == "key[id] unique[a]");

  project.define(as_table, "from (values (1, 8), (1, 9)) v(id, a)");
  CHECK(project.sluice("run").says("the new rows break the primary key on (id)"));
  CHECK(project.rows() == "1,7");
}

TEST_CASE("a rebuild keeps constraints and defaults, or fails and names a cure that works") {
  Indexed project{GENERATE("duckdb", "snowflake", "teradata")};
  project.sql("CREATE SCHEMA analytics");
  project.sql(
      "CREATE TABLE analytics.m (id INTEGER PRIMARY KEY, a INTEGER NOT NULL DEFAULT 5 CHECK (a > 0), "
      "b VARCHAR COLLATE NOCASE DEFAULT 'x, y' UNIQUE, twice AS (id * 2))");
  project.define(as_table, "select 1::bigint as id, 2 as a, 'b' as b, 3 as more");
  project.succeed("run");
  project.succeed("run");
  project.sql("INSERT INTO analytics.m (id) VALUES (5000000000 // 10)");
  const std::string kept = "1,2,b,3,2 500000000,5,x, y,NULL,1000000000";
  CHECK(project.rows() == kept);

  for (const auto& [query, reason] :
       std::map<std::string, std::string>{{"select 1 as id, null::int as a, 'b' as b", "NOT NULL on a"},
                                          {"select 1 as id, 0 as a, 'b' as b", "CHECK (a > 0)"},
                                          {"select range as id, 1 as a, 'b' as b from range(2)", "on (b)"},
                                          {"select 1 as id, 1 as a", "column b is gone"},
                                          {"select 1 as id, 1 as a, 'b' as b, 2 as twice", "is generated"}}) {
    project.define(as_table, query);
    CHECK_THAT(project.sluice("run").all(), ContainsSubstring(reason));
    CHECK(project.rows() == kept);
  }
  project.define("materialized='view'");
  const std::string refusal = project.sluice("run --full-refresh").all();
  CHECK(project.rows() == kept);
  const std::size_t cure = refusal.find("CREATE OR REPLACE TABLE");
  REQUIRE(cure != std::string::npos);
  project.sql(refusal.substr(cure, refusal.find('`', cure) - cure));
  project.succeed("run --full-refresh");
  CHECK(project.rows() == "1,2,3");
}

TEST_CASE("a rebuild keeps a foreign key") {
  Indexed project{"duckdb"};
  project.sql(
      "CREATE SCHEMA analytics; CREATE TABLE analytics.parent (id INTEGER PRIMARY KEY); INSERT INTO analytics.parent "
      "VALUES (1); CREATE TABLE analytics.m (id INTEGER REFERENCES analytics.parent (id))");
  project.define(as_table, "select 1 as id");
  project.succeed("run");
  project.define(as_table, "select 2 as id");
  CHECK(project.sluice("run").says("foreign key"));
  CHECK(project.rows() == "1");
}

TEST_CASE("indexes and keys do not block a wider or a dropped column, and the rest of the table stays") {
  Indexed project{GENERATE("duckdb", "snowflake", "teradata")};
  project.sql("CREATE SCHEMA analytics");
  project.sql(
      "CREATE TABLE analytics.m (id INTEGER PRIMARY KEY, a INTEGER DEFAULT 5 NOT NULL, b INTEGER, "
      "c VARCHAR COLLATE NOCASE, CHECK (a > 0), UNIQUE (id, c))");
  project.sql("CREATE INDEX by_a ON analytics.m (a)");
  project.sql("CREATE INDEX by_b ON analytics.m (b)");
  project.sql("COMMENT ON COLUMN analytics.m.a IS 'of a'");
  project.sql("INSERT INTO analytics.m VALUES (1, 1, 1, 'x')");

  project.define(as_merge, "select 5000000000 as id, 6000000000 as a, 'y' as c");
  CHECK_THAT(project.succeed("run").err, ContainsSubstring("the index on (b) is left out"));
  CHECK(project.indexes() == "index[a] key[id, c] key[id]");
  CHECK(project.comments() == "of a");
  project.sql("INSERT INTO analytics.m (id, c) VALUES (2, 'X')");
  CHECK(project.rows() == "1,1,x 2,5,X 5000000000,6000000000,y");
  CHECK(project.read("SELECT count(*) FROM analytics.m WHERE c = 'x'") == "2");
  CHECK_THROWS(project.sql("INSERT INTO analytics.m VALUES (3, 0, 'fails the check')"));
  CHECK_THROWS(project.sql("INSERT INTO analytics.m VALUES (3, NULL, 'is null')"));

  project.define(as_merge, "select 1::bigint as id, 1::bigint as a");
  CHECK(project.sluice("run").says("column c is gone, and `UNIQUE(id, c)` needs it"));
}

TEST_CASE("a post-hook that adds an index or a key gives one, on every run and after an edit") {
  const std::string warehouse = GENERATE("duckdb", "snowflake", "teradata");
  const std::string config = GENERATE(as_table, as_merge);
  const auto [hook, kind] = GENERATE(table<std::string, std::string>({
      {"create index by_it on {{ this }} (COLUMN)", "index"},
      {"/* a; */ create unique index if not exists {{ this.name }}_it on {{ this }} (COLUMN);", "unique"},
      {"alter table {{ this }} add constraint m_key primary key (COLUMN)", "key"},
      {"create index on {{ this }} (COLUMN)", "index"},
      {"alter table {{ this }} add unique (COLUMN)", "unique"},
  }));
  CAPTURE(config, hook);
  Indexed project{warehouse};
  const auto define = [&](const std::string& column) {
    project.define(formatted("{}, post_hook='{}'", config, replace_all(hook, "COLUMN", column)));
  };
  define("a");
  for (const char* run : {"run", "run", "run --full-refresh"}) {
    project.succeed(run);
    CHECK(project.indexes() == kind + "[a]");
  }
  define("b");
  // Without a name, nothing says that the new index stands for the old one, which so lasts until a rebuild.
  const bool is_unnamed = hook.contains("index on") || hook.contains("add unique");
  project.succeed(is_unnamed && config == as_merge ? "run --full-refresh" : "run");
  CHECK(project.indexes() == kind + "[b]");
  CHECK(project.rows() == "1,2,3");
}

TEST_CASE("indexes do not block a hook's primary key") {
  Indexed project{GENERATE("duckdb", "snowflake")};
  for (const std::string key : {"id", "id", "id, a"}) {
    project.define(
        formatted("{}, indexes=[{{'columns': ['b']}}], post_hook=['create index on {{{{ this }}}} (a)', "
                  "'alter table {{{{ this }}}} add primary key ({})']",
                  as_table, key));
    project.succeed("run");
    CHECK(project.indexes() == formatted("index[a] index[b] key[{}]", key));
  }
}

TEST_CASE("a hook's index whose name another table has taken is made under another") {
  Indexed project{"duckdb"};
  project.sql("CREATE SCHEMA analytics; CREATE TABLE analytics.other (n INT); CREATE INDEX i ON analytics.other (n)");
  project.define(std::string{as_table} + ", post_hook='create index if not exists i on {{ this }} (a)'");
  project.succeed("run");
  CHECK(project.indexes() == "index[a]");
}

TEST_CASE("a table has the indexes that its model lists now") {
  const std::string warehouse = GENERATE("duckdb", "snowflake", "teradata");
  const std::string config = GENERATE(as_table, as_merge);
  CAPTURE(config);
  Indexed project{warehouse};
  project.define(config + ", indexes=[{'columns': ['id'], 'unique': true}, {'columns': ['a', 'b'], 'type': 'btree'}]");
  for (const char* run : {"run", "run", "run --full-refresh"}) {
    project.succeed(run);
    CHECK(project.indexes() == "index[a, b] unique[id]");
  }
  project.define(config + ", indexes=[{'columns': ['b']}]");
  project.succeed("run");
  CHECK(project.indexes() == "index[b]");

  project.define(config + ", indexes=[{'columns': ['a'], 'type': 'art (a); drop table analytics.m; --'}]");
  CHECK(project.sluice("run").exit != 0);
  project.define(config + ", indexes=[{'columns': ['misspelled']}]");
  CHECK(project.sluice("run").says("misspelled"));
  CHECK(project.rows() == "1,2,3");
}

}  // namespace
}  // namespace sluice::testing
