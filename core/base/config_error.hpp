#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

/// Where something was written. `file` is relative to the project; line 0 means the file as a whole.
struct Location {
  std::string file;
  int line = 0;
};

/// A mistake in the command line or the project, which the user must correct. Exit status 2.
class ConfigError : public std::runtime_error {
 public:
  explicit ConfigError(const std::string& message) : std::runtime_error{message} {}
  ConfigError(const Location& where, const std::string& message);
};

/// "; did you mean `x`?" for the nearest candidate, or nothing if none is near.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& candidates);

}  // namespace sluice
