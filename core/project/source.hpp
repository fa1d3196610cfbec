#pragma once

#include <string>

#include "core/project/project.hpp"

namespace sluice {

/// Reads `[sources.GROUP.TABLE]`, once the project's connections are known. Throws ConfigError.
Source read_source(const std::string& group, const Setting& table, const Project& project);

}  // namespace sluice
