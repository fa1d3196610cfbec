#pragma once

#include <memory>

#include <sluice/sdk/adapter.hpp>
#include <sluice/sdk/session.hpp>

namespace sluice {

/// Connects, and implements every operation over the adapter's connection and dialect.
std::unique_ptr<Session> open_sql_session(const Adapter& adapter, const Options& options);

}  // namespace sluice
