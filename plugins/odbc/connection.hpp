#pragma once

#include <memory>

#include <sluice/sdk/dialect.hpp>

namespace sluice::generic {

std::unique_ptr<Connection> connect(const Options& options);
/// Without a dialect file, the first call for a connection logs in to ask the driver.
std::unique_ptr<Dialect> make_dialect(const Options& options);

}  // namespace sluice::generic
