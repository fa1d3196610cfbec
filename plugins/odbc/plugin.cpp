#include <sluice/odbc/profile.hpp>
#include <sluice/sdk/adapter.hpp>

#include "plugins/odbc/connection.hpp"
#include "plugins/odbc/dialect_file.hpp"

namespace {

sluice::Adapter describe() {
  return {.name = "odbc",
          .summary = "Any database with an ODBC driver: a source, and with a dialect file a target",
          // A dialect file states its own.
          .capabilities = {},
          .options = sluice::odbc::with_common_options(
              {"dialect", "host", "port", "user", "password", "database", "setup", "wide_calls"}),
          .connect = sluice::generic::connect,
          .dialect = sluice::generic::make_dialect,
          .sql_rules = [](const sluice::Options& options) {
            return sluice::generic::read_dialect(options).transform([](const auto& file) { return file.rules; });
          }};
}

}  // namespace

extern "C" const SluiceAdapter* sluice_adapter_entry(int32_t /*host_abi_version*/) {
  return sluice::export_adapter(describe);
}
