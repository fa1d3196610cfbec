// Many quick batches share commits, and each is still loaded exactly once.

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

constexpr int days = 80;

void check_each_batch_has_its_rows(const Events& events) {
  const nlohmann::json batches = events.result_of("m").at("batches");
  CHECK(batches.size() == days);
  CHECK(std::ranges::all_of(batches, [](const nlohmann::json& batch) { return batch.at("rows") == 10; }));
}

}  // namespace

TEST_CASE("quick batches share commits, but keep their own queries and ledger entries") {
  Events events{embedded("none"), days};
  events.load_then_change_source();
  CHECK(events.succeed("plan --event-time-start 2024-01-01" + events.now).says("share a commit"));
  events.sql("MOCK RESET");
  events.succeed(events.restate + " --threads 2");

  CHECK(statements_at(events, "commit") < days);
  CHECK(statements_at(events, "evaluate") == days);
  check_each_batch_has_its_rows(events);
  CHECK(events.read("SELECT count(*), sum(row_total) FROM analytics.sluice_ledger WHERE row_total > 0") == "160,1600");
  events.check_exact();
}

TEST_CASE("batches that must go in order, or be audited, commit alone") {
  Events events{embedded("none"), days};
  events.configure("[models.m]\n" + GENERATE(as<std::string>{}, "concurrent_batches = false", "mode = 'serial'",
                                             "audits.not_null = ['id']"));
  events.sql("MOCK RESET");
  events.succeed("run" + events.now);
  CHECK(statements_at(events, "commit") == days);
  events.check_exact();
}

TEST_CASE("a slow batch ends the transaction that it shares") {
  Events events{embedded("none"), days};
  events.sql("MOCK FAULT at=evaluate batch=20240105 action=stall_after hold_ms=300");
  events.succeed("run --threads 1" + events.now);

  const Rows log = events.session().fetch("MOCK LOG");
  const auto slow =
      std::ranges::find_if(log, [](const Row& row) { return row[1] == "evaluate" && row[2] == "20240105"; });
  REQUIRE(slow != log.end());
  CHECK(std::next(slow)->at(1) == "record");
  events.check_exact();
}

TEST_CASE("a passing fault at any step of a shared commit is retried to exact rows") {
  Events events{embedded("none"), days};
  events.succeed("run" + events.now);
  for (const std::string step : {"begin", "evaluate", "record", "fence", "commit"}) {
    for (const std::string action : {"kind=lock", "action=lose_reply"}) {
      CAPTURE(step, action);
      // Into an empty table nothing is deleted, so a batch that was applied twice would show.
      events.sql("DROP TABLE analytics.m");
      events.sql("MOCK RESET");
      // One commit clears the ledger, and the first batch has another to itself.
      events.sql(formatted("MOCK FAULT at={} skip=2 {}", step, action));
      events.succeed("run --threads 1" + events.now);
      CHECK(events.session().fetch("MOCK STATS").at(0).at(2) == "1");
      check_each_batch_has_its_rows(events);
      events.check_exact();
    }
  }
}

TEST_CASE("a batch that fails does not take the others of its transaction with it") {
  Events events{embedded("none"), days};
  events.load_then_change_source();
  events.sql("MOCK FAULT at=evaluate batch=20240210 times=always");
  CHECK(events.sluice(events.restate + GENERATE(" --threads 1", " --threads 3")).exit == 1);
  CHECK(ids(events.result_of("m"), "error") == "20240210");
  CHECK(events.versions() == "1,10 2,790");

  events.sql("MOCK RESET");
  events.succeed("retry");
  CHECK(ids(events.result_of("m")) == "20240210");
  events.check_exact();
}

TEST_CASE("a model whose batches turn bad still stops early") {
  Events events{embedded("none"), days};
  events.sql("MOCK FAULT at=evaluate skip=10 times=always");
  CHECK(events.sluice("run --threads 2" + events.now).says("every batch tried fails in the same way"));
  events.sql("MOCK RESET");
  events.succeed("retry");
  events.check_exact();
}

TEST_CASE("batches whose commit may be in flight are not done anew when its retry fails") {
  Events events{embedded("snowflake"), days};
  events.sql("MOCK FAULT at=commit skip=1 action=in_flight");
  events.sql("MOCK FAULT at=begin skip=2");
  auto run = events.start("run --threads 1" + events.now);
  events.sql("MOCK WAIT QUEUED 1");
  events.sql("MOCK RELEASE");
  CHECK(run.get().exit == 1);
  CHECK(events.read("SELECT count(*) - count(DISTINCT id) FROM analytics.m") == "0");
  // The commit holds as many of the offered batches as its time allowed, and the others are still due.
  events.succeed("retry");
  events.check_exact();
}

}  // namespace sluice::testing
