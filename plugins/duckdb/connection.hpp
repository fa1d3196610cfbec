#pragma once

#include <memory>

#include <sluice/sdk/connection.hpp>

namespace sluice::duck {

std::unique_ptr<Connection> connect(const Options& options);

}  // namespace sluice::duck
