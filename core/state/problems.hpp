#pragma once

#include "core/state/status.hpp"
#include "core/state/unfinished.hpp"

namespace sluice {

/// Something that a person must see to.
struct Problem {
  enum class Kind { failed, overdue, stale_source, stopped };

  Kind kind = Kind::failed;
  std::string name;  ///< Of a model, a source or a request.
  std::string message;
  std::optional<Instant> last_success;
  std::string command;
};

std::string_view to_string(Problem::Kind kind);

/// Failures come first. The sources are those that the models read. Writes nothing.
std::vector<Problem> find_problems(const Project& project, Warehouse& warehouse, Catalog& catalog,
                                   const std::vector<ModelStatus>& statuses, const ProjectRequests& requests,
                                   Instant now);

}  // namespace sluice
