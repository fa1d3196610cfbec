#include "core/plan/due.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

class DueWindows {
 public:
  explicit DueWindows(const TimeFacts& facts)
      : facts_{facts},
        batching_{*facts.model.batching},
        calendar_{facts.project.calendar(facts.model)},
        loaded_{facts.coverage.within()},
        changes_{facts.changes != nullptr ? compare_windows(*facts.changes, facts.coverage) : WindowChanges{}} {}

  [[nodiscard]] Standing standing(Instant now) const {
    Standing result{
        .stale = stale(""), .owed = owed(), .changed = changes_.changed, .frozen = frozen_time(facts_, now)};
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
    for (IntervalSet* set : {&result.done, &result.open, &result.stale, &result.owed, &result.changed, &result.missing})
      set->remove_all(result.frozen);
    return result;
  }

  [[nodiscard]] std::vector<Batch> batches(const Request& request, bool rebuilding) const {
    const Standing current = standing(request.now);
    const Interval recent = lookback(request.now);
    // Only windows that this same request made stale are added to those that it names.
    const IntervalSet behind = request.chooses_windows() && !rebuilding ? stale(request.id) : current.stale;

    const IntervalSet asked = asked_for(request, rebuilding, current, recent);
    IntervalSet due = asked;
    due.remove_all(current.frozen);
    add_followers(due);
    remove_done_by(due, request.id);
    due.add_all(behind);
    due.remove_all(current.frozen);
    add_followers(due);
    due.remove_all(current.frozen);

    const IntervalSet behind_restatement = restated_since(facts_, 0, false).time;
    const Instant settled = settled_until();

    const Causes causes{requested_range(request), recent, asked, behind};
    std::vector<Batch> batches;
    for (const Window& window : windows_of(due)) {
      const Why reason = why(window.instants, request, current, causes);
      const bool is_named = reason == Why::requested || reason == Why::outdated;
      const bool cut_by_range = is_named && window.instants.end > request.event_time_end.value_or(all_time.end);
      const bool routine = recent.overlaps(window.instants);
      const bool is_asked_for =
          is_named || (!routine && (reason == Why::missing || reason == Why::owed || reason == Why::changed));
      // A parent's daily work also makes windows stale, so that alone is no restatement.
      const bool restates = (is_asked_for && window.instants.end <= settled) ||
                            (behind.overlaps(window.instants) && behind_restatement.overlaps(window.instants));
      batches.push_back({.id = calendar_.id(window),
                         .window = window,
                         .why = reason,
                         .closed = window.instants.end <= request.now && !cut_by_range,
                         .routine = routine,
                         .restates = restates});
    }
    return batches;
  }

  [[nodiscard]] Interval requested_range(const Request& request) const {
    const Interval asked{request.event_time_start.value_or(all_time.start),
                         request.event_time_end.value_or(request.now)};
    return rounded(asked.within(bounds()));
  }

 private:
  /// What a request makes due, beyond the model's standing.
  struct Causes {
    Interval requested;
    Interval recent;
    IntervalSet asked;
    IntervalSet behind;
  };

  [[nodiscard]] static Why why(const Interval& window, const Request& request, const Standing& current,
                               const Causes& causes) {
    if (request.outdated && causes.asked.overlaps(window)) return Why::outdated;
    if (request.has_range() && causes.requested.overlaps(window)) return Why::requested;
    if (current.missing.overlaps(window)) return Why::missing;
    if (current.changed.overlaps(window)) return Why::changed;
    if (causes.behind.overlaps(window)) return Why::stale;
    if (current.open.overlaps(window)) return Why::open;
    if (request.chooses_windows()) return Why::follows;
    if (causes.recent.overlaps(window)) return Why::lookback;
    return current.owed.overlaps(window) ? Why::owed : Why::follows;
  }

  [[nodiscard]] IntervalSet asked_for(const Request& request, bool rebuilding, const Standing& current,
                                      const Interval& recent) const {
    if (request.windows) return *request.windows;
    const Interval requested = requested_range(request);
    IntervalSet due;
    if (request.outdated) {
      for (const Interval& old : outdated_time(facts_.model, facts_.coverage).intervals()) {
        due.add(old.within(request.has_range() ? requested : bounds()));
      }
      return due;
    }
    if (request.has_range() || rebuilding) {
      due.add(requested);
      return due;
    }
    due.add(recent);
    for (const Interval& open : current.open.intervals()) due.add(open.within(requested));
    if (!changes_.unchanged.empty()) {
      // An edit reaches the recent batches at once, as it does without fingerprints.
      IntervalSet skipped = changes_.unchanged;
      skipped.remove_all(outdated_time(facts_.model, facts_.coverage));
      due.remove_all(skipped);
    }
    for (const IntervalSet* set : {&current.missing, &current.owed, &current.changed}) due.add_all(*set);
    return due;
  }

  [[nodiscard]] Interval rounded(const Interval& range) const {
    return range.empty() ? range : calendar_.round_out(range).instants;
  }

  /// The model's whole life, in whole windows.
  [[nodiscard]] Interval bounds() const {
    const Instant start = calendar_.window_at(batching_.begin).instants.start;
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
    const auto closed = std::ranges::find_last_if(loaded_, [](const auto& stretch) { return stretch.load.closed; });
    return closed.empty() ? all_time.start : closed.front().interval.end;
  }

  void add_followers(IntervalSet& due) const {
    if (!facts_.model.reads_itself || due.empty()) return;
    const Interval later{due.intervals().front().start, bounds().end};
    for (const auto& stretch : facts_.coverage.within(later)) due.add(stretch.interval);
  }

  void remove_done_by(IntervalSet& due, const std::string& request) const {
    for (const auto& [interval, load] : loaded_) {
      if (load.request == request) due.remove(interval);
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
  const Batching& batching_;
  Calendar calendar_;
  std::vector<Coverage::Stretch> loaded_;
  WindowChanges changes_;
};

}  // namespace

Standing standing(const TimeFacts& facts, Instant now) { return DueWindows{facts}.standing(now); }

Interval requested_time(const TimeFacts& facts, const Request& request) {
  return DueWindows{facts}.requested_range(request);
}

std::vector<Batch> due_batches(const TimeFacts& facts, const Request& request, bool rebuilding) {
  return DueWindows{facts}.batches(request, rebuilding);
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
    case Why::follows: break;
  }
  return "follows";
}

}  // namespace sluice
