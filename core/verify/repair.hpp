#pragma once

#include <optional>

#include "core/verify/verify.hpp"

namespace sluice {

/// The request that loads a model's differing batches again. `verified` is what they were compared for. Nothing if no
/// load would help.
std::optional<Request> repair_request(const Verification& verification, Request verified);

}  // namespace sluice
