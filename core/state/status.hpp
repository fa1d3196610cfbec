#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/state/facts.hpp"
#include "core/state/owner.hpp"

namespace sluice {

struct ModelStatus {
  const Model* model = nullptr;
  TableKind kind = TableKind::missing;
  std::optional<WindowStatus> window_status;  ///< For a batched model.
  bool definition_changed = false;
  std::optional<WindowStatus> rebuild;  ///< Of an unfinished rebuild.
  IntervalSet outdated;                 ///< Built by an earlier definition.
  bool has_changed_inputs = false;      ///< For a model without windows, as is the next.
  std::vector<std::string> changed_partitions;
  std::vector<std::string> warnings;
  Restatements doubts;
  std::string doubt;  ///< Says what to do about those.
  bool owes_post_hooks = false;
  ReuseVerdict reuse;  ///< For a table under dbt.
  std::vector<OtherRunClaim> claims;
  std::optional<Owner> holder;  ///< Of the first claim, or of the first live one.
  bool holder_alive = false;
};

/// What the facts say of the model at `now`.
ModelStatus status_of(const ModelFacts& facts, Instant now);

/// Reads what each model holds at `now`. Writes nothing.
std::vector<ModelStatus> read_status(const Project& project, Warehouse& warehouse, Catalog& catalog,
                                     const std::vector<std::size_t>& selected, Instant now);

struct Unlocked {
  const Model* model = nullptr;  ///< Null if the run had no claim.
  Owner holder;
};

/// Ends the leases of the runs that have claims on the models, and so all their claims. It is safe even if such a run
/// is alive: the fence then stops it at its next publish.
std::vector<Unlocked> unlock_models(const Project& project, Warehouse& warehouse,
                                    const std::vector<std::size_t>& selected);

}  // namespace sluice
