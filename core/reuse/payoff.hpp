#pragma once

// Checking a table must cost less than it saves. Pure.

#include "core/ledger/build_record.hpp"

namespace sluice {

/// A check that is quicker than this is always made.
inline constexpr Seconds cheap_check{0.5};
/// A checksum of so many rows takes about that long.
inline constexpr std::int64_t most_rows_summed_cheaply = 500'000;
/// A count below 0 is not known.
constexpr bool is_cheap_to_sum(std::int64_t rows) { return rows >= 0 && rows <= most_rows_summed_cheaply; }
/// For how many runs a check that does not pay is dropped.
inline constexpr int runs_dropped = 8;

/// Deleting a key's old records locks the ledger on some warehouses, so it is done only past so many entries.
inline constexpr std::size_t entries_tolerated = 8;

enum class CheckOutcome {
  reused,
  reloaded,  ///< In some of its windows, which counts as a cost of the check.
  changed,
  not_compared,  ///< It only took what the next run will compare with.
};

/// After a check that took `cost`, of a table that takes `build` to build.
Payoff after_check(Payoff before, CheckOutcome outcome, Seconds cost, Seconds build);

}  // namespace sluice
