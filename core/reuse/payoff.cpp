#include "core/reuse/payoff.hpp"

namespace sluice {

Payoff after_check(Payoff before, CheckOutcome outcome, Seconds cost, Seconds build) {
  if (cost <= cheap_check) return {.runs_without_sums = before.runs_without_sums};
  // Each check counts for a quarter, so one change does not outweigh many reuses.
  if (outcome != CheckOutcome::not_compared)
    before.hit_percent = ((3 * before.hit_percent) + (outcome != CheckOutcome::changed ? 103 : 0)) / 4;
  const Seconds saving = outcome == CheckOutcome::changed ? build * before.hit_percent / 100 : build;
  before.runs_unchecked = cost > saving ? runs_dropped : 0;
  return before;
}

}  // namespace sluice
