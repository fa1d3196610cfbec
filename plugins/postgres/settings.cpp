#include "plugins/postgres/settings.hpp"

#include <sluice/sdk/text.hpp>

#include "plugins/postgres/dialect.hpp"

namespace sluice::postgres {
namespace {

/// A name as a user would type it, as the value of a setting.
std::string name_value(std::string_view typed) { return quoted_text(PostgresDialect{Options{}}.exact(trim(typed))); }

}  // namespace

std::string time_zone(const Options& options) { return options.text("project_timezone", "UTC"); }

std::vector<std::string> transaction_settings(const Options& options) {
  std::vector<std::string> settings{
      formatted("SET LOCAL lock_timeout = {}", options.integer("lock_timeout_ms", default_lock_timeout_ms)),
      "SET LOCAL IntervalStyle = postgres", "SET LOCAL extra_float_digits = 3", "SET LOCAL bytea_output = hex",
      "SET LOCAL client_min_messages = error"};
  if (const std::string role = options.text("role"); !role.empty())
    settings.push_back("SET LOCAL role = " + name_value(role));
  if (const std::string path = options.text("search_path"); !path.empty()) {
    settings.push_back("SET LOCAL search_path = " + join(split(path, ','), ", ", name_value));
  }
  if (options.flag("read_only")) settings.emplace_back("SET TRANSACTION READ ONLY");
  return settings;
}

}  // namespace sluice::postgres
