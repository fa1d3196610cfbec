#pragma once

#include <sluice/sdk/options.hpp>

namespace sluice::postgres {

/// libpq's parameters for a connection. Its `odbc` table overrides its own keys, and those its `dsn`. Throws
/// Error::bad_option.
Options login_parameters(const Options& options);

}  // namespace sluice::postgres
