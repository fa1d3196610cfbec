#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/project/project.hpp"
#include "core/project/setting.hpp"

namespace sluice {

/// A sluice.toml with only settings and connections, for a project that has its models from elsewhere.
Project load_project_settings(const std::filesystem::path& directory);

/// Keeps a `[connections.NAME]` table as written, for resolve_connection.
ConnectionEntry read_connection_entry(const Setting& table);

/// Throws ConfigError, at `where`, if there is none of this name.
const ConnectionEntry& find_connection(const Project& project, std::string_view name, const Location& where);

/// As resolve_connection, for one that is only read: it needs no `schema`, and no model goes there.
ConnectionConfig resolve_source_connection(const Project& project, std::string_view name);

}  // namespace sluice
