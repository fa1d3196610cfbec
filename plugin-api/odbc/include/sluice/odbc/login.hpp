#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sluice/odbc/profile.hpp>
#include <sluice/sdk/options.hpp>

namespace sluice::odbc {

/// A connection string, and the secrets in it, which errors must mask.
class Login {
 public:
  /// Throws Error::bad_option for a key that cannot be passed on, or if no driver is to be found.
  Login(const Profile& profile, const Options& options, const std::vector<std::string>& registered_drivers);

  [[nodiscard]] std::string connection_string() const;
  /// For SQL_ATTR_LOGIN_TIMEOUT, unless the driver may have a timeout of the user's.
  [[nodiscard]] std::optional<SQLULEN> timeout_seconds() const { return timeout_seconds_; }
  [[nodiscard]] std::string scrub(std::string text) const;
  /// The error to give when the driver manager cannot load the driver.
  [[nodiscard]] Error unusable_driver(const std::string& reason) const;

 private:
  void set(const std::string& key, const std::string& value);
  void add_driver(const DriverSearch& search, const Options& options, const std::vector<std::string>& registered);
  void add_overrides(const Profile& profile, const Options& overrides);
  void remember_secret(const std::string& value);

  std::vector<Option> attributes_;
  std::vector<std::string> secrets_;
  std::string advice_;
  std::optional<SQLULEN> timeout_seconds_;
};

}  // namespace sluice::odbc
