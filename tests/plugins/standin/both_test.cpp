// What must hold on Snowflake and on Teradata alike.

#include "core/base/files.hpp"
#include "tests/plugins/standin/loads.hpp"

namespace sluice::testing {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("the adapter conforms on its stand-in") {
  const StandIn server{GENERATE("snowflake", "teradata")};
  const TestProject project{server.connection()};
  project.succeed("debug");
  const nlohmann::json report = project.succeed("conform --format json").json();
  const bool is_teradata = report.at("adapter") == "teradata";
  for (const nlohmann::json& check : report.at("checks")) {
    const std::string name = check.at("name");
    CAPTURE(name, check.at("detail"));
    if (is_teradata && (name.contains("hybrid") || name.contains("nanosecond"))) continue;
    // The scratch table is not hybrid, so on Snowflake it can have no index.
    const bool is_refused = !is_teradata && name.contains("unique index");
    const bool is_snowflake_only = name.contains("time zone") || name.contains("overwrites a table") ||
                                   name.contains("described together") || name.contains("stamp changes");
    const bool is_skipped = check.at("group") == "stream" || (is_teradata && is_snowflake_only);
    const std::string otherwise = is_refused ? "refused" : "passed";
    CHECK(check.at("status") == (is_skipped ? "skipped" : otherwise));
  }
}

TEST_CASE("every mode and a rebuild give the source's rows") {
  const std::string adapter = GENERATE("snowflake", "teradata");
  CAPTURE(adapter);
  Loads loads{adapter};
  loads.succeed("run");
  CHECK(loads.mode() == (adapter == "snowflake" ? "insert-only" : "staged"));
  CHECK(loads.rows() == Loads::all_of_edition(1));

  int edition = 1;
  for (const std::string how : {"", "--mode serial", "--mode concurrent", "--mode delete-first", "--full-refresh"}) {
    CAPTURE(how);
    loads.change_source();
    loads.succeed(Loads::restate + how);
    if (how.empty()) CHECK(loads.mode() == "staged");
    CHECK(loads.rows() == Loads::all_of_edition(++edition));
  }
  CHECK(loads.scratch_tables().empty());
  CHECK_THAT(loads.succeed("run").all(), ContainsSubstring("nothing to do"));
}

TEST_CASE("details, frozen rows and max_shrink work in each warehouse's SQL") {
  Loads loads{GENERATE("snowflake", "teradata")};
  loads.define(
      "unique_key='id', frozen_before='2024-03-10', audits={'max_shrink': 0.5}, batches_per_query=2, skip_empty=true");
  loads.succeed("run");
  loads.change_source();
  CHECK_THAT(loads.sluice("verify --details").out,
             ContainsSubstring("4 rows would be changed: edition in 4", Catch::CaseSensitive::No));
  loads.succeed("run --full-refresh");
  CHECK(loads.rows() == "0,1 1,1 2,2 3,2 4,2 5,2");
}

TEST_CASE("stray rows raise the alarm, and are then counted") {
  Loads loads{GENERATE("snowflake", "teradata")};
  loads.define("on_stray_rows='warn'",
               "select id, case when id <> 3 then ts end as ts, edition from {{ source('raw', 'events') }}");
  const std::string mode = GENERATE("serial", "staged");
  CHECK_THAT(loads.succeed("run --mode " + mode).err, ContainsSubstring("gave 1 row outside"));
  CHECK(loads.rows() == "0,1 1,1 2,1 4,1 5,1");
  CHECK(loads.scratch_tables().empty());
}

TEST_CASE("a publish that meets a passing error is retried, and applied once") {
  const std::string adapter = GENERATE("snowflake", "teradata");
  const bool is_snowflake = adapter == "snowflake";
  Loads loads{adapter};
  loads.succeed("run");
  const std::string insert = R"(^INSERT INTO \S+\."M" )";
  const std::vector<std::function<void()>> mishaps{
      [&] { loads.fail(insert, is_snowflake ? 625 : 2631); },     // Too many waiters; a deadlock.
      [&] { loads.fail(insert, is_snowflake ? 390114 : 2825); },  // An expired session; a restart.
      [&] { loads.hang_up(insert); },
      [&] { loads.lose_reply("^COMMIT", is_snowflake ? 0 : 2826); },
  };
  int edition = 1;
  for (const auto& mishap : mishaps) {
    CAPTURE(adapter, edition);
    loads.change_source();
    mishap();
    CHECK_THAT(loads.succeed(Loads::restate + std::string{"--mode serial"}).err, ContainsSubstring("trying again"));
    CHECK(loads.rows() == Loads::all_of_edition(++edition));
  }
}

TEST_CASE("an INSERT that fails after the DELETE keeps the old rows, and retry loads the new") {
  const std::string adapter = GENERATE("snowflake", "teradata");
  Loads loads{adapter};
  loads.succeed("run");
  loads.change_source();
  // A statement timeout; no permanent space. Neither ends the transaction.
  const int code = adapter == "snowflake" ? 630 : 2644;
  loads.fail(R"(^INSERT INTO \S+\."M" .*20240310)", code, 100);
  const Outcome failed = loads.sluice(Loads::restate + std::string{"--mode serial"});
  CHECK(failed.exit == 1);
  CHECK_THAT(failed.all(), ContainsSubstring(std::to_string(code)) && !ContainsSubstring("trying again"));
  CHECK(loads.rows() == "0,2 1,2 2,1 3,1 4,2 5,2");
  loads.forget();
  loads.succeed("retry");
  CHECK(loads.rows() == Loads::all_of_edition(2));
}

TEST_CASE("a view becomes a table, whose rebuild may change its columns") {
  Loads loads{GENERATE("snowflake", "teradata")};
  const auto rebuild = [&](const std::string& materialized, const std::string& columns) {
    loads.model("m", formatted("{{{{ config(materialized='{}') }}}} select {} from {{{{ source('raw', 'events') }}}} "
                               "where id < 2",
                               materialized, columns));
    loads.succeed("run --full-refresh");
    return loads.read(formatted("SELECT * FROM {} ORDER BY id", loads.table("m")));
  };
  CHECK(rebuild("view", "id") == "0 1");
  CHECK(rebuild("table", "id, edition") == "0,1 1,1");
  CHECK(rebuild("table", "id, edition, cast('x' as varchar(3)) as note") == "0,1,x 1,1,x");
  CHECK(rebuild("table", "id, id + 5 as later") == "0,5 1,6");
  CHECK(loads.scratch_tables().empty());
}

TEST_CASE("errors get their kind from the native code, which Teradata's driver negates") {
  using enum ErrorKind;
  using Kinds = std::map<ErrorKind, std::vector<int>>;
  const Kinds on_snowflake{{cancelled, {604}},
                           {lock, {625}},
                           {fatal, {606, 630, 390318}},
                           {not_found, {2003, 2043}},
                           {transient, {90232, 390111, 390114}}};
  const Kinds on_teradata{{cancelled, {-3110}},        {lock, {-2631, -3598, -7423}}, {fatal, {-2644, -3523}},
                          {not_found, {-3802, -3807}}, {transient, {-2639, -3111}},   {out_of_spool, {-2646}},
                          {outcome_unknown, {-2826}}};
  const std::string adapter = GENERATE("snowflake", "teradata");
  const StandIn server{adapter};
  const auto session = open_session(server, adapter);
  for (const auto& [kind, codes] : adapter == "snowflake" ? on_snowflake : on_teradata) {
    for (const int code : codes) {
      CAPTURE(code);
      server.fail("SELECT 1", std::abs(code));
      const Error error = error_of([&] { session->fetch("SELECT 1"); });
      CHECK(error.kind == kind);
      CHECK(error.native_code == code);
      CHECK(text_of(*session, "SELECT 1") == "1");
    }
  }
}

TEST_CASE("a refused login is tried once, and its error has no password") {
  const auto [adapter, code] = GENERATE(table<std::string, int>({{"snowflake", 390100}, {"teradata", 8017}}));
  const StandIn server{adapter};
  const TestProject project{server.connection()};
  project.model("m", "select 1 as n");
  server.fail("LOGIN", code, 100);  // The message repeats the connection string.
  const Outcome outcome = project.sluice("run");
  CHECK(outcome.exit != 0);
  CHECK_THAT(outcome.all(), ContainsSubstring(std::to_string(code)) && !ContainsSubstring("not-a-real-password"));
  CHECK(server.logins("uid").size() == 1);
}

TEST_CASE("a missing driver is reported with what to install") {
  const std::string adapter = GENERATE("snowflake", "teradata");
  Options options = StandIn{adapter}.options();
  options.set("driver", "No Such Driver");
  const Error error = error_of([&] { open_session(adapter, options); });
  CHECK(error.option == "driver");
  CHECK_THAT(to_lower(error.what()), ContainsSubstring("install " + adapter));
}

TEST_CASE("a statement that waits for a lock can be cancelled") {
  const std::string adapter = GENERATE("snowflake", "teradata");
  Loads loads{adapter};
  const Publish remove_all{.target = {.schema = loads.schema(), .name = "events"}, .remove = {{}}};
  loads.session().rehearse(remove_all);
  const auto waiter = loads.connect();
  auto waiting = std::async(std::launch::async, [&] { return error_of([&] { waiter->rehearse(remove_all); }); });
  loads.await_blocked(1);
  waiter->cancel();
  CHECK(waiting.get().kind == ErrorKind::cancelled);
  loads.session().end_rehearsal();
  CHECK(text_of(*waiter, "SELECT COUNT(*) FROM " + loads.table("events")) == "6");
}

TEST_CASE("rows go from DuckDB to the warehouse and back unchanged") {
  const std::string adapter = GENERATE("snowflake", "teradata");
  CAPTURE(adapter);
  const StandIn server{adapter};
  const auto warehouse = open_session(server, adapter);
  const auto duck = open_session("duckdb", {{{"path", ":memory:" + server.schema()}}});
  // Over 65,280 values and over 1 MB, which are the drivers' limits for one request.
  duck->execute(R"(CREATE TABLE sent AS
      SELECT n::INTEGER AS id, (n - 9223372036854775807)::BIGINT AS big, n % 100 = 0 AS flag,
             ('9999999999999999999999999999.' || lpad(n::VARCHAR, 10, '0'))::DECIMAL(38,10) AS exact, n / 7 AS ratio,
             CASE WHEN n = 1 THEN repeat('é🙂', 40000) WHEN n > 2 THEN ' it''s \ 東京 ' || repeat('x', 60) END AS note,
             unhex('00ff27') AS raw, DATE '1969-12-31' + n::INTEGER AS on_day, TIME '23:59:59.999999' AS at_time,
             TIMESTAMP '2024-03-10 02:30:00' + to_microseconds(n) AS wall,
             TIMESTAMPTZ '2024-11-03 06:30:00+00' + to_microseconds(n) AS instant
      FROM range(6000) AS t(n))");
  const auto copy = [](Session& from, const std::string& query, Session& to, const Relation& table) {
    std::vector<Column> columns = from.describe_query(query);
    for (Column& column : columns) column.type.clear();
    to.create_table({.relation = table, .columns = columns});
    return to.load(table, from.query(query));
  };
  const Relation there{.schema = server.schema(), .name = "there"};
  CHECK(copy(*duck, "SELECT * FROM sent", *warehouse, there) == 6000);
  CHECK(server.statements(adapter == "snowflake" ? "AUTO_COMPRESS" : "VALUES (?").size() >
        (adapter == "snowflake" ? 0 : 1));
  CHECK(copy(*warehouse, warehouse->select_sql({.relation = there}), *duck, {.schema = "main", .name = "back"}) ==
        6000);
  CHECK(text_of(*duck, "SELECT count(*) FROM (FROM sent EXCEPT ALL FROM back)") == "0");
  CHECK(text_of(*duck, "SELECT typeof(wall), typeof(instant) FROM back LIMIT 1") ==
        "TIMESTAMP,TIMESTAMP WITH TIME ZONE");
}

TEST_CASE("text is read whole, whatever length the driver describes") {
  const std::string adapter = GENERATE("snowflake", "teradata");  // 134,217,728 and 255.
  const StandIn server{adapter};
  const std::string text(549, 'x');
  CHECK(text_of(*open_session(server, adapter), formatted("SELECT '{}' || 'é' AS long_text", text)) == text + "é");
}

TEST_CASE("the docs list all that a stand-in answers by script") {
  const std::string adapter = GENERATE("snowflake", "teradata");
  const std::string page = read_text_file(source_dir() / "docs" / (adapter + ".md"), adapter, 1U << 20U);
  const std::string section = page.substr(page.find("## What was tested"));
  const std::vector<std::string> scripted = StandIn{adapter}.unchecked();
  REQUIRE(!scripted.empty());
  for (const std::string& statement : scripted) CHECK_THAT(section, ContainsSubstring('`' + statement + '`'));
}

}  // namespace sluice::testing
