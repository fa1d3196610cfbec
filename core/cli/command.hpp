#pragma once

#include <functional>
#include <iosfwd>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "core/report/screen.hpp"

namespace sluice {

enum class Exit {
  done = 0,
  failed = 1,  ///< Some work failed, or another run holds a model.
  usage = 2,   ///< The command line or the project is wrong, and nothing was written.
};

struct Flag {
  std::string name;
  std::string value;  ///< What --help calls its value. Empty for a switch.
  std::string help;
  char letter = '\0';
  enum class Count { once, repeatable, many_words } count = Count::once;
  std::vector<std::string> choices;  ///< The only values it takes, if that is a closed list.
};

/// A parsed command line. Flags are asked for by name, without dashes.
class Arguments {
 public:
  void add(const std::string& flag, const std::vector<std::string>& values);

  [[nodiscard]] bool has(const std::string& flag) const { return values_.contains(flag); }
  [[nodiscard]] std::optional<std::string> find(const std::string& flag) const;
  [[nodiscard]] std::string text(const std::string& flag, std::string_view fallback = "") const;
  [[nodiscard]] std::vector<std::string> list(const std::string& flag) const;
  [[nodiscard]] const std::map<std::string, std::vector<std::string>>& all() const { return values_; }
  /// Throws ConfigError outside the range.
  [[nodiscard]] std::optional<int> integer(const std::string& flag, int least, int most) const;

  /// The words that belong to no flag.
  std::vector<std::string> operands;

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

struct Invocation {
  Arguments arguments;
  std::ostream& out;  ///< For results. Progress and logs go to the screen.
  Screen& screen;
  std::stop_source stop;  ///< Requested by Ctrl-C and SIGTERM.

  [[nodiscard]] bool wants_json() const { return arguments.text("format") == "json"; }
};

struct Command {
  std::string name;
  std::string summary;
  std::string details;
  std::vector<Flag> flags;
  std::function<Exit(const Invocation&)> run;
  std::string operand;  ///< What --help calls the one word it takes, if it takes one.
};

/// Throws ConfigError.
Arguments parse_arguments(const Command& command, const std::vector<std::string>& words);
std::string help_text(const Command& command);

}  // namespace sluice
