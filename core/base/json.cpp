#include "core/base/json.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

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
  raw(nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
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

void JsonWriter::value(double number) { raw(nlohmann::json(number).dump()); }

void JsonWriter::value(const std::vector<std::string>& texts) {
  array([&] {
    for (const std::string& text : texts) value(text);
  });
}

}  // namespace sluice
