// config/portable, run by the real program with nothing but --target and its environment changed.

#include <cstdlib>

#include "tests/plugins/standin/loads.hpp"
#include "tests/support/mariadb_server.hpp"
#include "tests/support/postgres_server.hpp"
#include "tests/support/python_tools.hpp"

namespace sluice::testing {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs meanwhile
class Environment {
 public:
  Environment() = default;
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  ~Environment() {
    for (const std::string& name : names_) ::unsetenv(name.c_str());
  }

  void set(const std::string& name, const std::string& value) {
    ::setenv(names_.emplace_back(name).c_str(), value.c_str(), 1);
  }
  /// Sets PREFIX + KEY for each option.
  void set_all(const std::string& prefix, const Options& options) {
    for (const auto& [key, value] : options.entries) set(prefix + to_upper(key), value);
  }

 private:
  std::vector<std::string> names_;
};
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

TEST_CASE("the portable example gives the same rows on every target") {
  test_python();  // Without the stand-ins all of this suite is skipped, so that ctest reports it as such.
  const std::string target = GENERATE("duckdb", "postgres", "mariadb", "snowflake", "teradata");
  CAPTURE(target);
  TestProject project;
  std::filesystem::copy(source_dir() / "config/portable/models", project.folder().path() / "models");
  std::filesystem::copy(source_dir() / "config/portable/sluice.toml", project.folder().path(),
                        std::filesystem::copy_options::overwrite_existing);

  std::optional<StandIn> server;
  Environment environment;
  Options options{{{"path", project.folder().path() / "portable.duckdb"}}};
  if (target == "postgres") {
    options = PostgresServer::instance().create_database().options();
    environment.set_all("PG", options);
  } else if (target == "mariadb") {
    options = mariadb_login();
    environment.set_all("MARIADB_", options);
    options.set("dialect", "mariadb");
  } else if (target != "duckdb") {
    options = server.emplace(target).options();
    environment.set_all(to_upper(target) + "_", options);
    environment.set("SNOWFLAKE_WAREHOUSE", "small_wh");
    // The adapters find the test driver as they would the vendor's: by its registered name.
    project.folder().write(
        "odbcinst.ini", formatted("[Snowflake ODBC]\nDriver={0}\n[Teradata Database ODBC Driver 20.00]\nDriver={0}\n",
                                  options.text("driver")));
    environment.set("ODBCSYSINI", project.folder().path());
    environment.set("STANDIN_SOCKET", options.text("odbc.StandinSocket"));
  }

  for (const std::string run :
       {"run", "run --select daily_sales --event-time-start 2024-02-28 --event-time-end 2024-03-01"}) {
    const Outcome outcome = project.spawn(formatted("{} --target {}", run, target)).wait();
    INFO(outcome.all());
    REQUIRE(outcome.exit == 0);
  }
  const auto session = open_session(target == "mariadb" ? "odbc" : target, options);
  CHECK(text_of(*session, "SELECT * FROM analytics.daily_sales ORDER BY sale_date, region") ==
        "2024-02-27,north,2,539.98 2024-02-27,south,3,810.12 2024-02-28,north,3,810.12 2024-02-28,south,3,1080.16 "
        "2024-02-29,north,3,1080.16 2024-02-29,south,3,1350.20 2024-03-01,north,3,1350.20 2024-03-01,south,3,1620.24");
  CHECK(text_of(*session, "SELECT * FROM analytics.region_totals ORDER BY region") ==
        "north,11,3780.46 south,12,4860.72");
}

}  // namespace sluice::testing
