#include "tests/support/postgres_server.hpp"

#include <array>
#include <stdexcept>

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sluice/sdk/text.hpp>

#include "tests/support/paths.hpp"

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

PostgresServer::PostgresServer() {
  // No other child may inherit our end, or the script would not see it close.
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::runtime_error{"no socket pair"};
  socket_ = ends[0];
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  std::string python = SLUICE_PYTHON;
  std::string script = source_dir() / "scripts/postgres_server.py";
  const std::array<char*, 3> arguments{python.data(), script.data(), nullptr};
  const int failure = ::posix_spawn(&pid_, python.c_str(), &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);
  if (failure != 0) throw std::runtime_error{"cannot run " + python};

  const std::vector<std::string> words = split(ask(""), ' ');
  port_ = words.at(0);
  password_ = words.at(1);
}

PostgresServer::~PostgresServer() {
  ::shutdown(socket_, SHUT_WR);
  ::waitpid(pid_, nullptr, 0);
  ::close(socket_);
}

std::string PostgresServer::ask(const std::string& line) {
  ::send(socket_, line.data(), line.size(), MSG_NOSIGNAL);
  std::string answer;
  for (char c = 0; ::read(socket_, &c, 1) == 1; answer += c) {
    if (c == '\n') return answer;
  }
  throw std::runtime_error{"the PostgreSQL test server failed; its error is above"};
}

PostgresDatabase PostgresServer::create_database(Locks locks) {
  PostgresDatabase database{formatted("test_{}", ++databases_)};
  ask(formatted("create {}{}\n", database.name, locks == Locks::tables ? " table-locks" : ""));
  return database;
}

void PostgresServer::crash() { ask("crash\n"); }

}  // namespace sluice::testing
