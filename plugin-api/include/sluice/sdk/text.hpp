#pragma once

#include <cstdint>
#include <version>

#if !defined(__cpp_lib_format) || !defined(__cpp_lib_ranges_to_container)
#error \
    "Sluice's SDK needs C++23 and the standard library of GCC 14 or later. With another compiler, use sluice/adapter.h."
#endif

#include <format>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

std::string vformatted(std::string_view pattern, std::format_args arguments);

/// std::format with its engine compiled once. Using std::format itself doubles the time to compile a small file.
template <class... Args>
std::string formatted(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return vformatted(pattern.get(), std::make_format_args(arguments...));
}

// These change ASCII letters only, whatever the locale.
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equals_ignoring_case(std::string_view left, std::string_view right);

std::string_view trim(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// Joins `spell(item)` for each item.
template <class Range, class Spell>
std::string join(const Range& items, std::string_view separator, const Spell& spell) {
  std::string joined;
  std::string_view gap;
  for (const auto& item : items) {
    joined += gap;
    joined += spell(item);
    gap = separator;
  }
  return joined;
}

/// Empty unless the whole text is a decimal integer that fits.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// As standard SQL spells them: 'text' and "name". The second is also how a Relation takes an exact name.
std::string quoted_text(std::string_view text);
std::string quoted_name(std::string_view name);

/// The query without the semicolons and blanks at its end, so that it can be part of another.
std::string_view without_terminator(std::string_view query);

/// Whether SQL lets the name stand without quotes, reserved words aside.
bool is_plain_identifier(std::string_view name);

}  // namespace sluice
