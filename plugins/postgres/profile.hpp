#pragma once

#include <cstdint>

#include <sluice/sdk/options.hpp>

#include "plugins/odbc/profile.hpp"

namespace sluice::postgres {

constexpr std::int64_t longest_varchar = 10'485'760;

/// How to find psqlODBC, log in, set the session up and read its errors.
odbc::Profile profile_for(const Options& options);

}  // namespace sluice::postgres
