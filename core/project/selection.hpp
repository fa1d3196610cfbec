#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/project/project.hpp"

namespace sluice {

/// Indexes into Project::models, in order. Selecting nothing means everything. A selector that matches no model is a
/// ConfigError. `is_modified` answers `state:modified`, which is refused without it.
std::vector<std::size_t> select_models(const Project& project, const std::vector<std::string>& select,
                                       const std::vector<std::string>& exclude,
                                       const std::function<bool(const Model&)>& is_modified = {});

}  // namespace sluice
