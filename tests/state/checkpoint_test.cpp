// What a run reads of the ledger grows neither with the project's age nor with its other models.

#include "core/ledger/journal.hpp"
#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

TEST_CASE("a reader that sat out its parent's checkpoints loads only what it has missed") {
  Events events{embedded("duckdb"), 4};
  const std::string hourly = daily_config("batch_size='hour'");
  events.copy_with("batch_size='hour'");
  events.model("busy", hourly + "select * from {{ ref('m') }}");
  events.model("idle", hourly + "select * from {{ ref('m') }}");
  const auto at = [](int hour) { return formatted(" --now 2024-01-{:02}T{:02}:00", 1 + (hour / 24), hour % 24); };
  for (int hour = 1; hour <= 90; ++hour) {
    events.succeed((hour <= 12 ? "run" : "run --exclude idle") + at(hour));
    if (hour > 24) REQUIRE(events.result_of("busy").at("batches").size() <= 5);
  }
  CHECK(events.read("SELECT count(*) FROM analytics.sluice_ledger WHERE entry_kind = 'checkpoint'") == "2");
  events.succeed("run --select idle" + at(90));
  CHECK(events.result_of("idle").at("batches").at(0).at("id") == "20240101T11");  // The parent's lookback redid it.
  CHECK(events.read("FROM analytics.idle ORDER BY id") == events.read("FROM raw.events WHERE id < 38 ORDER BY id"));
}

TEST_CASE("a run reads the entries of its own models and their parents, and no others") {
  Events events{embedded("snowflake")};
  events.model("child", daily_config() + "select * from {{ ref('m') }}");
  events.model("grandchild", daily_config() + "select * from {{ ref('child') }}");
  events.model("other", daily_config() + "select * from {{ source('raw', 'events') }}");
  events.succeed("run" + events.now);
  events.sql("MOCK RESET");
  events.succeed("run --select grandchild" + events.now);
  std::vector<std::string> asked;
  for (const Row& row : events.session().fetch("MOCK LOG")) {
    const std::string sql = row.back().value_or("");
    if (sql.starts_with("SELECT") && sql.contains("sluice_ledger")) asked.push_back(sql.substr(sql.find(" WHERE ")));
  }
  const std::string place = "test\nanalytics";
  CHECK(asked == std::vector<std::string>{
                     formatted(" WHERE model_name IN ('child', 'grandchild', '{}', '{}', 'sluice_requests', '{}')",
                               outcome_key("grandchild"), reminders_key(place), runs_key(place)),
                     " WHERE model_name IN ('sluice_requests', 'grandchild')"});
}

}  // namespace
}  // namespace sluice::testing
