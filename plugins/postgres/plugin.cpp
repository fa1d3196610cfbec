#include <sluice/sdk/adapter.hpp>

#include "plugins/postgres/connection.hpp"
#include "plugins/postgres/dialect.hpp"
#include "plugins/postgres/syntax.hpp"

namespace {

using namespace sluice;

Adapter describe() {
  return {.name = "postgres",
          .summary = "PostgreSQL, through libpq",
          .capabilities = {.microbatch_concurrency = true,
                           .delete_lock = Lock::row,
                           .insert_lock = Lock::none,
                           .partition_pushdown = true,
                           .streaming_publish = true,
                           .session_time_zone = true,
                           .update_by_key = true,
                           .grants = true,
                           .indexes = true,
                           .select_alarm = true,
                           .describes_many = true,
                           .checksums = true,
                           .shares_snapshots = true,
                           .watches = true},
          .options = {"host", "port", "user", "password", "database", "sslmode", "sslrootcert", "sslcert", "sslkey",
                      "role", "search_path", "lock_timeout_ms", "connect_timeout", "libpq."},
          .connect = postgres::connect,
          .dialect = [](const Options& options) { return std::make_unique<postgres::PostgresDialect>(options); },
          .connect_over = postgres::connect_over,
          .sql_rules = [](const Options&) { return postgres::sql_rules; }};
}

}  // namespace

extern "C" const SluiceAdapter* sluice_adapter_entry(int32_t /*host_abi_version*/) { return export_adapter(describe); }
