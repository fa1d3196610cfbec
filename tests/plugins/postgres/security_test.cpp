// No run shows a role more than it could see before.

#include <catch2/generators/catch_generators.hpp>

#include "tests/plugins/postgres/database.hpp"

namespace sluice::testing {
namespace {

/// Row security shows the role `analyst` two of the source's six rows.
class Limited : public OnPostgres {
 public:
  Limited() : OnPostgres{PostgresServer::Locks::rows, "[sources.public.events]\nevent_time = 'ts'\n"} {
    sql(formatted(R"(CREATE ROLE {0}; CREATE SCHEMA analytics; GRANT USAGE ON SCHEMA analytics TO {0};
      CREATE TABLE events AS SELECT id, timestamp '2024-01-01' + id * interval '12 hours' AS ts FROM generate_series(0, 5) id;
      GRANT SELECT ON events TO {0}; ALTER TABLE events ENABLE ROW LEVEL SECURITY;
      CREATE POLICY few ON events USING (id < 2))",
                  analyst));
  }

  void define(const std::string& config, const std::string& columns = "id, ts") const {
    model("m", formatted("{{{{ config({}) }}}} select {} from {{{{ source('public', 'events') }}}}", config, columns));
  }
  std::string seen(const std::string& relation) {
    return text_of(*open({{"role", analyst}}), "SELECT count(*) FROM " + relation);
  }

  std::string analyst = database.name + "_analyst";
};

}  // namespace

TEST_CASE("a view keeps its security options through a run, an edit and a time as a placeholder") {
  Limited project;
  project.define("materialized='view'");
  project.model("top", "select id, ts from {{ ref('m') }}");
  project.succeed("run");
  for (const std::string view : {"analytics.m", "analytics.top"}) {
    project.sql(formatted("ALTER VIEW {0} SET (security_invoker, security_barrier = true); GRANT SELECT ON {0} TO {1}",
                          view, project.analyst));
  }
  for (const std::string columns : {"id, ts", "id, ts, 1 as more", "ts, id", "id"}) {
    CAPTURE(columns);
    project.define("materialized='view'", columns);
    project.model("top", "select * from {{ ref('m') }}");
    project.succeed("run");
    CHECK(project.seen("analytics.m") == "2");
    CHECK(project.seen("analytics.top") == "2");
    CHECK(project.read("SELECT count(*) FROM pg_class WHERE relkind = 'v' AND cardinality(reloptions) = 2") == "2");
  }
}

TEST_CASE("a view and a table do not take each other's place if a protection would be lost") {
  const auto [was, protection, name] = GENERATE(table<std::string, std::string, std::string>({
      {"view", "SET (security_invoker = true)", "security_invoker"},
      {"table", "ENABLE ROW LEVEL SECURITY", "row security"},
      {"table", "ADD CONSTRAINT positive CHECK (id >= 0)", "constraint positive"},
      {"table", "ALTER id SET DEFAULT 0", "default value"},
  }));
  CAPTURE(protection);
  Limited project;
  project.define(formatted("materialized='{}'", was));
  project.succeed("run");
  project.sql("ALTER TABLE analytics.m " + protection);
  const std::string identity = "SELECT 'analytics.m'::regclass::oid, count(*) FROM analytics.m";
  const std::string before = project.read(identity);
  project.define(was == "view" ? "materialized='table'" : "materialized='view'");
  const Outcome outcome = project.sluice("run --full-refresh");
  CHECK(outcome.exit == 1);
  CHECK_THAT(outcome.all(), ContainsSubstring(name));
  CHECK(project.read(identity) == before);
}

TEST_CASE("stages and builds lack the default privileges, and a finished table has them") {
  Limited project;
  project.sql(
      formatted("ALTER DEFAULT PRIVILEGES IN SCHEMA analytics GRANT SELECT ON TABLES TO {};"
                "ALTER DEFAULT PRIVILEGES GRANT INSERT ON TABLES TO PUBLIC",
                project.analyst));
  // An audit runs while the rows are in a stage or a build.
  project.configure(
      "[models.m.audits]\nsql.closed = \"select from pg_class, aclexplode(relacl) where relname ~ "
      "'^sluice_(build|stage)' and grantee <> relowner\"\n");
  project.define(GENERATE("materialized='table'",
                          "materialized='incremental', incremental_strategy='microbatch', event_time='ts', "
                          "batch_size='day', begin='2024-01-01', end='2024-01-04'"));
  const std::string rights = formatted(
      "SELECT has_table_privilege('{0}', 'analytics.m', 'select'), has_table_privilege('{0}', 'analytics.m', 'insert')",
      project.analyst);
  project.succeed("run");
  CHECK(project.read(rights) == "true,true");
  project.sql("REVOKE SELECT ON analytics.m FROM " + project.analyst);
  project.succeed("run --full-refresh");
  CHECK(project.read(rights) == "false,true");

  const Relation stage{.schema = "analytics", .name = "private"};
  project.session().create_table({.relation = stage, .role = Role::stage, .query = "SELECT 1 AS n"});
  CHECK_THAT(error_of([&] { project.seen("analytics.private"); }).what(), ContainsSubstring("permission denied"));
}

}  // namespace sluice::testing
