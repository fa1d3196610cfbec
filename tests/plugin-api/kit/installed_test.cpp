// Sluice as `./dev package` and `./dev install` leave it, moved elsewhere, and run with an empty environment.

#include <fstream>
#include <regex>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>
#include <tools.hpp>

#include "tests/plugin-api/kit/shell.hpp"
#include "tests/support/postgres_server.hpp"
#include "tests/support/sessions.hpp"
#include "tests/support/temp_dir.hpp"

namespace sluice::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

void bundle(std::string_view action, const fs::path& folder) {
  shell(formatted("{} {} {} {} --compression 0 --build {} --environment {}", word(tools::python),
                  word(source_dir() / "scripts/bundle.py"), action, word(folder), word(build_dir()),
                  word(tools::environment)));
}

/// The archive, unpacked.
const fs::path& prefix() {
  static const TempDir folder;
  static const fs::path unpacked = [] {
    bundle("package", folder.path());
    shell(formatted("cd {} && tar xf sluice-*.tar.gz && rm sluice-*.tar.gz && mv sluice-* 'moved here'",
                    word(folder.path())));
    return folder.path() / "moved here";
  }();
  return unpacked;
}

std::string sluice_in(const fs::path& folder, const std::string& arguments, const std::string& variables = "") {
  return shell(
      formatted("cd {} && env -i {} {} {}", word(folder), variables, word(prefix() / "bin/sluice"), arguments));
}

TEST_CASE("an installed Sluice starts a project and runs it") {
  const TempDir home;
  sluice_in(home.path(), "init demo");
  sluice_in(home.path() / "demo", "run");
  sluice_in(home.path() / "demo", "run --target mock");
  for (const std::string file : {"warehouse.duckdb", "mock.duckdb"}) {
    const auto session = open_session("duckdb", {{{"path", home.path() / "demo" / file}}});
    CHECK(text_of(*session, "SELECT count(*), sum(orders) FROM analytics.daily_revenue") == "14,2016");
  }
}

TEST_CASE("installing replaces an older Sluice, keeps other files, and works through a link") {
  const TempDir home;
  home.write("local/bin/sluice", "older");
  home.write("local/lib/sluice/notes.txt", "mine");
  bundle("install", home.path() / "local");
  CHECK(home.read("local/lib/sluice/notes.txt") == "mine");
  CHECK(shell("ls -A " + word(home.path() / "local")) == "bin\ninclude\nlib\nshare\n");
  CHECK(shell(formatted("cd {} && ln -s local/bin/sluice link && env -i ./link init . && env -i ./link run",
                        word(home.path())))
            .contains("14 batches"));
}

TEST_CASE("an installed Sluice loads nothing from the build or its environment") {
  // `adapters` loads every plugin, and the loader then names each file that it tries.
  const std::string tried = sluice_in(prefix(), "adapters", "LD_DEBUG=libs");
  for (const std::string bundled : {"libduckdb.so", "libstdc++.so", "libpq.so"}) CHECK(tried.contains(bundled));
  CHECK_FALSE(tried.contains("not found"));
  CHECK_FALSE(tried.contains(tools::environment));
  CHECK_FALSE(tried.contains(build_dir().string()));
  // Nor may a library look there for its settings, as the ODBC driver manager does for odbcinst.ini.
  CHECK(shell(formatted("grep -rlF {} {} || true", word(tools::environment), word(prefix() / "lib/sluice/runtime")))
            .empty());
}

TEST_CASE("an installed Sluice reaches PostgreSQL through the bundled libpq") {
  const TempDir project;
  project.write("sluice.toml", "[project]\nname = 'p'\n[connections.pg]\nschema = 'analytics'\n" +
                                   PostgresServer::instance().create_database().keys());
  const std::string traced = sluice_in(project.path(), "debug", "LD_DEBUG=libs");
  CHECK(traced.contains("All checks passed"));
  CHECK(traced.contains("runtime/libpq"));
  CHECK_FALSE(traced.contains(tools::environment));
}

TEST_CASE("what is bundled is listed with its licence") {
  CHECK_THAT(
      shell("cat " + word(prefix() / "share/doc/sluice/licenses/INDEX.txt")),
      ContainsSubstring("\nlibduckdb ") && ContainsSubstring("\nlibpq ") && ContainsSubstring("\ntomlplusplus "));
}

TEST_CASE("every link in the installed manual leads to a file") {
  const std::regex link{R"(\]\(([^):#]+)(#[^)]*)?\))"};
  int links = 0;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator{prefix() / "share/doc/sluice"}) {
    if (file.path().extension() != ".md" || file.path().string().contains("/licenses/")) continue;
    const std::string text = shell("cat " + word(file.path()));
    for (std::sregex_iterator found{text.begin(), text.end(), link}; found != std::sregex_iterator{};
         ++found, ++links) {
      CAPTURE(file.path(), found->str());
      CHECK(fs::exists(file.path().parent_path() / found->str(1)));
    }
  }
  CHECK(links > 100);
}

TEST_CASE("an adapter on the installed ODBC layer loads with no path to any library") {
  const TempDir project;
  project.write(
      "source/CMakeLists.txt",
      "cmake_minimum_required(VERSION 3.25)\nproject(mine CXX)\nfind_package(sluice REQUIRED COMPONENTS odbc)\n"
      "sluice_add_adapter(mine mine.cpp)\ntarget_link_libraries(sluice_adapter_mine PRIVATE sluice::odbc)\n");
  project.write("source/mine.cpp", R"(
    #include <sluice/odbc/connection.hpp>
    #include <sluice/sdk/adapter.hpp>
    using namespace sluice;
    struct Mine : Dialect {
      std::string now_ms() const override { return "0"; }
      std::vector<Table> list_tables(Connection&, const Relation&) const override { return {}; }
      Table describe_table(Connection&, const Relation&) const override { return {}; }
    };
    extern "C" const SluiceAdapter* sluice_adapter_entry(int32_t) {
      return export_adapter([] {
        return Adapter{.name = "mine",
                       .connect = [](const Options& keys) {
                         return std::make_unique<odbc::Connection>(odbc::Profile{.driver = {.advice = "install mine"}}, keys);
                       },
                       .dialect = [](const Options&) { return std::make_unique<Mine>(); }};
      });
    })");
  shell(
      formatted("cd {0} && {1} -S source -B build -G Ninja -DCMAKE_MAKE_PROGRAM={2} -DCMAKE_CXX_COMPILER={3} "
                "-DCMAKE_SKIP_RPATH=ON -DCMAKE_PREFIX_PATH={4}\\;{5} && {1} --build build",
                word(project.path()), word(tools::cmake), word(tools::ninja), word(tools::compiler), word(prefix()),
                word(tools::environment)));
  // The compiler adds a path to its own environment, which the adapter's users would not have.
  const std::string environment{tools::environment};
  project.write("build/libsluice_mine.so", replace_all(project.read("build/libsluice_mine.so"), environment,
                                                       std::string(environment.size(), '_')));
  project.write("sluice.toml",
                "[project]\nname = 'p'\nplugin_dirs = ['build']\n[connections.c]\nadapter = 'mine'\nschema = 's'\n");
  const std::string traced = sluice_in(project.path(), "debug || true", "LD_DEBUG=files");
  CHECK(traced.contains("install mine"));
  CHECK(traced.contains("runtime/libarrow"));
}

TEST_CASE("the bundled time zone rules are used unless the host's are newer, or TZDIR names others") {
  const TempDir project;
  sluice_in(project.path(), "init .");
  project.write("sluice.toml", replace_all(project.read("sluice.toml"), "\"UTC\"", "\"Test/Nowhere\""));
  const auto rules = [](std::string_view release, int hours) {
    return formatted("# version {}\nZ Test/Nowhere {} - TST\n", release, hours);
  };
  const auto plan = [&](const std::string& variables) {
    return sluice_in(project.path(), "plan --format json || true", variables);
  };

  const fs::path bundled = prefix() / "share/sluice/zoneinfo/tzdata.zi";
  fs::rename(bundled, project.path() / "real.zi");
  std::ofstream{bundled} << rules("2999a", 5);
  CHECK(plan("").contains("2023-12-31T19:00:00Z"));
  project.write("mine/tzdata.zi", rules("2001a", 3));
  CHECK(plan("TZDIR=mine").contains("2023-12-31T21:00:00Z"));
  std::ofstream{bundled} << rules("2001a", 5);
  CHECK(plan("").contains(fs::exists("/usr/share/zoneinfo/tzdata.zi") ? "is not a time zone" : "2023-12-31T19:00:00Z"));
  fs::rename(project.path() / "real.zi", bundled);
}

TEST_CASE("the example adapter builds against the installed SDK, conforms, and runs a backfill") {
  const TempDir project;
  shell(formatted(
      "cd {0} && cp -r {1} source && {2} -S source -B build -G Ninja -DCMAKE_MAKE_PROGRAM={3} -DCMAKE_CXX_COMPILER={4} "
      "-DCMAKE_CXX_FLAGS='-Wall -Wextra -Wno-missing-field-initializers -Werror' -DCMAKE_PREFIX_PATH={5}\\;{6} && "
      "{2} --build build && mkdir plugins && mv build/libsluice_sqlite.so plugins",
      word(project.path()), word(prefix() / "share/sluice/example-adapter"), word(tools::cmake), word(tools::ninja),
      word(tools::compiler), word(prefix()), word(tools::environment)));
  project.write("sluice.toml",
                "[project]\nname = 'lite'\nplugin_dirs = ['plugins']\n"
                "[connections.lite]\nadapter = 'sqlite'\npath = 'lite.db'\nschema = 'analytics'\n"
                "[sources.main.events]\nevent_time = 'day'\n");
  project.write("models/daily.sql",
                "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='day', "
                "batch_size='day', begin='2024-01-01', end='2024-01-04') }}\n"
                "select day, sum(amount) as total from {{ source('main', 'events') }} group by day");

  const nlohmann::json report = nlohmann::json::parse(sluice_in(project.path(), "conform --format json"));
  std::vector<std::string> refused;
  for (const nlohmann::json& check : report.at("checks")) {
    if (check.at("status") == "refused") refused.push_back(check.at("name"));
  }
  CHECK(join(refused, "; ") ==
        "hash slots pick each row once; decimal(9,2); decimal(38,10); nanosecond timestamp; zoned timestamp; "
        "zoned timestamp before 1970 and after 2038");

  const auto session =
      Plugin::load("sqlite", {project.path() / "plugins"}).connect({{{"path", project.path() / "lite.db"}}});
  session->execute(
      "CREATE TABLE events (day DATE, amount INTEGER); "
      "INSERT INTO events VALUES ('2024-01-01', 1), ('2024-01-01', 2), ('2024-01-03', 4), ('2024-01-04', 8)");
  const std::string totals = "SELECT * FROM \"analytics.daily\" ORDER BY day";
  sluice_in(project.path(), "run");
  CHECK(text_of(*session, totals) == "2024-01-01,3 2024-01-03,4");
  session->execute("UPDATE events SET amount = amount * 10");
  sluice_in(project.path(), "run --event-time-start 2024-01-02 --event-time-end 2024-01-04");
  CHECK(text_of(*session, totals) == "2024-01-01,3 2024-01-03,40");
  sluice_in(project.path(), "run --full-refresh");
  CHECK(text_of(*session, totals) == "2024-01-01,30 2024-01-03,40");
}

}  // namespace
}  // namespace sluice::testing
