#pragma once

#include <string>

#include "core/project/model.hpp"

namespace sluice {

/// The first function in the model's SQL or steps that gives another value each time, such as the clock. Empty if it
/// has none.
std::string volatile_function(const Model& model);
/// The first table that its SQL names by itself, without `ref` or `source`. Empty if it has none.
std::string table_named_directly(const Model& model);

}  // namespace sluice
