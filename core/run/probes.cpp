#include "core/run/probes.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/recipe/recipe_rows.hpp"
#include "core/rows/model_rows.hpp"
#include "core/rows/render.hpp"
#include "core/rows/seed_rows.hpp"
#include "core/state/window_counts.hpp"

namespace sluice {
namespace {

constexpr std::size_t most_ranges_probed = 16;

Window span_of(const std::vector<Window>& ranges) {
  return {
      {ranges.front().instants.start, ranges.back().instants.end}, ranges.front().wall_start, ranges.back().wall_end};
}

}  // namespace

std::unique_ptr<RowSource> make_row_source(const Project& project, const Work& work, Warehouse& target,
                                           const std::function<std::vector<InputTable>()>& read_inputs,
                                           const Relation& destination) {
  if (work.method.removal == Removal::delegated) return nullptr;
  if (work.model->seed) return make_seed_rows(project, *work.model, target);
  if (work.model->recipe) return make_recipe_rows(project, work, target, read_inputs().front());
  return std::make_unique<ModelRows>(project, work, target, read_inputs(), destination);
}

bool Prober::has_row(const Relation& relation, const Table& table, const Window& range) const {
  const Slice slice = BatchColumns{facts_.model, table.columns}.slice(range, nullptr);
  return warehouse_.call(call_options_,
                         [&](Session& session) { return sluice::has_row(session, relation, table.columns, slice); });
}

/// Whether the destination has no rows in the ranges.
bool Prober::is_empty(const std::vector<Window>& ranges) const {
  const Table& table = facts_.table_for(work_.destination);
  if (ranges.empty() || !table.exists()) return true;
  if (table.columns.empty()) return false;
  // A shard has as many ranges as batches, so beyond a few they are asked about as one.
  const std::vector<Window> asked = ranges.size() <= most_ranges_probed ? ranges : std::vector{span_of(ranges)};
  return std::ranges::none_of(
      asked, [&](const Window& range) { return has_row(facts_.relation_for(work_.destination), table, range); });
}

/// Whether the ledger shows that a day's run meets old rows. Asking the table could at best spare a DELETE.
bool Prober::redoes_windows() const {
  const auto was_loaded = [&](const Batch& batch) {
    return !facts_.history.live.within(batch.window.instants).empty();
  };
  return request_.is_routine() && !request_.mode && !facts_.model.mode && work_.destination == Destination::table &&
         std::ranges::any_of(work_.batches, was_loaded);
}

/// The windows to load that the ledger lacks, unless they are only those that any day's run would find.
std::vector<Window> Prober::unrecorded_history(const IntervalSet& empty) const {
  if (work_.destination != Destination::table || !request_.is_plain() || facts_.is_truncated) return {};
  std::vector<Window> missing;
  for (const Batch& batch : work_.batches) {
    if (batch.why == Why::missing && !empty.covers(batch.window.instants)) missing.push_back(batch.window);
  }
  if (missing.empty() || (facts_.history.changed == 0 && facts_.history.last_of_version_1 == 0)) return missing;
  // A window with only some of its partitions loaded has rows too, and must not be adopted.
  const bool routine = std::ssize(missing) <= facts_.model.batching->lookback + 1 || work_.method.by_partition();
  return routine ? std::vector<Window>{} : missing;
}

/// Only the windows that the ledger knows can be frozen, so other rows would not be spared.
bool Prober::has_unrecorded_frozen_rows() const {
  const Interval frozen{all_time.start, frozen_until(facts_.project, facts_.model, request_.now)};
  if (frozen.empty() || facts_.table.kind != TableKind::table || facts_.table.columns.empty()) return false;
  IntervalSet unrecorded;
  if (work_.builds_aside()) {
    unrecorded.add(frozen.within({facts_.model.batching->begin, all_time.end}));
  } else if (!work_.method.by_partition() || facts_.history.changed == 0) {
    // Otherwise they may be the rows of a window that has only some of its partitions.
    for (const Window& range : work_.ranges) unrecorded.add(range.instants.within(frozen));
  }
  unrecorded.remove_all(kept_time(facts_.time_for(work_.destination), request_.now));
  return std::ranges::any_of(unrecorded.intervals(), [&](const Interval& range) {
    return has_row(facts_.relation, facts_.table, facts_.project.calendar(facts_.model).round_out(range));
  });
}

std::optional<IntervalSet> Prober::empty_windows(Splitter* source) const {
  const Model& model = facts_.model;
  if (!work_.method.by_window() || !model.batching->skip_empty || work_.batches.empty() || !request_.partitions.empty())
    return IntervalSet{};
  if (source == nullptr || facts_.has_pending_parents) return std::nullopt;
  auto windows = work_.batches | std::views::transform(&Batch::window) | std::ranges::to<std::vector>();
  IntervalSet empty = source->windows_without_input(windows, call_options_);
  const auto keep_those_with_rows = [&](const Relation& relation, const Table& table) {
    std::erase_if(windows, [&](const Window& window) { return !empty.covers(window.instants); });
    if (table.kind != TableKind::table || find_column(table.columns, model.event_time->column) == nullptr) return;
    const TimeColumn time{model, table.columns, model.batching->size.unit};
    const auto counts = warehouse_.call(
        call_options_, [&](Session& session) { return count_by_window(session, {relation}, time, windows); });
    for (const auto& [window, rows] : std::views::zip(windows, counts)) {
      if (rows > 0) empty.remove(window.instants);
    }
  };
  keep_those_with_rows(facts_.relation, facts_.table);
  if (work_.destination == Destination::resumed_rebuild)
    keep_those_with_rows(facts_.relation_for(work_.destination), facts_.rebuild_table);
  return empty;
}

SourceFindings Prober::list_source(JobSource& source, bool finds_gone) const {
  SourceFindings found{source.reader().capabilities(), source.row_bytes()};
  if (!needs_listing(work_, request_, found.reader)) return found;
  const bool may_join = may_join_partitions(work_, facts_, request_);
  if (may_join) found.why_one_query = source.why_one_query(facts_, call_options_);
  if (!found.why_one_query.empty()) return found;

  const Window range = span_of(work_.ranges);
  const KeyedRows rows = source.partitioned_rows(range, call_options_);
  try {
    found.partitions = {list_partitions(rows, call_options_)};
  } catch (const Error& error) {
    if (error.kind != ErrorKind::unsupported || !may_join) throw;
    found.why_one_query = formatted("one query reads every partition, since {}", error.what());
    return found;
  }
  if (!finds_gone) return found;
  const BatchColumns columns{facts_.model, facts_.table_for(work_.destination).columns};
  const Select held{.relation = facts_.relation_for(work_.destination), .where = columns.slice(range, nullptr)};
  found.partitions->gone = list_gone({warehouse_, held, columns.key()}, rows, found.partitions->present, call_options_);
  return found;
}

Findings Prober::find_all(RowSource* source) const {
  JobSource* const jobs = source != nullptr && work_.method.has_jobs() ? source->by_job() : nullptr;
  Findings found{
      .is_empty_in_range = work_.method.removal != Removal::batch || (!redoes_windows() && is_empty(work_.ranges)),
      .has_unrecorded_frozen_rows = has_unrecorded_frozen_rows(),
      .empty_windows = empty_windows(jobs)};
  if (jobs != nullptr)
    found.source = jobs->survey(list_source(*jobs, !found.is_empty_in_range), work_, facts_, request_, call_options_);
  if (found.is_empty_in_range || facts_.table.columns.empty()) return found;
  found.unrecorded = unrecorded_history(found.empty_windows.value_or(IntervalSet{}));
  if (is_empty(join_neighbours(found.unrecorded))) found.unrecorded.clear();
  return found;
}

}  // namespace sluice
