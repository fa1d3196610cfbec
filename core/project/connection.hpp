#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "core/base/setting.hpp"
#include "core/project/project.hpp"

namespace sluice {

/// The keys of a connection that are Sluice's own, apart from `capabilities`. Any other is its adapter's.
inline constexpr auto connection_keys =
    std::to_array<std::string_view>({"adapter", "schema", "schema_prefix", "state_schema", "threads", "retries",
                                     "retry_delay_ms", "lease_seconds", "credits_per_hour", "undo_for"});

/// A sluice.toml with only settings and connections, for a project that has its models from elsewhere.
Project load_project_settings(const std::filesystem::path& directory);
/// The same parts of a whole project, whose models may not be readable.
Project load_project_without_models(const std::filesystem::path& directory);

/// Keeps a `[connections.NAME]` table as written, for resolve_connection.
ConnectionEntry read_connection_entry(const Setting& table);

/// Throws ConfigError, at `where`, if there is none of this name.
const ConnectionEntry& find_connection(const Project& project, std::string_view name, const Location& where);

/// As resolve_connection, for one that is only read: it needs no `schema`, and no model goes there.
ConnectionConfig resolve_source_connection(const Project& project, std::string_view name);

}  // namespace sluice
