#include "core/ledger/checkpoint.hpp"

#include <algorithm>
#include <ranges>

namespace sluice {
namespace {

constexpr std::size_t entries_tolerated = 128;
// A folder may still hold a request that was finished elsewhere, and its `retry` must not append the rows again.
constexpr std::size_t finished_requests_kept = 64;
constexpr std::size_t recent_windows_kept = 32;

void forget_landed(History& history, const RequestLog& requests) {
  std::vector<std::pair<ClaimEpoch, std::string>> newest_first;
  newest_first.reserve(history.landed.size());
  for (const auto& [request, landed] : history.landed) newest_first.emplace_back(landed.epoch, request);
  std::ranges::sort(newest_first, std::greater{});
  for (const auto& [position, key] : std::views::enumerate(newest_first)) {
    const auto& [epoch, request] = key;
    const bool is_one_job = history.has_partition(request, std::string{every_partition}, all_time);
    // Version 1 did not record its requests, so any of them may be unfinished until the model is loaded again.
    if (requests.is_unfinished(request) || (history.changed == 0 && epoch <= history.last_of_version_1) ||
        (is_one_job && std::cmp_less(position, finished_requests_kept)))
      continue;
    history.forgot_landed = history.forgot_landed || is_one_job;
    history.landed.erase(request);
  }
}

}  // namespace

// Waiting until the entries have outgrown the last checkpoint keeps the cost of checkpoints constant per entry.
bool is_checkpoint_due(const History& history) {
  const History::Storage& stored = history.storage;
  return stored.has_old_format || stored.entries > entries_tolerated + (2 * stored.of_checkpoint);
}

void forget_finished_work(History& history, const RequestLog& requests) {
  history.claims.clear();
  forget_landed(history, requests);
  // One is enough to make the next run send the post-hooks.
  while (history.hooks_owed.size() > 1) history.hooks_owed.erase(history.hooks_owed.begin());
  while (history.row_counts.size() > recent_windows_kept) history.row_counts.erase(history.row_counts.begin());
  // Of the older windows, it matters only that some have rows.
  if (const auto ranges = history.populated.intervals(); ranges.size() > recent_windows_kept)
    history.populated.add({ranges.front().start, ranges[ranges.size() - recent_windows_kept].end});
}

}  // namespace sluice
