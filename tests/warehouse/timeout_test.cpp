// A login that never ends.

#include <csignal>

#include <arpa/inet.h>
#include <catch2/generators/catch_generators.hpp>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/plugins/postgres/database.hpp"
#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

/// A port on loopback that accepts connections, and never answers.
class SilentServer {
 public:
  SilentServer() : sockets_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)} {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    REQUIRE(::bind(sockets_.front(), reinterpret_cast<sockaddr*>(&address), size) == 0);
    REQUIRE(::listen(sockets_.front(), SOMAXCONN) == 0);
    REQUIRE(::getsockname(sockets_.front(), reinterpret_cast<sockaddr*>(&address), &size) == 0);
    port_ = ntohs(address.sin_port);
  }
  SilentServer(const SilentServer&) = delete;
  SilentServer& operator=(const SilentServer&) = delete;
  ~SilentServer() {
    for (const int socket : sockets_) ::close(socket);
  }

  [[nodiscard]] std::string keys() const {
    return formatted("adapter = 'postgres'\nhost = '127.0.0.1'\nport = {}\nuser = 'u'\ndatabase = 'd'\n", port_);
  }
  void wait_for_client() { sockets_.push_back(::accept4(sockets_.front(), nullptr, nullptr, SOCK_CLOEXEC)); }

 private:
  std::vector<int> sockets_;
  int port_ = 0;
};

TEST_CASE("a login to a silent server times out, is tried again, and names the key") {
  const SilentServer server;
  // With a timeout of its own, the driver is not given Sluice's, and would wait for ever.
  const std::string driver = GENERATE("", "libpq.connect_timeout = 0");
  TestProject project{server.keys() + "connect_timeout = 1\nretries = 1\nretry_delay_ms = 1\n" + driver};
  project.model("m", "select 1 as n");
  const Outcome outcome = project.spawn("run").wait();
  CHECK(outcome.exit == 1);
  CHECK_THAT(outcome.err, ContainsSubstring("attempt 1 of 2") && ContainsSubstring("within 1 s") &&
                              ContainsSubstring("raise `connect_timeout`"));
}

TEST_CASE("a signal ends a login in every command") {
  const std::string command =
      GENERATE("run", "plan", "seed", "status", "unlock", "adopt --select m", "verify", "report", "debug", "conform");
  CAPTURE(command);
  SilentServer server;
  TestProject project{server.keys() + "connect_timeout = 0"};
  project.model("m", daily_config() + "select now() as ts");
  project.folder().write("seeds/s.csv", "n\n1\n");
  Process process = project.spawn(command);
  server.wait_for_client();
  process.signal(command == "run" ? SIGINT : SIGTERM);
  const Outcome outcome = process.wait();
  CHECK(outcome.exit == 1);
  CHECK_THAT(outcome.all(), ContainsSubstring("cancelled"));
}

TEST_CASE("a signal ends the login to a recipe's source") {
  SilentServer server;
  TestProject project{embedded("duckdb"),
                      "[sources.erp.t]\nconnection = 'erp'\npartition_key = 'k'\n"
                      "[recipes.r]\nsource = 'erp.t'\n[connections.erp]\nconnect_timeout = 0\n" +
                          server.keys()};
  Process process = project.spawn("run");
  server.wait_for_client();
  process.signal(SIGTERM);
  CHECK(process.wait().exit == 1);
}

TEST_CASE("a login that replaces a dropped connection times out too, and the run goes on") {
  Events events{embedded("snowflake", "connect_timeout = 1\ncapabilities.stale_reads = false"), 2};
  events.sql("MOCK FAULT at=evaluate action=stall_after");
  auto run = events.start("run --threads 1" + events.now);
  events.sql("MOCK WAIT STALLED 1");
  events.sql("MOCK FAULT at=commit action=disconnect");
  events.sql("MOCK FAULT at=connect action=stall");
  events.sql("MOCK RELEASE");
  const Outcome outcome = run.get();
  events.sql("MOCK RELEASE");
  CHECK(outcome.exit == 0);
  CHECK_THAT(outcome.err, ContainsSubstring("raise `connect_timeout`"));
  events.check_exact();
}

TEST_CASE("a stopped run does not wait for the login that its cleaning up needs") {
  Events events{embedded("snowflake", "connect_timeout = 0\ncapabilities.stale_reads = false"), 2};
  events.sql("MOCK FAULT at=evaluate action=stall_after");
  const std::stop_source stop;
  auto run = events.start("run --threads 1" + events.now, stop);
  events.sql("MOCK WAIT STALLED 1");
  events.sql("MOCK FAULT at=commit action=disconnect");
  events.sql("MOCK FAULT at=connect action=stall times=always");
  events.sql("MOCK RELEASE");
  while (!events.read("MOCK STATS").ends_with(",3")) std::this_thread::yield();  // All three faults have fired.
  stop.request_stop();
  const Outcome outcome = run.get();
  events.sql("MOCK RESET");
  events.sql("MOCK RELEASE");
  CHECK(outcome.exit == 1);
  CHECK_THAT(outcome.err, ContainsSubstring("the lease could not be released"));
}

TEST_CASE("a wrong connect_timeout is refused with its place") {
  const TestProject project{embedded("duckdb", "connect_timeout = 'soon'")};
  project.model("m", "select 1 as n");
  const Outcome outcome = project.sluice("run");
  CHECK(outcome.exit == 2);
  CHECK_THAT(outcome.err, ContainsSubstring("sluice.toml:") && ContainsSubstring("connect_timeout"));
}

TEST_CASE("a login timeout that the user gave the driver still works") {
  const OnPostgres project;
  CHECK(text_of(*project.open({{"libpq.connect_timeout", "10"}}), "SELECT 1") == "1");
}

}  // namespace
}  // namespace sluice::testing
