#include "core/adopt/takeover.hpp"

#include <algorithm>
#include <ranges>

#include "core/adopt/candidates.hpp"
#include "core/state/window_counts.hpp"

namespace sluice {
namespace {

bool is_claimed_elsewhere(const ModelFacts& facts) {
  return std::ranges::any_of(facts.other_claims, &OtherRunClaim::alive);
}

std::vector<Window> unknown_windows(const ModelFacts& facts, const Interval& range) {
  const Calendar calendar = facts.project.calendar(facts.model);
  const Interval life = range.within({facts.model.batching->begin, all_time.end});
  if (life.empty()) return {};
  IntervalSet unknown;
  unknown.add(calendar.round_out(life).instants);
  for (const auto& stretch : facts.history.live.within()) unknown.remove(calendar.round_out(stretch.interval).instants);
  std::vector<Window> windows;
  for (const Interval& interval : unknown.intervals()) {
    std::ranges::copy(calendar.windows(interval, max_batches), std::back_inserter(windows));
  }
  return windows;
}

/// `windows` ends with one that has rows. An empty one before that may have been loaded and then deleted on purpose. So
/// it is recorded as loaded and owed, which has it reported, but never filled as a window that is missing would be.
Records records_for(const ModelFacts& facts, std::span<const Candidate> windows) {
  AdoptedWindows loaded{facts, !facts.history.live.empty()};
  IntervalSet owed;
  for (const auto& [position, window] : std::views::enumerate(windows)) {
    // The last window of a load may have been open at the time.
    const Instant end = window.batch.window.instants.end;
    const auto next = static_cast<std::size_t>(position) + 1;
    const bool is_followed =
        (next < windows.size() && windows[next].rows > 0 && windows[next].batch.window.instants.start == end) ||
        !facts.history.live.within({end, end + std::chrono::seconds{1}}).empty();
    loaded.add(window, is_followed || window.rows == 0);
    if (window.rows == 0) owed.add(window.batch.window.instants);
  }
  Records records = loaded.records();
  for (const Interval& range : owed.intervals()) records.emplace_back(Invalidation{Invalidation::Scope::owed, range});
  return records;
}

}  // namespace

bool give_up_rebuild(const Project& project, const Model& model, Warehouse& warehouse, Catalog& catalog,
                     Ledgers& ledgers) {
  const Request request{.id = new_id()};
  WriteContext run{project, request, warehouse, catalog, {}, &ledgers};
  if (const ModelFacts listed = run.facts.read(model); !listed.history.rebuild || is_claimed_elsewhere(listed))
    return false;
  ClaimedTable table{run, model, call_options_for(project, model, run.owner.invocation_id)};
  const ModelFacts facts = table.claim({.claim = Claim::everything(), .gives_up_swap = true});
  if (facts.history.rebuild) table.abandon(*facts.history.rebuild);
  return true;
}

std::size_t take_over(const Project& project, const Model& model, Warehouse& warehouse, Catalog& catalog,
                      Ledgers& ledgers, const Interval& range) {
  const Request request{.id = new_id()};
  WriteContext run{project, request, warehouse, catalog, {}, &ledgers};
  ModelFacts listed = run.facts.read(model);
  const std::vector<Window> unknown = unknown_windows(listed, range);
  if (unknown.empty() || listed.table.kind != TableKind::table || is_claimed_elsewhere(listed)) return 0;

  const CallOptions call_options = call_options_for(project, model, run.owner.invocation_id);
  run.facts.describe(listed, Detail::all, call_options);
  const TimeColumn time{model, listed.table.columns, model.batching->size.unit};
  const std::vector<std::int64_t> counts = warehouse.call(
      call_options, [&](Session& session) { return count_by_window(session, {listed.relation}, time, unknown); });
  std::vector<Candidate> windows;
  for (const auto& [window, rows] : std::views::zip(unknown, counts)) {
    const bool is_before_all = windows.empty() && rows == 0 && listed.history.live.empty();
    if (!is_before_all) windows.push_back({.batch = {.window = window}, .rows = rows});
  }
  while (!windows.empty() && windows.back().rows == 0) windows.pop_back();
  if (windows.empty()) return 0;

  ClaimedTable table{run, model, call_options};
  const ModelFacts facts = table.claim({Claim::everything()});
  // Another run may have loaded some since they were counted.
  if (facts.history.changed == listed.history.changed) table.record(records_for(facts, windows));
  return static_cast<std::size_t>(std::ranges::count_if(windows, [](const Candidate& each) { return each.rows > 0; }));
}

}  // namespace sluice
