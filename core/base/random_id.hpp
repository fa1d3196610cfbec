#pragma once

#include <string>

namespace sluice {

/// A random UUID.
std::string new_id();

}  // namespace sluice
