#include "core/plan/checks.hpp"

#include <sluice/sdk/text.hpp>

#include "core/base/wording.hpp"

namespace sluice {
namespace {

/// Gives a fingerprint to the windows that were loaded without, and closes those that have ended unchanged.
void check_windows(ModelPlan& plan, const ModelFacts& facts, Instant now) {
  const InputChanges& changes = facts.changes;
  const Coverage& live = facts.history.live;
  WindowChanges found = compare_windows(changes, live);
  IntervalSet ended;
  for (const Interval& unchanged : found.unchanged.intervals()) {
    for (const auto& [interval, load] : live.within(unchanged)) {
      if (!load.closed && interval.end <= now) ended.add(interval);
    }
  }
  for (IntervalSet* set : {&found.unknown, &ended}) {
    for (const Window& range : plan.ranges) set->remove(range.instants);
    set->remove_all(plan.left);
  }

  Coverage checked;
  for (const Interval& interval : ended.intervals()) checked.set(interval, Load{});
  std::size_t first_seen = 0;
  for (const auto& [window, fingerprint] : changes.windows) {
    const bool is_unknown = found.unknown.overlaps(window);
    if (is_unknown || ended.overlaps(window)) checked.set(window, {.closed = !is_unknown, .fingerprint = fingerprint});
    first_seen += is_unknown ? 1 : 0;
  }
  plan.checks = check_entries(checked.within());
  if (first_seen == 0) return;
  plan.warnings.push_back(
      formatted("{} had no fingerprint, so only changes from now on will show; `sluice verify --fix --select {}` finds "
                "earlier ones",
                counted_batches(first_seen), facts.model.name));
}

}  // namespace

bool trusts_fingerprints(const ModelFacts& facts, const Request& request) {
  return facts.changes.skips_unchanged && facts.table.kind == TableKind::table && !facts.history.rebuild &&
         !request.repairs && !request.has_range() && request.partitions.empty() &&
         !facts.model.full_refresh.value_or(request.full_refresh);
}

void plan_checks(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const InputChanges& changes = facts.changes;
  plan.awaits_inputs = changes.waits_for_parents;
  plan.notes.insert(plan.notes.end(), changes.notes.begin(), changes.notes.end());
  plan.warnings.insert(plan.warnings.end(), changes.warnings.begin(), changes.warnings.end());
  if (changes.is_provisional || plan.is_left) return;

  // A request that is resumed has loaded some batches from what the inputs were then.
  const bool settles_all = request.partitions.empty() && request.shard.is_whole() && !request.resuming &&
                           facts.rivals.empty() && plan.left.empty();
  if (plan.method.by_window()) {
    if (request.chooses_windows() || facts.table.kind != TableKind::table || plan.builds_aside()) return;
    check_windows(plan, facts, request.now);
  } else if (!settles_all || changes.of_all.empty()) {
    return;
  } else if (plan.destination != Destination::nowhere) {
    plan.checks = check_entries(PartitionFingerprints{{std::string{every_partition}, changes.of_all}});
  }
  if (settles_all && !changes.stamps.text().empty() &&
      (changes.stamps != facts.history.stamps || plan.builds_aside())) {
    add_note(plan.checks.emplace_back(ledger_entry(EntryKind::checked, {})), "stamps", changes.stamps.text());
  }
}

void skip_unchanged_partitions(ModelPlan& plan, const ModelFacts& facts, const Request& request,
                               const std::vector<Partition>& present) {
  if (plan.method.by_window() || plan.method.removal == Removal::table || facts.changes.of_all.empty()) return;
  const PartitionFingerprints now = facts.changes.of_partitions(present);
  const PartitionFingerprints& stored = facts.history.partition_fingerprints;
  const auto key_of = [](const Job& job) { return partition_digest(job.partition->ledger_key()); };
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
