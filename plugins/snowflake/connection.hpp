#pragma once

#include <memory>

#include <sluice/sdk/connection.hpp>

namespace sluice::snowflake {

std::unique_ptr<Connection> connect(const Options& options);

}  // namespace sluice::snowflake
