#pragma once

#include <string>
#include <vector>

#include <sluice/sdk/options.hpp>

namespace sluice::generic {

/// The names in a pattern such as `DROP TABLE {table}`. Braces round anything but one word are only text.
std::vector<std::string> placeholders_in(std::string_view pattern);
/// A value is never searched for placeholders itself.
std::string fill(std::string_view pattern, const std::vector<Option>& values);

}  // namespace sluice::generic
