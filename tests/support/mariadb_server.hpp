#pragma once

#include <sluice/sdk/options.hpp>

#include "core/base/environment.hpp"
#include "tests/support/server_script.hpp"

namespace sluice::testing {

/// For the odbc adapter, without `dialect`. The server is private, and starts on first use.
inline Options mariadb_login() {
  add_system_odbc_folders();
  static const ServerScript server{"mariadb_server"};
  return {{{"host", "127.0.0.1"}, {"port", server.port()}, {"user", "sluice"}, {"password", server.password()}}};
}

}  // namespace sluice::testing
