#include "core/base/environment.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <sluice/sdk/text.hpp>

#include "core/base/files.hpp"
#include "core/base/secrets.hpp"

namespace sluice {
namespace {

/// `inside` is what stands between ${ and }.
std::string substitute(std::string_view inside, const Setting& setting) {
  const std::size_t divider = inside.find(":-");
  const std::string name{inside.substr(0, divider)};
  if (!is_plain_identifier(name)) {
    setting.refuse("has a `${` that is neither ${NAME} nor ${NAME:-default}; write `$${` for those two characters");
  }
  const std::optional<std::string> value = read_environment(name);
  if (divider != std::string_view::npos && value.value_or("").empty()) return std::string{inside.substr(divider + 2)};
  if (!value) setting.refuse(formatted("needs the environment variable {}, which is not set", name));
  return *value;
}

std::string expanded_value(const Setting& setting) {
  std::string text;
  std::string_view rest = setting.value;
  for (std::size_t open = rest.find("${"); open != std::string_view::npos; open = rest.find("${")) {
    if (open > 0 && rest[open - 1] == '$') {
      text.append(rest.substr(0, open)).append("{");
      rest.remove_prefix(open + 2);
      continue;
    }
    text += rest.substr(0, open);
    rest.remove_prefix(open + 2);
    const std::size_t close = rest.find('}');
    text += substitute(close == std::string_view::npos ? "" : rest.substr(0, close), setting);
    rest.remove_prefix(close + 1);
  }
  return text.append(rest);
}

bool names_a_secret(std::string_view key) {
  constexpr std::array secrets{"password", "passwd",      "passphrase", "passcode", "pwd",    "token",
                               "secret",   "private_key", "priv_key",   "api_key",  "apikey", "access_key"};
  constexpr std::array places{"file", "path", "dir", "url", "endpoint"};
  const std::string name = to_lower(trim(key));
  return std::ranges::any_of(secrets, [&](const char* word) { return name.contains(word); }) &&
         std::ranges::none_of(places, [&](const char* word) { return name.ends_with(word); });
}

/// In KEY=value;KEY={value; with }} for a brace}.
void remember_connection_string_secrets(std::string_view rest) {
  for (std::size_t equals = rest.find('='); equals != std::string_view::npos; equals = rest.find('=')) {
    const std::string_view key = rest.substr(0, equals);
    rest.remove_prefix(equals + 1);
    const bool braced = rest.starts_with('{');
    if (braced) rest.remove_prefix(1);
    std::size_t end = rest.find(braced ? '}' : ';');
    while (braced && end != std::string_view::npos && rest.substr(end).starts_with("}}")) end = rest.find('}', end + 2);
    const std::string_view value = rest.substr(0, end);
    if (names_a_secret(key)) remember_secret(braced ? replace_all(value, "}}", "}") : std::string{value});
    rest.remove_prefix(value.size());
  }
}

}  // namespace

std::optional<std::string> read_environment(const std::string& name) {
  std::optional<std::string> value = environment_variable(name);
  if (value && is_secret_variable(name)) remember_secret_variables();
  return value;
}

void add_system_odbc_folders() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread is running
  ::setenv("LTDL_LIBRARY_PATH", "/usr/lib/x86_64-linux-gnu/odbc:/usr/lib/aarch64-linux-gnu/odbc:/usr/lib64/unixODBC",
           0);
}

void expand_environment(Setting& setting) {
  if (setting.kind == Setting::Kind::text) setting.value = expanded_value(setting);
  for (Setting& item : setting.items) expand_environment(item);
}

void remember_if_secret(std::string_view key, std::string_view value) {
  // A switch such as `cache_token = true` holds no secret, and masking its value would garble every message.
  if (equals_ignoring_case(value, "true") || equals_ignoring_case(value, "false")) return;
  if (names_a_secret(key)) {
    remember_secret(value);
  } else {
    remember_connection_string_secrets(value);
  }
}

}  // namespace sluice
