#pragma once

#include <memory>

#include <sluice/sdk/connection.hpp>

#include "plugins/odbc/dialect_file.hpp"

namespace sluice::generic::mariadb {

std::unique_ptr<Connection> connect(DialectFile file, const Options& options);

}  // namespace sluice::generic::mariadb
