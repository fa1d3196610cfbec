#pragma once

#include <map>
#include <string>

#include "core/project/project.hpp"

namespace sluice {

/// What a request must load once more so that batches which have failed again read their sources anew, since the cause
/// may have been mended there. `failed` has the time of those batches, by model. The result is for Request::reloads,
/// and is empty if no selected model lies between them and their sources.
std::map<std::string, IntervalSet> reloads_for(const Project& project, const std::vector<std::size_t>& selected,
                                               const std::map<std::string, IntervalSet>& failed);

}  // namespace sluice
