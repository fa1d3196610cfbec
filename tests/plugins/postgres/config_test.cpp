// A model's `grants` and `indexes`.

#include <catch2/generators/catch_generators.hpp>

#include "tests/plugins/postgres/database.hpp"

namespace sluice::testing {
namespace {

const std::string as_table = "materialized='table'";
const std::string as_incremental =
    "materialized='incremental', incremental_strategy='merge', unique_key='id', on_schema_change='sync_all_columns', "
    "on_edit='forward'";

void define(const TestProject& project, const std::string& config, const std::string& more,
            const std::string& columns = "2 as a") {
  project.model("m", formatted("{{{{ config({}, {}) }}}} select 1 as id, {}", config, more, columns));
}

const std::string grants_query = R"(
  SELECT privilege_type, replace(pg_get_userbyid(grantee), current_database(), '') FROM pg_class, aclexplode(relacl)
  WHERE oid = 'analytics.m'::regclass AND grantee NOT IN (0, relowner) ORDER BY 1, 2)";
const std::string indexes_query = R"(
  SELECT indisunique, substring(pg_get_indexdef(indexrelid) FROM 'USING (.*)') FROM pg_index
  WHERE indrelid = 'analytics.m'::regclass ORDER BY 2)";

}  // namespace

TEST_CASE("a listed privilege is held by its grantees and no others") {
  const std::string config = GENERATE(as_table, as_incremental, std::string{"materialized='view'"});
  CAPTURE(config);
  OnPostgres project;
  const std::string& db = project.database.name;
  project.sql(formatted(R"(CREATE ROLE {0}_a; CREATE ROLE "{0} B; --")", db));
  define(project, config, formatted("grants={{'select': ['{0}_A', '{0} B; --']}}", db));
  project.succeed("run");
  project.sql(formatted("GRANT INSERT ON analytics.m TO {}_a", db));
  project.succeed("run");
  CHECK(project.read(grants_query) == "INSERT,_a SELECT, B; -- SELECT,_a");

  define(project, config, formatted("grants={{'select': ['{}_a', 'public']}}", db));
  project.succeed("run --full-refresh");
  CHECK(project.read(grants_query) == "INSERT,_a SELECT,_a");
  const std::string anyone_reads = "SELECT has_table_privilege('public', 'analytics.m', 'select')";
  CHECK(project.read(anyone_reads) == "true");

  define(project, config, "grants={'select': []}");
  project.succeed("run");
  CHECK(project.read(grants_query) == "INSERT,_a");
  CHECK(project.read(anyone_reads) == "false");
}

TEST_CASE("indexes follow the model's list, and are never doubled") {
  const std::string config = GENERATE(as_table, as_incremental);
  CAPTURE(config);
  OnPostgres project;
  define(project, config, "indexes=[{'columns': ['id', 'a'], 'unique': true}, {'columns': ['a'], 'type': 'HASH'}]");
  for (const std::string command : {"run", "run", "run --full-refresh"}) {
    project.succeed(command);
    CHECK(project.read(indexes_query) == "true,btree (id, a) false,hash (a)");
  }
  project.sql("CREATE INDEX theirs ON analytics.m (id)");
  define(project, config, "indexes=[{'columns': ['id']}, {'columns': ['b']}]", "2 as b");
  for (const std::string command : {"run", "run --full-refresh"}) {
    project.succeed(command);
    CHECK(project.read(indexes_query) == "false,btree (b) false,btree (id)");
  }
  // A materialized view makes a rebuild refill the table.
  project.sql("CREATE MATERIALIZED VIEW kept AS TABLE analytics.m");
  define(project, config, "indexes=[{'columns': ['b'], 'unique': true}]", "2 as b");
  project.succeed("run --full-refresh");
  CHECK(project.read(indexes_query) == "true,btree (b) false,btree (id)");
}

TEST_CASE("a rebuild makes its indexes before it asks for a lock") {
  OnPostgres project;
  define(project, as_table, "indexes=[{'columns': ['id']}]");
  project.succeed("run");
  const auto reader = project.open();
  reader->execute("BEGIN; TABLE analytics.m");
  auto run = project.start("run --full-refresh");
  project.wait_for_waiters(1);
  CHECK(project.read("SELECT count(*) FROM pg_class WHERE relkind = 'i' AND relname LIKE 'm_id_%'") == "2");
  reader->execute("COMMIT");
  CHECK(run.get().exit == 0);
}

TEST_CASE("a grant or an index that cannot be made leaves the old table") {
  OnPostgres project;
  project.model("m", "{{ config(materialized='table') }} select 1 as a");
  project.succeed("run");
  const auto [keys, words] = GENERATE(table<std::string, std::string>({
      {"grants={'select': ['x; drop table t']}", R"(role "x; drop table t" does not exist)"},
      {"grants={'peek': ['public']}", "no privilege 'peek'"},
      {"indexes=[{'columns': ['id'], 'type': 'sideways'}]", R"(access method "sideways" does not exist)"},
      {"indexes=[{'columns': ['id'], 'unique': true}]", "the index on (id)"},
  }));
  define(project, as_table, keys, "2 as a from generate_series(1, 2)");
  const Outcome outcome = project.sluice("run");
  CHECK(outcome.exit == 1);
  CHECK_THAT(outcome.all(), ContainsSubstring(words));
  CHECK(project.read("TABLE analytics.m") == "1");
  CHECK(project.scratch_tables().empty());
}

TEST_CASE("`all` stands for every privilege, and a grant that cannot be revoked is an error") {
  OnPostgres project;
  const std::string& db = project.database.name;
  project.sql(formatted("CREATE ROLE {0}_a; CREATE ROLE {0}_b; CREATE TABLE t (n int)", db));
  const TableSpec spec{.relation = {.name = "t"}, .grants = {{{"all", db + "_a"}}}};
  project.session().configure(spec, TableKind::table);
  CHECK(project.read(formatted("SELECT has_table_privilege('{}_a', 't', 'truncate')", db)) == "true");
  project.sql(formatted(
      "GRANT SELECT ON t TO {0}_a WITH GRANT OPTION; SET ROLE {0}_a; GRANT SELECT ON t TO {0}_b; RESET ROLE", db));
  CHECK_THAT(error_of([&] { project.session().configure(spec, TableKind::table); }).what(),
             ContainsSubstring("had no effect"));
}

}  // namespace sluice::testing
