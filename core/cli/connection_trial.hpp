#pragma once

// What `conform` and `debug` share: a connection of the project as the conformance library takes it.

#include <stop_token>

#include "core/project/project.hpp"
#include "plugin-api/conformance/conformance.hpp"

namespace sluice {

conformance::Subject subject_for(const Project& project, const ConnectionConfig& config, const Capabilities& in_force,
                                 std::stop_token stop);

/// Marks scratch tables with this process, so that a later run on this machine can drop them if it has died.
conformance::Settings trial_settings(std::stop_token stop);

std::vector<conformance::Check> command_checks();

}  // namespace sluice
