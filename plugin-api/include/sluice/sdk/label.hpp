#pragma once

#include <string>

#include <sluice/sdk/types.hpp>

namespace sluice {

/// `/* {"app": "sluice", "invocation_id": ...} */`, with nothing in it that could end the comment or be a marker.
std::string label_comment(const Label& label);
/// The JSON object alone.
std::string label_json(const Label& label);

}  // namespace sluice
