// Each run's loads have their own version, request and input versions, so a model's history would grow for ever. Before
// a checkpoint, old loads are made alike wherever no plan could tell them apart, and neighbours then merge.
#pragma once

#include "core/ledger/requests.hpp"
#include "core/plan/upstream.hpp"

namespace sluice {

struct Neighbourhood {
  std::vector<UpstreamState> upstream;
  std::vector<const History*> readers;
  std::set<ClaimEpoch> undoable;  ///< The claims under which rows were saved.
};

/// The models that record which version of this one's windows they have read. Views record nothing.
std::vector<const Model*> readers_of(const Project& project, const Model& model);

/// A reader that is missing from `neighbours` may afterwards reload more than it needs to, but never less.
void merge_old_loads(History& history, const Project& project, const Model& model, const Neighbourhood& neighbours,
                     const RequestLog& requests, Instant now);

}  // namespace sluice
