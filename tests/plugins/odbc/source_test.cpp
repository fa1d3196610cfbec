// The odbc adapter with no dialect, reading SQLite, MariaDB and PostgreSQL through their own drivers.

#include <cstdlib>

#include <sqlite3.h>

#include "tests/plugins/odbc/on_mariadb.hpp"
#include "tests/support/postgres_server.hpp"

namespace sluice::testing {
namespace {

/// The recipe `r` copies the SQLite table `t` into DuckDB.
class FromSqlite : public TestProject {
 public:
  explicit FromSqlite(const std::string& source_keys, const std::string& recipe_keys = "") {
    add_system_odbc_folders();
    configure(
        formatted("[connections.lite]\nadapter = 'odbc'\ndriver = 'SQLite3'\ndatabase = "
                  "'{}'\n[sources.main.t]\nconnection = 'lite'\n{}\n[recipes.r]\nsource = 'main.t'\n{}\n",
                  file(), source_keys, recipe_keys));
    change(R"(CREATE TABLE t (id INTEGER, kind VARCHAR(3) COLLATE NOCASE, day DATE, "ödd name" REAL, bytes BLOB);
              INSERT INTO t VALUES (1, 'kit', '2024-01-01', 0.5, x'00ff'),
                (9007199254740993, 'KIT', '2024-01-02', NULL, NULL),
                (3, 'Zürich 🙂', '2024-01-03', -1e300, x'27'))");
  }

  [[nodiscard]] std::string file() const { return folder().path() / "lite.db"; }
  void change(const std::string& statements) const {
    sqlite3* database = nullptr;
    sqlite3_open(file().c_str(), &database);
    const int result = sqlite3_exec(database, statements.c_str(), nullptr, nullptr, nullptr);
    sqlite3_close(database);
    REQUIRE(result == SQLITE_OK);
  }
  std::string rows() { return read("SELECT * FROM analytics.r ORDER BY day"); }
};

constexpr const char* sqlite_rows =
    "1,kit,2024-01-01,0.5,00ff 9007199254740993,KIT,2024-01-02,NULL,NULL 3,Zürich 🙂,2024-01-03,-1e+300,27";

}  // namespace

TEST_CASE("SQLite is a source by its driver alone, with any key") {
  const std::string key = GENERATE("", "partition_key = 'kind'", "partition_key = 'id'", "partition_key = 'day'");
  CAPTURE(key);
  FromSqlite project{key};
  project.succeed("debug");
  project.succeed("run");
  CHECK(project.rows() == sqlite_rows);
  project.change("DELETE FROM t WHERE id = 1");
  project.succeed("run");
  CHECK(project.read("SELECT count(*) FROM analytics.r") == "2");
  project.succeed("verify");
}

TEST_CASE("SQLite is copied in windows") {
  FromSqlite project{"event_time = 'day'", "batch_size = 'day'\nbegin = 2024-01-01\nend = 2024-01-04"};
  project.succeed("run");
  CHECK(project.rows() == sqlite_rows);
  project.succeed("verify");
  project.change("UPDATE t SET id = 7");
  project.succeed("run --event-time-start 2024-01-02 --event-time-end 2024-01-03");
  CHECK(project.read("SELECT id FROM analytics.r ORDER BY day") == "1 7 3");
}

TEST_CASE("a data source's name is enough") {
  FromSqlite project{""};
  project.folder().write("user.ini", formatted("[our file]\nDriver = SQLite3\nDatabase = {}\n", project.file()));
  project.configure(
      "[connections.named]\nadapter = 'odbc'\ndsn = 'our file'\n[sources.named.t]\nconnection = 'named'\nschema = "
      "'main'\n[recipes.again]\nsource = 'named.t'");
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread is running
  ::setenv("ODBCINI", (project.folder().path() / "user.ini").c_str(), 1);
  Process run = project.spawn("run --select again");
  ::unsetenv("ODBCINI");
  // NOLINTEND(concurrency-mt-unsafe)
  CHECK(run.wait().exit == 0);
  CHECK(project.read("SELECT * FROM analytics.again ORDER BY day") == sqlite_rows);
}

TEST_CASE("a server that Sluice does not know is a source, and what needs a dialect says so") {
  const PostgresDatabase database = PostgresServer::instance().create_database();
  const Options login = database.options();
  TestProject project;
  project.configure(formatted(
      "[connections.native]\nschema = 'public'\n{}\n[connections.bare]\nadapter = 'odbc'\ndriver = '{}'\nhost = "
      "'{}'\nport = {}\n"
      "user = '{}'\npassword = '{}'\ndatabase = '{}'\n[sources.public.t]\nconnection = 'bare'\npartition_key = 'kind'\n"
      "event_time = 'day'\n[recipes.r]\nsource = 'public.t'\nbatch_size = 'day'\nbegin = 2024-01-01\nend = 2024-01-03",
      database.keys(), POSTGRES_ODBC_DRIVER, login.text("host"), login.text("port"), login.text("user"),
      login.text("password"), login.text("database")));
  project.sql(
      "CREATE TABLE t AS SELECT * FROM (VALUES (1, 'kit', DATE '2024-01-01'), (2, 'Østfold 🙂', '2024-01-02')) "
      "v (id, kind, day)",
      "native");
  project.succeed("run");
  CHECK(project.read("FROM analytics.r ORDER BY id") == "1,kit,2024-01-01 2,Østfold 🙂,2024-01-02");
  CHECK(project.sluice("run --partition kit --event-time-start 2024-01-01").says("needs the connection's `dialect`"));
}

TEST_CASE("a value that is not of its column's type fails by name, and SQLite is no target") {
  FromSqlite project{"partition_key = 'kind'"};
  project.succeed("run");
  project.succeed("run --partition kit");
  project.change("UPDATE t SET id = 'seven' WHERE id = 3");
  CHECK(project.sluice("run").says("column id"));
  CHECK(project.rows() == sqlite_rows);
  project.configure(formatted(
      "[connections.written]\nadapter = 'odbc'\ndriver = 'SQLite3'\nschema = 'main'\ndatabase = '{}'", project.file()));
  CHECK(project.sluice("run --target written").says("`dialect` is required to write"));
}

TEST_CASE("a driver names a table's primary key, with or without a dialect") {
  FromSqlite lite{""};
  lite.change(
      "CREATE TABLE k_1 (a INT, \"B b\" INT, c INT, PRIMARY KEY (a, \"B b\")); CREATE TABLE kx1 (z INT PRIMARY KEY)");
  const auto bare = open_session("odbc", {{{"driver", "SQLite3"}, {"database", lite.file()}, {"read_only", "true"}}});
  CHECK(join(bare->primary_key({.schema = "main", .name = "k_1"}), ",") == "a,B b");
  CHECK(bare->primary_key({.schema = "main", .name = "t"}).empty());

  OnMariaDb maria;
  maria.sql("CREATE TABLE raw.`k_'1` (a INT, `B b` INT, c INT, PRIMARY KEY (a, `B b`))");
  maria.sql("CREATE TABLE raw.`kx'1` (z INT PRIMARY KEY)");
  CHECK(join(maria.session().primary_key({.schema = "raw", .name = "k_'1"}), ",") == "a,B b");
  CHECK(maria.session().primary_key({.schema = "raw", .name = "events"}).empty());
}

TEST_CASE("MariaDB is a source without its dialect too") {
  OnMariaDb project;
  project.configure(
      formatted("[connections.bare]\ndriver = 'MariaDB Unicode'\n{}[sources.bare.events]\nconnection = 'bare'\nschema "
                "= 'raw'\nevent_time = 'ts'\npartition_key = 'kind'\n"
                "[recipes.r]\nsource = 'bare.events'\nbatch_size = 'day'\nbegin = 2024-01-01\nend = 2024-01-04",
                mariadb_keys()));
  project.succeed("run");
  CHECK(project.read("SELECT * FROM analytics.r ORDER BY id") == project.read("SELECT * FROM raw.events ORDER BY id"));
}

}  // namespace sluice::testing
