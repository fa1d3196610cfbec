#pragma once

#include <functional>
#include <string>

#include "core/plan/planner.hpp"

// A table must not hold rows that its SQL would not give, unless the user has chosen that.

namespace sluice {

/// Whether each run of the model gives every key again, and not only the new ones.
bool merges_everything(const ModelPlan& plan, const Model& model);

/// Whether the request replaces a model that accumulates because it was edited.
bool rebuilds_for_edit(const ModelFacts& facts, const Request& request);

/// Sets the plan's `failure` if it would leave the rows of two definitions, and its `doubt` if it would leave rows from
/// before an input's restatement. Its batches must be all those of the request, before any are left to other runs.
void plan_edit_and_doubt(ModelPlan& plan, const ModelFacts& facts, const Request& request);

/// The models that `run --outdated` works on: those of the selected that are outdated, their selected readers, and the
/// views and missing tables that any of these read.
std::vector<std::size_t> outdated_selection(const Project& project, const std::vector<std::size_t>& selected,
                                            const std::function<bool(const Model&)>& exists,
                                            const std::function<bool(const Model&)>& outdated);

/// Whether `run --outdated` has anything to redo, or to finish, of a table with this history.
bool is_outdated(const Project& project, const Model& model, const History& history, const Request& request);

}  // namespace sluice
