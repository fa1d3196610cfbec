#pragma once

#include <string>
#include <string_view>

namespace sluice {

/// Makes `scrub` hide this value for the rest of the process. Thread-safe.
void remember_secret(std::string_view value);

/// The text with every remembered secret masked. All that Sluice prints or saves passes through here.
std::string scrub(std::string_view text);

}  // namespace sluice
