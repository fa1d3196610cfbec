#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <tools.hpp>

#include "tests/plugin-api/kit/shell.hpp"
#include "tests/support/sessions.hpp"
#include "tests/support/test_project.hpp"

namespace sluice::testing {
namespace {

TEST_CASE("every adapter exports one symbol") {
  const std::vector<std::string> adapters = installed_adapters({plugin_dir()});
  REQUIRE(adapters.size() >= 2);
  for (const std::string& name : adapters) {
    const auto file = plugin_dir() / formatted("libsluice_{}.so", name);
    CHECK(shell(formatted("{} -D --defined-only --format=just-symbols {}", word(tools::nm), word(file))) ==
          "sluice_adapter_entry\n");
  }
}

TEST_CASE("a C adapter works whether its structs are shorter or longer than ours") {
  const bool older = GENERATE(true, false);
  const Plugin plugin = Plugin::load(older ? "older" : "newer", {build_dir() / "tests/plain"});
  const auto session = plugin.connect({{{"schema", "s"}, {"polite", "true"}}});

  CHECK(session->capabilities().delete_lock == Lock::row);
  CHECK(session->capabilities().max_sessions == (older ? 0 : 7));
  CHECK(text_of(*session, "greet") == "good day,NULL");

  const std::vector<Column> columns = session->describe_query("any");
  REQUIRE(join(column_names(columns), " ") == "id day note");
  CHECK(columns[2].kind == TypeKind::text);
  CHECK(columns[0].length == (older ? 0 : 32));

  const Error error = error_of([&] { session->fetch("fail"); });
  CHECK(error.kind == ErrorKind::lock);
  CHECK(error.native_code == 42);
  CHECK(error.statement == (older ? "" : "the statement"));

  if (older) {
    CHECK(error_of([&] { session->end_rehearsal(); }).kind == ErrorKind::unsupported);
  } else {
    CHECK_NOTHROW(session->end_rehearsal());
  }
}

TEST_CASE("an adapter from before shared commits and streams runs what would use them, and conforms") {
  TestProject project{"adapter = 'shortened'\npath = 'old.duckdb'\nthreads = 2",
                      "[sources.raw.events]\nevent_time = 'ts'\npartition_key = 'kind'\n"
                      "[recipes.copied]\nsource = 'raw.events'\nsteps = [{ filter = 'n >= 0' }]"};
  project.folder().write("sluice.toml",
                         replace_all(project.folder().read("sluice.toml"), "plugin_dirs = [",
                                     formatted("plugin_dirs = ['{}', ", (build_dir() / "tests/plain").string())));
  project.sql(
      "CREATE SCHEMA raw; CREATE TABLE raw.events AS "
      "SELECT n, n % 3 AS kind, TIMESTAMP '2024-01-01' + to_hours(n) AS ts FROM range(96) t(n)");
  project.model(
      "hourly",
      "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='ts', "
      "batch_size='hour', begin='2024-01-01', end='2024-01-05') }} select * from {{ source('raw', 'events') }}");
  REQUIRE(project.succeed("plan").says("share a commit"));
  project.succeed("run");
  for (const std::string table : {"hourly", "copied"}) {
    CHECK(project.read("SELECT count(*), count(DISTINCT n) FROM analytics." + table) == "96,96");
  }
  CHECK(project.read("SELECT count(*), count(DISTINCT commit_sequence), sum(row_total) FROM analytics.sluice_ledger "
                     "WHERE model_name = 'hourly' AND entry_kind IN ('done', 'open')") == "96,96,96");

  const Outcome conformance = project.succeed("conform --only parts stream");
  CHECK(conformance.says("the adapter takes one part at a time"));
  CHECK(conformance.says("streaming_publish is false"));
}

}  // namespace
}  // namespace sluice::testing
