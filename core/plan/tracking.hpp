#pragma once

// Which tables must be fingerprinted to tell whether a model's batches have changed.

#include <string>
#include <vector>

#include "core/project/project.hpp"

namespace sluice {

/// A table, and how a model's batches read it.
struct TrackedInput {
  enum class Read { by_window, by_partition, whole };

  Input input;  ///< It may lie behind views.
  Read read = Read::whole;
  Changes changes;
  /// All of the above that decides a fingerprint. The ledger has digests of it.
  std::string method;
};

struct Tracking {
  std::vector<TrackedInput> inputs;
  /// These and the ledger show every change to the model's inputs.
  bool sees_every_change = false;
  /// Why batches must be loaded even if nothing is seen to have changed. Empty if they need not be.
  std::string why_reloaded;
};

/// Nothing unless the model is batched or a recipe, and has an ancestor with `changes`.
std::optional<Tracking> tracking_of(const Project& project, const Model& model);

}  // namespace sluice
