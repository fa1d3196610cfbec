#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <sluice/sdk/text.hpp>

#include "core/base/config_error.hpp"
#include "tests/fuzz/target.hpp"

namespace sluice::fuzz {

/// The error must name the file, and any line that it gives must be one of the text's. Gives that line, or else 0.
inline std::int64_t require_location(const ConfigError& error, std::string_view file, std::string_view text) {
  std::string_view rest = error.what();
  require(rest.starts_with(file) && rest.substr(file.size()).starts_with(':'), "an error names its file", error.what());
  rest.remove_prefix(file.size() + 1);
  if (rest.starts_with(' ')) return 0;
  const std::int64_t line = parse_integer(rest.substr(0, rest.find(':'))).value_or(0);
  // A hook's lines count from where it starts, and may be written as \n.
  const auto breaks = std::ranges::count_if(text, [](char c) { return c == '\n' || c == '\r' || c == '\\'; });
  require(line >= 1 && line <= breaks + 1, "an error's line is in the file", error.what());
  return line;
}

}  // namespace sluice::fuzz
