#include <algorithm>
#include <csignal>

#include "tests/plugins/standin/loads.hpp"

namespace sluice::testing {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::EndsWith;

std::unique_ptr<Session> open_snowflake(const StandIn& server, const std::vector<Option>& changes = {}) {
  return open_session(server, "snowflake", changes);
}

}  // namespace

TEST_CASE("Snowflake takes a password, a key pair or a token") {
  const StandIn server{"snowflake"};
  const TempDir project;
  project.write("key.p8", "not a real key");
  const auto sent = [&](const std::string& key) { return server.logins(key).back(); };

  open_snowflake(server, {{"password", "semi;colon}{ ="}, {"role", "loader"}});
  CHECK(sent("pwd") == "semi;colon}{ =");
  CHECK(sent("server") == "stand-in.snowflakecomputing.com");
  CHECK(sent("disablePlatformDetection") + sent("CLIENT_OUT_OF_BAND_TELEMETRY_ENABLED") == "truefalse");

  open_snowflake(server, {{"password", ""},
                          {"project_dir", project.path()},
                          {"private_key_path", "key.p8"},
                          {"private_key_passphrase", "phrase"}});
  CHECK(sent("authenticator") == "SNOWFLAKE_JWT");
  CHECK(sent("PRIV_KEY_FILE") == project.path() / "key.p8");
  CHECK(sent("PRIV_KEY_FILE_PWD") == "phrase");

  for (const char* key : {"QUJD", "-----BEGIN PRIVATE KEY-----\nQUJD\n-----END PRIVATE KEY-----\n"}) {
    open_snowflake(server, {{"password", ""}, {"private_key", key}});
    CHECK(sent("PRIV_KEY_BASE64") ==
          "LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tClFVSkQKLS0tLS1FTkQgUFJJVkFURSBLRVktLS0tLQo=");
  }

  open_snowflake(server, {{"password", ""}, {"token", "abc"}});
  CHECK(sent("authenticator") + sent("token") == "oauthabc");
  open_snowflake(server, {{"password", ""}, {"token", "abc"}, {"authenticator", "programmatic_access_token"}});
  CHECK(sent("authenticator") == "programmatic_access_token");
}

TEST_CASE("a wrong Snowflake option is named") {
  const StandIn server{"snowflake"};
  const auto [key, value] = GENERATE(table<std::string, std::string>({
      {"token", "as well as a password"},
      {"account", "https://stand-in.snowflakecomputing.com/"},
      {"database", ""},
      {"password", ""},
      {"port", "0"},
      {"role", "not_granted"},
      {"warehouse", "not_granted"},
      {"lock_timeout_seconds", "-1"},
      {"session.timezone", "Asia/Tokyo"},
      {"session.a = 1, b", "2"},
  }));
  CHECK(error_of([&] {
          open_snowflake(server, {{"user", "a_rather_long_user_name"}, {key, value}})->capabilities();
        }).option == key);
}

TEST_CASE("a Snowflake session is set up in one round trip, and a new batch costs none") {
  const StandIn server{"snowflake"};
  const auto session = open_session("snowflake", server.options());
  for (const std::string batch : {"20240101", "20240102", "*/ 'x' ?"}) {
    session->label({.invocation_id = "run1", .node_id = "model.shop.m", .batch = batch});
    CHECK(text_of(*session, "SELECT 1") == "1");
  }
  const std::vector<std::string> sent = server.statements();
  REQUIRE(sent.size() == 4);
  CHECK_THAT(sent[0], ContainsSubstring("LOCK_TIMEOUT = 900") &&
                          ContainsSubstring(R"(QUERY_TAG = '{"app": "sluice", "invocation_id": "run1"}')"));
  CHECK_THAT(sent[2], EndsWith(R"("node_id": "model.shop.m", "batch": "20240102"} */)"));
  // The stand-in starts in Los Angeles, as Snowflake does.
  CHECK(text_of(*session, "SELECT CAST('2024-01-01 00:00:00' AS TIMESTAMP_LTZ), CAST('2024-01-01' AS TIMESTAMP_NTZ)") ==
        "2024-01-01 00:00:00+00:00,2024-01-01 00:00:00");
}

TEST_CASE("an account that lacks the hybrid parameters still connects, and the user's tag is kept") {
  const StandIn server{"snowflake"};
  server.fail("READ_LATEST_WRITES", 1006, 100);
  const auto session = open_snowflake(server, {{"session.query_tag", "finance's"}});
  session->label({.node_id = "model.shop.m"});
  CHECK(text_of(*session, "SELECT 1") == "1");
  CHECK_THAT(server.statements("ALTER SESSION").back(),
             ContainsSubstring("TIMEZONE = 'UTC'") && ContainsSubstring("QUERY_TAG = 'finance''s'"));
}

TEST_CASE("a model runs on its own snowflake_warehouse, and the next does not") {
  Loads loads{"snowflake", "threads = 1\nglobal_read_consistency = true\n"};
  loads.model("m",
              "{{ config(materialized='table', snowflake_warehouse='large_wh') }} select current_warehouse() as w");
  loads.model("n", "{{ config(materialized='table') }} select w, current_warehouse() as v from {{ ref('m') }}");
  loads.succeed("run");
  CHECK(loads.read("SELECT * FROM " + loads.table("n")) == "LARGE_WH,SMALL_WH");

  loads.model("m", "{{ config(materialized='table', snowflake_warehouse='typo') }} select 1 as w");
  CHECK_THAT(loads.sluice("run").all(), ContainsSubstring("warehouse TYPO does not exist"));
}

TEST_CASE("stages are transient, and the session that made them publishes them") {
  const bool global = GENERATE(false, true);
  Loads loads{"snowflake", formatted("threads = 1\nglobal_read_consistency = {}\n", global)};
  loads.succeed("run");
  loads.change_source();
  loads.forget();
  loads.succeed(Loads::restate + std::string{"--mode staged"});
  CHECK(loads.statements("CREATE TRANSIENT TABLE").size() == 3);
  CHECK(loads.logins("uid").size() == (global ? 1 : 2));
  CHECK(loads.rows() == Loads::all_of_edition(2));
}

TEST_CASE("a transient model is created and rebuilt as one") {
  Loads loads{"snowflake"};
  loads.define("transient=true");
  loads.succeed("run");
  CHECK(loads.statements("CREATE TRANSIENT TABLE IF NOT EXISTS").size() == 1);
  loads.succeed("run --full-refresh");
  CHECK(loads.statements("CREATE OR REPLACE TRANSIENT TABLE").size() == 1);
  CHECK(loads.rows() == Loads::all_of_edition(1));
}

TEST_CASE("a rebuild keeps grants and clustering, and is finished after an interruption") {
  Loads loads{"snowflake"};
  loads.define("cluster_by=['ts']");
  loads.succeed("run");
  loads.change_source();
  loads.fail("RESUME RECLUSTER", 630);
  CHECK(loads.sluice("run --full-refresh").exit == 1);
  loads.succeed("retry");
  CHECK(loads.rows() == Loads::all_of_edition(2));
  CHECK(loads.statements("CLUSTER BY (ts)").size() == 2);
  CHECK(loads.statements("COPY GRANTS").size() == 2);
  CHECK(loads.statements("RESUME RECLUSTER").size() == 2);
  CHECK(loads.scratch_tables().empty());
}

TEST_CASE("a hybrid table is created on request, detected, and rebuilt in place") {
  Loads loads{"snowflake"};
  loads.define("hybrid=true");
  CHECK_THAT(loads.sluice("run").all(), ContainsSubstring("set unique_key"));
  loads.define("hybrid=true, unique_key='id'");
  loads.succeed("run");

  loads.define();
  loads.change_source();
  loads.succeed(Loads::restate);
  CHECK(loads.mode() == "concurrent");
  CHECK(loads.rows() == Loads::all_of_edition(2));

  loads.change_source();
  loads.succeed("run --full-refresh");
  CHECK(loads.rows() == Loads::all_of_edition(3));
  CHECK(loads.session().describe_table({.schema = loads.schema(), .name = "m"}).hybrid);

  loads.define("", "select id, ts, edition, 1 as more from {{ source('raw', 'events') }}");
  loads.change_source();
  CHECK_THAT(loads.sluice("run --full-refresh").all(), ContainsSubstring("cannot clone a hybrid table"));
  CHECK(loads.rows() == Loads::all_of_edition(3));
  loads.sql("DROP TABLE " + loads.table("m"));
  loads.succeed("retry");
  CHECK(loads.rows() == Loads::all_of_edition(4));
}

TEST_CASE("a hybrid table's key is reported, cannot be a TIMESTAMP_TZ, and is not changed by a hook") {
  Loads loads{"snowflake"};
  loads.define("hybrid=true, unique_key='at'",
               "select id, ts, cast(ts as timestamp_tz) as at from {{ source('raw', 'events') }}");
  CHECK_THAT(loads.sluice("run").all(), ContainsSubstring("cast it to TIMESTAMP_LTZ"));
  loads.define("hybrid=true, unique_key='id', post_hook='alter table {{ this }} add primary key (ts)'");
  CHECK_THAT(loads.sluice("run").all(), ContainsSubstring("a hook cannot change the primary key"));
  CHECK(join(loads.session().primary_key({.schema = loads.schema(), .name = "m"}), ",") == "ID");
  loads.sql(formatted("ALTER TABLE {} ADD PRIMARY KEY (id)", loads.table("events")));
  CHECK(loads.session().primary_key({.schema = loads.schema(), .name = "events"}).empty());
}

TEST_CASE("a load by Parquet stores what a bound one would, and leaves the session in its zone") {
  const StandIn server{"snowflake"};
  const auto session = open_snowflake(server, {{"project_timezone", "Asia/Tokyo"}});
  const auto duck = open_session("duckdb", {{{"path", ":memory:" + server.schema()}}});
  const Relation table{.schema = server.schema(), .name = "t"};
  session->execute(formatted("CREATE TABLE {}.t (note VARCHAR, instant TIMESTAMP_TZ(6))", server.schema()));
  session->load(table, duck->query(R"(SELECT '\N', TIMESTAMPTZ '2024-01-01 20:00:00+00' FROM range(40000))"));
  CHECK(server.statements("COPY INTO").size() == 1);
  CHECK(text_of(*session, formatted("SELECT count(note), min(instant::TIMESTAMP_LTZ::DATE) FROM {}.t",
                                    server.schema())) == "40000,2024-01-02");

  // The stand-in keeps no offsets, so this shows only that the local time is hashed.
  const std::string sums =
      session->checksums_sql({.relation = table, .columns = session->describe_table(table).columns});
  CHECK_THAT(sums, ContainsSubstring(R"(CAST("INSTANT" AS TIMESTAMP_NTZ(6)))"));
  CHECK(session->fetch(sums).at(0).at(0) == "40000");
}

TEST_CASE("a clone of a clustered build is reclustered, whatever the model now says") {
  Loads loads{"snowflake"};
  loads.define("cluster_by=['ts']");
  loads.succeed("run");
  loads.fail("CLONE", 630);
  CHECK(loads.sluice("run --full-refresh").exit == 1);
  loads.define();
  loads.succeed("retry");
  const Rows shown = loads.session().fetch(formatted("SHOW TABLES LIKE 'M' IN SCHEMA {}", loads.schema()));
  CHECK(std::ranges::contains(shown.at(0), Cell{"LINEAR(ts)"}));
  CHECK(loads.statements("RESUME RECLUSTER").size() == 1);
}

TEST_CASE("the next run ends a killed run's transaction, and no other") {
  Loads loads{"snowflake", "lock_timeout_seconds = 5\nretries = 0\n"};
  loads.succeed("run");
  loads.change_source();
  loads.hold("^COMMIT");
  Process killed = loads.spawn(Loads::restate + std::string{"--mode serial"});
  loads.await_blocked(1);
  killed.signal(SIGKILL);
  killed.wait();
  CHECK(loads.rows() == Loads::all_of_edition(1));

  const auto bystander = loads.connect();
  bystander->label({.invocation_id = "another run"});
  bystander->execute("BEGIN");
  loads.succeed(Loads::restate);
  CHECK(loads.rows() == Loads::all_of_edition(2));
  CHECK(loads.statements("SYSTEM$ABORT_SESSION").size() == 1);
  CHECK_NOTHROW(bystander->execute("COMMIT"));
}

TEST_CASE("a wait for a lock ends at lock_timeout_seconds") {
  Loads loads{"snowflake", "lock_timeout_seconds = 0\n"};
  loads.session().rehearse({.target = {.schema = loads.schema(), .name = "events"}, .remove = {{}}});
  CHECK(error_of([&] { loads.connect()->execute("DELETE FROM " + loads.table("events")); }).kind == ErrorKind::lock);
  loads.session().end_rehearsal();
}

TEST_CASE("the statement after the twentieth waiter fails as a lock") {
  Loads loads{"snowflake"};
  const std::string update = formatted("UPDATE {} SET edition = edition + 1", loads.table("events"));
  loads.session().rehearse({.target = {.schema = loads.schema(), .name = "events"}, .remove = {{}}});
  std::vector<std::future<std::int64_t>> waiters(20);
  for (auto& waiter : waiters) {
    waiter = std::async(std::launch::async, [&update, session = loads.connect()] { return session->execute(update); });
  }
  loads.await_blocked(20);
  CHECK(error_of([&] { loads.connect()->execute(update); }).kind == ErrorKind::lock);
  loads.session().end_rehearsal();
  for (auto& waiter : waiters) CHECK(waiter.get() == 6);
  CHECK(loads.read("SELECT DISTINCT edition FROM " + loads.table("events")) == "21");
}

TEST_CASE("describing a statement never runs it, although the driver runs DDL that is prepared") {
  Loads loads{"snowflake"};
  CHECK_THROWS(loads.session().describe_query("DROP TABLE " + loads.table("events")));
  CHECK(loads.read("SELECT COUNT(*) FROM " + loads.table("events")) == "6");
}

TEST_CASE("a session parameter that Snowflake refuses is shown") {
  const StandIn server{"snowflake"};
  CHECK_THAT(error_of([&] { open_snowflake(server, {{"session.no_such_thing", "1"}}); }).statement,
             ContainsSubstring("NO_SUCH_THING = 1"));
}

TEST_CASE("identical ignores a collation, and equals follows it") {
  const StandIn server{"snowflake"};
  const auto session = open_snowflake(server);
  const Relation parts{.schema = server.schema(), .name = "parts"};
  session->execute(formatted("CREATE TABLE {}.parts (kind VARCHAR COLLATE 'en-ci')", server.schema()));
  session->execute(formatted("INSERT INTO {}.parts VALUES ('kit'), ('KIT')", server.schema()));
  const Column kind = session->describe_table(parts).columns.at(0);
  const auto count = [&](Test test) {
    return text_of(*session,
                   session->select_sql({.relation = parts, .where = {{kind, test, "kit"}}, .shape = Shape::count}));
  };
  CHECK(count(Test::equals) == "2");
  CHECK(count(Test::identical) == "1");
}

TEST_CASE("Snowflake's names keep their case, and an underscore is no wildcard") {
  const StandIn server{"snowflake"};
  const auto session = open_snowflake(server);
  const Relation table{.schema = server.schema(), .name = "\"axb\""};
  session->stage({.relation = table, .query = "SELECT 1 AS n"});
  CHECK(session->describe_table(table).exists());
  CHECK(!session->describe_table(table.sibling("axb")).exists());
  CHECK(!session->describe_table(table.sibling("\"a_b\"")).exists());
}

TEST_CASE("the Snowflake stand-in has the rules that the adapter must survive") {
  Loads loads{"snowflake"};
  const std::string events = loads.table("events");
  loads.sql("BEGIN");
  CHECK(loads.session().execute(formatted("DELETE FROM {} WHERE id < 0", events)) == 0);  // SQL_NO_DATA
  loads.sql(formatted("DELETE FROM {} WHERE id > 0", events));
  CHECK_THROWS(loads.sql(formatted("INSERT INTO {} (id) VALUES ('not a number')", events)));
  loads.sql(formatted("CREATE TABLE {} (n NUMBER)", loads.table("other")));
  loads.sql("ROLLBACK");
  // The failed INSERT left the DELETE in place, and the DDL committed it.
  CHECK(loads.read("SELECT id FROM " + events) == "0");
}

TEST_CASE("SHOW results and other databases are read with their exact types") {
  const StandIn server{"snowflake"};
  const auto session = open_snowflake(server);
  server.answer("^SHOW WAREHOUSES",
                R"(SELECT 'SMALL_WH' AS "name", '2024-01-01 02:00:00+02:00'::TIMESTAMP_LTZ AS "created_on")");
  CHECK(text_of(*session, "SHOW WAREHOUSES") == "SMALL_WH,2024-01-01 00:00:00+00:00");
  session->execute("CREATE DATABASE IF NOT EXISTS snowflake");
  session->execute("CREATE SCHEMA IF NOT EXISTS snowflake.account_usage");
  session->execute("CREATE OR REPLACE TABLE snowflake.account_usage.sample_history (start_time TIMESTAMP_LTZ(3))");
  const Table history = session->describe_table({"snowflake", "account_usage", "sample_history"});
  CHECK(history.columns ==
        std::vector<Column>{{"START_TIME", "TIMESTAMP_LTZ(3)", TypeKind::timestamp_tz, Column::unlimited, 3}});
}

}  // namespace sluice::testing
