#include <sluice/sdk/adapter.hpp>

#include "plugins/duckdb/connection.hpp"
#include "plugins/duckdb/dialect.hpp"

namespace {

sluice::Adapter describe() {
  return {
      .name = "duckdb",
      .summary = "Embedded DuckDB, in a file or in memory",
      .capabilities = sluice::duck::capabilities,
      .options = {"path", "settings."},
      .connect = sluice::duck::connect,
      .dialect = [](const sluice::Options& options) { return std::make_unique<sluice::duck::DuckDialect>(options); },
      .connect_over = sluice::duck::connect_over,
      .sql_rules = [](const sluice::Options&) { return sluice::duck::sql_rules; }};
}

}  // namespace

extern "C" const SluiceAdapter* sluice_adapter_entry(int32_t /*host_abi_version*/) {
  return sluice::export_adapter(describe);
}
