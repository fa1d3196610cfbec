#pragma once

#include "core/plan/plan.hpp"
#include "core/reuse/watcher.hpp"

namespace sluice {

/// Its name in BuildRecord::inputs.
std::string input_key(const Relation& spelling);

struct Occasion {
  bool is_plan = false;       ///< Nothing will be recorded.
  bool may_be_reused = true;  ///< Otherwise the inputs are wanted only for the next record.
};

/// Fills in the inputs of `next`. The verdict has a reason if any differs from those of `before`. Throws Error.
ReuseVerdict compare_inputs(const Reads& reads, const Place& place, const BuildRecord& before, BuildRecord& next,
                            Occasion occasion);

}  // namespace sluice
