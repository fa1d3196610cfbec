#pragma once

#include <memory>

#include <sluice/sdk/connection.hpp>

namespace sluice::mock {

/// A DuckDB connection behind the latency, locks and faults that the options ask for.
std::unique_ptr<Connection> connect(const Options& options);

}  // namespace sluice::mock
