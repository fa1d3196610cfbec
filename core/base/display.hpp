#pragma once

#include <map>
#include <string>
#include <string_view>

// What happens to text on its way to a person.

namespace sluice {

/// For each command, such as "run", the flags that keep it on the present project and target.
using CommandFlags = std::map<std::string, std::string, std::less<>>;
/// Thread-safe.
void set_suggested_flags(CommandFlags flags);

/// The text with its secrets masked. Each suggested command, written as `sluice run ...` in backticks, gains its flags,
/// so that pasting it cannot reach another target.
std::string for_display(std::string_view text);

}  // namespace sluice
