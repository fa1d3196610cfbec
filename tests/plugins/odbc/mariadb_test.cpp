// The odbc adapter with a dialect file, on a real MariaDB through its own driver.

#include <fstream>

#include <nlohmann/json.hpp>

#include "tests/plugins/odbc/on_mariadb.hpp"

namespace sluice::testing {
namespace {

constexpr const char* daily =
    "materialized='incremental', incremental_strategy='microbatch', event_time='ts', batch_size='day', "
    "begin='2024-01-01', end='2024-01-04'";
constexpr const char* every_day = "run --event-time-start 2024-01-01 --event-time-end 2024-01-04";

std::string model_of(const std::string& config,
                     const std::string& query = "select * from {{ source('raw', 'events') }}") {
  return formatted("{{{{ config({}) }}}}\n{}", config, query);
}

std::string bundled_dialect() {
  std::ifstream file{source_dir() / "plugins/odbc/dialects/mariadb.toml"};
  return {std::istreambuf_iterator{file}, {}};
}

/// Runs a command on the connection `own`, whose dialect is this text.
Outcome with_dialect(const OnMariaDb& project, const std::string& dialect, const std::string& command) {
  project.folder().write("own.toml", dialect);
  project.configure(formatted("[connections.own]\nschema = 'analytics'\ndialect = 'own.toml'\n{}", mariadb_keys()));
  return project.sluice(command + " --target own");
}

}  // namespace

TEST_CASE("MariaDB passes the conformance suite") { OnMariaDb{}.succeed("conform"); }

TEST_CASE("a project on MariaDB is right on a first run, a second, an edit and a rebuild") {
  OnMariaDb project;
  project.configure("partition_key = 'kind'\nchanges = 'checksum'");
  const std::string adapts = ", on_schema_change='sync_all_columns'";
  const std::map<std::string, std::string> configs{
      {"by_day", daily + adapts},
      {"by_kind", "materialized='incremental', incremental_strategy='partition', partition_key='kind'" + adapts},
      {"merged", "materialized='incremental', incremental_strategy='merge', unique_key='id'" + adapts},
      {"replaced", "materialized='incremental', incremental_strategy='delete+insert', unique_key='id'" + adapts},
      {"whole", "materialized='table', audits={'unique': 'id'}"},
      {"viewed", "materialized='view'"}};
  const auto expect_source_rows = [&](const std::string& columns) {
    for (const auto& [name, config] : configs) {
      CAPTURE(name);
      CHECK(project.read(formatted("SELECT {} FROM analytics.{} ORDER BY id", columns, name)) ==
            project.read(formatted("SELECT {} FROM raw.events ORDER BY id", columns)));
    }
    CHECK(project.scratch_tables().empty());
  };
  for (const auto& [name, config] : configs) project.model(name, model_of(config));
  project.succeed("run");
  expect_source_rows("*");
  project.sql("UPDATE raw.events SET v = 2 WHERE id < 2");
  project.succeed("run");
  expect_source_rows("*");
  CHECK(project.result_of("by_day").at("batches").size() == 1);
  project.sql("ALTER TABLE raw.events ADD more DECIMAL(9,2) DEFAULT 1.5, MODIFY kind VARCHAR(20), DROP v");
  project.sql("UPDATE raw.events SET kind = 'longer than nine' WHERE id = 3");
  project.succeed(every_day);
  expect_source_rows("id, ts, kind, more");
  project.succeed("run --full-refresh");
  expect_source_rows("*");
  project.succeed("verify");
  CHECK(project.read("SELECT column_name FROM information_schema.statistics WHERE table_name = 'by_day'") == "ts");
}

TEST_CASE("MariaDB's comments and quotes do not hide a source") {
  OnMariaDb project;
  // Were the source read whole, each day would have all six rows.
  const std::string start = GENERATE("# the day's rows\nselect 6 as n,", "select 6 as `it's`,", "select 5--1 as n,",
                                     R"(select "it's" as n,)");
  project.model(
      "m", model_of(formatted("{}, per_batch=true", daily),
                    start + " min(ts) as ts, count(*) as total from {{ source('raw', 'events') }} # isn't this all?"));
  project.succeed("run");
  CHECK(project.read("SELECT total FROM analytics.m") == "2 2 2");
}

TEST_CASE("rows of every size go into MariaDB and come out the same") {
  OnMariaDb project;
  project.configure(
      formatted("[connections.duck]\nschema = 'main'\n{}[sources.main.t]\nconnection = 'duck'\n[recipes.there]\nsource "
                "= 'main.t'\n"
                "[sources.analytics.there]\nconnection = 'main'\n[recipes.back]\nsource = 'analytics.there'\n",
                embedded("duckdb")));
  project.sql(
      R"(CREATE TABLE t AS SELECT i AS id, repeat('é🙂a', CASE WHEN i % 5000 = 1 THEN 50000 ELSE i % 70 END) AS s,
                 encode(repeat('x', i % 99)) AS b, i / 7 AS f,
                 nullif(i, 3)::DECIMAL(38,10) AS d,
                 TIMESTAMP '1969-12-31' + to_microseconds(i) AS ts FROM range(12000) r (i))",
      "duck");
  project.succeed("run --select there");
  project.succeed("run --select back --target duck");
  CHECK(project.read("SELECT count(*), (SELECT count(*) FROM (FROM t EXCEPT FROM back)) FROM back", "duck") ==
        "12000,0");
}

TEST_CASE("conform fails a dialect that could lose a table or misread a model") {
  const auto [from, to, group, words] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {R"("RENAME TABLE {table} TO {old}, {build} TO {table}")",
       R"("DROP TABLE {table}", "RENAME TABLE {build} TO {table}")", "publish", "the table is lost"},
      {"hash_comments = true", "", "quoting", "hash_comments is true"},
      {"dashes_need_blank = true", "", "quoting", "dashes_need_blank is true"},
      {"[casts]", "[casts]\ndecimal = 'CAST({value} AS BIGINT)'", "commands", "verify and diff compare tables"},
  }));
  const Outcome outcome = with_dialect({}, replace_all(bundled_dialect(), from, to), "conform --only " + group);
  CHECK(outcome.exit == 1);
  CHECK_THAT(outcome.out, ContainsSubstring(words));
}

TEST_CASE("a mistake in a dialect file is named, with its line") {
  const auto [from, to, words] = GENERATE(table<std::string, std::string, std::string>({
      {"format_version = 1", "format_version = 2", "own.toml:2: this Sluice reads format_version 1"},
      {"transactions =", "transaction =", "own.toml:10: unknown key `transaction`"},
      {"{old}\"]", "{olde}\"]", "`swap` has no placeholder {olde}; it has table, build"},
      {"now_ms =", "# now_ms =", "`now_ms` is required"},
      {"hash_comments = true", "hash_comments = 'yes'", "must be true or false"},
      {"delete_lock = \"table\"", "delete_lock = 'page'", "must be one of table, row, none"},
      {"[types]", "[types", "must be TOML"},
  }));
  const Outcome outcome = with_dialect({}, replace_all(bundled_dialect(), from, to), "run");
  CHECK(outcome.exit == 2);
  CHECK_THAT(outcome.err, ContainsSubstring(words));
}

TEST_CASE("a released dialect file still loads") {
  std::ifstream file{source_dir() / "tests/release/c5475d4/mariadb.toml"};
  OnMariaDb project;
  project.model("m", model_of(daily));
  CHECK(with_dialect(project, {std::istreambuf_iterator{file}, {}}, "run").exit == 0);
  CHECK(project.read("SELECT count(*) FROM analytics.m") == "6");
}

TEST_CASE("a dialect file may have a byte order mark and Windows line ends") {
  OnMariaDb project;
  project.model("m", model_of(daily));
  CHECK(with_dialect(project, "\xEF\xBB\xBF" + replace_all(bundled_dialect(), "\n", "\r\n"), "run").exit == 0);
  CHECK(project.read("SELECT count(*) FROM analytics.m") == "6");
}

TEST_CASE("a password reaches MariaDB's driver whole, and no error repeats it") {
  OnMariaDb project;
  const std::string password = GENERATE("a;UID=sluice", "{b}}c", "d=e f", "é€");
  CAPTURE(password);
  project.sql(formatted("CREATE OR REPLACE USER odd IDENTIFIED BY '{}'", password));
  Options login = mariadb_login();
  login.entries.push_back({"dialect", "mariadb"});
  login.set("user", "odd");
  login.set("password", password);
  CHECK(text_of(*open_session("odbc", login), "SELECT CURRENT_USER()") == "odd@%");
  login.set("user", "x-hunter2-x");
  login.set("password", "hunter2");
  CHECK_THAT(error_of([&] { open_session("odbc", login); }).what(), ContainsSubstring("x-*****-x"));
}

TEST_CASE("mariadb: a history sees a change of letter case, and undo and a rename keep every row") {
  OnMariaDb project;
  project.configure("[defaults]\nundo_for = '1 day'\n");
  const auto define = [&](const std::string& name, const std::string& config) {
    project.model(name, formatted("{{{{ config({}) }}}} select * from {{{{ source('raw', 'events') }}}}", config));
  };
  const std::string keyed = "materialized='incremental', unique_key='id', incremental_strategy=";
  define("versions", keyed + "'history'");
  define("merged", keyed + "'merge'");
  define("plain", "materialized='table'");
  const auto kinds = [&](const std::string& table) {
    return project.read(formatted("SELECT kind FROM analytics.{} WHERE id = 0 ORDER BY BINARY kind", table));
  };
  project.succeed("run");
  project.sql("UPDATE raw.events SET kind = 'Kit' WHERE id = 0");
  project.succeed("run");
  CHECK(kinds("versions") == "Kit kit");
  project.succeed("undo");
  CHECK(kinds("versions") + kinds("merged") + kinds("plain") == "kitkitkit");
  std::filesystem::remove(project.folder().path() / "models/versions.sql");
  define("renamed", keyed + "'history', renamed_from='versions'");
  project.succeed("run");
  CHECK(kinds("renamed") == "Kit kit");
}

}  // namespace sluice::testing
