// Random edits to a source, each followed by a plain run, on every kind of warehouse.

#include <random>

#include "tests/plugins/standin/standin.hpp"
#include "tests/support/events.hpp"
#include "tests/support/postgres_server.hpp"

namespace sluice::testing {
namespace {

constexpr int day_count = 6;

struct Event {
  int id = 0;
  int day = 1;
  std::string time;
  std::string region;
  std::string amount;
  std::string note;

  [[nodiscard]] std::string values() const {
    return formatted("{}, TIMESTAMP '2024-01-0{} {}', {}, {}, {}", id, day, time, region, amount, note);
  }
};

class EditedSource {
 public:
  EditedSource(TestProject& project, const std::string& schema, unsigned seed)
      : project_{project}, table_{schema + ".events"}, random_{seed} {
    project.session().create_schema({.schema = schema});
    project.sql(formatted(
        "CREATE TABLE {} (id INTEGER, ts TIMESTAMP, region VARCHAR(9), amount INTEGER, note VARCHAR(9))", table_));
    // These stay, since a source whose first rows go has been purged.
    project.sql(formatted("INSERT INTO {} VALUES (-1, TIMESTAMP '2024-01-01 00:00:00', 'north', 0, '')", table_));
    for (int doubling = 0; doubling < 3; ++doubling)
      project.sql(formatted("INSERT INTO {0} SELECT * FROM {0}", table_));
    for (int id = 0; id < 10; ++id) insert(any_event());
  }

  /// Returns the days and the regions whose rows are no longer the same.
  std::pair<std::set<int>, std::set<std::string>> edit() {
    const std::vector<Event> before = events_;
    for (int edits = below(3); edits > 0; --edits) edit_once();
    std::map<std::string, std::pair<Event, int>> balance;
    for (const Event& event : before) --balance.try_emplace(event.values(), event, 0).first->second.second;
    for (const Event& event : events_) ++balance.try_emplace(event.values(), event, 0).first->second.second;
    std::pair<std::set<int>, std::set<std::string>> touched;
    for (const auto& [event, count] : balance | std::views::values) {
      if (count == 0) continue;
      touched.first.insert(event.day);
      touched.second.insert(event.region);
    }
    return touched;
  }

 private:
  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }
  std::string one_of(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }

  Event any_event() {
    return {next_id_++,
            1 + below(day_count),
            one_of({"00:00:00", "12:00:00", "23:59:59.999999"}),
            one_of({"'north'", "'south'", "'west'", "NULL"}),
            one_of({"0", "NULL", "-1", "7"}),
            one_of({"''", "NULL", "'a'", "'A'", "'a '"})};
  }

  void insert(const Event& event) {
    project_.sql(formatted("INSERT INTO {} VALUES ({})", table_, event.values()));
    events_.push_back(event);
  }

  void remove(int id) {
    project_.sql(formatted("DELETE FROM {} WHERE id = {}", table_, id));
    std::erase_if(events_, [&](const Event& event) { return event.id == id; });
  }

  void edit_once() {
    Event first = events_[below(events_.size())];
    Event second = events_[below(events_.size())];
    const Event fresh = any_event();
    switch (below(8)) {
      case 0: return insert(fresh);
      case 1: return insert(first);
      case 2: return events_.size() > 6 ? remove(first.id) : insert(fresh);
      case 3: first.day = fresh.day; break;
      case 4: first.region = fresh.region; break;
      case 5: first.note = fresh.note; break;
      case 6: first.amount = fresh.amount; break;
      default:
        std::swap(first.amount, second.amount);
        remove(second.id);
        insert(second);
    }
    remove(first.id);
    insert(first);
  }

  TestProject& project_;
  std::string table_;
  std::mt19937 random_;
  std::vector<Event> events_;
  int next_id_ = 0;
};

std::string day_ids(const std::set<int>& days) {
  return join(days, " ", [](int day) { return formatted("2024010{}", day); });
}

std::set<std::string> partition_ids(const nlohmann::json& model) {
  std::set<std::string> found;
  for (const nlohmann::json& batch : model.at("batches")) found.insert(batch.at("id").get<std::string>());
  return found;
}

void add_models(const TestProject& project) {
  const std::string source = "{{ source('raw', 'events') }}";
  project.model("staged", "{{ config(event_time='ts') }} select id, ts, region, amount, note from " + source);
  project.model("daily", daily_config() + "select * from {{ ref('staged') }}");
  project.model("child", daily_config() + "select * from {{ ref('daily') }}");
  project.model("stored", "{{ config(materialized='table', event_time='ts') }} select * from " + source);
  project.model("from_table", daily_config() + "select * from {{ ref('stored') }}");
  project.model("next_day", daily_config("reads={'events': '1 day'}, on_stray_rows='ignore'") +
                                "select id, ts + interval '1' day as ts, amount from " + source);
  project.model("regions",
                "{{ config(materialized='incremental', incremental_strategy='partition', partition_key='region') }} "
                "select * from " +
                    source);
}

void check_random_edits(TestProject& project, const std::string& raw, const std::string& schema, int rounds) {
  project.configure(formatted(
      "[sources.raw.events]\nschema = '{}'\nevent_time = 'ts'\npartition_key = 'region'\nchanges = 'checksum'\n"
      "[recipes.copied]\nsource = 'raw.events'\n",
      raw));
  EditedSource source{project, raw, 16};
  add_models(project);
  const std::string run = formatted("run --now 2024-01-0{}", day_count + 1);
  const auto rows_of = [&](const std::string& table) {
    std::multiset<Row> rows;
    for (const Row& row : project.connect()->fetch("SELECT * FROM " + table)) rows.insert(row);
    return rows;
  };
  project.succeed(run);

  for (int round = 0; round < rounds; ++round) {
    // A window that gave no rows from some is checked once more.
    project.succeed(run + " --select next_day");
    const auto [days, regions] = source.edit();
    CAPTURE(round, day_ids(days), regions);
    project.succeed(run);
    for (const char* model : {"daily", "child", "from_table", "regions", "copied"}) {
      CAPTURE(model);
      REQUIRE(rows_of(formatted("{}.{}", schema, model)) == rows_of(raw + ".events"));
    }
    for (const char* model : {"daily", "child", "from_table"}) CHECK(ids(project.result_of(model)) == day_ids(days));
    for (const char* model : {"regions", "copied"}) CHECK(partition_ids(project.result_of(model)) == regions);
    std::set<int> readers = days;
    for (const int day : days) readers.insert(std::min(day + 1, day_count));
    CHECK(ids(project.result_of("next_day")) == day_ids(readers));
  }

  const auto kept_up = rows_of(schema + ".next_day");
  project.succeed(run + " --select next_day --full-refresh");
  CHECK(rows_of(schema + ".next_day") == kept_up);
}

}  // namespace

TEST_CASE("after any edits a plain run loads just the batches that they reach, and equals a rebuild") {
  const std::string warehouse = GENERATE("duckdb", "mock", "postgres", "snowflake", "teradata");
  CAPTURE(warehouse);
  if (warehouse == "snowflake" || warehouse == "teradata") {
    const StandIn server{warehouse};
    TestProject project{server.connection()};
    return check_random_edits(project, server.schema(), server.schema(), 8);
  }
  TestProject project{warehouse == "postgres" ? PostgresServer::instance().create_database().keys()
                                              : embedded(warehouse == "mock" ? "snowflake" : warehouse)};
  check_random_edits(project, "raw", "analytics", 25);
}

}  // namespace sluice::testing
