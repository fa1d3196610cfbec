#pragma once

// ODBC's wide calls take UTF-16.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sql.h>

namespace sluice::odbc {

/// With a NUL at the end. Throws Error unless the text is UTF-8.
std::vector<SQLWCHAR> to_wide(std::string_view text);
/// Throws Error unless the text is UTF-16.
std::string from_wide(std::span<const SQLWCHAR> text);

// The same for values in a buffer of bytes, which have no NUL at the end.
std::string to_wide_bytes(std::string_view text);
std::string from_wide_bytes(std::string_view bytes);

}  // namespace sluice::odbc
