#pragma once

// What the dbt plugin asks of one run, and the requests that follow from it. Pure.

#include "core/plan/request.hpp"
#include "core/project/project.hpp"
#include "core/relay/channel.hpp"

namespace sluice::relay {

struct Assignment {
  /// The model, the ancestors through which its batches can become stale, and the microbatch models that read it.
  Project project;
  std::size_t index = 0;  ///< Of the model.
  IntervalSet batches;    ///< Those that dbt would load.
  bool is_plain = false;  ///< They are the newest of an existing table, so there may be gaps before them.
  bool full_refresh = false;
  bool fills_gaps = false;

  [[nodiscard]] Model& model() { return project.models[index]; }
};

ConnectionConfig read_connection(const Json& given);
Assignment read_assignment(const std::string& project, const Json& given);
/// Any of dbt's models, for showing them.
Project read_project(const std::string& name, const Json& nodes);
IntervalSet read_windows(const Json& pairs);

/// Loads these windows and no others. The model's `begin` is moved back to the first, as dbt ignores it for a range.
Request request_for(Assignment& assignment, const IntervalSet& windows, int threads);

}  // namespace sluice::relay
