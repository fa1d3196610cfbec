#pragma once

#include <cstdint>

#include <sluice/sdk/text.hpp>

#include "core/base/config_error.hpp"

namespace sluice {

/// Throws ConfigError for a stored file that a newer Sluice wrote.
inline void check_format_version(const Location& file, std::int64_t found, std::int64_t newest_known) {
  if (found <= newest_known) return;
  throw ConfigError{file, formatted("has format version {}, and this Sluice reads up to version {}; upgrade Sluice",
                                    found, newest_known)};
}

}  // namespace sluice
