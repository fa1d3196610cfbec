#include <sluice/odbc/profile.hpp>
#include <sluice/sdk/adapter.hpp>

#include "plugins/snowflake/connection.hpp"
#include "plugins/snowflake/dialect.hpp"

namespace {

using sluice::Lock;

sluice::Adapter describe() {
  return {
      .name = "snowflake",
      .summary = "Snowflake, through its ODBC driver",
      // From https://docs.snowflake.com/en/sql-reference/transactions, but for the limit on waiters, which is known
      // from users' reports of error 625. Not measured on Snowflake itself: `sluice conform` does that.
      .capabilities = {.microbatch_concurrency = true,
                       .delete_lock = Lock::table,
                       .insert_lock = Lock::none,
                       .hybrid_tables = true,
                       .partition_pushdown = true,
                       .max_lock_waiters = 20,
                       .stale_reads = true,
                       .session_time_zone = true,
                       .update_by_key = true,
                       .grants = true,
                       .indexes = true,
                       .select_alarm = true,
                       .overwrites = true,
                       .describes_many = true,
                       .checksums = true,
                       .change_stamps = true,
                       .watches = true},
      .options = sluice::odbc::with_common_options({"account", "host", "port", "user", "password", "private_key",
                                                    "private_key_path", "private_key_passphrase", "token",
                                                    "authenticator", "role", "warehouse", "database",
                                                    "lock_timeout_seconds", "global_read_consistency", "session."}),
      .connect = sluice::snowflake::connect,
      .dialect =
          [](const sluice::Options& options) { return std::make_unique<sluice::snowflake::SnowflakeDialect>(options); },
      .model_options = {"snowflake_warehouse", "transient"},
      .connect_over = sluice::snowflake::connect_over,
      .sql_rules = [](const sluice::Options&) { return sluice::snowflake::sql_rules; }};
}

}  // namespace

extern "C" const SluiceAdapter* sluice_adapter_entry(int32_t /*host_abi_version*/) {
  return sluice::export_adapter(describe);
}
