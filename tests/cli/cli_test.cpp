#include "core/cli/cli.hpp"

#include <sstream>

#include <catch2/generators/catch_generators.hpp>

#include "tests/plugin-api/kit/shell.hpp"
#include "tests/support/events.hpp"
#include "tests/support/other_run.hpp"
#include "tests/support/paths.hpp"

namespace sluice::testing {

TEST_CASE("the minimal example loads 32 batches on either connection") {
  const std::string target = GENERATE("local", "mock");
  const TempDir copy;
  const auto example = source_dir() / "config/minimal";
  std::filesystem::copy(example / "sluice.toml", copy.path());
  std::filesystem::copy(example / "models", copy.path() / "models");
  const Outcome outcome = Process{copy,
                                  "run --select m --full-refresh --event-time-start 1998-07-01 --event-time-end "
                                  "1998-08-02 --format json --target " +
                                      target}
                              .wait();
  INFO(outcome.all());
  REQUIRE(outcome.exit == 0);
  const nlohmann::json model = outcome.json().at("models").at(0);
  CHECK(model.at("batches").size() == 32);
  CHECK(model.at("rows") == 3200);
}

TEST_CASE("plan shows batches, mode, reasons and SQL, and writes nothing") {
  Events events{embedded("snowflake"), 3};
  events.succeed("run" + events.now);
  events.sql("MOCK RESET");
  const nlohmann::json plan =
      events.succeed("plan --sql --format json --event-time-start 2024-01-01" + events.now).json().at("models").at(0);
  CHECK(plan.at("mode") == "staged");
  CHECK(plan.at("workers") == 3);
  CHECK(plan.at("reasons").at(0) == "DELETE locks the whole table");
  const nlohmann::json& batch = plan.at("batches").at(1);
  CHECK(batch.at("id") == "20240102");
  CHECK(batch.at("start") == "2024-01-02T00:00:00Z");
  CHECK(batch.at("end") == "2024-01-03T00:00:00Z");
  CHECK(std::ssize(events.session().fetch("MOCK LOG")) ==
        statements_at(events, "read") + statements_at(events, "connect"));
  CHECK(events.session().fetch(batch.at("sql")).size() == 10);
}

TEST_CASE("plan and status do not create a database") {
  const TestProject project{embedded("duckdb"), "", "timezone = 'Europe/Rome'"};
  project.model("m", daily_config() + "select now() as ts");
  const std::string range = " --event-time-start 2026-01-05 --event-time-end 2026-01-06";
  CHECK(project.succeed("plan" + range).says("Europe/Rome"));
  CHECK(project.succeed("plan --format json" + range).says("2026-01-04T23:00:00Z"));
  project.succeed("status");
  CHECK_FALSE(std::filesystem::exists(project.folder().path() / "duckdb.duckdb"));
}

TEST_CASE("a wrong command line is exit 2, with the cure, before any connection") {
  const auto [command, message] = GENERATE(table<std::string, std::string>({
      {"rnu", "did you mean `run`"},
      {"run --thread 4", "did you mean `--threads`"},
      {"run --threads 0", "from 1 to 1024"},
      {"run --mode fast", "it takes serial"},
      {"run m", "belongs to no flag"},
      {"run --select n", "did you mean `m`"},
      {"run --target mian", "did you mean `main`"},
      {"run --now 01/02/2024", "--now"},
      {"run --event-time-start 2024-01-05 --event-time-end 2024-01-03", "is not before"},
      {"retry", "no run to retry"},
  }));
  const TestProject project;
  project.model("m", "select 1 as one");
  const Outcome outcome = project.sluice(command);
  INFO(outcome.err);
  CHECK(outcome.exit == 2);
  CHECK(outcome.err.contains(message));
  CHECK_FALSE(std::filesystem::exists(project.folder().path() / "duckdb.duckdb"));
}

TEST_CASE("a path that is empty or mistyped is exit 2") {
  const auto [words, message] = GENERATE(table<std::vector<std::string>, std::string>({
      {{"run", "--project-dir", ""}, "--project-dir is empty"},
      {{"run", "--manifest", ""}, "--manifest is empty"},
      {{"advise", "--state-dir", ""}, "--state-dir is empty"},
      {{"advise", "--usage-dir", ".", "--project-dir", "no-such-folder"}, "no-such-folder is not a folder"},
  }));
  std::ostringstream out;
  CHECK(run_cli(words, {out, out}) == Exit::usage);
  CHECK(out.str().contains(message));
}

TEST_CASE("a result that cannot be written fails the command, unless its reader has left") {
  const std::string program = word(build_dir() / "bin/sluice");
  const std::string on_full_disk = shell(program + " --version >/dev/full; echo $?");
  CHECK(on_full_disk.starts_with("error: the result could not be written"));
  CHECK(on_full_disk.ends_with("\n1\n"));
  // The first loop ends once the pipe has no reader.
  CHECK(shell(formatted("{{ trap '' PIPE; while echo 2>/dev/null; do :; done; {} --version; echo $? >&2; }} | true",
                        program)) == "0\n");
}

TEST_CASE("a wrong adapter key or value is exit 2, with its line") {
  const auto [keys, message] = GENERATE(table<std::string, std::string>({
      {"adapter = 'duckdb'\npth = 'x'",
       "sluice.toml:9: unknown key `pth` for the duckdb adapter; did you mean `path`?"},
      {"adapter = 'duckbd'", "sluice.toml:8: adapter `duckbd` is not installed"},
      {"adapter = 'duckdb-mock'\nlatency_ms = -1\npath = 'x'", "sluice.toml:9: connection main: `latency_ms` must be"},
  }));
  const Outcome outcome = TestProject{keys}.sluice("run");
  INFO(outcome.err);
  CHECK(outcome.exit == 2);
  CHECK(outcome.says(message));
}

TEST_CASE("every command has help that lists its flags") {
  for (const Command& command : all_commands()) {
    std::ostringstream out;
    CHECK(run_cli({command.name, "--help"}, {out, out}) == Exit::done);
    for (const Flag& flag : command.flags) CHECK(out.str().contains("--" + flag.name));
  }
}

TEST_CASE("adapters lists each adapter's capabilities") {
  const nlohmann::json adapters = TestProject{}.succeed("adapters --format json").json().at("adapters");
  CHECK(adapters.at(0).at("name") == "duckdb");
  CHECK(adapters.at(0).at("capabilities").at("delete_lock") == "row");
  CHECK(adapters.at(0).at("capabilities").at("streaming_publish") == true);
}

TEST_CASE("adapters are listed in a project that cannot be read") {
  TestProject project;
  project.model("m", "select {{ var('unset') }}");
  const Outcome outcome = project.spawn("adapters").wait();
  CHECK(outcome.exit == 0);
  CHECK(outcome.out.contains("duckdb"));
  CHECK(outcome.err.contains("plugin_dirs are not searched"));
}

TEST_CASE("results go to stdout, logs to stderr, and timings to run_results.json") {
  Events events{embedded("snowflake"), 2};
  const Outcome outcome = events.succeed("run --mode staged --format json --log-format json" + events.now);
  CHECK(outcome.json() == events.results());
  const nlohmann::json batch = events.result_of("m").at("batches").at(0);
  CHECK(batch.at("rows") == 10);
  CHECK(batch.at("evaluate_seconds") > 0);
  CHECK(batch.at("wait_seconds") > 0);
  CHECK(batch.at("publish_seconds") > 0);

  std::set<std::string> logged;
  for (const std::string& line : split(trim(outcome.err), '\n')) {
    logged.insert(nlohmann::json::parse(line).value("batch", ""));
  }
  CHECK(logged == std::set<std::string>{"", "20240101", "20240102"});
}

TEST_CASE("the live display keeps log lines above it, and cuts its own to the terminal's width") {
  std::ostringstream stream;
  Screen screen{stream, [] { return 6; }};
  screen.show_status({"██░░░░░░"});
  screen.print("log\n");
  screen.show_status({});
  CHECK(stream.str() == "██░░░\n\r\x1b[1A\x1b[Jlog\n██░░░\n\r\x1b[1A\x1b[J");
}

TEST_CASE("a secret reaches no output, artifact or ledger") {
  ::setenv("SLUICE_SECRET_TOKEN", "correct-horse", 1);  // NOLINT(concurrency-mt-unsafe): no other thread runs yet
  Events events{embedded("duckdb"), 2};
  events.copy_with("", "id, ts, CAST(if(id < 10, '1', '{{ env_var('SLUICE_SECRET_TOKEN') }}') AS INTEGER) AS version");
  const Outcome outcome = events.sluice("run --log-level debug --vars copy=correct-horse" + events.now);
  CHECK(outcome.says("*****"));
  for (const std::string& text :
       {outcome.all(), events.succeed("plan --sql" + events.now).all(), events.folder().read("target/run_results.json"),
        events.folder().read("target/last_request.json"), events.read("SELECT * FROM analytics.sluice_ledger")}) {
    CHECK_FALSE(text.contains("correct-horse"));
  }
  CHECK(events.sluice("retry").says("give it again"));
}

TEST_CASE("a run that came to nothing leaves an unfinished one to be retried") {
  Events events{embedded("snowflake"), 4};
  events.model("v", "select 1 as one");
  events.load_then_change_source();
  events.sql("MOCK FAULT at=evaluate batch=20240102");
  REQUIRE(events.sluice("run --full-refresh --threads 1" + events.now).exit == 1);

  SECTION("turned away by a lease") {
    hold_elsewhere(events);
    CHECK(events.sluice("run" + events.now).says("`sluice retry` continues the run before it"));
    events.succeed("unlock");
  }
  SECTION("refused by the adapter") {
    events.configure("[connections.broken]\nadapter = 'duckdb'\npath = 'sluice.toml'\nschema = 'analytics'");
    CHECK(events.sluice("run --target broken" + events.now).exit == 2);
  }
  events.succeed("retry");
  CHECK(ids(events.result_of("m")) == "20240102");
  events.check_exact();
}

TEST_CASE("a run that was turned away is the one to retry if the one before it finished") {
  Events events{embedded("snowflake"), 4};
  events.load_then_change_source();
  hold_elsewhere(events);
  CHECK(events.sluice(events.restate).says("`sluice retry` does the rest"));
  events.succeed("unlock");
  events.succeed("retry");
  events.check_exact();
}

}  // namespace sluice::testing
