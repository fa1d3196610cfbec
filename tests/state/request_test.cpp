// What was begun stays owed, and any folder can finish it.

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

nlohmann::json unfinished(const Events& events) { return events.succeed("status --format json").json().at("requests"); }

TEST_CASE("a failed lookback stays due after the lookback has moved on") {
  Events events{embedded("none")};
  events.succeed("run --now 2024-01-04");
  events.sql("UPDATE raw.events SET version = 2 WHERE ts::date = '2024-01-02'");
  // It is tried with the other batch, and then alone.
  events.sql("MOCK FAULT at=evaluate batch=20240102 times=2");
  CHECK(events.sluice("run --now 2024-01-04").exit == 1);
  CHECK(days_in(events.status_of("m").at("owed")) == "0102-0103");
  CHECK(events.succeed("plan --format json" + events.now).json().at("models").at(0).at("batches").at(0).at("why") ==
        "owed");
  events.succeed("run" + events.now);
  events.check_exact();
  CHECK(unfinished(events).empty());
}

TEST_CASE("retry in a fresh folder finishes a killed request, and does only what it left") {
  const std::string flags = GENERATE(" --event-time-start 2024-01-01", " --full-refresh");
  Events events{embedded(GENERATE("snowflake", "teradata")), 4};
  events.copy_with("", "id, ts, version * {{ var('factor') }} as version");
  events.succeed("run --vars factor=0" + events.now);
  events.kill_at("at=evaluate batch=20240103 action=kill", "run --threads 1 --vars factor=1" + flags + events.now);
  events.forget_last_run();
  CHECK(events.succeed("status --vars factor=1").says(flags));

  events.succeed("retry");
  CHECK(ids(events.result_of("m")) == "20240103 20240104");
  CHECK(events.succeed("retry").says("Nothing to retry"));
  events.copy_with("");
  CHECK(events.versions() == "1,40");
  CHECK(events.scratch_tables().empty());
}

TEST_CASE("a plain run takes up what a dead restatement owed, and says that the request is unfinished") {
  Events events{embedded("none")};
  events.load_then_change_source();
  events.kill_at("at=evaluate batch=20240103 action=kill", events.restate + " --threads 1");
  CHECK(events.succeed("run" + events.now).says("was not finished"));
  events.check_exact();
  events.succeed("retry");
  CHECK_FALSE(events.succeed("run" + events.now).says("was not finished"));
}

TEST_CASE("retry --abandon gives up one request, and nothing that it left stays due") {
  Events events{embedded("none")};
  events.load_then_change_source();
  events.kill_at("at=evaluate action=kill", "run --event-time-start 2024-01-01 --event-time-end 2024-01-03");
  events.kill_at("at=evaluate action=kill", "run --event-time-start 2024-01-04 --event-time-end 2024-01-05");
  events.forget_last_run();
  const nlohmann::json requests = unfinished(events);
  REQUIRE(requests.size() == 2);
  CHECK(events.sluice("retry --abandon").says("choose one with --request"));
  CHECK(events.sluice("retry --request nothing").exit == 2);

  events.succeed("retry --abandon --request " + requests.at(0).at("id").get<std::string>().substr(0, 8));
  CHECK(days_in(events.status_of("m").at("owed")) == "0104-0105");
  events.succeed("retry");
  CHECK(events.versions() == "1,70 2,10");
  CHECK(events.sluice("retry --abandon").says("none to give up"));
}

TEST_CASE("a failed post-hook is run by the next run, once") {
  Events events;
  events.copy_with("end='2024-01-03', post_hook='insert into raw.log values (1)'");
  CHECK(events.sluice("run" + events.now).exit == 1);
  CHECK(events.status_of("m").at("owes_post_hooks") == true);
  CHECK(events.sluice("run" + events.now).exit == 1);
  events.sql("CREATE TABLE raw.log (n INTEGER)");
  events.succeed("run" + events.now);
  events.succeed("run" + events.now);
  events.succeed("retry");
  CHECK(events.read("SELECT count(*) FROM raw.log") == "1");
}

TEST_CASE("a first batch that failed is still the first") {
  Events events{embedded("none"), 2};
  events.copy_with("", "id, ts, {% if is_incremental() %} 2 {% else %} 1 {% endif %} as version");
  events.sql("MOCK FAULT at=evaluate batch=20240101");
  CHECK(events.sluice("run" + events.now).exit == 1);
  events.succeed(GENERATE(true, false) ? "retry" : "run" + events.now);
  CHECK(events.versions() == "1,10 2,10");
}

TEST_CASE("a late retry does not append again, whatever has run or been compacted since") {
  Events events{embedded("none")};
  events.model("m",
               "{{ config(materialized='incremental', incremental_strategy='append', on_edit='forward') }} "
               "select {{ var('v', 9) }} as version");
  events.succeed("run --vars v=0");
  events.kill_at("at=commit action=kill_after", "run --vars v=1");
  const std::string request = events.folder().read("target/last_request.json");
  const bool finished_elsewhere = GENERATE(false, true);
  if (finished_elsewhere) events.succeed("retry");
  for (int run = 0; run < 170; ++run) events.succeed("run --vars v=2");
  CHECK(
      events.read("SELECT count(*) < 400, count(*) FILTER (entry_kind = 'checkpoint') FROM analytics.sluice_ledger") ==
      "true,1");

  events.folder().write("target/last_request.json", request);
  CHECK(events.sluice("retry").exit == (finished_elsewhere ? 1 : 0));
  CHECK(events.versions() == "0,1 1,1 2,170");
}

TEST_CASE("a failed swap is never taken for a finished one") {
  Events events{embedded("snowflake")};
  events.load_then_change_source();
  events.sql("MOCK FAULT at=define sql=REPLACE times=2");
  CHECK(events.sluice("run --full-refresh" + events.now).exit == 1);
  CHECK(events.sluice("run" + events.now).says("`sluice retry --abandon` would give it up"));
  SECTION("when it is given up") {
    events.succeed("retry --abandon --request " + unfinished(events).at(0).at("id").get<std::string>());
  }
  SECTION("when its build is dropped") { events.sql("DROP TABLE analytics." + events.scratch_tables()); }
  events.succeed("run" + events.now);
  events.check_exact();
}

TEST_CASE("a build that is dropped just before its swap is not recorded as swapped") {
  Events events{embedded("none"), 1};
  events.load_then_change_source();
  events.sql("MOCK FAULT at=commit skip=1 action=stall_after");
  auto rebuild = events.start("run --full-refresh" + events.now);
  events.sql("MOCK WAIT STALLED 1");
  events.sql("DROP TABLE analytics." + events.scratch_tables());
  events.sql("MOCK RELEASE");
  CHECK(rebuild.get().says("is gone"));
  events.succeed("retry");
  events.check_exact();
}

TEST_CASE("a project whose folder cannot be written runs, and is retried") {
  Events events{embedded("none")};
  events.folder().write("target", "a file where the folder should be");
  events.sql("MOCK FAULT at=evaluate batch=20240102");
  CHECK(events.sluice("run" + events.now).exit == 1);
  CHECK(events.succeed("retry").says("cannot write"));
  events.check_exact();
}

TEST_CASE("runs that start at once in one folder never find its last request damaged") {
  Events events{embedded("none"), 1};
  events.succeed("run" + events.now);
  std::vector<std::future<int>> runs;
  for (const std::string flags : {"", " --select m", " --select m --threads 2 --fail-fast"}) {
    runs.push_back(std::async(std::launch::async, [&events, flags] {
      int worst = 0;
      for (int run = 0; run < 15; ++run)
        worst = std::max(worst, events.sluice("run --wait 1m" + flags + events.now).exit);
      return worst;
    }));
  }
  for (auto& run : runs) CHECK(run.get() == 0);
  events.check_exact();
}

}  // namespace
}  // namespace sluice::testing
