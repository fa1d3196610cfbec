// Replacing a table or a view keeps what people have built on it.

#include <catch2/generators/catch_generators.hpp>

#include "tests/plugins/postgres/database.hpp"

namespace sluice::testing {
namespace {

/// Model `m` has been built once, with three rows of version 1.
class Built : public OnPostgres {
 public:
  explicit Built(std::string materialized = "table") : materialized_{std::move(materialized)} {
    define("n as id, 1 as version");
    succeed("run");
    sql(formatted("CREATE ROLE {0}; CREATE ROLE {1}; GRANT ALL ON SCHEMA analytics TO {0}, {1}", analyst, owner));
  }

  void define(const std::string& columns) const {
    model("m", formatted("{{{{ config(materialized='{}') }}}} select {} from generate_series(1, 3) n", materialized_,
                         columns));
  }

  /// The owner, grants, options and comments of everything but Sluice's own tables.
  std::string properties() {
    return read(R"(SELECT relname, relowner::regrole, ARRAY(SELECT unnest(relacl)::text ORDER BY 1), reloptions,
                          obj_description(oid, 'pg_class'),
                          ARRAY(SELECT (attname, attacl, attnotnull, col_description(attrelid, attnum))
                                FROM pg_attribute WHERE attrelid = c.oid AND attname = 'id')
                   FROM pg_class c WHERE relnamespace::regnamespace::text IN ('analytics', 'public')
                                     AND relname NOT LIKE 'sluice%' ORDER BY 1)");
  }

  std::string analyst = database.name + "_analyst";
  std::string owner = database.name + "_owner";

 private:
  std::string materialized_;
};

}  // namespace

TEST_CASE("a replacement with other columns keeps nested views, grants, owners and comments") {
  const std::string kind = GENERATE("table", "view");
  Built built{kind};
  built.sql(formatted(R"(
    CREATE VIEW "Inner ?" WITH (security_barrier) AS SELECT id, version FROM analytics.m;
    CREATE VIEW outermost AS SELECT sum(m.version) AS total FROM "Inner ?" JOIN analytics.m USING (id);
    GRANT SELECT ON analytics.m TO {0} WITH GRANT OPTION; GRANT UPDATE (id) ON analytics.m TO PUBLIC;
    GRANT SELECT ON "Inner ?", outermost TO {0}; ALTER VIEW outermost OWNER TO {0}; ALTER TABLE analytics.m OWNER TO {1};
    COMMENT ON {2} analytics.m IS 'it''s'; COMMENT ON COLUMN analytics.m.id IS 'key'; COMMENT ON VIEW outermost IS 'sum';
    ALTER DEFAULT PRIVILEGES GRANT DELETE ON TABLES TO {0})",
                      built.analyst, built.owner, kind));
  const std::string before = built.properties();

  built.define("'new' as first, n as id, 2::bigint as version");
  built.succeed("run");
  CHECK(built.properties() == before);
  built.sql("SET ROLE " + built.analyst);
  CHECK(built.read("SELECT total, (SELECT min(first) FROM analytics.m) FROM outermost") == "6,new");
}

TEST_CASE("a rebuilt table keeps its indexes, constraints and triggers") {
  Built built;
  built.sql(R"(CREATE TABLE log (n int); CREATE TABLE versions AS SELECT generate_series(1, 2) AS v;
    ALTER TABLE versions ADD UNIQUE (v);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log VALUES (1); RETURN NULL; END';
    CREATE TRIGGER noted AFTER INSERT ON analytics.m EXECUTE FUNCTION note();
    ALTER TABLE analytics.m ADD PRIMARY KEY (id), ADD CONSTRAINT positive CHECK (id > 0),
      ADD FOREIGN KEY (version) REFERENCES versions (v), SET (fillfactor = 70);
    CREATE INDEX by_version ON analytics.m (version DESC) WHERE id > 1)");
  const std::string definitions = R"(
    SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = 'analytics.m'::regclass
    UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'analytics.m'::regclass
    ORDER BY 1)";
  const std::string before = built.properties() + built.read(definitions);

  built.define("n as id, 2 as version, 'new' as third");
  built.succeed("run");
  CHECK(built.properties() + built.read(definitions) == before);
  built.sql("INSERT INTO analytics.m VALUES (4, 2, 'more')");
  CHECK(built.read("SELECT count(*) FROM log") == "1");
}

TEST_CASE("a rebuild that would lose something is refused by name, and changes nothing") {
  Built built;
  const auto [attachment, name] = GENERATE(table<std::string, std::string>({
      {"CREATE VIEW needs_version AS SELECT version FROM analytics.m", "view needs_version"},
      {"CREATE INDEX by_version ON analytics.m (version)", "index analytics.by_version"},
      {"CREATE MATERIALIZED VIEW kept AS SELECT id FROM analytics.m", "materialized view kept"},
      {"CREATE POLICY few ON analytics.m USING (id < 2)", "policy few"},
      {"ALTER TABLE analytics.m ENABLE ROW LEVEL SECURITY", "row security"},
      {"ALTER TABLE analytics.m ALTER id SET DEFAULT 0", "default value for column id"},
  }));
  built.sql(attachment);
  built.define("n as id");
  const Outcome outcome = built.sluice("run");
  CHECK(outcome.exit == 1);
  CHECK_THAT(outcome.all(), ContainsSubstring(name));
  CHECK(built.read("SELECT sum(version) FROM analytics.m") == "3");
  CHECK(built.scratch_tables().empty());
}

TEST_CASE("with the same columns, a table that cannot be made again is refilled") {
  Built built;
  built.sql(
      "CREATE MATERIALIZED VIEW kept AS SELECT sum(version) FROM analytics.m;"
      "CREATE POLICY few ON analytics.m USING (id < 2)");
  built.define("n as id, 2 as version");
  built.succeed("run");
  built.sql("REFRESH MATERIALIZED VIEW kept");
  CHECK(built.read("SELECT sum, polname FROM kept, pg_policy") == "6,few");
  CHECK(built.scratch_tables().empty());
}

TEST_CASE("a rebuild leaves another role's view in place") {
  Built built;
  built.sql(formatted(R"(ALTER ROLE {0} LOGIN PASSWORD 'for the test';
    DO $$DECLARE t text; BEGIN FOR t IN SELECT tablename FROM pg_tables WHERE schemaname = 'analytics' LOOP
      EXECUTE format('ALTER TABLE analytics.%I OWNER TO {0}', t); END LOOP; END$$;
    CREATE VIEW analytics.theirs AS SELECT sum(version) FROM analytics.m)",
                      built.owner));
  built.configure(
      formatted("[connections.lesser]\nadapter = 'postgres'\nhost = '127.0.0.1'\nport = {}\nuser = '{}'\n"
                "password = 'for the test'\ndatabase = '{}'\nschema = 'analytics'",
                PostgresServer::instance().port(), built.owner, built.database.name));
  built.define("n as id, 2 as version");
  built.succeed("adopt --select m --target lesser");
  built.succeed("run --target lesser");
  CHECK(built.read("TABLE analytics.theirs") == "6");
}

TEST_CASE("a rebuild never deletes through a foreign key") {
  Built built;
  built.sql(
      "ALTER TABLE analytics.m ADD UNIQUE (id);"
      "CREATE TABLE child (id int CONSTRAINT parent REFERENCES analytics.m (id) ON DELETE CASCADE);"
      "INSERT INTO child VALUES (1)");
  CHECK_THAT(built.sluice("run --full-refresh").all(), ContainsSubstring("constraint parent on table child"));
  CHECK(built.read("TABLE child") == "1");
}

TEST_CASE("readers of a table and its views see old rows or new ones throughout its rebuilds") {
  Built built;
  built.sql("CREATE VIEW first AS TABLE analytics.m; CREATE VIEW second AS TABLE first");
  Poller of_views{built.open(), {"SELECT count(*) FROM second", "SELECT count(*) FROM first"}};
  Poller of_both{built.open(), {"SELECT count(*) FROM analytics.m JOIN second USING (id, version)"}};
  for (int version = 2; version <= 6; ++version) {
    built.define(formatted("n as id, {} as version", version));
    built.succeed("run");
  }
  CHECK(of_views.stop() == std::set<std::string>{"3"});
  CHECK(of_both.stop() == std::set<std::string>{"3"});
  CHECK(built.read("SELECT min(version) FROM second") == "6");
}

TEST_CASE("a swap gives way to a reader that locks the table before its view") {
  Built built;
  built.sql("CREATE VIEW v AS TABLE analytics.m");
  built.define("n as id, 2 as version");
  const auto reader = built.open();
  reader->execute("BEGIN; TABLE analytics.m");
  auto run = built.start("run");
  built.wait_for_waiters(1);
  CHECK(text_of(*reader, "SELECT sum(version) FROM v") == "3");
  reader->execute("COMMIT");
  const Outcome outcome = run.get();
  CHECK(outcome.exit == 0);
  CHECK_FALSE(outcome.says("deadlock"));
  CHECK(built.read("SELECT sum(version) FROM v") == "6");
}

}  // namespace sluice::testing
