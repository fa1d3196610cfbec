// What a day's run costs on Snowflake, where each statement and each login takes time.

#include "tests/plugins/standin/loads.hpp"

namespace sluice::testing {
namespace {

struct Counts {
  std::size_t statements;
  std::size_t logins;
};

/// Each model copies the one before it, and the first copies the source.
void add_chain(const Loads& project, const std::string& name, const std::vector<std::string>& kinds) {
  const std::map<std::string, std::string> configs{
      {"view", "materialized='view'"},
      {"table", "materialized='table'"},
      {"microbatch",
       "materialized='incremental', incremental_strategy='microbatch', batch_size='day', begin='2024-03-09'"},
      {"merge", "materialized='incremental', incremental_strategy='merge', unique_key='id'"}};
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    project.model(
        formatted("{}_{}", name, i),
        formatted("{{{{ config({}, event_time='ts') }}}} select id, ts, edition from {{{{ {} }}}}",
                  configs.at(kinds[i]), i == 0 ? "source('raw', 'events')" : formatted("ref('{}_{}')", name, i - 1)));
  }
}

/// Of the second run, which redoes two days.
Counts count_second_run(const std::vector<std::string>& kinds, int chains = 1, int threads = 1) {
  Loads project{"snowflake"};
  for (int chain = 0; chain < chains; ++chain) add_chain(project, formatted("c{}", chain), kinds);
  const std::string run = formatted("run --exclude m --now 2024-03-11T12:00 --threads {}", threads);
  project.succeed(run);
  project.sql(formatted("UPDATE {} SET edition = 2 WHERE id > 1", project.table("events")));
  project.forget();
  project.succeed(run);
  const Counts counts{project.statements().size(), project.logins("uid").size()};
  for (int chain = 0; chain < chains; ++chain) {
    const std::string last = project.table(formatted("c{}_{}", chain, kinds.size() - 1));
    CHECK(project.read("SELECT id, edition FROM " + last + " ORDER BY id") == "0,1 1,1 2,2 3,2 4,2 5,2");
  }
  return counts;
}

}  // namespace

TEST_CASE("snowflake: each kind of model costs a known number of statements, and no login") {
  const auto [kind, alone, more] = GENERATE(table<std::string, std::size_t, std::size_t>(
      {{"view", 7, 1}, {"table", 28, 2}, {"microbatch", 37, 11}, {"merge", 41, 15}}));
  CAPTURE(kind);
  const Counts one = count_second_run({kind});
  const Counts two = count_second_run({kind, kind});
  CHECK(one.statements == alone);
  CHECK(two.statements - one.statements == more);
  CHECK(one.logins == (kind == "view" ? 1 : 2));
  CHECK(two.logins == one.logins);
}

TEST_CASE("snowflake: a day's run of 200 models on 8 threads takes at most 750 statements and 30 logins") {
  const Counts counts = count_second_run(
      {"view", "microbatch", "view", "table", "view", "microbatch", "view", "table", "view", "table"}, 20, 8);
  CHECK(counts.statements <= 750);
  CHECK(counts.logins <= 30);
}

TEST_CASE("snowflake: an account whose reads are consistent needs no login to see a commit") {
  Loads project{"snowflake"};
  project.answer("READ_CONSISTENCY_MODE", "SELECT 'READ_CONSISTENCY_MODE', 'GLOBAL'");
  project.succeed("run --threads 1");
  CHECK(project.logins("uid").size() == 2);  // One is the test's own.
  CHECK(project.rows() == Loads::all_of_edition(1));
}

}  // namespace sluice::testing
