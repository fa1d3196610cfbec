#pragma once

#include <string>
#include <vector>

#include "core/run/status.hpp"

namespace sluice {

std::string status_text(const Project& project, const std::vector<ModelStatus>& statuses);
std::string status_json(const Project& project, const std::vector<ModelStatus>& statuses);

}  // namespace sluice
