#pragma once

// Values as text, spelled as SluiceRows describes. Nothing here depends on the locale.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/types.hpp>

namespace sluice::rows {

/// Respells a driver's text for a value of this column. What it cannot read, such as `infinity`, stays as it is.
std::string canonical(const Column& column, std::string_view text);

/// The shortest text that reads back as the same number; or `nan`, `inf` or `-inf`.
std::string float_text(double value);
std::string float_text(float value);
/// The text of a 32-bit float, respelled so that it is the same number when it is read as a double.
std::string widened_float_text(std::string_view text);

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);

/// The error for a value that cannot be carried exactly. `problem` continues "column NAME holds VALUE, which".
Error inexact(const Column& column, std::string_view value, std::string_view problem);

}  // namespace sluice::rows
