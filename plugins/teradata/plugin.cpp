#include <sluice/odbc/profile.hpp>
#include <sluice/sdk/adapter.hpp>

#include "plugins/teradata/connection.hpp"
#include "plugins/teradata/dialect.hpp"

namespace {

using sluice::Lock;

sluice::Adapter describe() {
  return {
      .name = "teradata",
      .summary = "Teradata, through its ODBC driver",
      // From the manual SQL Request and Transaction Processing. Not measured on Teradata itself: `sluice conform`
      // does that.
      .capabilities = {.microbatch_concurrency = true,
                       .delete_lock = Lock::table,
                       .insert_lock = Lock::table,
                       .partition_pushdown = true,
                       .shared_spool = true,
                       .update_by_key = true,
                       .grants = true,
                       .indexes = true,
                       .select_alarm = true,
                       .checksums = true,
                       .watches = true},
      .options = sluice::odbc::with_common_options(
          {"host", "port", "user", "password", "logmech", "database", "perm_bytes", "text_length", "query_band."}),
      .connect = sluice::teradata::connect,
      .dialect =
          [](const sluice::Options& options) { return std::make_unique<sluice::teradata::TeradataDialect>(options); },
      .model_options = {"primary_index", "index"},
      .sql_rules =
          [](const sluice::Options&) {
            return sluice::SqlRules{
                .flat_comments = true,
                .no_dollar_quotes = true,
                .pure_functions =
                    "add_months decode index initcap instr months_between nullifzero nvl nvl2 oreplace otranslate "
                    "regexp_instr regexp_similar regexp_substr strtok to_char to_date to_number to_timestamp "
                    "zeroifnull"};
          }};
}

}  // namespace

extern "C" const SluiceAdapter* sluice_adapter_entry(int32_t /*host_abi_version*/) {
  return sluice::export_adapter(describe);
}
