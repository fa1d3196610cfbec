#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <sluice/sdk/options.hpp>

namespace sluice::postgres {

constexpr std::int64_t longest_varchar = 10'485'760;
constexpr std::int64_t default_lock_timeout_ms = 60'000;

/// The zone in which the session evaluates SQL.
std::string time_zone(const Options& options);

/// Statements for the start of each transaction. Behind a pooler, a session's settings would reach other clients.
std::vector<std::string> transaction_settings(const Options& options);

}  // namespace sluice::postgres
