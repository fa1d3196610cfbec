#include <algorithm>
#include <array>
#include <filesystem>

#include <sluice/odbc/login.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice::odbc {
namespace {

namespace fs = std::filesystem;

bool has_only_letters_digits_and(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || others.contains(c);
  });
}

/// Not every driver takes braces round every value, so they are left out where no driver needs them.
std::string escaped(const std::string& value) {
  return value == trim(value) && value.find_first_of(";{}=%+") == std::string::npos
             ? value
             : "{" + replace_all(value, "}", "}}") + "}";
}

bool names_a_secret(std::string_view key) {
  constexpr auto marks = std::to_array<std::string_view>(
      {"pwd", "passw", "passcode", "passphrase", "token", "secret", "key_base64", "authenticationparameter"});
  return std::ranges::any_of(marks, [lower = to_lower(key)](std::string_view mark) { return lower.contains(mark); });
}

std::optional<std::string> find_file(const std::vector<std::string>& files, const std::vector<std::string>& folders) {
  for (const fs::path folder : folders) {
    for (const std::string& file : files) {
      for (const fs::path& path : {folder / file, folder / "odbc" / file}) {
        std::error_code unreadable;
        if (path.is_absolute() && fs::is_regular_file(path, unreadable)) return path;
      }
    }
  }
  return std::nullopt;
}

std::optional<std::string> find_driver(const DriverSearch& search, std::vector<std::string> registered) {
  std::ranges::sort(registered, std::greater{});
  for (const std::string& wanted : search.names) {
    for (const std::string& name : registered) {
      if (to_lower(name).starts_with(to_lower(wanted))) return name;
    }
  }
  std::vector<std::string> folders = search.folders;
  folders.insert(folders.end(), {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib",
                                 "/usr/local/lib"});
  return find_file(search.files, folders);
}

/// Sluice itself gives up after `connect_timeout`, with the better message. The driver's timeout is one second longer,
/// so that an abandoned login ends too, and a shorter default of the driver's does not apply.
std::optional<SQLULEN> driver_timeout(const Options& options) {
  constexpr std::int64_t default_seconds = 30;
  const std::int64_t seconds = options.integer("connect_timeout", default_seconds);
  // A driver may refuse to connect if it is given two.
  const auto sets_one = [](const Option& each) { return to_lower(each.key + each.value).contains("timeout"); };
  if (options.find("dsn") || std::ranges::any_of(options.table("odbc").entries, sets_one)) return std::nullopt;
  return static_cast<SQLULEN>(seconds == 0 ? 0 : std::min<std::int64_t>(seconds + 1, INT32_MAX));
}

}  // namespace

Login::Login(const Profile& profile, const Options& options, const std::vector<std::string>& registered_drivers)
    : advice_{profile.driver.advice}, timeout_seconds_{driver_timeout(options)} {
  for (const auto& [key, value] : profile.attributes) {
    if (!value.empty()) set(key, value);
  }
  for (const auto& [key, value] : profile.pinned) set(key, value);
  add_overrides(profile, options.table("odbc"));
  add_driver(profile.driver, options, registered_drivers);

  for (const auto& [key, value] : attributes_) {
    if (names_a_secret(key)) remember_secret(value);
  }
  // Longest first, so that a secret which contains another is masked whole.
  std::ranges::sort(secrets_, std::greater{}, &std::string::size);
}

// Drivers disagree on which of two equal keys counts, so each appears once.
void Login::set(const std::string& key, const std::string& value) {
  std::erase_if(attributes_, [&](const Option& each) { return equals_ignoring_case(each.key, key); });
  attributes_.push_back({key, value});
}

void Login::add_overrides(const Profile& profile, const Options& overrides) {
  for (const auto& [key, value] : overrides.entries) {
    const std::string option = "odbc." + key;
    if (key.empty() || trim(key) != key || !has_only_letters_digits_and(key, "_-. ")) {
      throw Error::bad_option(option, "is not a name that a connection string can hold");
    }
    if (equals_ignoring_case(key, "driver") || equals_ignoring_case(key, "dsn")) {
      throw Error::bad_option(option, formatted("belongs outside the odbc table, as `{}`", to_lower(key)));
    }
    for (const Option& pinned : profile.pinned) {
      if (equals_ignoring_case(pinned.key, key) && !equals_ignoring_case(pinned.value, value)) {
        throw Error::bad_option(option,
                                formatted("must stay {} for Sluice to work correctly; remove it", pinned.value));
      }
    }
    set(key, value);
  }
}

void Login::add_driver(const DriverSearch& search, const Options& options, const std::vector<std::string>& registered) {
  std::string driver = options.text("driver");
  if (const std::string dsn = options.text("dsn"); !dsn.empty()) {
    if (!driver.empty()) throw Error::bad_option("dsn", "names its own driver; remove `driver` or `dsn`");
    attributes_.insert(attributes_.begin(), {"DSN", dsn});
    return;
  }
  if (driver.contains('/')) driver = fs::path{options.text("project_dir")} / driver;
  if (driver.empty()) driver = find_driver(search, registered).value_or("");
  if (driver.empty()) {
    throw Error::bad_option("driver", formatted("is not set, and the ODBC driver was not found; {}, or set `driver` to "
                                                "its registered name or its file",
                                                advice_));
  }
  attributes_.insert(attributes_.begin(), {"DRIVER", driver});
}

void Login::remember_secret(const std::string& value) {
  // Masking a very short secret would garble ordinary words, and a reader could guess the secret from the gaps.
  constexpr std::size_t shortest = 4;
  if (trim(value).size() < shortest) return;
  secrets_.insert(secrets_.end(), {value, replace_all(value, "}", "}}"), replace_all(value, "'", "''")});
}

std::string Login::connection_string() const {
  return join(attributes_, ";", [&](const Option& each) { return formatted("{}={}", each.key, escaped(each.value)); });
}

std::string Login::scrub(std::string text) const {
  for (const std::string& secret : secrets_) text = replace_all(text, secret, "*****");
  return text;
}

Error Login::unusable_driver(const std::string& reason) const {
  if (attributes_.front().key == "DSN") {
    return Error::bad_option(
        "dsn", formatted("names no data source with a driver that loads ({}); check odbc.ini, or {}", reason, advice_));
  }
  return Error::bad_option("driver",
                           formatted("names no ODBC driver that loads ({}); {}, or correct the name. `ldd` on "
                                     "the driver's file shows any library that it lacks",
                                     reason, advice_));
}

}  // namespace sluice::odbc
