#pragma once

#include <vector>

#include "core/plan/load_method.hpp"

namespace sluice {

/// When a pre-hook is sent.
enum class HookTiming {
  before,          ///< It commits by itself, before the load.
  in_transaction,  ///< It changes the model's own rows, or follows a hook that does, so it commits with the load.
  never,           ///< It would change a table that this load replaces.
};

/// Whether one of the model's hooks names its table, which is `relation`, in a statement that changes rows.
bool hooks_change_own_rows(const Model& model, const Relation& relation);

/// One timing for each pre-hook. `relation` is the model's table, and `incremental` says whether the load adds to it.
/// Throws ConfigError for a hook that could change the table and then outlive a failed load.
std::vector<HookTiming> plan_pre_hooks(const Model& model, const LoadMethod& method, const Relation& relation,
                                       bool incremental);

}  // namespace sluice
