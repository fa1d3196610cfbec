#include "tests/support/server_script.hpp"

#include <array>
#include <stdexcept>

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sluice/sdk/text.hpp>

#include "tests/support/paths.hpp"

namespace sluice::testing {

ServerScript::ServerScript(const std::string& name) {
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
  std::string option = "-Bc";
  std::string script =
      "import runpy, sys; sys.path[0] = sys.argv.pop(); runpy.run_module(sys.argv.pop(), run_name='__main__')";
  std::string module = "scripts." + name;
  std::string root = source_dir();
  const std::array<char*, 6> arguments{python.data(), option.data(), script.data(),
                                       module.data(), root.data(),   nullptr};
  const int failure = ::posix_spawn(&pid_, python.c_str(), &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);
  if (failure != 0) throw std::runtime_error{"cannot run " + python};

  const std::vector<std::string> words = split(ask(""), ' ');
  port_ = words.at(0);
  password_ = words.at(1);
}

ServerScript::~ServerScript() {
  ::shutdown(socket_, SHUT_WR);
  ::waitpid(pid_, nullptr, 0);
  ::close(socket_);
}

std::string ServerScript::ask(const std::string& line) const {
  ::send(socket_, line.data(), line.size(), MSG_NOSIGNAL);
  std::string answer;
  for (char c = 0; ::read(socket_, &c, 1) == 1; answer += c) {
    if (c == '\n') return answer;
  }
  throw std::runtime_error{"the test server failed; its error is above"};
}

}  // namespace sluice::testing
