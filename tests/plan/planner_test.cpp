#include "core/plan/planner.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <sluice/sdk/text.hpp>

#include "core/plan/findings.hpp"
#include "core/plan/schema_change.hpp"
#include "core/time/spelling.hpp"
#include "tests/support/property.hpp"

namespace sluice::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

/// One daily model from 2024-01-01, whose ledger grows as its plans are carried out.
struct Planning {
  Project project;
  Model model;
  Request request{.id = "new", .threads = 8};
  Table table{.kind = TableKind::table};
  Capabilities declared{.microbatch_concurrency = true, .delete_lock = Lock::row, .insert_lock = Lock::none};
  CapabilityOverrides overrides;
  bool empty = false;
  History history;

  explicit Planning(const std::string& zone = "UTC", const std::string& begin = "2024-01-01") {
    project.zone = Zone::named(zone);
    model.name = "m";
    model.event_time = {"ts"};
    model.materialized = Materialization::incremental;
    model.strategy = Strategy::microbatch;
    model.batching = {.size = {1, Unit::day}, .begin = at(begin)};
  }

  [[nodiscard]] Instant at(const std::string& text) const { return parse_instant(text, project.zone); }

  ModelPlan plan(const std::string& now = "2024-01-09") {
    request.now = at(now);
    const ModelFacts facts{.project = project,
                           .model = model,
                           .table = table,
                           .history = history,
                           .declared = declared,
                           .overrides = overrides};
    return complete_plan(plan_work(facts, request), facts, request, {.is_empty_in_range = empty});
  }

  /// Plans, records every batch as loaded, and gives the months and days of their ids.
  std::string run(const std::string& now) {
    const std::vector<Batch> batches = plan(now).batches;
    for (const Batch& batch : batches) {
      history.apply(Publication{.window = batch.window.instants, .load = {.closed = batch.closed}},
                    {.epoch = history.newest + 1});
    }
    return join(batches, " ", [](const Batch& batch) { return batch.id.substr(4); });
  }
};

}  // namespace

TEST_CASE("an outage longer than the lookback leaves no hole") {
  Planning planning;
  CHECK(planning.run("2024-01-03 12:00") == "0101 0102 0103");
  CHECK(planning.run("2024-01-07 12:00") == "0103 0104 0105 0106 0107");
}

TEST_CASE("the lookback is counted before the open window") {
  Planning planning;
  planning.model.batching->lookback = 3;
  planning.run("2024-10-01 08:00");
  CHECK(planning.run("2024-10-01 09:00") == "0928 0929 0930 1001");
}

TEST_CASE("the open window is replaced each time, and once more after it closes") {
  Planning planning;
  planning.model.batching->lookback = 0;
  planning.run("2024-01-02 10:00");
  CHECK(planning.run("2024-01-02 10:15") == "0102");
  CHECK(planning.run("2024-01-03 00:15") == "0102 0103");
  CHECK(planning.run("2024-01-03 00:30") == "0103");
}

TEST_CASE("a model that has ended has nothing to do") {
  Planning planning;
  planning.model.batching->end = planning.at("2024-01-05");
  planning.model.batching->lookback = 2;
  CHECK(planning.run("2025-01-05") == "0101 0102 0103 0104");
  CHECK(planning.plan("2025-01-05").destination == Destination::nowhere);
}

TEST_CASE("a range is rounded outwards, and kept within begin and end") {
  Planning planning;
  planning.request.event_time_start = planning.at("2023-12-01");
  planning.request.event_time_end = planning.at("2024-01-03");
  CHECK(planning.run("2025-01-01") == "0101 0102");

  planning.request.event_time_start = planning.at("2024-01-01 06:00");
  planning.request.event_time_end = planning.at("2024-01-02 12:00");
  const std::vector<Batch> batches = planning.plan("2025-01-01").batches;
  REQUIRE(batches.size() == 2);
  CHECK(batches[0].closed);
  CHECK_FALSE(batches[1].closed);
}

TEST_CASE("windows follow the project's calendar") {
  Planning tokyo{"Asia/Tokyo", "2026-01-01"};
  tokyo.model.batching->lookback = 8;
  tokyo.run("2026-01-15 07:00");
  const ModelPlan plan = tokyo.plan("2026-01-15 08:00");
  CHECK(plan.batches.size() == 9);
  CHECK(plan.ranges.at(0).instants == Interval{tokyo.at("2026-01-06T15:00Z"), tokyo.at("2026-01-15T15:00Z")});
}

TEST_CASE("batches_per_query joins only neighbours") {
  Planning planning;
  planning.model.batching->batches_per_query = 30;
  CHECK(planning.plan("2024-03-31").batches.size() == 90);
  CHECK(planning.plan("2024-03-31").jobs.size() == 3);
  planning.history.apply(Publication{.window = {planning.at("2024-01-11"), planning.at("2024-01-12")}}, {});
  CHECK(planning.plan("2024-03-31").jobs.at(0).batch_count == 10);
}

TEST_CASE("too many batches are refused, with the cure") {
  Planning planning;
  planning.model.batching->size = {1, Unit::minute};
  CHECK_THROWS_WITH(planning.plan("2030-01-01"), ContainsSubstring("over 1000000 batches"));
}

TEST_CASE("the mode follows from the locks") {
  const auto [deleting, inserting, empty, mode] = GENERATE(table<Lock, Lock, bool, Mode>({
      {Lock::row, Lock::none, false, Mode::concurrent},
      {Lock::partition, Lock::partition, false, Mode::concurrent},
      {Lock::table, Lock::none, false, Mode::staged},
      {Lock::table, Lock::none, true, Mode::insert_only},
      {Lock::table, Lock::table, true, Mode::staged},
      {Lock::row, Lock::table, false, Mode::staged},
      {Lock::unknown, Lock::none, false, Mode::staged},
  }));
  Planning planning;
  planning.declared.delete_lock = deleting;
  planning.declared.insert_lock = inserting;
  planning.empty = empty;
  CHECK(planning.plan().mode == mode);
  CHECK(planning.plan().workers == 8);
}

TEST_CASE("each cause of serial mode is given as the reason") {
  Planning planning;
  std::string reason;
  SECTION("reads itself") { planning.model.reads_itself = true, reason = "reads itself"; }
  SECTION("the adapter") { planning.declared.microbatch_concurrency = false, reason = "microbatch_concurrency"; }
  SECTION("the model") { planning.model.concurrent_batches = false, reason = "concurrent_batches"; }
  SECTION("one thread") { planning.request.threads = 1, reason = "one thread"; }
  SECTION("one batch") { planning.model.batching->size.unit = Unit::year, reason = "one query"; }
  CHECK(planning.plan().mode == Mode::serial);
  CHECK_THAT(planning.plan().reasons.at(0), ContainsSubstring(reason));
}

TEST_CASE("a table refines the adapter's locks, and an override beats both") {
  Planning planning;
  planning.declared.delete_lock = Lock::table;
  planning.model.cluster_by = {"ts"};
  CHECK_THAT(join(planning.plan().reasons, " "), ContainsSubstring("clustering does not narrow the lock"));

  planning.table.hybrid = true;
  CHECK(planning.plan().mode == Mode::concurrent);
  planning.overrides.delete_lock = Lock::table;
  CHECK(planning.plan().mode == Mode::staged);
}

TEST_CASE("partition locks count only when a batch is one partition") {
  Planning planning;
  planning.table = {.kind = TableKind::table, .delete_lock = Lock::partition, .day_partition_column = "TS"};
  CHECK(planning.plan().mode == Mode::concurrent);
  planning.model.batching->size.unit = Unit::hour;
  CHECK(planning.plan().mode == Mode::staged);
}

TEST_CASE("a type fits only where none of its values would change") {
  const auto text = [](std::int64_t length) { return Column{.kind = TypeKind::text, .length = length}; };
  CHECK(fits(text(17), text(20)));
  CHECK(fits(text(8000), text(Column::unlimited)));
  CHECK_FALSE(fits(text(Column::unlimited), text(8000)));

  const auto decimal = [](int digits, int scale) {
    return Column{.kind = TypeKind::decimal, .length = digits, .scale = scale};
  };
  const Column bigint{.kind = TypeKind::integer, .length = 64};
  CHECK(fits(bigint, decimal(19, 0)));
  CHECK_FALSE(fits(bigint, decimal(20, 2)));
  CHECK_FALSE(fits(decimal(10, 3), decimal(38, 2)));
  CHECK_FALSE(fits(bigint, {.kind = TypeKind::floating, .length = 64}));
}

}  // namespace sluice::testing
