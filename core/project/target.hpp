#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/project/project.hpp"

namespace sluice {

/// Resolves the connection that the models are built on, and moves them to their schemas there. An empty name means the
/// project's own target. Throws ConfigError.
ConnectionConfig choose_target(Project& project, std::string_view name);

/// The project's models as the connection `name` has them, named so that `target` can read them. Call it before a
/// target is chosen. That connection needs no login. Throws ConfigError.
std::vector<Model> models_on(const Project& project, const std::string& name, const std::string& target);

/// Ends the definition of a model that is built with --defer.
inline constexpr std::string_view trial_mark = " trial";

/// Has each model that is not selected read from `production`, which is what `models_on` gave. Throws ConfigError.
void defer_unselected(Project& project, const ConnectionConfig& target, const std::vector<Model>& production,
                      const std::vector<std::size_t>& selected);

/// Refuses two models that write one table, and a model that would overwrite a source which it reads, however
/// indirectly. `target` is empty while it is not yet known.
void check_relations(const Project& project, const ConnectionConfig& target);

/// The declared source whose table is the model's, or null.
const Source* source_written_by(const Project& project, const ConnectionConfig& target, const Model& model);

/// The project's other connections on which the model would be the very same table.
std::vector<std::string> targets_sharing(const Project& project, const ConnectionConfig& target, const Model& model);

}  // namespace sluice
