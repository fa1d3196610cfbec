#include "core/reuse/payoff.hpp"

#include <catch2/catch_test_macros.hpp>

namespace sluice {
namespace {

/// How many checks in a row with this outcome are made before one is dropped, up to 100.
int checks_until_dropped(CheckOutcome outcome, double cost, double build) {
  Payoff payoff;
  int checks = 0;
  for (; checks < 100 && payoff.runs_unchecked == 0; ++checks)
    payoff = after_check(payoff, outcome, Seconds{cost}, Seconds{build});
  return checks;
}

TEST_CASE("a check is dropped once it is slow, and costs more than it has been saving") {
  CHECK(checks_until_dropped(CheckOutcome::changed, 0.4, 0.01) == 100);
  CHECK(checks_until_dropped(CheckOutcome::reused, 1, 2) == 100);
  CHECK(checks_until_dropped(CheckOutcome::reused, 3, 2) == 1);
  CHECK(checks_until_dropped(CheckOutcome::changed, 1, 2) == 3);
  CHECK(checks_until_dropped(CheckOutcome::changed, 1, 10) == 8);
}

TEST_CASE("a check that is tried again gets as far as a comparison") {
  const Payoff poor{.hit_percent = 5};
  const Payoff tried = after_check(poor, CheckOutcome::not_compared, Seconds{1}, Seconds{2});
  CHECK(tried == poor);
  CHECK(after_check(tried, CheckOutcome::reused, Seconds{1}, Seconds{2}).runs_unchecked == 0);
  CHECK(after_check(tried, CheckOutcome::changed, Seconds{1}, Seconds{2}).runs_unchecked == runs_dropped);
}

}  // namespace
}  // namespace sluice
