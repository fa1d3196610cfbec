#include "tests/support/test_project.hpp"

#include <array>
#include <csignal>
#include <sstream>

#include <boost/program_options/parsers.hpp>
#include <catch2/catch_test_macros.hpp>
#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sluice/sdk/text.hpp>

#include "core/cli/cli.hpp"
#include "core/ledger/state_names.hpp"
#include "core/state/owner.hpp"
#include "core/warehouse/warehouse.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/sessions.hpp"

namespace sluice::testing {
namespace {

std::vector<std::string> words_for(const TempDir& folder, const std::string& command_line) {
  std::vector<std::string> words = boost::program_options::split_unix(command_line);
  words.insert(words.end(), {"--project-dir", folder.path()});
  return words;
}

}  // namespace

nlohmann::json Outcome::json() const { return nlohmann::json::parse(out); }

Process::Process(const TempDir& folder, const std::string& command_line)
    : folder_{folder}, out_file_{new_id() + ".out"} {
  std::vector<std::string> words = words_for(folder, command_line);
  words.insert(words.begin(), build_dir() / "bin/sluice");
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  std::array<int, 2> pipe{};
  REQUIRE(::pipe2(pipe.data(), O_CLOEXEC) == 0);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (folder.path() / out_file_).c_str(), O_WRONLY | O_CREAT,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, pipe[1], STDERR_FILENO);
  const int failure = ::posix_spawn(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  ::close(pipe[1]);
  err_pipe_ = pipe[0];
  REQUIRE(failure == 0);
}

Process::~Process() {
  if (pid_ != 0) {
    signal(SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
  ::close(err_pipe_);
}

void Process::signal(int number) const {
  if (pid_ != 0) ::kill(pid_, number);
}

bool Process::read_more() {
  std::array<char, 4096> buffer{};
  const ssize_t size = ::read(err_pipe_, buffer.data(), buffer.size());
  if (size > 0) err_.append(buffer.data(), static_cast<std::size_t>(size));
  return size > 0;
}

void Process::wait_for_log(std::string_view text) {
  while (!err_.contains(text)) {
    if (!read_more()) throw std::runtime_error{formatted("sluice ended without logging `{}`:\n{}", text, err_)};
  }
}

Outcome Process::wait() {
  while (read_more()) {
  }
  int status = 0;
  ::waitpid(std::exchange(pid_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), folder_.read(out_file_), err_};
}

std::string embedded(const std::string& warehouse, const std::string& more_keys) {
  const std::string adapter =
      warehouse == "duckdb" ? "adapter = 'duckdb'" : formatted("adapter = 'duckdb-mock'\nemulate = '{}'", warehouse);
  return formatted("{}\npath = '{}.duckdb'\nsettings.threads = 1\nretry_delay_ms = 1\n{}\n", adapter, warehouse,
                   more_keys);
}

TestProject::TestProject(const std::string& connection, const std::string& more, const std::string& project_keys) {
  const bool has_schema = connection.starts_with("schema =") || connection.contains("\nschema =");
  folder_.write("sluice.toml", formatted("[project]\nname = 'test'\ntarget = 'main'\nplugin_dirs = ['{}']\n{}\n"
                                         "[connections.main]\n{}{}\n{}\n",
                                         plugin_dir().string(), project_keys,
                                         has_schema ? "" : "schema = 'analytics'\n", connection, more));
}

void TestProject::model(const std::string& name, const std::string& sql) const {
  folder_.write("models/" + name + ".sql", sql);
}

void TestProject::configure(const std::string& toml) const {
  folder_.write("sluice.toml", folder_.read("sluice.toml") + toml + '\n');
}

Outcome TestProject::sluice(const std::string& command_line, const std::stop_source& stop) const {
  std::ostringstream out;
  std::ostringstream err;
  const Exit exit = run_cli(words_for(folder_, command_line), {.out = out, .err = err, .stop = stop});
  // Suggested commands repeat the flag that is added here, and would get it twice when a test runs them.
  const std::string added = " --project-dir " + folder_.path().string();
  return {static_cast<int>(exit), replace_all(out.str(), added, ""), replace_all(err.str(), added, "")};
}

Outcome TestProject::succeed(const std::string& command_line) const {
  Outcome outcome = sluice(command_line);
  INFO("sluice " << command_line << '\n' << outcome.all());
  REQUIRE(outcome.exit == 0);
  return outcome;
}

std::future<Outcome> TestProject::start(const std::string& command_line, const std::stop_source& stop) const {
  return std::async(std::launch::async, [this, command_line, stop] { return sluice(command_line, stop); });
}

Process TestProject::spawn(const std::string& command_line) {
  while (!faulty_connections_.empty()) check_faults_fired(std::string{*faulty_connections_.begin()});
  sessions_.clear();
  return {folder_, command_line};
}

nlohmann::json TestProject::results() const { return nlohmann::json::parse(folder_.read("target/run_results.json")); }

nlohmann::json TestProject::result_of(const std::string& model) const {
  const nlohmann::json all = results();
  for (const nlohmann::json& each : all.at("models")) {
    if (each.at("name") == model) return each;
  }
  throw std::runtime_error{"the last run had no model " + model};
}

std::unique_ptr<Session> TestProject::connect(const std::string& connection) const {
  const Project project = load_project(folder_.path(), {}, installed_model_options);
  return connector(project, resolve_connection(project, connection), Warehouse::Access::read_write)();
}

Session& TestProject::session(const std::string& connection) {
  auto& session = sessions_[connection];
  if (!session) session = connect(connection);
  return *session;
}

void TestProject::sql(const std::string& statement, const std::string& connection) {
  if (statement.starts_with("MOCK RESET")) check_faults_fired(connection);
  if (statement.starts_with("MOCK FAULT")) faulty_connections_.insert(connection);
  session(connection).execute(statement);
}

void TestProject::check_faults_fired(const std::string& connection) {
  if (faulty_connections_.erase(connection) == 0) return;
  CHECK(read("MOCK UNFIRED", connection) == "");  // NOLINT(readability-container-size-empty): a failure shows the fault
}

TestProject::~TestProject() {  // NOLINT(bugprone-exception-escape): CHECK catches what its expression throws
  while (!faulty_connections_.empty() && std::uncaught_exceptions() == 0)
    check_faults_fired(std::string{*faulty_connections_.begin()});
}

std::string TestProject::read(const std::string& query, const std::string& connection) {
  return text_of(session(connection), query);
}

std::string TestProject::scratch_tables() {
  const std::string schema =
      resolve_connection(load_project(folder_.path(), {}, installed_model_options), "main").schema;
  std::vector<std::string> names;
  for (const Table& table : session().list_tables({.schema = schema})) {
    if (is_scratch_name(table.name)) names.push_back(table.name);
  }
  return join(names, " ");
}

}  // namespace sluice::testing
