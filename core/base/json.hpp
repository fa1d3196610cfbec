#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

/// Writes JSON as it goes, so a plan of a million batches needs no tree, and its callers need no JSON library's
/// header. Secrets in text are masked, and bytes that are not UTF-8 are replaced.
class JsonWriter {
 public:
  enum class Layout { indented, one_line };
  explicit JsonWriter(Layout layout = Layout::indented) : one_line_depth_{layout == Layout::one_line ? 1 : 0} {}

  void object(const std::function<void()>& members, Layout layout = Layout::indented);
  void array(const std::function<void()>& items, Layout layout = Layout::indented);
  /// The member `name`: an array with an object for each item, whose members `write(json, item)` gives.
  void objects(std::string_view name, auto&& items, const auto& write, Layout layout = Layout::indented) {
    key(name).array([&] {
      for (const auto& item : items) object([&] { write(*this, item); }, layout);
    });
  }
  /// The next value, object or array is this member's.
  JsonWriter& key(std::string_view name);

  void value(std::string_view text);
  void value(const char* text) { value(std::string_view{text}); }
  void value(const std::vector<std::string>& texts);
  void value(std::nullopt_t /*null*/) { raw("null"); }
  void value(bool truth) { raw(truth ? "true" : "false"); }
  void value(double number);
  void value(std::integral auto number) { raw(std::to_string(number)); }
  template <class T>
  void value(const std::optional<T>& maybe) {
    maybe ? value(*maybe) : value(std::nullopt);
  }

  template <class T>
  void field(std::string_view name, const T& content) {
    key(name).value(content);
  }

  [[nodiscard]] const std::string& text() const { return text_; }
  /// The text and a line end, without a copy.
  [[nodiscard]] std::string document() && { return std::move(text_ += '\n'); }

 private:
  void raw(std::string_view token);
  void quoted(std::string_view text);
  void nest(char open, char close, const std::function<void()>& content, Layout layout);
  void new_line();

  std::string text_;
  std::size_t depth_ = 0;
  int one_line_depth_;
  bool first_ = true;
  bool after_key_ = false;
};

/// A whole document of one object, whose members `write` gives.
inline std::string json_document(const std::function<void(JsonWriter&)>& write) {
  JsonWriter json;
  json.object([&] { write(json); });
  return std::move(json).document();
}

}  // namespace sluice
