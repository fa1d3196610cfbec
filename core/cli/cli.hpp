#pragma once

#include <cstddef>
#include <functional>
#include <iosfwd>
#include <stop_token>
#include <string>
#include <vector>

#include "core/cli/command.hpp"

namespace sluice {

/// The process around a command.
struct Console {
  std::ostream& out;
  std::ostream& err;
  /// The width of the terminal that `err` is. Empty if it is not one.
  std::function<std::size_t()> columns;
  std::stop_source stop;
};

/// Every command, with the flags that all of them take.
std::vector<Command> all_commands();

/// Runs a command line, given without the program's name. Reports every error itself.
Exit run_cli(const std::vector<std::string>& words, const Console& console);

}  // namespace sluice
