#include "core/plan/fingerprints.hpp"

#include <sluice/sdk/text.hpp>

#include "core/base/wording.hpp"

namespace sluice {
namespace {

/// Closes the open windows that have ended unchanged, and that their input has passed.
void close_windows(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const Calendar calendar = facts.project.calendar(facts.model);
  IntervalSet unchanged = compare_windows(facts.changes, facts.history.live).unchanged;
  for (const Window& range : plan.ranges) unchanged.remove(range.instants);
  unchanged.remove_all(plan.left);
  for (const auto& [interval, load] : facts.history.live.within()) {
    if (load.closed) unchanged.remove(interval);
  }
  Coverage closed;
  for (const Interval& range : unchanged.intervals()) {
    for (const Window& each : calendar.windows(range, max_batches)) {
      const Interval& window = each.instants;
      if (!unchanged.covers(window) || window.end > std::min(request.now, request.clock) ||
          !facts.reach.has_passed(calendar, window))
        continue;
      // A model that reads only batched parents has no fingerprints.
      const auto seen = facts.changes.windows.find(window);
      closed.set(window, {.fingerprint = seen != facts.changes.windows.end() ? seen->second : Fingerprint{}});
    }
  }
  if (!closed.empty()) plan.fingerprint_records.emplace_back(Hint{std::move(closed)});
}

}  // namespace

bool trusts_fingerprints(const ModelFacts& facts, const Request& request) {
  return facts.changes.skips_unchanged && facts.table.kind == TableKind::table && !facts.history.rebuild &&
         !request.repairs && !request.reloads.contains(facts.model.name) && !request.has_range() &&
         request.partitions.empty() && !facts.model.full_refresh.value_or(request.full_refresh);
}

void plan_fingerprints(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const InputChanges& changes = facts.changes;
  plan.awaits_inputs = changes.waits_for_parents;
  plan.is_provisional = changes.is_provisional || facts.reach.is_provisional || facts.swapped_into;
  plan.notes.insert(plan.notes.end(), changes.notes.begin(), changes.notes.end());
  if (!changes.failure.empty()) plan.failure = changes.failure;
  if (changes.is_provisional || plan.is_left) return;

  // A request that is resumed has loaded some batches from what the inputs were then.
  const bool settles_all = request.partitions.empty() && request.shard.is_whole() && !request.resuming &&
                           facts.other_claims.empty() && plan.left.empty();
  if (plan.method.by_window()) {
    if (request.chooses_windows() || facts.table.kind != TableKind::table || plan.builds_aside()) return;
    close_windows(plan, facts, request);
  } else if (!settles_all || changes.of_all.empty()) {
    return;
  } else if (plan.destination != Destination::nowhere) {
    plan.confirmed_records = {Hint{.partitions = {{std::string{every_partition}, changes.of_all}}}};
  }
  if (settles_all && !changes.stamps.text().empty() &&
      (changes.stamps != facts.history.stamps || plan.builds_aside())) {
    plan.confirmed_records.emplace_back(Hint{.stamps = changes.stamps});
  }
}

void skip_unchanged_partitions(ModelPlan& plan, const ModelFacts& facts, const Request& request,
                               const std::vector<Partition>& present) {
  if (plan.method.by_window() || plan.method.removal == Removal::table || facts.changes.of_all.empty()) return;
  plan.partitions = present;
  const PartitionFingerprints now = facts.changes.of_partitions(present);
  const PartitionFingerprints& stored = facts.history.partition_fingerprints;
  const auto key_of = [](const Job& job) { return job.partition->ledger_key(); };
  for (Job& job : plan.jobs) {
    if (!job.gone) job.fingerprint = now.at(key_of(job));
  }
  if (!trusts_fingerprints(facts, request)) return;
  const std::size_t skipped = std::erase_if(plan.jobs, [&](const Job& job) {
    const auto found = stored.find(key_of(job));
    return !job.gone && found != stored.end() && found->second == job.fingerprint;
  });
  if (skipped > 0)
    plan.notes.push_back(formatted("{} left as loaded, since the input is unchanged",
                                   counted(static_cast<std::int64_t>(skipped), "partition")));
}

}  // namespace sluice
