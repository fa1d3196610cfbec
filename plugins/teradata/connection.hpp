#pragma once

#include <memory>

#include <sluice/sdk/connection.hpp>

namespace sluice::teradata {

std::unique_ptr<Connection> connect(const Options& options);

}  // namespace sluice::teradata
