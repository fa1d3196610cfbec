#include "core/run/confirmation.hpp"

#include <algorithm>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

bool has_succeeded(const JobResult& job) { return job.status == Status::success; }

/// The windows that the jobs have loaded whole, from what the inputs held.
IntervalSet windows_loaded(const ModelPlan& plan, const ModelFacts& facts, const Request& request,
                           const std::vector<JobResult>& jobs) {
  IntervalSet loaded;
  if (plan.continues_partitions || (plan.by_partition && !request.partitions.empty())) return loaded;
  for (const Window& range : plan.ranges) loaded.add(range.instants);
  for (const JobResult& each : jobs) {
    const Interval& window = each.job.window.instants;
    // No rows from an input that has some: it may have been empty for just that moment, so it is checked once more.
    const bool is_suspect = each.rows == 0 && !each.job.partition && facts.changes.occupied.overlaps(window) &&
                            !each.job.compares && facts.model.delegate == nullptr;
    if (!has_succeeded(each) || is_suspect) loaded.remove(window);
  }
  return loaded;
}

struct Confirmed {
  Hint hint;
  bool is_all = true;
};

Confirmed confirm_windows(const InputChanges& before, const InputChanges& after, const IntervalSet& loaded,
                          const std::string& build) {
  Coverage same;
  bool is_all = true;
  for (const auto& [window, fingerprint] : before.windows) {
    if (!loaded.covers(window)) continue;
    const auto again = after.windows.find(window);
    if (again != after.windows.end() && again->second == fingerprint) {
      same.set(window, {.closed = false, .fingerprint = fingerprint});
    } else {
      is_all = false;
    }
  }
  return {{same, build}, is_all};
}

Confirmed confirm_partitions(const ModelPlan& plan, const InputChanges& before, const InputChanges& after,
                             const std::vector<JobResult>& jobs) {
  const bool is_all = before.of_all == after.of_all;
  const PartitionFingerprints now = is_all ? PartitionFingerprints{} : after.of_partitions(plan.partitions);
  PartitionFingerprints same;
  for (const JobResult& each : jobs) {
    const Job& job = each.job;
    if (!has_succeeded(each) || job.fingerprint.empty()) continue;
    const std::string key = job.partition->ledger_key();
    if (is_all || now.at(key) == job.fingerprint) same[key] = job.fingerprint;
  }
  return {{.partitions = same}, is_all};
}

}  // namespace

Records confirm_fingerprints(const ModelPlan& plan, const ModelFacts& facts, const Request& request,
                             const std::vector<JobResult>& jobs, const Relation& destination, ChangeScanner& scanner,
                             const CallOptions& call_options) {
  const InputChanges& before = facts.changes;
  IntervalSet loaded;
  if (plan.method.by_window()) {
    if (!before.windows.empty()) loaded = windows_loaded(plan, facts, request, jobs);
  } else if (!before.of_all.empty() && !jobs.empty()) {
    loaded.add(all_time);
  }

  Confirmed confirmed;
  if (!loaded.empty()) {
    try {
      const InputChanges after = scanner.read_again(facts, request, loaded, call_options);
      confirmed = plan.method.by_window()
                      ? confirm_windows(before, after, loaded, plan.builds_aside() ? destination.name : "")
                      : confirm_partitions(plan, before, after, jobs);
    } catch (const Error& error) {
      log::debug(call_options.subject, formatted("its batches will be checked once more: {}", error.what()));
      return {};
    }
  }
  Records records;
  if (!confirmed.hint.windows.empty() || !confirmed.hint.partitions.empty()) records.emplace_back(confirmed.hint);
  if (confirmed.is_all && std::ranges::all_of(jobs, has_succeeded))
    std::ranges::copy(plan.confirmed_records, std::back_inserter(records));
  return records;
}

}  // namespace sluice
