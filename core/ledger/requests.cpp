#include "core/ledger/requests.hpp"

#include <algorithm>
#include <iterator>

namespace sluice {
namespace {

constexpr std::size_t finished_kept = 32;

}  // namespace

void RequestLog::apply(StoredRequest record) {
  const auto earlier = std::ranges::find(unfinished, record.id, &StoredRequest::id);
  if (record.is_finished) {
    finished[record.id] = record.epoch;
    if (earlier != unfinished.end()) unfinished.erase(earlier);
  } else if (earlier != unfinished.end()) {
    record.first_epoch = earlier->first_epoch;
    *earlier = std::move(record);
  } else if (!finished.contains(record.id)) {
    if (record.first_epoch == 0) record.first_epoch = record.epoch;
    unfinished.push_back(std::move(record));
  }
}

bool RequestLog::is_unfinished(const std::string& id) const {
  return std::ranges::contains(unfinished, id, &StoredRequest::id);
}

bool RequestLog::is_worth_compacting() const { return has_old_format || finished.size() > 2 * finished_kept; }

std::vector<StoredRequest> RequestLog::compacted() const {
  std::vector<StoredRequest> kept;
  kept.reserve(finished.size());
  for (const auto& [id, epoch] : finished) kept.push_back({.id = id, .epoch = epoch, .is_finished = true});
  std::ranges::sort(kept, std::greater{}, &StoredRequest::epoch);
  kept.resize(std::min(kept.size(), finished_kept));
  std::ranges::copy(unfinished, std::back_inserter(kept));
  return kept;
}

}  // namespace sluice
