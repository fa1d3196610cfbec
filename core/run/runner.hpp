#pragma once

#include <cstddef>
#include <stop_token>
#include <vector>

#include "core/run/journal.hpp"
#include "core/state/change_scanner.hpp"
#include "core/state/ledgers.hpp"

namespace sluice {

/// Carries out plans from a Preflight of the same catalog and scanner: each model after those it reads, and only if
/// they succeeded. A stop request cancels the running statements, and leaves a state that a later run resumes.
/// `warehouse` must have been given the token of `stop`. With `shared` leases, it is one part of a longer run.
RunResult run_models(const Project& project, const Request& request, const std::vector<ModelPlan>& plans,
                     Warehouse& warehouse, Catalog& catalog, ChangeScanner& changes, RunObserver& observer,
                     const std::stop_source& stop, Ledgers* shared = nullptr, Journal* journal = nullptr);

}  // namespace sluice
