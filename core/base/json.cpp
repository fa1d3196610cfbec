#include "core/base/json.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <boost/locale/utf.hpp>

#include <sluice/sdk/json.hpp>

#include "core/base/display.hpp"

namespace sluice {

void JsonWriter::new_line() {
  text_ += '\n';
  text_.append(2 * depth_, ' ');
}

void JsonWriter::raw(std::string_view token) {
  if (!std::exchange(after_key_, false) && depth_ > 0) {
    if (!first_) text_ += one_line_depth_ > 0 ? ", " : ",";
    if (one_line_depth_ == 0) new_line();
  }
  first_ = false;
  text_ += token;
}

void JsonWriter::quoted(std::string_view text) {
  namespace utf = boost::locale::utf;
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return raw(json_string(text));
  std::string valid;
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* const start = at;
    const bool is_character = utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, text.end()));
    if (!is_character) at = start + 1;
    valid += is_character ? std::string_view{start, at} : "\uFFFD";
  }
  raw(json_string(valid));
}

void JsonWriter::nest(char open, char close, const std::function<void()>& content, Layout layout) {
  raw({&open, 1});
  const int one_line = layout == Layout::one_line ? 1 : 0;
  one_line_depth_ += one_line;
  ++depth_;
  first_ = true;
  content();
  --depth_;
  if (!std::exchange(first_, false) && one_line_depth_ == 0) new_line();
  one_line_depth_ -= one_line;
  text_ += close;
}

void JsonWriter::object(const std::function<void()>& members, Layout layout) { nest('{', '}', members, layout); }
void JsonWriter::array(const std::function<void()>& items, Layout layout) { nest('[', ']', items, layout); }

JsonWriter& JsonWriter::key(std::string_view name) {
  quoted(name);
  text_ += ": ";
  after_key_ = true;
  return *this;
}

void JsonWriter::value(std::string_view text) { quoted(for_display(text)); }

void JsonWriter::value(double number) {
  if (!std::isfinite(number)) return value(std::nullopt);
  std::array<char, 32> buffer{};
  const std::string_view digits{buffer.data(),
                                std::to_chars(buffer.begin(), buffer.end(), number, std::chars_format::general).ptr};
  raw(digits);
  // So that a member keeps its type in readers that tell integers from floats.
  if (digits.find_first_of(".e") == std::string_view::npos) text_ += ".0";
}

void JsonWriter::value(const std::vector<std::string>& texts) {
  array([&] {
    for (const std::string& text : texts) value(text);
  });
}

}  // namespace sluice
