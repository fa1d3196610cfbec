// Policies, tags, constraints and future grants through a project's runs.

#include <algorithm>

#include "tests/plugins/standin/loads.hpp"

namespace sluice::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr const char* overwritten = "materialized='table'";
constexpr const char* built_aside = "materialized='table', cluster_by=['edition']";
constexpr const char* as_view = "materialized='view'";

class Governed : public Loads {
 public:
  explicit Governed(const std::string& adapter = "snowflake") : Loads{adapter} {}

  void set(const std::string& config, const std::string& columns = "id, edition") const {
    model("m", formatted("{{{{ config({}) }}}} select {} from {{{{ source('raw', 'events') }}}}", config, columns));
  }
  void alter(const std::string& change) { sql(formatted("ALTER TABLE {} {}", table("m"), change)); }
  void grant_in_future(const std::string& place) {
    for (const char* kind : {"TABLES", "VIEWS"})
      sql(formatted("GRANT SELECT ON FUTURE {} IN {} TO ROLE analyst", kind, place));
  }

  std::string definition() { return read(formatted("SELECT GET_DDL('TABLE', '{}')", table("m"))); }
  /// The roles that may read it, but for its owner.
  std::string readers(const std::string& name = "m") {
    std::vector<std::string> roles;
    for (const Row& row : session().fetch("SHOW GRANTS ON TABLE " + table(name))) {
      if (row.at(0) == "SELECT") roles.push_back(row.at(2).value_or(""));
    }
    return join(roles, " ");
  }
};

TEST_CASE("a Snowflake table or view keeps its policies and tags, and does not lose a column that has one") {
  const std::string config = GENERATE(overwritten, built_aside, as_view);
  CAPTURE(config);
  Governed loads;
  loads.set(config);
  loads.succeed("run");
  loads.alter("MODIFY COLUMN id SET MASKING POLICY secret");
  loads.alter("SET TAG owner = 'a; b'");
  if (config == as_view) loads.alter("SET SECURE");
  const std::string before = loads.definition();
  loads.change_source();
  loads.succeed("run");
  CHECK(loads.definition() == before);
  CHECK(loads.rows() == Loads::all_of_edition(2));

  loads.set(config, "id, edition, ts");
  loads.succeed("run");
  CHECK(loads.read("SELECT count(ts) FROM " + loads.table("m")) == "6");
  const std::string wider = loads.definition();
  CHECK_THAT(wider, ContainsSubstring("WITH MASKING POLICY secret") && ContainsSubstring("WITH TAG (owner = 'a; b')"));

  loads.set(config, "id as renamed, edition, ts");
  CHECK_THAT(loads.sluice("run").all(), ContainsSubstring("column ID is gone"));
  loads.set(config == as_view ? overwritten : as_view);
  CHECK_THAT(loads.sluice("run --full-refresh").all(), ContainsSubstring("would not have `WITH TAG"));
  CHECK(loads.definition() == wider);
  CHECK(loads.rows() == Loads::all_of_edition(2));
}

TEST_CASE("a Snowflake view's row access policy still hides rows after a run, or the run is refused") {
  Governed loads;
  loads.set(as_view);
  loads.succeed("run");
  loads.alter("ADD ROW ACCESS POLICY p ON (id)");
  loads.fail("GET_DDL..SCHEMA", 100035);  // Then each object is asked by itself.
  loads.succeed("run");
  CHECK(loads.rows() == "0,1 2,1 4,1");
  loads.alter("MODIFY COLUMN id SET MASKING POLICY #UNKNOWN_POLICY");
  CHECK_THAT(loads.sluice("run").all(), ContainsSubstring("APPLY privilege"));
  CHECK(loads.rows() == "0,1 2,1 4,1");
}

TEST_CASE("rows that break NOT NULL leave the table as it was, and a view does not replace it") {
  const auto [adapter, config] = GENERATE(table<std::string, std::string>(
      {{"snowflake", overwritten}, {"snowflake", built_aside}, {"teradata", overwritten}}));
  CAPTURE(adapter, config);
  Governed loads{adapter};
  loads.sql(formatted("CREATE TABLE {} (id INTEGER, edition INTEGER NOT NULL)", loads.table("m")));
  loads.set(config);
  loads.succeed("run");
  loads.set(config, "id, nullif(edition, id) as edition");
  CHECK(loads.sluice("run").exit == 1);
  loads.set(as_view);
  CHECK_THAT(loads.sluice("run --full-refresh").all(), ContainsSubstring("a view would not have"));
  CHECK(loads.rows() == Loads::all_of_edition(1));
}

TEST_CASE("a new Snowflake table or view gets the future grants, and a replaced one keeps its own") {
  const std::string config = GENERATE(overwritten, built_aside, as_view);
  CAPTURE(config);
  Governed loads;
  loads.grant_in_future("SCHEMA " + loads.schema());
  loads.set(config);
  loads.succeed("run");
  CHECK(loads.readers() == "ANALYST");
  loads.sql(formatted("REVOKE SELECT ON TABLE {} FROM ROLE analyst", loads.table("m")));
  loads.sql(formatted("GRANT SELECT ON TABLE {} TO ROLE auditor", loads.table("m")));
  loads.succeed("run");
  CHECK(loads.readers() == "AUDITOR");
  loads.set(config == as_view ? overwritten : as_view);
  loads.succeed("run --full-refresh");
  CHECK(loads.readers() == "AUDITOR");
  CHECK(loads.rows() == Loads::all_of_edition(1));
}

TEST_CASE("Snowflake's stages and builds are closed before they hold a row") {
  Governed loads;
  loads.succeed("run");
  loads.grant_in_future("SCHEMA " + loads.schema());
  loads.hold("^DELETE FROM \\S+\"M\"|CLONE");
  auto run = loads.start(Loads::restate + std::string{GENERATE("--threads 1 --mode staged", "--full-refresh")});
  loads.await_blocked(1);
  std::vector<Table> scratch = loads.session().list_tables({.schema = loads.schema()});
  std::erase_if(scratch, [](const Table& each) {
    return !each.name.starts_with("SLUICE_STAGE") && !each.name.starts_with("SLUICE_BUILD");
  });
  CHECK(!scratch.empty());
  for (const Table& each : scratch) CHECK(loads.readers(each.name).empty());
  for (const std::string& sql : loads.statements("CREATE TRANSIENT TABLE")) CHECK_FALSE(sql.contains("EVENTS"));
  loads.forget();
  CHECK(run.get().exit == 0);
  CHECK(loads.rows() == Loads::all_of_edition(1));
}

TEST_CASE("where a future grant cannot be revoked, a load works without it or is refused") {
  Governed loads;
  loads.grant_in_future("SCHEMA " + loads.schema());
  loads.sql(formatted("ALTER SCHEMA {} ENABLE MANAGED ACCESS", loads.schema()));
  loads.succeed("run");
  loads.change_source();
  loads.succeed("run --full-refresh --mode staged");
  CHECK(loads.rows() == Loads::all_of_edition(2));
  CHECK(loads.readers() == "ANALYST");
  loads.set(built_aside);
  CHECK_THAT(loads.sluice("run --full-refresh").all(), ContainsSubstring("this role cannot revoke it"));
  CHECK(loads.rows() == Loads::all_of_edition(2));
  CHECK(loads.scratch_tables().empty());
}

TEST_CASE("a Snowflake table under a policy has no change stamp") {
  Governed loads;
  const Relation events{.schema = loads.schema(), .name = "events"};
  CHECK(!loads.session().change_stamp(events).empty());
  loads.sql(formatted("ALTER TABLE {} ADD ROW ACCESS POLICY p ON (id)", loads.table("events")));
  CHECK(loads.session().change_stamp(events).empty());
}

TEST_CASE("a Teradata rebuild drops neither a security constraint nor a unique index") {
  Governed loads{"teradata"};
  loads.set(overwritten, "id, edition, ts");
  loads.succeed("run");
  loads.sql(formatted("CREATE UNIQUE INDEX by_time (ts) ON {}", loads.table("m")));
  loads.set(overwritten);
  CHECK_THAT(loads.sluice("run").all(), ContainsSubstring("needs it; drop that first"));
  loads.sql(formatted("DROP INDEX by_time ON {}", loads.table("m")));
  loads.alter("ADD clearance CONSTRAINT");
  CHECK_THAT(loads.sluice("run").all(), ContainsSubstring("row-level security constraint clearance"));
  CHECK(loads.read("SELECT count(ts), count(clearance) FROM " + loads.table("m")) == "6,0");
}

}  // namespace
}  // namespace sluice::testing
