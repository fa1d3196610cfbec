// Logging in, describing, SQL text, errors and cancelling, on a real server.

#include <cstdlib>

#include <catch2/generators/catch_generators.hpp>

#include <sluice/rows/reader.hpp>

#include "tests/plugins/postgres/database.hpp"

namespace sluice::testing {
namespace {

/// Cancels until the work ends, as the runner does.
Error cancelled(Session& session, std::future<Error>& work) {
  while (work.wait_for(std::chrono::milliseconds{20}) != std::future_status::ready) session.cancel();
  return work.get();
}

std::future<Error> failing(const std::function<void()>& work) {
  return std::async(std::launch::async, [work] { return error_of(work); });
}

}  // namespace

TEST_CASE("PostgreSQL passes the conformance suite") { OnPostgres{}.succeed("conform"); }

TEST_CASE("conform measures table locks, and fails until they are declared") {
  const OnPostgres project{PostgresServer::Locks::tables};
  CHECK(project.sluice("conform").exit == 1);
  project.configure("[connections.main.capabilities]\ndelete_lock = 'table'");
  project.succeed("conform");
}

TEST_CASE("a password may hold any character that means something in a connection string") {
  OnPostgres project;
  const std::string password = GENERATE("a;UID=sluice", "{b}", "}};{", " c+%41 ", "d'\"\\=", "é€😀");
  const std::string user = "us=er} +%41 é of " + project.database.name;
  project.sql(formatted("CREATE ROLE \"{}\" LOGIN PASSWORD '{}'", user, replace_all(password, "'", "''")));
  CHECK(text_of(*project.open({{"user", user}, {"password", password}}), "SELECT current_user") == user);
}

TEST_CASE("a user's name cannot choose the database") {
  const OnPostgres project;
  CHECK_THAT(error_of([&] { (void)project.open({{"user", "sluice dbname=postgres"}}); }).what(),
             ContainsSubstring("user \"sluice dbname=postgres\""));
}

TEST_CASE("the libpq table reaches libpq") {
  const OnPostgres project;
  CHECK(text_of(*project.open({{"libpq.options", "-c search_path=a;b"}}), "SELECT current_setting('search_path')") ==
        "a;b");
}

TEST_CASE("a refused login is fatal, and an error never repeats the password") {
  const OnPostgres project;
  // The server's message repeats the user's name.
  const Error error = error_of([&] { (void)project.open({{"user", "x-hunter2}-x"}, {"password", "hunter2}"}}); });
  CHECK(error.kind == ErrorKind::fatal);
  CHECK_THAT(error.what(), ContainsSubstring("authentication failed for user \"x-*****-x\""));

  const Error overridden = error_of([&] { (void)project.open({{"user", "x-other-x"}, {"libpq.password", "other"}}); });
  CHECK_THAT(overridden.what(), ContainsSubstring("x-*****-x"));
  CHECK(error_of([&] { (void)project.open({{"database", "absent"}}); }).kind == ErrorKind::fatal);
  CHECK(error_of([&] { (void)project.open({{"sslmode", "require"}}); }).kind == ErrorKind::fatal);
}

TEST_CASE("a wrong key is named") {
  const OnPostgres project;
  const auto [key, value, words] = GENERATE(table<std::string, std::string, std::string>({
      {"host", "", "required"},
      {"port", "65536", "65535"},
      {"sslmode", "on", "verify-full"},
  }));
  const Error error = error_of([&] { (void)project.open({{key, value}}); });
  CHECK(error.kind == ErrorKind::config);
  CHECK(error.option == key);
  CHECK_THAT(error.what(), ContainsSubstring(words));
}

TEST_CASE("the keys of psqlODBC are refused by name") {
  const OnPostgres project;
  const std::string key = GENERATE("dsn", "driver", "odbc.pqopt");
  project.configure(formatted("[connections.other]\nschema = 'public'\n{}{} = 'x'\n", project.database.keys(), key));
  project.model("m", "select 1 as n");
  const Outcome outcome = project.sluice("run --target other");
  CHECK(outcome.exit == 2);
  CHECK(outcome.says(formatted("unknown key `{}` for the postgres adapter", key)));
}

TEST_CASE("the session's settings are pinned, whatever the database's are") {
  OnPostgres project;
  for (const std::string setting :
       {"TimeZone = 'Asia/Tokyo'", "DateStyle = 'German'", "bytea_output = escape", "standard_conforming_strings = off",
        "extra_float_digits = -5", "client_encoding = LATIN1"}) {
    project.sql(formatted("ALTER DATABASE {} SET {}", project.database.name, setting));
  }
  CHECK(text_of(*project.open(), R"(SELECT timestamptz '2024-01-31 09:30:00.25', 'a\b', 'A'::bytea, 0.1::float8 + 0.2,
                                           chr(8364))") == R"(2024-01-31 09:30:00.25+00,a\b,41,0.30000000000000004,€)");
  CHECK_THAT(error_of([&] { project.open({{"read_only", "true"}})->execute("CREATE TABLE t ()"); }).what(),
             ContainsSubstring("read-only"));
}

TEST_CASE("a description follows a change to the table") {
  OnPostgres project;
  project.sql("CREATE TABLE t AS SELECT 1::numeric(5,1) AS v");
  CHECK(project.session().describe_query("TABLE t").at(0).type == "numeric(5,1)");
  CHECK(rows::read_all(project.session().query("TABLE t")) == Rows{{"1.0"}});
  project.open()->execute("ALTER TABLE t ALTER v TYPE varchar(9)");
  CHECK(project.session().describe_query("TABLE t").at(0).type == "character varying(9)");
  CHECK(rows::read_all(project.session().query("TABLE t")) == Rows{{"1.0"}});
}

TEST_CASE("describing a query does not evaluate it") {
  OnPostgres project;
  project.sql("CREATE SEQUENCE s");
  CHECK(project.session().describe_query("SELECT nextval('s') AS n, 1 AS n ORDER BY 1 -- comment").size() == 2);
  CHECK(project.read("SELECT nextval('s')") == "1");
}

TEST_CASE("small results keep what the driver would rewrite") {
  OnPostgres project;
  const Rows rows = project.session().fetch(
      R"(SELECT 'infinity'::timestamp, date '0044-03-15 BC', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid, '', NULL,
                E'("a",\\ \r\n)', 'a'::char(3), false, '\x00ff'::bytea)");
  CHECK(rows == Rows{{"infinity", "0044-03-15 BC", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "", std::nullopt,
                      "(\"a\",\\ \r\n)", "a  ", "false", "00ff"}});
  CHECK(project.session().fetch("SELECT NULL") == Rows{Row(1)});
  CHECK(project.read("SELECT n FROM generate_series(1, 4) n ORDER BY n DESC") == "4 3 2 1");
}

TEST_CASE("SQL reaches the server as it was written") {
  OnPostgres project;
  const auto [expression, expected] = GENERATE(table<std::string, std::string>({
      {R"('{"a": 1}'::jsonb ? 'a')", "true"},
      {R"('{"a": 1}'::jsonb ?| ARRAY['it''s ?', $$?$$])", "false"},
      {R"($$? {fn now()} '$$ || $a$ $$ ? $a$)", "? {fn now()} ' $$ ? "},
      {R"('\' || '?{d x}' || E'\'?' /* ' /* { */ ? */ -- ' ?)"
       "\n",
       R"(\?{d x}'?)"},
      {R"((SELECT a$b$ FROM (SELECT '{}'::jsonb ? '$b$' AS a$b$) "?{"))", "false"},
  }));
  const std::string query = formatted("SELECT {} AS v", expression);
  Session& session = project.session();
  CHECK(project.read(query) == expected);
  CHECK(rows::read_all(session.query(query)) == Rows{{expected}});
  CHECK(session.describe_query(query).at(0).name == "v");
  CHECK(session.stage({.relation = {.name = "t"}, .role = Role::stage, .query = query}) == 1);
  CHECK(session.execute("INSERT INTO t " + query + " FROM generate_series(1, 2)") == 2);
  CHECK(project.read("SELECT DISTINCT v FROM t") == expected);
}

TEST_CASE("an ODBC escape is the server's to refuse") {
  OnPostgres project;
  CHECK_THAT(error_of([&] { project.sql("SELECT {fn now()}"); }).what(), ContainsSubstring("syntax error"));
}

TEST_CASE("statements carry their label, and hooks may do what no transaction can") {
  OnPostgres project;
  project.session().label({.invocation_id = "run-1", .node_id = "m */ ?'{", .batch = "20240101"});
  CHECK_THAT(project.read("SELECT application_name, query FROM pg_stat_activity WHERE pid = pg_backend_pid()"),
             Catch::Matchers::StartsWith(R"(sluice run-1,/* {"app": "sluice", "invocation_id": "run-1", )"
                                         R"("node_id": "m \u002a/ \u003f\u0027\u007b", "batch": "20240101"} */)"));
  project.sql("CREATE TABLE t (n int)");
  CHECK_NOTHROW(project.sql("VACUUM t"));
  CHECK(project.session().execute("DELETE FROM t") == 0);
}

TEST_CASE("a name that the server would cut is refused") {
  OnPostgres project;
  const auto create = [&](const std::string& name) {
    project.session().create_table({.relation = {.name = name}, .query = "SELECT 1"});
  };
  create(std::string(63, 'a'));
  CHECK_THAT(error_of([&] { create(std::string(62, 'a') + "é"); }).what(), ContainsSubstring("64 bytes"));
  CHECK(project.session().list_tables({}).size() == 1);
}

TEST_CASE("identical text is exact where equal text is not, and equal values share a hash slot") {
  OnPostgres project;
  project.sql(R"(CREATE EXTENSION citext; CREATE TABLE t (ci citext, padded bpchar, n numeric);
                 INSERT INTO t VALUES ('kit', 'a', 1.0), ('KIT', 'a ', 1.00), (NULL, NULL, NULL))");
  Session& session = project.session();
  const std::vector<Column> columns = session.describe_table({.name = "t"}).columns;
  const auto count = [&](const Condition& condition) {
    return project.read(session.select_sql({.relation = {.name = "t"}, .where = {condition}, .shape = Shape::count}));
  };
  CHECK(count({columns[0], Test::equals, "kit"}) == "2");
  CHECK(count({columns[0], Test::identical, "kit"}) == "1");
  CHECK(count({columns[1], Test::equals, "a "}) == "2");
  CHECK(count({columns[1], Test::identical, "a "}) == "1");
  for (const Column& column : columns) {
    std::multiset<std::string> counts;
    for (int slot = 0; slot < 7; ++slot) counts.insert(count({column, Test::hash_slot, std::to_string(slot), 7}));
    counts.erase("0");
    CHECK((counts == std::multiset<std::string>{"1", "2"} || counts == std::multiset<std::string>{"3"}));
  }
}

TEST_CASE("only text under a deterministic collation is promised to compare exactly") {
  OnPostgres project;
  // This server lacks ICU, which a real nondeterministic collation needs.
  project.sql(R"(CREATE EXTENSION citext; CREATE COLLATION loose FROM "C";
                 CREATE TABLE t (plain text, sized varchar(9), loose text COLLATE loose, ci citext, padded char(3), n int);
                 UPDATE pg_collation SET collisdeterministic = false WHERE collname = 'loose')");
  std::vector<Column> columns = project.session().describe_table({.name = "t"}).columns;
  std::erase_if(columns, [](const Column& column) { return !column.compares_exactly; });
  CHECK(join(column_names(columns), " ") == "plain sized");
}

TEST_CASE("the loser of a race to create a schema or a table succeeds") {
  OnPostgres project;
  const bool schema = GENERATE(true, false);
  const auto winner = project.open();
  const auto loser = project.open();
  winner->execute(schema ? "BEGIN; CREATE SCHEMA s" : "BEGIN; CREATE TABLE t (n int)");
  auto lost = std::async(std::launch::async, [&] {
    if (schema) return loser->create_schema({.schema = "s"});
    loser->create_table({.relation = {.name = "t"}, .query = "SELECT 1 AS n"});
  });
  project.wait_for_waiters(1);
  winner->execute("COMMIT");
  CHECK_NOTHROW(lost.get());
}

TEST_CASE("errors have kinds") {
  OnPostgres project;
  project.sql("CREATE TABLE t (n int)");
  const auto other = project.open({{"lock_timeout_ms", "1"}});
  const auto kind_of = [&](const std::string& sql) { return error_of([&] { other->execute(sql); }).kind; };
  CHECK(kind_of("SELECT * FROM absent") == ErrorKind::not_found);
  CHECK(kind_of("CREATE TABLE absent.t ()") == ErrorKind::not_found);
  CHECK(kind_of("SELECT 1; SELECT 1 / 0") == ErrorKind::fatal);
  CHECK(kind_of("SET statement_timeout = 1; SELECT pg_sleep(60)") == ErrorKind::fatal);
  CHECK(kind_of("SET temp_file_limit = 0; SET work_mem = 64; SELECT count(*) FROM generate_series(1, 100000)") ==
        ErrorKind::out_of_spool);
  project.sql("BEGIN; LOCK t");
  CHECK(kind_of("DELETE FROM t") == ErrorKind::lock);
}

TEST_CASE("a hook that fails inside its own transaction leaves none open") {
  OnPostgres project;
  project.sql("CREATE TABLE t (n int)");
  CHECK_THROWS(project.sql("BEGIN; INSERT INTO t VALUES (1); SELECT 1 / 0; COMMIT"));
  CHECK(project.read("SELECT count(*) FROM t") == "0");
}

TEST_CASE("a cancel stops a statement, a stream or a load, and the session lives on") {
  OnPostgres project;
  project.sql(
      "CREATE TABLE t (n int); CREATE FUNCTION wait() RETURNS int LANGUAGE sql AS 'SELECT 1 FROM pg_advisory_lock(1)';"
      "ALTER TABLE t ADD CHECK (n < 50 OR wait() = 1); SELECT pg_advisory_lock(1)");
  const auto session = project.open();
  const auto source = project.open();
  const std::string numbers = "SELECT n FROM generate_series(1, 100) n";
  const std::vector<std::function<void()>> works{
      [&] { session->execute("INSERT INTO t " + numbers); },
      [&] { rows::read_all(session->query(numbers + " WHERE n < 50 OR wait() = 1")); },
      [&] { session->load({.name = "t"}, source->query(numbers)); },
  };
  for (const auto& work : works) {
    auto running = failing(work);
    project.wait_for_waiters(1);
    CHECK(cancelled(*session, running).kind == ErrorKind::cancelled);
    CHECK(text_of(*session, "SELECT count(*) FROM t") == "0");
  }
}

TEST_CASE("a lost connection is never taken for success, and the next call reconnects") {
  OnPostgres project;
  project.sql("CREATE TABLE t (n int); SELECT pg_advisory_lock(1)");
  const auto session = project.open();
  session->label({.invocation_id = "doomed"});
  const auto kind_when_killed = [&](const std::function<void()>& work) {
    auto running = failing(work);
    project.wait_for_waiters(1);
    project.session().recover("another");
    project.session().recover("doomed");
    return running.get().kind;
  };
  const std::string stalls = "SELECT n FROM generate_series(1, 100) n WHERE n < 50 OR pg_advisory_lock(1) IS NULL";
  CHECK(kind_when_killed([&] { session->execute("INSERT INTO t " + stalls); }) == ErrorKind::outcome_unknown);
  CHECK(kind_when_killed([&] { session->fetch(stalls); }) == ErrorKind::transient);
  CHECK(kind_when_killed([&] { rows::read_all(session->query(stalls)); }) == ErrorKind::transient);
  CHECK(text_of(*session, "SELECT count(*) FROM t") == "0");
}

}  // namespace sluice::testing
