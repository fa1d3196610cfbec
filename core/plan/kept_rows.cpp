#include "core/plan/kept_rows.hpp"

#include <sluice/sdk/text.hpp>

#include "core/time/spelling.hpp"

namespace sluice {
namespace {

std::string span_text(const IntervalSet& windows, const ModelFacts& facts) {
  const std::vector<Interval> ranges = windows.intervals();
  const Interval span{ranges.front().start, ranges.back().end};
  const Instant begin = std::min(facts.model.batching->begin, span.end);
  return range_text({std::max(span.start, begin), span.end}, facts.project.zone);
}

void remember(ModelPlan& plan, Instant purged_until) {
  plan.fingerprint_records.emplace_back(Hint{.purged_until = purged_until});
}

/// They will never be loaded again, so later runs need not ask what has arrived for them.
void close_purged(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const Calendar calendar = facts.project.calendar(facts.model);
  IntervalSet complete = facts.reach.purge.kept;
  complete.remove_all(facts.reach.purge.incomplete);
  Coverage closed;
  for (const Interval& range : complete.intervals()) {
    for (const Coverage::Stretch& stretch : facts.history.live.within(range)) {
      if (stretch.load.closed || stretch.interval.end > std::min(request.now, request.clock) ||
          !facts.reach.has_passed(calendar, stretch.interval))
        continue;
      closed.set(stretch.interval, stretch.load);
    }
  }
  closed.edit(all_time, [](Load& load) { std::tie(load.closed, load.awaits_input) = std::pair{true, false}; });
  add_publications(plan.fingerprint_records, closed.runs(), {.is_new = false});
}

std::string incomplete_message(const ModelFacts& facts) {
  const std::vector<Interval> ranges = facts.reach.purge.incomplete.intervals();
  const Window span = facts.project.calendar(facts.model).round_out({ranges.front().start, ranges.back().end});
  const auto flag = [](auto time) { return replace_all(timestamp_text(time), " ", "T"); };
  return formatted(
      "rows have arrived for {0}, whose older rows the input has purged, so it can be neither loaded nor left. Load it "
      "from what is left with `sluice run --select {1} --event-time-start {2} --event-time-end {3} --allow-erase`, or "
      "keep it as it is with frozen_before = \"{3}\". To keep both in future, read a copy that has smaller batches",
      range_text(span.instants, facts.project.zone), facts.model.name, flag(span.wall_start), flag(span.wall_end));
}

/// The table's rows are the only copy, so they count as loaded from here on.
void adopt_purged(ModelPlan& plan, const ModelFacts& facts) {
  IntervalSet unrecorded = facts.reach.purge.kept;
  unrecorded.remove(
      {all_time.start, facts.project.calendar(facts.model).window_at(facts.model.batching->begin).instants.start});
  unrecorded.remove_all(facts.reach.purge.incomplete);
  unrecorded.remove_all(facts.history.live.time());
  Coverage adopted;
  for (const Interval& range : unrecorded.intervals()) {
    adopted.set(range, {.definition = facts.model.whole_definition(),
                        .inputs = versions_read(facts.upstream, nullptr, all_time),
                        .zone = facts.project.zone.name()});
  }
  add_publications(plan.fingerprint_records, adopted.runs(), {.is_new = false});
}

void plan_rebuild(ModelPlan& plan, const ModelFacts& facts, const Request& request, const TimeFacts& time) {
  plan.kept = kept_time(time, request.now);
  if (request.has_range() && !request.allow_erase && time.live != nullptr) {
    IntervalSet outside;
    outside.add(all_time);
    outside.remove(rebuilt_time(time, request));
    plan.kept.add_all(outside);
  }
  if (plan.kept.empty()) return;
  check_zone(facts, *time.live, plan.kept);
  plan.kept.remove_all(time.coverage.time());
}

}  // namespace

void check_zone(const ModelFacts& facts, const Coverage& loaded, const IntervalSet& kept) {
  const Model& model = facts.model;
  for (const auto& [interval, load] : loaded.within()) {
    if (load.zone.empty() || load.zone == facts.project.zone.name() || (!kept.empty() && !kept.overlaps(interval)))
      continue;
    throw ConfigError{formatted(
        "{0} was loaded in time zone {1}, and windows in {2} would leave gaps and overlaps; set `timezone` back, or "
        "rebuild it with `sluice run --select {0} --full-refresh{3}`{4}",
        model.name, load.zone, facts.project.zone.name(), facts.reach.purge.kept.empty() ? "" : " --allow-erase",
        model.full_refresh == false      ? ", without its full_refresh = false"
        : model.batching->frozen_before  ? ", without its frozen_before"
        : facts.reach.purge.kept.empty() ? ""
                                         : ", which erases the days that its input no longer has")};
  }
}

void plan_kept_rows(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const TimeFacts time = facts.time_for(plan.destination);
  if (plan.builds_aside()) plan_rebuild(plan, facts, request, time);
  const auto is_asked_for = [&](const IntervalSet& windows) {
    return !windows.empty() &&
           (plan.builds_aside() || (request.has_range() && windows.overlaps(requested_time(time, request))));
  };
  if (const IntervalSet frozen = frozen_time(time, request.now); is_asked_for(frozen)) {
    plan.warnings.push_back(
        formatted("the batches of {} are frozen, and keep their rows; to replace them, change frozen_before",
                  span_text(frozen, facts)));
  }
  const IntervalSet& purged = facts.reach.purge.kept;
  if (request.allow_erase && purged.empty() && facts.history.purged_until > long_ago) remember(plan, long_ago);
  if (purged.empty()) return;
  if (facts.reach.purge.until > facts.history.purged_until) remember(plan, facts.reach.purge.until);
  adopt_purged(plan, facts);
  if (facts.other_claims.empty()) close_purged(plan, facts, request);
  if (!facts.reach.purge.incomplete.empty()) plan.doubt = incomplete_message(facts);
  (is_asked_for(purged) || request.outdated ? plan.warnings : plan.notes)
      .push_back(formatted("the rows of {} are kept, since the input no longer reaches back to them; "
                           "--allow-erase would load them from what is left",
                           span_text(purged, facts)));
}

}  // namespace sluice
