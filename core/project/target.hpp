#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/project/project.hpp"

namespace sluice {

/// Resolves the connection that the models are built on, and moves them to their schemas there. An empty name means the
/// project's own target. Throws ConfigError.
ConnectionConfig choose_target(Project& project, std::string_view name);

/// Refuses two models that write one table, and a model that would overwrite a source which it reads, however
/// indirectly. `target` is empty while it is not yet known.
void check_relations(const Project& project, const ConnectionConfig& target);

/// The declared source whose table is the model's, or null.
const Source* source_written_by(const Project& project, const ConnectionConfig& target, const Model& model);

/// The project's other connections on which the model would be the very same table.
std::vector<std::string> targets_sharing(const Project& project, const ConnectionConfig& target, const Model& model);

}  // namespace sluice
