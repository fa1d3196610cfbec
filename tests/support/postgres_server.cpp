#include "tests/support/postgres_server.hpp"

#include <tuple>

#include <sluice/sdk/text.hpp>

namespace sluice::testing {

Options PostgresDatabase::options() const {
  const PostgresServer& server = PostgresServer::instance();
  return {{{"host", "127.0.0.1"},
           {"port", server.port()},
           {"user", "sluice"},
           {"password", server.password()},
           {"database", name}}};
}

std::string PostgresDatabase::keys() const {
  std::string toml = "adapter = \"postgres\"\n";
  for (const auto& [key, value] : options().entries) toml += formatted("{} = \"{}\"\n", key, value);
  return toml;
}

PostgresServer& PostgresServer::instance() {
  static PostgresServer server;
  return server;
}

PostgresDatabase PostgresServer::create_database(Locks locks) {
  PostgresDatabase database{formatted("test_{}", ++databases_)};
  std::ignore = ask(formatted("create {}{}\n", database.name, locks == Locks::tables ? " table-locks" : ""));
  return database;
}

void PostgresServer::crash() { std::ignore = ask("crash\n"); }

}  // namespace sluice::testing
