#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/support/mariadb_server.hpp"
#include "tests/support/sessions.hpp"
#include "tests/support/test_project.hpp"

namespace sluice::testing {

using Catch::Matchers::ContainsSubstring;

inline std::string mariadb_keys() {
  std::string toml = "adapter = 'odbc'\nretry_delay_ms = 1\n";
  for (const auto& [key, value] : mariadb_login().entries) toml += formatted("{} = '{}'\n", key, value);
  return toml;
}

/// A project on MariaDB, whose source raw.events has two rows on each of three days.
class OnMariaDb : public TestProject {
 public:
  OnMariaDb() : TestProject{mariadb_keys() + "dialect = 'mariadb'\n", "[sources.raw.events]\nevent_time = 'ts'\n"} {
    sql("DROP SCHEMA IF EXISTS analytics");
    sql("CREATE OR REPLACE SCHEMA raw CHARACTER SET utf8mb4");
    sql("CREATE TABLE raw.events (id INT NOT NULL, ts DATETIME(6), kind VARCHAR(9), v INT)");
    sql(R"(INSERT INTO raw.events VALUES (0, '2024-01-01', 'kit', 1), (1, '2024-01-01 23:59:59.999999', 'KIT', 1),
             (2, '2024-01-02', 'kit ', 1), (3, '2024-01-02', NULL, 1),
             (4, '2024-01-03', 'Zürich 🙂', 1), (5, '2024-01-03', 'a\\''b', 1))");
  }
};

}  // namespace sluice::testing
