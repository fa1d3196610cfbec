#pragma once

// What a load has read, against what is there now.

#include <set>
#include <string>
#include <vector>

#include "core/plan/input_changes.hpp"
#include "core/plan/reach.hpp"
#include "core/plan/upstream.hpp"

namespace sluice {

/// The facts from which a model's due windows follow.
struct TimeFacts {
  const Project& project;
  const Model& model;
  const Coverage& coverage;
  const std::vector<UpstreamState>& upstream;
  const Coverage* owed = nullptr;
  const Coverage* live = nullptr;  ///< Of the model's table, even if `coverage` is of its rebuild.
  const InputChanges* changes = nullptr;
  const Reach* reach = nullptr;
  ClaimEpoch accepted = 0;  ///< As in History.
};

/// The end of the last window that `frozen_before` covers.
Instant frozen_until(const Project& project, const Model& model, Instant now);
/// The windows before then that the model's table holds.
IntervalSet frozen_time(const TimeFacts& facts, Instant now);

/// Those, and the purged ones.
IntervalSet kept_time(const TimeFacts& facts, Instant now);

/// How far from a window its input rows may lie, if they are rounded or grouped by this unit. A weekly total that is
/// joined to each day reaches both ways.
Span rounding_reach(const Calendar& calendar, std::optional<Unit> grain);

/// The part of an upstream model that the model's windows in `range` read.
Interval range_read(const Calendar& calendar, const Upstream& upstream, const Interval& range);

/// The version of the input that the load read. Nothing if the input was added since: that is a changed definition,
/// which is redone only on request.
std::optional<ClaimEpoch> version_seen(const Model& model, const Load& load, const UpstreamState& input);

/// What a load of `range` that starts now may claim to have read. `calendar` is null for a model that has none.
InputsRead versions_read(const std::vector<UpstreamState>& upstream, const Calendar* calendar, const Interval& range);

/// Whether the input was restated after a load that saw this version of it, or had gaps then that another run was
/// filling.
bool is_behind_restatement(const UpstreamState& input, const InputsRead& read, ClaimEpoch seen);

/// Loaded time that reads something published since: by the request `by`, or by any if that is empty.
IntervalSet stale_time(const TimeFacts& facts, const std::string& by = "");

/// Loaded time whose loads came before an input's restatement.
struct Restatements {
  IntervalSet time;
  std::set<std::string> inputs;
};

/// Of any input. `uncertain_only` leaves out those of which `stale_time` knows the exact effect.
Restatements restated_since(const TimeFacts& facts, ClaimEpoch accepted, bool uncertain_only);

/// The windows that an input's restatement may have reached, which only loading them again can show.
Restatements windows_in_doubt(const TimeFacts& facts, Instant now);
/// Those, or else the rows of an accumulating model that may be out of date.
Restatements doubts_about(const TimeFacts& facts, const History& history, Instant now);
/// Says so, and names the commands that settle it. Empty if there are no doubts.
std::string doubt_message(const Model& model, const Restatements& doubts);

/// The loaded time whose definition is not the model's present one.
IntervalSet outdated_time(const Model& model, const Coverage& coverage);
/// The same question of a model that accumulates, whose SQL may leave old rows as they are.
bool has_outdated_rows(const Model& model, const History& history);

}  // namespace sluice
