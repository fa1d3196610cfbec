#pragma once

#include <vector>

#include "core/run/results.hpp"
#include "core/state/change_scanner.hpp"

namespace sluice {

/// The records that let later runs skip what these jobs have loaded.
///
/// A fingerprint is taken before the rows are read, and a source may be emptied and filled again in between. So it is
/// taken again afterwards, and counts only where both agree. Without these records the batches are checked once more,
/// which costs only work. `jobs` is empty if the plan had none.
Records confirm_fingerprints(const ModelPlan& plan, const ModelFacts& facts, const Request& request,
                             const std::vector<JobResult>& jobs, const Relation& destination, ChangeScanner& scanner,
                             const CallOptions& call_options);

}  // namespace sluice
