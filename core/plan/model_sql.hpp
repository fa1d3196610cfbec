#pragma once

// What the planner asks of a model's SQL. Where that is not understood, each answer is the safe one.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/project/project.hpp"

namespace sluice {

/// An input whose rows affect only those of the model's rows that have their own time.
struct TimeOrigin {
  std::size_t input = 0;      ///< Into Model::inputs.
  std::string column;         ///< The input's, in lower case.
  std::optional<Unit> grain;  ///< Set if the time is rounded down on the way.
};

/// Follows one of a model's columns back to its inputs.
std::vector<TimeOrigin> trace_time(const Project& project, const Model& model, const std::string& column);

/// The names in a model's SQL that `trace_time` could follow, in lower case, and * if it could follow others too.
std::vector<std::string> traceable_columns(const Project& project, const Model& model);

/// The first function in the model's SQL or steps that is known to give another value each time, such as the clock.
/// Empty if it has none.
std::string volatile_function(const Project& project, const Model& model);
/// The same for any function that is not known to be pure.
std::string unproven_function(const Project& project, const Model& model);
/// Whether its inputs' rows in another order might give it other rows.
bool depends_on_order(const Project& project, const Model& model);
/// The first table that its SQL names by itself, without `ref` or `source`. Empty if it has none.
std::string table_named_directly(const Project& project, const Model& model);

/// Why a model's batches would give other rows than its SQL run whole, with the cures. Empty if nothing shows that.
std::string why_batches_mix(const Project& project, const Model& model);
/// Whether one query over all of a partitioned model's partitions is sure to give the rows of one query for each.
bool partitions_may_share_a_query(const Project& project, const Model& model);
/// What in the model's SQL could make its rows depend on whether these inputs are split by `split_by`. Empty if
/// nothing.
std::string why_splitting_changes_rows(const Project& project, const Model& model,
                                       const std::vector<std::size_t>& split_inputs);

}  // namespace sluice
