#include "plugins/postgres/login.hpp"

#include <algorithm>
#include <filesystem>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice::postgres {
namespace {

void add_own_keys(Options& parameters, const Options& options) {
  for (const std::string key : {"host", "user", "database", "password", "sslmode"}) {
    const bool is_required = key != "password" && key != "sslmode";
    const std::string value = is_required ? options.required(key) : options.text(key);
    if (!value.empty()) parameters.set(key == "database" ? "dbname" : key, value);
  }
  if (options.find("port")) parameters.set("port", std::to_string(options.integer("port", 0, 1, 65'535)));
  const std::vector<std::string> modes{"disable", "allow", "prefer", "require", "verify-ca", "verify-full"};
  if (!std::ranges::contains(modes, options.text("sslmode", "prefer")) && !options.text("sslmode").empty())
    throw Error::bad_option("sslmode", formatted("must be one of {}", join(modes, ", ")));
  for (const char* key : {"sslrootcert", "sslcert", "sslkey"}) {
    const std::string file = options.text(key);
    if (!file.empty())
      parameters.set(key,
                     file == "system" ? file : (std::filesystem::path{options.text("project_dir")} / file).string());
  }
}

}  // namespace

Options login_parameters(const Options& options) {
  // Sluice itself gives up after `connect_timeout`, with the better message. This ends the abandoned login too.
  constexpr std::int64_t default_seconds = 30;
  const std::int64_t seconds = options.integer("connect_timeout", default_seconds);
  Options parameters{
      {{"connect_timeout", std::to_string(seconds == 0 ? 0 : std::min<std::int64_t>(seconds + 1, INT32_MAX))}}};
  add_own_keys(parameters, options);
  for (const auto& [key, value] : options.table("libpq").entries) parameters.set(key, value);
  parameters.set("client_encoding", "UTF8");
  return parameters;
}

}  // namespace sluice::postgres
