#include "plugins/postgres/login.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <memory>

#include <libpq-fe.h>
#include <odbcinst.h>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice::postgres {
namespace {

/// psqlODBC's keys that say where and how to log in, with libpq's. Its others tune that driver, which takes no part.
constexpr auto driver_keys = std::to_array<std::pair<const char*, const char*>>({
    {"Server", "host"},
    {"Servername", "host"},
    {"Port", "port"},
    {"Database", "dbname"},
    {"UID", "user"},
    {"Username", "user"},
    {"PWD", "password"},
    {"Password", "password"},
    {"SSLmode", "sslmode"},
    {"KeepaliveTime", "keepalives_idle"},
    {"KeepaliveInterval", "keepalives_interval"},
});

void add_connection_string(Options& parameters, const std::string& text, std::string_view key) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed{PQconninfoParse(text.c_str(), nullptr),
                                                                            PQconninfoFree};
  // libpq's own message may repeat a password.
  if (!parsed)
    throw Error::bad_option(key, "has a pqopt that libpq cannot read; write it as in sslrootcert=ca.pem keepalives=1");
  for (const PQconninfoOption* each = parsed.get(); each->keyword != nullptr; ++each) {
    if (each->val != nullptr) parameters.set(each->keyword, each->val);
  }
}

/// odbc.ini holds a password as a URL would.
std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = text[at] == '+' ? ' ' : text[at];
    if (text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(&text[at + 1], &text[at + 2] + 1, byte, 16).ec == std::errc{})
      at += 2;
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

void add_data_source(Options& parameters, const std::string& dsn) {
  const auto setting = [&](const char* key) {
    std::array<char, 4096> value{};
    SQLGetPrivateProfileString(dsn.c_str(), key, "", value.data(), value.size(), "odbc.ini");
    return std::string{value.data()};
  };
  if (setting("Driver").empty()) throw Error::bad_option("dsn", "names no data source; check odbc.ini");
  for (const auto& [key, parameter] : driver_keys) {
    const std::string value = setting(key);
    if (!value.empty())
      parameters.set(parameter, std::string_view{parameter} == "password" ? percent_decoded(value) : value);
  }
  add_connection_string(parameters, setting("pqopt"), "dsn");
}

void add_own_keys(Options& parameters, const Options& options) {
  for (const std::string key : {"host", "user", "database", "password", "sslmode"}) {
    const bool is_required = key != "password" && key != "sslmode" && !options.find("dsn");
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

void add_odbc_table(Options& parameters, const Options& table) {
  for (const auto& [given, value] : table.entries) {
    if (equals_ignoring_case(given, "driver") || equals_ignoring_case(given, "dsn"))
      throw Error::bad_option("odbc." + given, formatted("belongs outside the odbc table, as `{}`", to_lower(given)));
    if (equals_ignoring_case(given, "pqopt")) add_connection_string(parameters, value, "odbc." + given);
    for (const auto& [key, parameter] : driver_keys) {
      if (equals_ignoring_case(given, key)) parameters.set(parameter, value);
    }
  }
}

}  // namespace

Options login_parameters(const Options& options) {
  // Sluice itself gives up after `connect_timeout`, with the better message. This ends the abandoned login too.
  constexpr std::int64_t default_seconds = 30;
  const std::int64_t seconds = options.integer("connect_timeout", default_seconds);
  Options parameters{
      {{"connect_timeout", std::to_string(seconds == 0 ? 0 : std::min<std::int64_t>(seconds + 1, INT32_MAX))}}};
  if (const std::string dsn = options.text("dsn"); !dsn.empty()) add_data_source(parameters, dsn);
  add_own_keys(parameters, options);
  add_odbc_table(parameters, options.table("odbc"));
  parameters.set("client_encoding", "UTF8");
  return parameters;
}

}  // namespace sluice::postgres
