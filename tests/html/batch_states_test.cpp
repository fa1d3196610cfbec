#include "core/html/batch_states.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <sluice/sdk/text.hpp>

#include "core/time/spelling.hpp"

namespace sluice::testing {

TEST_CASE("a batch whose parts differ takes the state that most needs attention") {
  const auto at = [](const char* text) { return parse_instant(text, {}); };
  const Calendar days{{}, {1, Unit::day}, at("2024-01-01")};
  WindowStatus windows;
  windows.done.add({at("2024-01-01"), at("2024-01-04 06:00")});
  windows.missing.add({at("2024-01-04 06:00"), at("2024-01-07")});
  IntervalSet failed;
  failed.add({at("2024-01-02"), at("2024-01-03")});
  failed.add({at("2024-01-05"), at("2024-01-06")});

  const auto text = [](const StateSpan& span) {
    return formatted("{} {}-{}", span.state, format_time(span.start, "%d"), format_time(span.end, "%d"));
  };
  CHECK(join(batch_states(days, windows, failed), ", ", text) ==
        "done 01-02, failed 02-03, done 03-04, missing 04-05, failed 05-06, missing 06-07");
}

TEST_CASE("spans hold exactly the planner's batches, however clocks change") {
  // Apia skipped 30 December 2011, and Lord Howe moves by half an hour.
  const Zone zone = Zone::named(GENERATE("America/New_York", "Pacific/Apia", "Australia/Lord_Howe"));
  const Span size = parse_span(GENERATE("25 minutes", "hour", "2 hours", "day", "5 days", "week", "month"));
  const Interval range{parse_instant("2011-12-01", zone), parse_instant("2012-11-10", zone)};
  const Calendar calendar{zone, size, range.start};
  WindowStatus windows;
  windows.missing.add(range);

  std::vector<WallClock> planned;
  for (const Window& window : calendar.windows(range, max_batches)) planned.push_back(window.wall_start);
  std::vector<WallClock> shown;
  for (const StateSpan& span : batch_states(calendar, windows, {})) {
    for (WallClock start = span.start; start < span.end; start = shift(start, size, 1)) shown.push_back(start);
  }
  INFO(zone.name() << ", " << to_string(size) << ": " << shown.size() << " of " << planned.size());
  CHECK(std::ranges::equal(shown, planned));
}

}  // namespace sluice::testing
