#include <algorithm>
#include <charconv>

#include <sluice/sdk/json.hpp>
#include <sluice/sdk/sql_scanner.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
char upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }
bool is_word_character(char c) { return lower(c) != upper(c) || is_digit(c) || c == '_'; }

}  // namespace

std::string vformatted(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

std::string to_lower(std::string_view text) {
  std::string result{text};
  std::ranges::transform(result, result.begin(), lower);
  return result;
}

std::string to_upper(std::string_view text) {
  std::string result{text};
  std::ranges::transform(result, result.begin(), upper);
  return result;
}

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, lower, lower);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); !from.empty() && at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  if (text.empty()) return parts;
  for (auto at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    parts.emplace_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  parts.emplace_back(text);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return join(parts, separator, [](const std::string& part) { return std::string_view{part}; });
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [stop, problem] = std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), value);
  if (problem != std::errc{} || stop != std::to_address(text.end())) return std::nullopt;
  return value;
}

std::string_view without_terminator(std::string_view query) {
  return query.substr(0, query.find_last_not_of("; \t\r\n") + 1);
}

std::string quoted_text(std::string_view text) { return formatted("'{}'", replace_all(text, "'", "''")); }

std::string quoted_name(std::string_view name) { return formatted("\"{}\"", replace_all(name, "\"", "\"\"")); }

std::string json_string(std::string_view text, std::string_view by_number) {
  constexpr std::string_view escaped = "\"\\\n\r\t\b\f";
  constexpr std::string_view letters = "\"\\nrtbf";
  std::string json = "\"";
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (by_number.contains(c) || (code < ' ' && !escaped.contains(c))) {
      json += formatted("\\u{:04x}", unsigned{code});
    } else if (code < ' ' || c == '"' || c == '\\') {
      json += {'\\', letters[escaped.find(c)]};
    } else {
      json += c;
    }
  }
  return json + '"';
}

bool is_plain_identifier(std::string_view name) {
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, is_word_character);
}

}  // namespace sluice
