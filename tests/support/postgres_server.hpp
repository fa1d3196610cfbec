#pragma once

#include <string>

#include <sluice/sdk/options.hpp>

#include "tests/support/server_script.hpp"

namespace sluice::testing {

/// An empty database of a test's own, on the one server.
struct PostgresDatabase {
  std::string name;

  /// For Plugin::connect.
  [[nodiscard]] Options options() const;
  /// For a connection in sluice.toml, as TestProject takes them.
  [[nodiscard]] std::string keys() const;
};

/// A private PostgreSQL on loopback, run by scripts/postgres_server.py. It starts on first use.
class PostgresServer : public ServerScript {
 public:
  enum class Locks {
    rows,
    tables,  ///< Snowflake's rule: UPDATE and DELETE lock the whole table until commit.
  };

  static PostgresServer& instance();

  PostgresDatabase create_database(Locks locks = Locks::rows);
  /// Stops the server without a checkpoint, and returns once it is back on the same port.
  void crash();
  /// Starts a PgBouncer in `session` or `transaction` mode, and returns its port.
  std::string start_pooler(const std::string& mode) { return ask("pool " + mode + "\n"); }

 private:
  PostgresServer() : ServerScript{"postgres_server"} {}

  int databases_ = 0;
};

}  // namespace sluice::testing
