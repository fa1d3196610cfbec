#include "core/plan/staleness.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/plan/load_method.hpp"

namespace sluice {
namespace {

Interval widened(const Calendar& calendar, const Interval& range, Span before, Span after) {
  if (before.count == 0 && after.count == 0) return range;
  const Zone& zone = calendar.zone();
  return calendar.widen({range, zone.wall_clock(range.start), zone.wall_clock(range.end)}, before, after).instants;
}

Interval readers_of(const Calendar& calendar, const Upstream& upstream, const Interval& published) {
  const Span reach = rounding_reach(calendar, upstream.grain);
  const Interval rounded = widened(calendar, published, reach, reach);
  return calendar.round_out(widened(calendar, rounded, upstream.after, upstream.before)).instants;
}

/// What has changed of `range` since the version `seen`.
IntervalSet published_since(const UpstreamState& input, const Interval& range, ClaimEpoch seen, const std::string& by) {
  const History& history = input.state->history;
  const auto is_new = [&](ClaimEpoch version, const std::string& request) {
    return version > seen && version <= input.visible_until && (by.empty() || request == by);
  };
  IntervalSet changed;
  // A rebuild also changes the time that it leaves empty.
  if (is_new(history.replaced, history.rebuilt_by)) changed.add(range);
  for (const auto& [interval, load] : history.live.within(range)) {
    is_new(load.version, load.request) ? changed.add(interval) : changed.remove(interval);
  }
  return changed;
}

bool is_restated_since(const UpstreamState& input, ClaimEpoch seen) {
  const ClaimEpoch restated = input.state->history.restated;
  return restated > seen && restated <= input.visible_until;
}

/// Whether another run is loading windows that the input lacks.
bool has_gaps_under_way(const ModelState& input) {
  IntervalSet gaps;
  for (const OtherRunClaim& other : input.other_claims) gaps.add_all(other.owed);
  for (const auto& [interval, load] : input.history.live.within()) {
    if (load.closed) gaps.remove(interval);
  }
  return !gaps.empty();
}

}  // namespace

Instant frozen_until(const Project& project, const Model& model, Instant now) {
  if (!model.batching || !model.batching->frozen_before) return all_time.start;
  return project.calendar(model).window_at(model.batching->frozen_before->at(now, project.zone)).instants.start;
}

IntervalSet frozen_time(const TimeFacts& facts, Instant now) {
  IntervalSet frozen;
  const Instant until = frozen_until(facts.project, facts.model, now);
  if (facts.live == nullptr || until == all_time.start) return frozen;
  const Calendar calendar = facts.project.calendar(facts.model);
  for (const auto& stretch : facts.live->within({all_time.start, until}))
    frozen.add(calendar.round_out(stretch.interval).instants);
  return frozen;
}

IntervalSet kept_time(const TimeFacts& facts, Instant now) {
  IntervalSet kept = frozen_time(facts, now);
  if (facts.reach != nullptr) kept.add_all(facts.reach->purge.kept);
  return kept;
}

Span rounding_reach(const Calendar& calendar, std::optional<Unit> grain) {
  if (!grain) return {};
  // Weeks line up with no other unit, and the warehouse's may start on another day than the model's.
  const bool lines_up = *grain <= calendar.size().unit && grain != Unit::week;
  return {lines_up ? 0 : 1, *grain};
}

Interval range_read(const Calendar& calendar, const Upstream& upstream, const Interval& range) {
  const Span reach = rounding_reach(calendar, upstream.grain);
  return widened(calendar, widened(calendar, range, upstream.before, upstream.after), reach, reach);
}

std::optional<ClaimEpoch> version_seen(const Model& model, const Load& load, const UpstreamState& input) {
  const auto recorded = load.inputs.of(input.key).version;
  if (recorded && !input.upstream.via) return recorded;
  if (!recorded && !model.has_definition(load.definition)) return std::nullopt;
  // Ledger version 1 did not follow this input, and opening such a ledger must make nothing due.
  return std::max(recorded.value_or(load.version), input.state->history.last_of_version_1);
}

InputsRead versions_read(const std::vector<UpstreamState>& upstream, const Calendar* calendar, const Interval& range) {
  InputsRead versions;
  for (const UpstreamState& input : upstream) {
    ClaimEpoch seen = std::min(input.state->history.newest, input.visible_until);
    for (const OtherRunClaim& other : input.state->other_claims) {
      const bool is_cut = calendar != nullptr && input.upstream.certain;
      if (other.windows.overlaps(is_cut ? range_read(*calendar, input.upstream, range) : all_time)) {
        seen = std::min(seen, other.epoch - 1);
      }
    }
    InputSeen& recorded = versions[input.key];
    recorded.version = std::min(seen, recorded.version.value_or(seen));
    recorded.had_gaps |=
        !input.upstream.certain && !input.state->other_claims.empty() && has_gaps_under_way(*input.state);
  }
  return versions;
}

bool is_behind_restatement(const UpstreamState& input, const InputsRead& read, ClaimEpoch seen) {
  return is_restated_since(input, seen) || read.of(input.key).had_gaps;
}

IntervalSet stale_time(const TimeFacts& facts, const std::string& by) {
  const Calendar calendar = facts.project.calendar(facts.model);
  IntervalSet stale;
  ClaimEpoch newest_before = 0;
  for (const auto& [interval, load] : facts.coverage.within()) {
    for (const UpstreamState& input : facts.upstream) {
      // It was loaded while another run was filling the input's gaps.
      if (by.empty() && input.state->other_claims.empty() && load.inputs.of(input.key).had_gaps) stale.add(interval);
      const auto version = input.upstream.by_window ? version_seen(facts.model, load, input) : std::nullopt;
      if (!version || input.state->history.newest <= *version) continue;
      const Interval read = range_read(calendar, input.upstream, interval);
      for (const Interval& changed : published_since(input, read, *version, by).intervals()) {
        stale.add(readers_of(calendar, input.upstream, changed).within(interval));
      }
    }
    // In a model that reads itself, a window is stale once an earlier window has been published after it.
    if (facts.model.reads_itself && load.version < newest_before) stale.add(interval);
    if (by.empty() || load.request == by) newest_before = std::max(newest_before, load.version);
  }
  return stale;
}

Restatements restated_since(const TimeFacts& facts, ClaimEpoch accepted, bool uncertain_only) {
  Restatements found;
  if (facts.upstream.empty()) return found;
  for (const auto& [interval, load] : facts.coverage.within()) {
    for (const UpstreamState& input : facts.upstream) {
      if (uncertain_only && input.upstream.certain) continue;
      const auto version = version_seen(facts.model, load, input);
      if (!version) continue;
      // Gaps alone leave no doubt, since they make the load stale.
      if (uncertain_only ? !is_restated_since(input, std::max(*version, accepted))
                         : !is_behind_restatement(input, load.inputs, *version))
        continue;
      found.time.add(interval);
      found.inputs.insert(facts.project.models[input.upstream.model].name);
    }
  }
  return found;
}

Restatements windows_in_doubt(const TimeFacts& facts, Instant now) {
  Restatements found = restated_since(facts, facts.accepted, true);
  found.time.remove_all(kept_time(facts, now));
  // There the fingerprints show which windows a restatement has reached.
  if (facts.changes != nullptr && facts.changes->sees_every_change) found.time.remove(facts.changes->watched);
  return found;
}

Restatements doubts_about(const TimeFacts& facts, const History& history, Instant now) {
  if (facts.model.batching) return windows_in_doubt(facts, now);
  Restatements found;
  if (!load_method(facts.project, facts.model).accumulates() || facts.model.versioning) return found;
  // Its SQL may pick only new rows, so a run does not show that it took in a change to old ones.
  for (const UpstreamState& input : facts.upstream) {
    if (!is_restated_since(input, std::max(history.replaced, history.accepted))) continue;
    found.time.add(all_time);
    found.inputs.insert(facts.project.models[input.upstream.model].name);
  }
  return found;
}

std::string doubt_message(const Model& model, const Restatements& doubts) {
  if (doubts.time.empty()) return "";
  const std::string cause =
      formatted("{} {} restated after some of its rows were loaded",
                join({doubts.inputs.begin(), doubts.inputs.end()}, ", "), doubts.inputs.size() == 1 ? "was" : "were");
  if (model.batching)
    return formatted("{}; `sluice run --select {}` reloads the windows that differ", cause, model.name);
  return formatted(
      "{0}, and Sluice cannot tell which rows that affects; redo them with `sluice run --select {1} "
      "--full-refresh`{2}, "
      "or keep them with `sluice adopt --accept --select {1}`",
      cause, model.name, model.full_refresh == false ? " once it has no full_refresh = false" : "");
}

bool has_outdated_rows(const Model& model, const History& history) {
  return history.is_mixed || (!history.definition.empty() && !model.has_definition(history.definition) &&
                              !model.has_definition(history.accepted_definition));
}

IntervalSet outdated_time(const Model& model, const Coverage& coverage) {
  IntervalSet outdated;
  for (const auto& [interval, load] : coverage.within()) {
    if (!model.has_definition(load.definition)) outdated.add(interval);
  }
  return outdated;
}

}  // namespace sluice
