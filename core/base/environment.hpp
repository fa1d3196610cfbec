#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/setting.hpp"

namespace sluice {

/// An environment variable, remembered as a secret if its name says that it is one.
std::optional<std::string> read_environment(const std::string& name);

/// Debian registers ODBC drivers by a bare file name, in a folder that only its own unixODBC knows. Call this before
/// any thread starts.
void add_system_odbc_folders();

/// Fills in `${NAME}` and `${NAME:-default}` in every text of the setting. Errors never repeat the text.
void expand_environment(Setting& setting);

/// Remembers the value if the key names a secret, or the secrets within it if it is a connection string.
void remember_if_secret(std::string_view key, std::string_view value);

}  // namespace sluice
