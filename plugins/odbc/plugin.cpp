#include <sluice/odbc/profile.hpp>
#include <sluice/sdk/adapter.hpp>

#include "plugins/odbc/connection.hpp"
#include "plugins/odbc/dialect_file.hpp"

namespace {

sluice::SqlRules rules_of(const sluice::generic::DialectFile& file) {
  sluice::SqlRules rules = file.rules;
  if (file.server != sluice::generic::Server::mariadb) return rules;
  rules.pure_functions =
      "adddate convert convert_tz date_add date_format date_sub datediff dayname dayofmonth dayofweek dayofyear field "
      "from_unixtime hex instr isnull json_extract json_unquote json_value lcase locate makedate monthname "
      "regexp_substr sha1 sha2 str_to_date subdate substring_index timestamp timestampadd timestampdiff to_days "
      "truncate ucase weekday yearweek";
  return rules;
}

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
            return sluice::generic::read_dialect(options).transform(rules_of);
          }};
}

}  // namespace

extern "C" const SluiceAdapter* sluice_adapter_entry(int32_t /*host_abi_version*/) {
  return sluice::export_adapter(describe);
}
