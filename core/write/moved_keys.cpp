#include "core/write/moved_keys.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/rows/keys.hpp"
#include "core/rows/render.hpp"
#include "core/state/window_counts.hpp"

namespace sluice {
namespace {

Interval time_loaded(const ModelPlan& plan, const ModelFacts& facts) {
  Interval time{facts.model.batching->begin, facts.model.batching->begin};
  if (!plan.ranges.empty()) time.end = plan.ranges.back().instants.end;
  if (const auto loaded = facts.history.live.within(); !loaded.empty())
    time = {std::min(time.start, loaded.front().interval.start), std::max(time.end, loaded.back().interval.end)};
  return time;
}

}  // namespace

MovedKeys::MovedKeys(const ModelPlan& plan, const ModelFacts& facts, ClaimedTable& table, JobSource& source,
                     const JobDestination& destination)
    : plan_{plan},
      facts_{facts},
      table_{table},
      source_{source},
      destination_{destination},
      key_{column_names(columns_named(plan.method.moving_key, destination.filled, "unique_key", facts.model))},
      time_{facts.model, destination.filled, facts.model.batching->size.unit},
      loaded_{time_loaded(plan, facts)},
      scratch_{table.names(), table.epoch(), plan.jobs.size(), counts_.attempts} {}

Select MovedKeys::rows_with_staged_keys(Session& session, const Job& job, const std::vector<Relation>& stages) const {
  const std::string elsewhere = outside_sql(session, time_.slice(job.window));
  return {.query = rows_with_keys_in(session,
                                     formatted("{} WHERE {}", session.select_sql({destination_.relation}), elsewhere),
                                     union_of(session, stages), key_)};
}

/// What the model gives after the job's window. It is evaluated once, for the first job that meets a later row.
const std::vector<Relation>& MovedKeys::later_rows(const Job& job, const CallOptions& call_options) {
  if (!later_rows_) {
    const std::size_t known = scratch_.kept().size();
    const Job rest{.id = "later keys",
                   .window = facts_.project.calendar(facts_.model).round_out({job.window.instants.end, loaded_.end})};
    source_.stage({facts_.model, rest, call_options, counts_}, scratch_);
    later_rows_.emplace(scratch_.kept().begin() + static_cast<std::ptrdiff_t>(known), scratch_.kept().end());
  }
  return *later_rows_;
}

void MovedKeys::drop_superseded(const Job& job, Publish& publish, const CallOptions& call_options) {
  const std::vector<Relation>& given = later_rows(job, call_options);
  table_.warehouse().call(call_options, [&](Session& session) {
    Condition later = time_.slice(job.window).back();
    later.test = Test::at_least;
    const std::string newer = rows_with_keys_in(
        session, session.select_sql({.relation = destination_.relation, .columns = key_, .where = {later}}),
        session.select_sql({.query = union_of(session, given), .columns = key_, .where = {later}}), key_);
    const TableSpec spec{.relation = scratch_.new_table(),
                         .role = Role::stage,
                         .query = rows_without_keys_in(session, union_of(session, publish.stages), newer, key_)};
    publish.staged_rows = session.stage(spec);
    publish.stages = {spec.relation};
  });
}

void MovedKeys::settle(const Job& job, Publish& publish, Records& records, const CallOptions& call_options) {
  if (publish.staged_rows == 0) return;
  const Calendar calendar = facts_.project.calendar(facts_.model);
  const std::vector<Window> windows = loaded_.empty() ? std::vector<Window>{} : calendar.windows(loaded_, max_batches);
  // The windows that would lose a row. Nothing if no row has moved.
  const auto find_losers = [&] {
    return table_.warehouse().call(call_options, [&](Session& session) -> std::optional<IntervalSet> {
      const Select matching = rows_with_staged_keys(session, job, publish.stages);
      if (count_rows(session, matching) == 0) return std::nullopt;
      IntervalSet losers;
      for (const auto& [window, rows] : std::views::zip(windows, count_by_window(session, matching, time_, windows))) {
        if (rows > 0) losers.add(window.instants);
      }
      return losers;
    });
  };

  std::optional<IntervalSet> losers = find_losers();
  if (losers && losers->overlaps({job.window.instants.end, all_time.end})) {
    drop_superseded(job, publish, call_options);
    losers = find_losers();
  }
  if (losers) publish.key = key_;
  if (losers && !plan_.builds_aside()) {
    for (const Interval& range : losers->intervals())
      records.emplace_back(Publication{Publication::Scope::moved_keys, range});
  }
}

}  // namespace sluice
