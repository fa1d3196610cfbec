#include "core/write/emptied_batches.hpp"

#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/wording.hpp"
#include "core/state/window_counts.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

constexpr std::size_t emptied_named = 5;

std::string first_few(const std::vector<std::string>& names) {
  return join(names | std::views::take(emptied_named), ", ", std::identity{}) +
         (names.size() > emptied_named ? ", ..." : "");
}

std::string deleted_partitions(const std::vector<JobResult>& results) {
  std::vector<std::string> labels;
  for (const JobResult& result : results) {
    if (result.status == Status::success && result.job.gone) labels.push_back(result.job.partition->label());
  }
  if (labels.empty()) return "";
  return formatted(
      "deleted {} that the input no longer has: {}; if that should be refused, set audits = {{ max_shrink = 0.5 }}",
      counted(std::ssize(labels), "partition"), first_few(labels));
}

}  // namespace

EmptiedBatches::EmptiedBatches(const ModelPlan& plan, const ModelFacts& facts, const Request& request,
                               ClaimedTable& table, JobDestination destination)
    : facts_{facts}, table_{table}, destination_{std::move(destination)} {
  if (facts.table.kind != TableKind::table || facts.is_truncated ||
      (plan.method.removal == Removal::nothing && !plan.builds_aside()))
    return;
  const auto& known = facts.history.row_counts;
  std::vector<Window> unknown;
  for (const Batch& batch : plan.batches) {
    const auto found = known.find(batch.window.instants.start);
    if (found != known.end() && found->second.first == batch.window.instants.end) {
      if (found->second.second > 0) populated_.emplace_back(batch.window, found->second.second);
    } else if (!request.is_routine() || !facts.history.live.within(batch.window.instants).empty() ||
               facts.history.live.empty() || plan.builds_aside()) {
      unknown.push_back(batch.window);
    }
  }
  for (const auto& [window, rows] : std::views::zip(unknown, count(facts.relation, facts.table.columns, unknown))) {
    if (rows > 0) populated_.emplace_back(window, rows);
  }
}

std::vector<std::int64_t> EmptiedBatches::count(const Relation& relation, const std::vector<Column>& columns,
                                                const std::vector<Window>& windows) const {
  if (windows.empty()) return {};
  try {
    return table_.call([&](Session& session) {
      const TimeColumn time{facts_.model, columns.empty() ? columns_of(session, relation) : columns,
                            facts_.model.batching->size.unit};
      return count_by_window(session, {relation}, time, windows);
    });
  } catch (const ConfigError&) {
    return {};
  }
}

std::string EmptiedBatches::warning(const std::vector<JobResult>& results) const {
  IntervalSet loaded;
  IntervalSet filled;
  for (const JobResult& result : results) {
    if (result.status == Status::success) loaded.add(result.job.window.instants);
    if (result.rows > 0 && result.job.batch_count == 1) filled.add(result.job.window.instants);
  }
  std::vector<Window> suspects;
  std::vector<std::int64_t> before;
  for (const auto& [window, rows] : populated_) {
    if (!loaded.covers(window.instants) || filled.covers(window.instants) ||
        table_.warehouse().stop_token().stop_requested())
      continue;
    suspects.push_back(window);
    before.push_back(rows);
  }

  IntervalSet emptied;
  std::size_t batches = 0;
  std::int64_t lost = 0;
  for (const auto& [window, had, has] :
       std::views::zip(suspects, before, count(destination_.relation, destination_.columns, suspects))) {
    if (has > 0) continue;
    emptied.add(window.instants);
    ++batches;
    lost += had;
  }
  if (batches == 0) return deleted_partitions(results);
  std::vector<std::string> ranges;
  for (const Interval& range : emptied.intervals()) ranges.push_back(range_text(range, facts_.project.zone));
  return formatted("emptied {} that had {}: {}; if that should be refused, set audits = {{ max_shrink = 0.5 }}",
                   counted_batches(batches), counted(lost, "row"), first_few(ranges));
}

}  // namespace sluice
