#include "core/verify/repair.hpp"

#include "core/plan/columns.hpp"
#include "core/state/owner.hpp"

namespace sluice {

std::optional<Request> repair_request(const Verification& verification, Request verified) {
  const Model& model = *verification.model;
  IntervalSet windows;
  std::vector<std::string> partitions;
  for (const BatchCheck& batch : verification.batches) {
    if (!batch.difference.any() || batch.window_status == "frozen") continue;
    windows.add(batch.job.window.instants);
    if (batch.job.partition) partitions.push_back(batch.job.partition->name());
  }
  if (windows.empty()) return std::nullopt;

  verified.id = new_id();
  verified.repairs = true;
  verified.full_refresh = model.seed.has_value();
  if (model.batching) {
    // Any load of a copy takes its rows without a time.
    windows.remove(no_time);
    verified.event_time_start = windows.empty() ? verified.now : windows.intervals().front().start;
    verified.event_time_end = windows.empty() ? verified.now : windows.intervals().back().end;
    verified.windows = std::move(windows);
  } else {
    verified.partitions = std::move(partitions);
  }
  return verified;
}

}  // namespace sluice
