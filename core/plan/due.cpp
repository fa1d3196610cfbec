#include "core/plan/due.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

class DueWindows {
 public:
  explicit DueWindows(const TimeFacts& facts, bool names_windows = false)
      : facts_{facts},
        names_windows_{names_windows},
        batching_{*facts.model.batching},
        calendar_{facts.project.calendar(facts.model)},
        reach_{facts.reach != nullptr ? *facts.reach : Reach{}},
        loaded_{facts.coverage.within()},
        changes_{facts.changes != nullptr ? compare_windows(*facts.changes, facts.coverage) : WindowChanges{}} {}

  [[nodiscard]] WindowStatus window_status(Instant now) const {
    WindowStatus result{.stale = stale(""),
                        .owed = owed(),
                        .changed = changes_.changed,
                        .frozen = frozen_time(facts_, now),
                        .purged = reach_.purge.kept};
    result.purged.remove_all(result.frozen);
    result.missing.add(until(now));
    for (const auto& [interval, load] : loaded_) {
      result.missing.remove(interval);
      (load.closed ? result.done : result.open).add(interval);
    }
    result.owed.remove_all(result.stale);
    result.owed.remove_all(result.open);
    result.done.remove_all(result.owed);
    result.done.remove_all(result.stale);
    result.open.remove_all(result.stale);
    for (IntervalSet* set : {&result.done, &result.open, &result.stale, &result.owed}) set->remove_all(result.changed);
    for (IntervalSet* set :
         {&result.done, &result.open, &result.stale, &result.owed, &result.changed, &result.missing}) {
      set->remove_all(result.frozen);
      set->remove_all(result.purged);
    }
    return result;
  }

  [[nodiscard]] std::vector<Batch> batches(Request request, bool rebuilding) const {
    if (rebuilding) request = for_rebuild(std::move(request));
    const WindowStatus current = window_status(request.now);
    const IntervalSet kept = kept_time(facts_, request.now);
    // Only windows that this same request made stale are added to those that it names.
    Causes causes{.requested = requested_range(request),
                  .recent = lookback(request.now),
                  .behind = request.chooses_windows() && !rebuilding ? stale(request.id) : current.stale,
                  .outdated = redone_for_edit(request),
                  .reloaded = reloaded(request),
                  .behind_restatement = restated_since(facts_, 0, false).time,
                  .settled = settled_until()};

    IntervalSet due = asked_for(request, rebuilding, current, causes.recent);
    due.remove_all(kept);
    add_followers(due);
    remove_done(due, request, current);
    for (const IntervalSet* set : {&causes.behind, &causes.outdated, &causes.reloaded}) due.add_all(*set);
    if (request.resuming && !request.chooses_windows()) due.add_all(current.changed);
    due.remove_all(kept);
    add_followers(due);
    due.remove_all(kept);

    std::vector<Batch> batches;
    for (const Window& window : windows_of(due)) batches.push_back(batch_of(window, request, current, causes));
    return batches;
  }

  /// A rebuild must not drop the windows that later runs have added, nor keep those that follow from the range.
  [[nodiscard]] Request for_rebuild(Request request) const {
    if (facts_.live == nullptr || facts_.live->empty()) return request;
    const Coverage::Stretch newest = facts_.live->within().back();
    request.now = std::max(request.now, newest.interval.end - std::chrono::seconds{newest.load.had_ended() ? 0 : 1});
    if (facts_.model.reads_itself && request.event_time_end && !request.allow_erase)
      request.event_time_end = std::max(*request.event_time_end, newest.interval.end);
    return request;
  }

  [[nodiscard]] IntervalSet outdated(Instant now) const {
    IntervalSet old = in_bounds(outdated_time(facts_.model, facts_.coverage));
    old.remove_all(kept_time(facts_, now));
    return old;
  }

  [[nodiscard]] Interval requested_range(const Request& request) const {
    const Interval asked{request.event_time_start.value_or(all_time.start),
                         request.event_time_end.value_or(request.now)};
    return rounded(asked.within(bounds()));
  }

 private:
  /// What a request makes due, beyond the windows' own status.
  struct Causes {
    Interval requested;
    Interval recent;
    IntervalSet behind;
    IntervalSet outdated;
    IntervalSet reloaded;
    IntervalSet behind_restatement;
    Instant settled;
  };

  [[nodiscard]] Batch batch_of(const Window& window, const Request& request, const WindowStatus& current,
                               const Causes& causes) const {
    const Interval& time = window.instants;
    Batch batch{.id = calendar_.id(window), .window = window, .why = why(time, request, current, causes)};
    const bool is_named = batch.why == Why::requested || batch.why == Why::outdated;
    const bool cut_by_range = is_named && time.start < request.event_time_end.value_or(all_time.end) &&
                              time.end > request.event_time_end.value_or(all_time.end);
    batch.ended = time.end <= std::min(request.now, request.clock) && !cut_by_range;
    batch.closed = batch.ended && reach_.has_passed(calendar_, time);
    batch.routine = causes.recent.overlaps(time);

    const bool is_reloaded = causes.reloaded.overlaps(time);
    const bool changes_past = batch.why == Why::missing || batch.why == Why::owed || batch.why == Why::changed ||
                              batch.why == Why::unchecked || is_reloaded;
    // A parent's daily work also makes windows stale, so that alone is no restatement.
    batch.restates = ((is_named || (!batch.routine && changes_past)) && time.end <= causes.settled) ||
                     (causes.behind.overlaps(time) && causes.behind_restatement.overlaps(time));
    const Instant start = reach_.purge.first_not_kept(time);
    if (start > time.start) batch.window = calendar_.part({start, time.end});
    // The fingerprint of a half-purged window cannot show whether the rest of it has changed.
    const bool may_be_the_same = is_reloaded || (batch.why == Why::changed && start > time.start) ||
                                 (!is_named && changes_.unknown.overlaps(time)) ||
                                 (batch.why == Why::changed && facts_.changes->reads_some_whole);
    batch.compares = may_be_the_same && !causes.behind.overlaps(time) && !current.missing.overlaps(time) &&
                     facts_.model.read_key().empty() && facts_.model.delegate == nullptr;
    return batch;
  }

  /// The outdated windows that the request redoes: on request, by the model's `on_edit`, or because the request's own
  /// earlier attempt built them.
  [[nodiscard]] IntervalSet redone_for_edit(const Request& request) const {
    IntervalSet old = outdated(request.now);
    if (facts_.model.on_edit == OnEdit::redo && request.partitions.empty()) return old;
    if (request.outdated && request.has_range()) {
      old.remove({all_time.start, requested_range(request).start});
      old.remove({requested_range(request).end, all_time.end});
    }
    for (const auto& [interval, load] : loaded_) {
      if (!request.outdated && load.request != request.id) old.remove(interval);
    }
    return old;
  }

  /// The windows that are loaded again to see whether they differ.
  [[nodiscard]] IntervalSet reloaded(const Request& request) const {
    IntervalSet time;
    if (facts_.model.delegate == nullptr && (request.partitions.empty() || facts_.model.read_key().empty()))
      time = windows_in_doubt(facts_, request.now).time;
    const auto found = request.reloads.find(facts_.model.name);
    if (found == request.reloads.end()) return in_bounds(time);
    for (const Interval& range : found->second.intervals()) {
      for (const auto& stretch : facts_.coverage.within(range)) time.add(stretch.interval);
    }
    return in_bounds(time);
  }

  [[nodiscard]] Why why(const Interval& window, const Request& request, const WindowStatus& current,
                        const Causes& causes) const {
    if (causes.outdated.overlaps(window)) return Why::outdated;
    if (request.has_range() && causes.requested.overlaps(window)) return Why::requested;
    if (current.missing.overlaps(window)) return Why::missing;
    if (current.changed.overlaps(window)) return Why::changed;
    if (causes.behind.overlaps(window)) return Why::stale;
    if (current.open.overlaps(window)) return Why::open;
    if (request.chooses_windows()) return Why::follows;
    if (causes.recent.overlaps(window)) return Why::lookback;
    if (current.owed.overlaps(window)) return Why::owed;
    return changes_.unknown.overlaps(window) || causes.reloaded.overlaps(window) ? Why::unchecked : Why::follows;
  }

  [[nodiscard]] IntervalSet asked_for(const Request& request, bool rebuilding, const WindowStatus& current,
                                      const Interval& recent) const {
    if (request.windows) return *request.windows;
    const Interval requested = requested_range(request);
    IntervalSet due;
    if (request.outdated) return due;
    if (request.has_range() || rebuilding) {
      due.add(requested);
      return due;
    }
    for (const Interval& open : current.open.intervals()) due.add(open.within(requested));
    due.remove_all(reach_.still_waiting(calendar_, facts_.coverage));
    due.add(recent);
    if (!changes_.unchanged.empty()) {
      // An edit reaches the recent batches at once, as it does without fingerprints.
      IntervalSet skipped = changes_.unchanged;
      skipped.remove_all(outdated_time(facts_.model, facts_.coverage));
      due.remove_all(skipped);
    }
    for (const IntervalSet* set : {&current.missing, &current.owed, &current.changed}) due.add_all(*set);
    if (facts_.model.delegate == nullptr) due.add_all(in_bounds(changes_.unknown));
    return due;
  }

  [[nodiscard]] Interval rounded(const Interval& range) const {
    return range.empty() ? range : calendar_.round_out(range).instants;
  }

  /// The model's whole life, in whole windows.
  [[nodiscard]] Interval bounds() const {
    // dbt goes on from the first batch that it was asked for, however early the model begins.
    const bool is_dbts = !loaded_.empty() && !facts_.model.plugin_definition.empty() &&
                         loaded_.front().load.definition == facts_.model.plugin_definition;
    const Instant begin =
        is_dbts && !names_windows_ ? std::max(batching_.begin, loaded_.front().interval.start) : batching_.begin;
    const Instant start = calendar_.window_at(begin).instants.start;
    return batching_.end ? rounded({start, *batching_.end}) : Interval{start, all_time.end};
  }

  [[nodiscard]] Interval until(Instant end) const { return rounded(bounds().within({all_time.start, end})); }

  /// The newest window that has begun, and the `lookback` windows before it, and those that new rows are rounded down
  /// to.
  [[nodiscard]] Interval lookback(Instant now) const {
    const Instant first = bounds().start;
    Interval range = calendar_.window_at(now - std::chrono::seconds{1}).instants;
    for (int left = batching_.lookback; left > 0 && range.start > first; --left) {
      range.start = calendar_.window_at(range.start - std::chrono::seconds{1}).instants.start;
    }
    if (const Span reach = rounding_reach(calendar_, source_rounding(facts_.project, facts_.model)); reach.count > 0) {
      const Window widened = calendar_.widen(calendar_.window_at(range.start), reach, {});
      range.start = calendar_.window_at(widened.instants.start).instants.start;
    }
    return range.within(until(now));
  }

  [[nodiscard]] IntervalSet stale(const std::string& by) const { return in_bounds(stale_time(facts_, by)); }

  [[nodiscard]] IntervalSet in_bounds(IntervalSet set) const {
    set.remove({all_time.start, bounds().start});
    set.remove({bounds().end, all_time.end});
    return set;
  }

  [[nodiscard]] IntervalSet owed() const {
    IntervalSet found;
    if (facts_.owed == nullptr) return found;
    for (const auto& debt : facts_.owed->within(bounds())) {
      for (const auto& stretch : facts_.coverage.within(debt.interval)) found.add(stretch.interval);
    }
    return found;
  }

  /// The end of the newest window that was loaded after it had ended.
  [[nodiscard]] Instant settled_until() const {
    const auto closed =
        std::ranges::find_last_if(loaded_, [](const auto& stretch) { return stretch.load.had_ended(); });
    return closed.empty() ? all_time.start : closed.front().interval.end;
  }

  void add_followers(IntervalSet& due) const {
    if (!facts_.model.reads_itself || due.empty()) return;
    const Interval later{due.intervals().front().start, bounds().end};
    for (const auto& stretch : facts_.coverage.within(later)) due.add(stretch.interval);
  }

  /// What another run has loaded since the request began counts too. Otherwise two unfinished requests would take
  /// turns to restate each other's windows.
  void remove_done(IntervalSet& due, const Request& request, const WindowStatus& current) const {
    for (const auto& [interval, load] : loaded_) {
      IntervalSet done;
      done.add(interval);
      if (load.request != request.id) {
        if (request.first_epoch == 0 || !facts_.model.has_definition(load.definition) ||
            load.inputs.read_under <= request.first_epoch)
          continue;
        for (const IntervalSet* set : {&current.stale, &current.owed, &current.changed}) done.remove_all(*set);
      }
      due.remove_all(done);
    }
  }

  [[nodiscard]] std::vector<Window> windows_of(const IntervalSet& due) const {
    IntervalSet whole;
    for (const Interval& interval : due.intervals()) whole.add(rounded(interval));
    std::vector<Window> windows;
    try {
      for (const Interval& interval : whole.intervals()) {
        std::ranges::copy(calendar_.windows(interval, max_batches - windows.size()), std::back_inserter(windows));
      }
    } catch (const std::length_error&) {
      throw ConfigError{facts_.model.where,
                        formatted("{} has over {} batches due; use a later `begin`, a larger `batch_size`, or "
                                  "--event-time-start and --event-time-end to load a part at a time",
                                  facts_.model.name, max_batches)};
    }
    return windows;
  }

  const TimeFacts& facts_;
  bool names_windows_;
  const Batching& batching_;
  Calendar calendar_;
  Reach reach_;
  std::vector<Coverage::Stretch> loaded_;
  WindowChanges changes_;
};

}  // namespace

WindowStatus window_status(const TimeFacts& facts, Instant now) { return DueWindows{facts}.window_status(now); }

Interval requested_time(const TimeFacts& facts, const Request& request) {
  return DueWindows{facts, request.has_range()}.requested_range(request);
}

Interval rebuilt_time(const TimeFacts& facts, const Request& request) {
  const DueWindows windows{facts, true};
  return windows.requested_range(windows.for_rebuild(request));
}

IntervalSet outdated_windows(const TimeFacts& facts, Instant now) { return DueWindows{facts}.outdated(now); }

std::vector<Batch> due_batches(const TimeFacts& facts, const Request& request, bool rebuilding) {
  return DueWindows{facts, request.has_range()}.batches(request, rebuilding);
}

std::string_view to_string(Why why) {
  switch (why) {
    case Why::requested: return "requested";
    case Why::missing: return "missing";
    case Why::open: return "open";
    case Why::stale: return "stale";
    case Why::lookback: return "lookback";
    case Why::owed: return "owed";
    case Why::changed: return "changed";
    case Why::outdated: return "outdated";
    case Why::unchecked: return "unchecked";
    case Why::follows: break;
  }
  return "follows";
}

}  // namespace sluice
