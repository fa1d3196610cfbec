#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/project/project.hpp"

namespace sluice::dbt {

/// One of dbt's own environment variables, by its name without DBT_ or DBT_ENGINE_.
std::optional<std::string> dbt_variable(const std::string& name);

/// `given`, or $DBT_PROFILES_DIR, or else the first with a profiles.yml of the working folder, the project and ~/.dbt.
std::filesystem::path profiles_directory(const std::optional<std::string>& given, const std::filesystem::path& project);

/// One target of a profile, as a connection of Sluice's. An empty `target` means the default. Throws ConfigError.
ConnectionEntry read_profile(const std::filesystem::path& directory, const std::string& profile, std::string target);

}  // namespace sluice::dbt
