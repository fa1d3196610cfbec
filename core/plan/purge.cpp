#include "core/plan/purge.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/plan/leftovers.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

// A window that has fewer rows than each of so many after it has probably lost some.
constexpr int neighbours_compared = 7;

/// Whether the later part of a window gives the same rows by itself as in the whole batch.
bool can_load_part_of_window(const Project& project, const Model& model) {
  return !model.reads_itself && !model.sql.uses_batch_start() &&
         std::ranges::all_of(direct_timed_inputs(project, model), &TimedInput::keeps_exact_time);
}

struct Candidate {
  Window window;
  bool routine = false;
};

/// Where an input begins now, and where it did when a window was loaded.
struct Start {
  Extent now;
  bool is_recorded = false;
  Instant then = all_time.start;
};

/// What the inputs' oldest rows say of one window.
struct Evidence {
  const InputReach* lost = nullptr;     ///< The ledger shows that this input has lost rows that the window read.
  const InputReach* lacking = nullptr;  ///< It begins after the window, and may always have.
  bool some_input_reaches = false;      ///< Back to the window's start.
  bool may_be_an_edit = false;
  Extent oldest;  ///< Of the inputs that begin after the window's start, the first to do so.
};

class PurgeFinder {
 public:
  PurgeFinder(const ModelFacts& facts, const Request& request, RowCounts& counts)
      : facts_{facts},
        request_{request},
        counts_{counts},
        calendar_{facts.project.calendar(facts.model)},
        time_{facts.time_for(Destination::table)},
        stale_{stale_time(time_)} {
    for (const InputReach& input : facts.reach.inputs) {
      if (input.shows_start) (input.is_joined ? joined_ : inputs_).push_back(&input);
    }
  }

  Purge find(bool looks_for_leftovers) && {
    if (inputs_.empty()) return {};
    const std::vector<Candidate> windows = candidates();
    judge_by_oldest_rows(windows);
    judge_first_window(windows);
    judge_by_earlier_purge(windows);
    if (looks_for_leftovers && purge_.ambiguity.empty()) judge_by_counts(windows);
    find_arrivals(windows);
    // An input with no rows at all may only be in the middle of a reload.
    const auto has_rows = [](const InputReach* input) { return input->extent.first != all_time.end; };
    if (!purge_.kept.empty() && are_stored() && std::ranges::all_of(inputs_, has_rows))
      purge_.until = purge_.kept.intervals().back().end;
    return std::move(purge_);
  }

 private:
  [[nodiscard]] Window window_of(const Interval& range) const {
    return {range, calendar_.zone().wall_clock(range.start), calendar_.zone().wall_clock(range.end)};
  }

  [[nodiscard]] std::vector<Candidate> candidates() const {
    const bool rebuilds = wants_rebuild(facts_, request_);
    const auto loaded = facts_.history.live.within();
    std::map<Instant, Candidate> all;
    if (rebuilds) {
      const Instant begin = calendar_.window_at(facts_.model.batching->begin).instants.start;
      if (long_ago < begin) all[long_ago] = {window_of({long_ago, begin})};
    }
    for (const Batch& batch :
         due_batches(rebuilds ? facts_.time_for(Destination::rebuild) : time_, request_, rebuilds)) {
      const bool is_new = !loaded.empty() && batch.window.instants.start >= loaded.back().interval.end;
      const bool is_daily_work = !rebuilds && !request_.chooses_windows() && (batch.routine || batch.why == Why::open);
      if (!is_new || rebuilds) all[batch.window.instants.start] = {batch.window, is_daily_work};
    }
    IntervalSet questioned = outdated_time(facts_.model, facts_.history.live);
    questioned.add_all(doubts_about(time_, facts_.history, request_.now).time);
    for (const Interval& range : questioned.intervals()) {
      for (const Window& window : calendar_.windows(range, max_batches)) all.try_emplace(window.instants.start, window);
    }
    return all | std::views::values | std::ranges::to<std::vector>();
  }

  const Extent& measured(const InputReach& input) {
    const auto [place, is_new] = measured_.try_emplace(&input);
    if (is_new) place->second = counts_.extent_of(input);
    return place->second;
  }

  /// In another zone, the same rows of a column without one had other instants.
  [[nodiscard]] InputsRead read_by(const Load& load) const {
    return load.zone == calendar_.zone().name() ? load.inputs : InputsRead{};
  }

  /// Stands in for loads that recorded no start: if the input has moved on since any load, it is being purged.
  Instant earliest_start_of(const InputReach& input) {
    const auto [place, is_new] = earliest_recorded_.try_emplace(&input, all_time.end);
    for (const auto& stretch : is_new ? facts_.history.live.within() : std::vector<Coverage::Stretch>{}) {
      const auto start = read_by(stretch.load).of(input.key).first;
      place->second = std::min(place->second, start.value_or(all_time.end));
    }
    return place->second;
  }

  /// A batched input may lose its first rows by an edit or a correction, so its ledger decides for the windows that it
  /// has published again. Otherwise only a deletion from outside can have taken them.
  Start start_of_batched(const InputReach& input, const Candidate& candidate, std::optional<Instant> recorded) {
    const Interval& window = candidate.window.instants;
    Start as_recorded{input.extent, recorded.has_value(), recorded.value_or(all_time.start)};
    const bool is_published_again =
        stale_.overlaps(window) && facts_.project.models[input.input.index].post_hooks.empty();
    if (is_published_again && (as_recorded.is_recorded || input.extent.first <= window.start)) return as_recorded;
    if (candidate.routine || as_recorded.then >= window.end) return {{.first = all_time.start}};
    return {is_published_again && input.extent.first < measured(input).first ? input.extent : measured(input)};
  }

  /// What an undo has taken from an input was not purged.
  [[nodiscard]] bool has_read_undone_rows(const InputReach& input, const Load& load) const {
    return input.input.kind == Input::Kind::model &&
           std::ranges::any_of(facts_.upstream, [&](const UpstreamState& each) {
             const ClaimEpoch seen = load.inputs.of(each.key).version.value_or(0);
             return each.upstream.model == input.input.index &&
                    std::ranges::any_of(each.state->history.undone,
                                        [&](const auto& undo) { return undo.second <= seen && seen < undo.first; });
           });
  }

  Start start_of(const InputReach& input, const Candidate& candidate, const Interval& range) {
    const auto loads = facts_.history.live.within(candidate.window.instants);
    const InputsRead read = loads.empty() ? InputsRead{} : read_by(loads.front().load);
    const auto recorded = read.of(input.key).first;
    const bool was_quiet = loads.size() == 1 && read.of(input.key).last.value_or(all_time.end) < range.start;
    const bool is_new_input = !recorded && read.latest_start && inputs_.size() > 1 &&
                              !facts_.model.has_definition(loads.front().load.definition);
    // The window has read nothing from it, so it can have lost nothing.
    if (was_quiet || is_new_input) return {{.first = all_time.start}};
    if (!loads.empty() && has_read_undone_rows(input, loads.front().load)) return {{.first = all_time.start}};
    if (input.kind == TimedInput::Kind::batched) return start_of_batched(input, candidate, recorded);
    const Extent& now = candidate.routine ? input.extent : measured(input);
    if (recorded) return {now, true, *recorded};
    return {now, !loads.empty() && range.start < now.first && earliest_start_of(input) < now.first};
  }

  Evidence evidence_for(const Candidate& candidate) {
    Evidence evidence;
    for (const InputReach* input : std::array{inputs_, joined_} | std::views::join) {
      const Interval range = input->read_by(calendar_, candidate.window.instants);
      const auto [extent, is_recorded, then] = start_of(*input, candidate, range);
      if (extent.first <= range.start || then >= std::min(extent.first, range.end)) {
        evidence.some_input_reaches |= !input->is_joined;
      } else if (is_recorded) {
        if (evidence.lost == nullptr || extent.first > evidence.oldest.first) evidence.oldest = extent;
        if (evidence.lost == nullptr || evidence.lost->keeps_exact_time()) evidence.lost = input;
      } else if (!input->is_joined && evidence.lost == nullptr) {
        if (extent.first >= range.end) evidence.lacking = input;
        if (extent.first < evidence.oldest.first) evidence.oldest = extent;
        evidence.may_be_an_edit |= input->kind == TimedInput::Kind::derived;
      }
    }
    return evidence;
  }

  std::int64_t table_rows(const Interval& range) {
    return range.empty() ? 0 : counts_.of_table(std::array{window_of(range)}).at(0);
  }

  std::vector<std::int64_t> input_rows(const std::vector<Window>& windows) {
    std::vector<std::int64_t> sums(windows.size());
    for (const InputReach* input : inputs_) {
      const auto read = windows | std::views::transform([&](const Window& window) {
                          const Interval range = input->read_by(calendar_, window.instants);
                          return range == window.instants ? window : window_of(range);
                        }) |
                        std::ranges::to<std::vector>();
      for (auto [sum, rows] : std::views::zip(sums, counts_.of_input(*input, read))) sum += rows;
    }
    return sums;
  }

  std::vector<WindowRows> rows_in(const std::vector<Window>& windows) {
    std::vector<WindowRows> rows;
    const std::vector<std::int64_t> held = counts_.of_table(windows);
    if (std::ranges::all_of(held, [](std::int64_t count) { return count == 0; })) return rows;
    for (const auto& [window, had, has] : std::views::zip(windows, held, input_rows(windows)))
      rows.push_back({window.instants, had, has});
    return rows;
  }

  bool has_fewer_rows_than_table(const Interval& range) {
    return std::ranges::any_of(rows_in({window_of(range)}),
                               [](const WindowRows& rows) { return rows.input < rows.held; });
  }

  [[nodiscard]] bool is_exact() const {
    return std::ranges::all_of(inputs_, [](const InputReach* input) { return input->keeps_exact_time(); });
  }

  [[nodiscard]] bool are_stored() const {
    return std::ranges::all_of(inputs_,
                               [](const InputReach* input) { return input->kind == TimedInput::Kind::stored; });
  }

  /// Keeps a window's rows before a time, or all of them if the rest could not be loaded by itself.
  void keep(const Interval& window, Instant until) {
    if (!loads_parts_) loads_parts_ = can_load_part_of_window(facts_.project, facts_.model);
    purge_.kept.add(*loads_parts_ && window.start != long_ago ? window.within({long_ago, until}) : window);
  }

  /// For the window in which the input now begins: whether it has lost some of its rows.
  bool is_half_purged(const Interval& window, const Evidence& evidence) {
    const Instant first = evidence.oldest.first;
    const InputReach& input = evidence.lost != nullptr ? *evidence.lost : *inputs_.front();
    if (input.keeps_exact_time()) return table_rows({window.start, first}) > 0;
    const Instant earliest = calendar_.window_at(rounded_down(first, input.grain)).instants.start;
    return evidence.lost != nullptr || table_rows({long_ago, earliest}) > 0;
  }

  /// The earliest time that SQL may have given a row of this time. The warehouse's weeks may start on any day.
  [[nodiscard]] Instant rounded_down(Instant time, std::optional<Unit> grain) const {
    if (!grain || time == all_time.end) return time;
    if (grain == Unit::week) return rounded_down(time - std::chrono::days{6}, Unit::day);
    return Calendar{calendar_.zone(), {1, *grain}, time}.window_at(time).instants.start;
  }

  void judge_by_oldest_rows(const std::vector<Candidate>& candidates) {
    std::vector<Window> suspects;
    std::vector<Evidence> reasons;
    for (const Candidate& candidate : candidates) {
      const Interval& window = candidate.window.instants;
      const Evidence evidence = evidence_for(candidate);
      if (evidence.lost != nullptr && evidence.oldest.first >= window.end) {
        purge_.kept.add(window);
      } else if (evidence.lost == nullptr && evidence.lacking != nullptr) {
        suspects.push_back(candidate.window);
        reasons.push_back(evidence);
      } else if ((evidence.lost != nullptr || !evidence.some_input_reaches) && is_half_purged(window, evidence)) {
        const bool is_cut =
            evidence.lost != nullptr ? evidence.lost->keeps_exact_time() : inputs_.size() == 1 && is_exact();
        keep_or_ask(window, evidence, is_cut ? evidence.oldest.first : window.end);
      }
    }
    for (const auto& [window, evidence, rows] : std::views::zip(suspects, reasons, counts_.of_table(suspects))) {
      if (rows > 0) keep_or_ask(window.instants, evidence, window.instants.end);
    }
  }

  void keep_or_ask(const Interval& window, const Evidence& evidence, Instant until) {
    if (evidence.lost != nullptr || (!evidence.some_input_reaches && !evidence.may_be_an_edit))
      return keep(window, until);
    const InputReach& input = evidence.lacking != nullptr ? *evidence.lacking : *inputs_.front();
    // The ledger would show a batched input's purge, so this one only begins later than the others.
    if (input.kind == TimedInput::Kind::batched) return;
    const Instant first = measured(input).first;
    // The window in which it begins may have lost rows too.
    ask(first == all_time.end ? window.end : std::max(window.end, calendar_.window_at(first - 1s).instants.end), input,
        "has none, and the ledger does not show whether it ever had");
  }

  void ask(Instant until, const InputReach& input, std::string_view what) {
    purge_.ambiguity = formatted(
        "the table has rows before {0}, where {1} {2}. If it has purged them, keep them with frozen_before = \"{0}\"; "
        "if not, run again with --allow-erase",
        timestamp_text(calendar_.zone().wall_clock(until)), facts_.project.node(input.input).name, what);
  }

  /// A purge may stop among rows of one time, as in a column of dates, and a late row may hide where it stopped.
  void judge_first_window(const std::vector<Candidate>& candidates) {
    const InputReach& input = *inputs_.front();
    if (inputs_.size() > 1 || (!measured_.contains(&input) && input.kind != TimedInput::Kind::stored)) return;
    const Extent& extent = measured_.contains(&input) ? measured_[&input] : input.extent;
    const Interval ties{extent.first, extent.after_first};
    const auto first =
        std::ranges::find_if(candidates, [&](const Candidate& each) { return each.window.instants.overlaps(ties); });
    if (first == candidates.end() || purge_.kept.covers(first->window.instants)) return;
    const Interval& window = first->window.instants;
    const bool follows_purge =
        purge_.kept.overlaps({long_ago, window.start}) || (are_stored() && earliest_start_of(input) < window.start);
    if (!follows_purge && !purge_.kept.overlaps(window)) return;

    if (input.kind == TimedInput::Kind::derived && follows_purge && ties.end - ties.start > 1s) {
      // Each of its rows may sum up a day, of which a part is gone.
      if (table_rows(window) > 0) purge_.kept.add(window);
    } else if (!input.keeps_exact_time()) {
      if (ties.end - ties.start > 1s && is_thinner_than_next(first->window)) purge_.kept.add(window);
    } else if (follows_purge && !first->routine && has_fewer_rows_than_table({ties.start, window.end})) {
      purge_.kept.add(window);
    } else if (has_fewer_rows_than_table(ties)) {
      keep(window, ties.end);
    }
  }

  bool is_thinner_than_next(const Window& window) {
    std::vector<Window> windows{window};
    while (std::ssize(windows) <= neighbours_compared)
      windows.push_back(calendar_.window_at(windows.back().instants.end));
    std::vector<std::int64_t> rows = input_rows(windows);
    std::erase(rows, 0);
    return rows.size() > 1 && rows.front() < *std::ranges::min_element(rows | std::views::drop(1)) &&
           table_rows(window.instants) > 0;
  }

  /// Old rows that come late, or are sent again, move the input's start back. What was purged stays kept unless it is
  /// all there again.
  void judge_by_earlier_purge(const std::vector<Candidate>& candidates) {
    const Instant until =
        std::max(facts_.history.purged_until,
                 inputs_.size() == 1 ? latest_recorded_start(facts_.history.live).value_or(long_ago) : long_ago);
    std::vector<Window> windows;
    for (const Candidate& each : candidates) {
      const Interval part = each.window.instants.within({long_ago, until});
      if (!part.empty() && !purge_.kept.covers(part)) windows.push_back(is_exact() ? window_of(part) : each.window);
    }
    if (windows.empty() || !are_stored()) return;
    const std::int64_t usual = is_exact() ? 0 : input_rows({calendar_.window_at(until)}).at(0);
    for (const auto& [time, held, input] : rows_in(windows)) {
      const bool is_back = is_exact() ? input >= held : held == 0 || 2 * input > usual;
      if (!is_back) keep(time.start == long_ago ? time : calendar_.window_at(time.start).instants, time.end);
    }
  }

  /// Counts show a purge only where rows take their input's time.
  void judge_by_counts(const std::vector<Candidate>& candidates) {
    std::vector<Window> windows;
    for (const auto& [window, routine] : candidates) {
      if (!routine && !purge_.kept.covers(window.instants) && window.instants.start != long_ago)
        windows.push_back(window);
    }
    if (windows.empty() || !are_stored() || !std::ranges::all_of(inputs_, &TimedInput::is_traced)) return;
    const bool has_moved = std::ranges::any_of(
        inputs_, [&](const InputReach* input) { return earliest_start_of(*input) < measured(*input).first; });
    const auto is_thin = [&](const WindowRows& rows) {
      return !purge_.kept.overlaps(rows.window) && has_lost_most(rows, is_exact());
    };
    if ((is_exact() || !has_moved) && std::ranges::none_of(rows_in(windows), is_thin)) return;

    const Interval life{facts_.model.batching->begin, std::max(request_.now, windows.back().instants.end)};
    const std::vector<Window> all = calendar_.windows(life, max_batches);
    const std::int64_t older = input_rows({window_of({long_ago, all.front().instants.start})}).at(0);
    const Leftovers found = find_leftovers(rows_in(all), older, is_exact(), has_moved);
    for (const Window& window : windows) {
      if (found.purged.overlaps(window.instants)) {
        // Counts cannot tell a purge's last window from one that the oldest row has already cut.
        if (!purge_.kept.overlaps(window.instants) || found.purged.overlaps({window.instants.end, all_time.end}))
          purge_.kept.add(window.instants);
      } else if (found.unclear.overlaps(window.instants) && !purge_.kept.overlaps(window.instants)) {
        ask(found.unclear.intervals().back().end, *inputs_.front(), "has lost nearly all of its own");
      }
    }
  }

  /// The kept time for which rows have arrived since it was loaded, while its window was still open.
  void find_arrivals(const std::vector<Candidate>& candidates) {
    std::vector<Coverage::Stretch> open;
    for (const Candidate& each : candidates) {
      const Interval part{each.window.instants.start, purge_.first_not_kept(each.window.instants)};
      if (part.empty()) continue;
      const auto loads = facts_.history.live.within(part);
      if (loads.empty() && part.end > request_.now) open.push_back({part, {}});
      std::ranges::copy_if(loads, std::back_inserter(open), [](const auto& stretch) { return !stretch.load.closed; });
    }
    for (const InputReach& input : facts_.reach.inputs) {
      std::vector<Interval> times;
      std::vector<Window> unread;
      for (const auto& [time, load] : open) {
        const Instant last = load.inputs.of(input.key).last.value_or(long_ago);
        const Interval range = time.within({std::max(last, long_ago) + 1s, all_time.end});
        if (range.empty() || (!input.shows_end && load.had_ended())) continue;
        times.push_back(time);
        unread.push_back(window_of(range));
      }
      if (unread.empty()) continue;
      for (const auto& [time, rows] : std::views::zip(times, counts_.of_input(input, unread))) {
        if (rows > 0) purge_.incomplete.add(time);
      }
    }
  }

  const ModelFacts& facts_;
  const Request& request_;
  RowCounts& counts_;
  Calendar calendar_;
  TimeFacts time_;
  IntervalSet stale_;
  std::vector<const InputReach*> inputs_;
  std::vector<const InputReach*> joined_;
  std::optional<bool> loads_parts_;
  std::map<const InputReach*, Extent> measured_;
  std::map<const InputReach*, Instant> earliest_recorded_;
  Purge purge_;
};

}  // namespace

Purge find_purge(const ModelFacts& facts, const Request& request, RowCounts& counts, bool looks_for_leftovers) {
  // A full refresh does not apply to a model with full_refresh = false, so neither does its --allow-erase.
  const bool is_spared = request.full_refresh && facts.model.full_refresh == false;
  if (facts.table.kind != TableKind::table || facts.is_truncated || (request.allow_erase && !is_spared)) return {};
  return PurgeFinder{facts, request, counts}.find(looks_for_leftovers);
}

}  // namespace sluice
