#pragma once

#include <string>

#include "core/base/json.hpp"
#include "core/verify/details.hpp"

namespace sluice {

/// Empty if no row differs.
std::string details_text(const Details& details);
void write_details(JsonWriter& json, const Details& details);

}  // namespace sluice
