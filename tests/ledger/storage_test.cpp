#include "core/ledger/storage.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/support/property.hpp"

namespace sluice::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

Instant second(std::int64_t number) { return Instant{std::chrono::seconds{number}}; }

TEST_CASE("a ledger replays, in any order and from a checkpoint, to the last write of each instant") {
  check_property(
      [] {
        constexpr int length = 30;
        std::vector<ClaimEpoch> expected(length);  // Each instant's version, or 0.
        Entries ledger;
        for (ClaimEpoch epoch = 1; epoch <= 400; ++epoch) {
          const std::int64_t start = any_between(0, length - 1);
          const std::int64_t end = any_between(start + 1, std::min<std::int64_t>(start + 5, length));
          const bool is_lost = any_between(0, 3) == 0;
          const Interval window{second(start), second(end)};
          Entries commit;
          add_entries(commit, {is_lost ? Record{Invalidation{.window = window}} : Publication{.window = window}},
                      {.epoch = epoch});
          ledger.insert(ledger.begin() + any_between(0, epoch - 1), commit.front());
          std::fill(expected.begin() + start, expected.begin() + end, is_lost ? 0 : epoch);
        }
        Entries checkpoint;
        add_checkpoint(checkpoint, replay(ledger), {.epoch = 401});
        for (const History& each : {replay(ledger), replay(checkpoint)}) {
          std::vector<ClaimEpoch> actual(length);
          for (const auto& [interval, load] : each.live.within()) {
            std::fill(actual.begin() + interval.start.time_since_epoch().count(),
                      actual.begin() + interval.end.time_since_epoch().count(), load.version);
          }
          RC_ASSERT(actual == expected);
        }
      },
      20);
}

TEST_CASE("a record of any size fits in the ledger's column, and comes back whole") {
  std::string flags;
  for (int piece = 0; piece < 9'000; ++piece) flags += "\"\\é ";
  Entries entries;
  add_request(entries, {.id = "long", .flags = flags, .epoch = 7});
  add_request(entries, {.id = "short", .flags = "x ", .epoch = 7});
  CHECK(std::ranges::all_of(entries, [](const LedgerEntry& entry) { return entry.inputs.size() <= 8'000; }));
  std::ranges::reverse(entries);
  const RequestLog log = replay_requests(entries);
  REQUIRE(log.unfinished.size() == 2);
  CHECK(log.unfinished[0].flags == flags);
  CHECK(log.unfinished[1].flags == "x ");
}

TEST_CASE("an entry that Sluice did not write is refused, and names its model") {
  Entries entries;
  add_entries(entries, {Publication{}}, {"orders", "r", 1});
  LedgerEntry& entry = entries.front();
  SECTION("another kind") { entry.kind = "remark"; }
  SECTION("another kind in an old format") { entry = {.format_version = 2, .model = "orders", .kind = "remark"}; }
  SECTION("cut short") { entry.inputs.resize(9); }
  SECTION("another value") { entry.inputs.insert(entry.inputs.size() - 2, R"("scope":"galaxy")"); }
  CHECK_THROWS_WITH(replay(entries), ContainsSubstring("the ledger of orders has an entry that Sluice did not write"));
}

}  // namespace
}  // namespace sluice::testing
