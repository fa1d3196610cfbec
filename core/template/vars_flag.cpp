// The text after --vars: one assignment, or YAML's one-line style, which dbt takes and of which JSON is a part.

#include <charconv>
#include <set>

#include <yaml-cpp/yaml.h>

#include <sluice/sdk/text.hpp>

#include "core/base/limits.hpp"
#include "core/base/secrets.hpp"
#include "core/template/variables.hpp"

namespace sluice {
namespace {

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::invalid_argument{otherwise};
}

void check_name(std::string_view name) {
  require(!name.empty() && name.size() <= max_key_bytes, formatted("a name must have 1 to {} bytes", max_key_bytes));
}

/// A value without quotes. A number is as JSON and templates write one: -7, 1.5 or 2e10, of any size.
Setting bare_value(const std::string& word) {
  const std::string lower = to_lower(word);
  if (lower == "true" || lower == "false") return {.kind = Setting::Kind::boolean, .value = lower};
  double number = 0;
  const char* const end = std::to_address(word.end());
  const bool is_number = word.find_first_of("0123456789") == (word.starts_with('-') ? 1 : 0) &&
                         std::from_chars(word.data(), end, number).ptr == end;
  return {.kind = is_number ? Setting::Kind::number : Setting::Kind::text, .value = word};
}

/// JSON spells a character such as an emoji as two \u escapes, which yaml-cpp refuses.
std::string with_surrogates_decoded(std::string text) {
  constexpr std::size_t pair_length = 12;
  for (std::size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 2)) {
    const std::string escape = formatted("\"{}\"", to_lower(text.substr(at, pair_length)));
    if (!escape.starts_with(R"("\ud)") || escape[4] < '8') continue;
    std::string_view rest = escape;
    text.replace(at, pair_length, take_quoted(rest));
  }
  return text;
}

/// One YAML value, as a Setting.
class YamlValue {
 public:
  /// The brackets make text after the value an error.
  explicit YamlValue(std::string_view text) : text_{formatted("[{}]", text)}, values_left_{text_.size()} {}

  Setting read(int depth = 0) {
    const YAML::Node all = YAML::Load(text_);
    require(all.size() == 1, "there is text after the closing brace");
    return convert(all[0], depth);
  }

 private:
  Setting convert(const YAML::Node& node, int depth) {
    require(depth <= max_nesting && values_left_-- > 0, formatted("values are nested over {} deep", max_nesting));
    if (node.IsNull()) return {};
    require(node.Tag() == "?" || node.Tag() == "!", "a value that starts with ! needs quotes");
    require(!node.Scalar().contains('\0'), "a value has a NUL character");
    if (node.IsScalar())
      return node.Tag() == "?" ? bare_value(node.Scalar())
                               : Setting{.kind = Setting::Kind::text, .value = node.Scalar()};
    Setting whole{.kind = node.IsMap() ? Setting::Kind::table : Setting::Kind::list};
    std::set<std::string> names;
    for (const auto& item : node) {
      whole.items.push_back(node.IsMap() ? entry(item.first, item.second, depth + 1) : convert(item, depth + 1));
      const std::string& name = whole.items.back().key;
      require(name.empty() || names.insert(name).second, formatted("`{}` is given twice", name));
    }
    return whole;
  }

  Setting entry(const YAML::Node& key, const YAML::Node& value, int depth) {
    const std::string& name = key.Scalar();
    // To YAML, `days:7` is a name with no value, and so is the 000 of `days: 1,000`.
    const std::size_t colon = value.IsNull() && key.Tag() == "?" ? name.find(':') : std::string::npos;
    const std::size_t next = text_.find_first_of(":,}", static_cast<std::size_t>(key.Mark().pos));
    require(!value.IsNull() || (next != std::string::npos && text_[next] == ':'),
            "expected a name, a colon and a value");
    Setting setting =
        colon == std::string::npos ? convert(value, depth) : YamlValue{name.substr(colon + 1)}.read(depth);
    setting.key = name.substr(0, colon);
    check_name(setting.key);
    return setting;
  }

  std::string text_;
  std::size_t values_left_;  ///< Aliases could otherwise multiply a short text into billions of values.
};

/// Whether a value such as `1,b=2` looks like the start of another assignment.
bool holds_another_assignment(std::string_view value) {
  const std::string_view before = value.substr(0, value.find('='));
  const std::size_t gap = before.find_last_of(", ;\n");
  return before.size() < value.size() && gap != std::string_view::npos && is_plain_identifier(before.substr(gap + 1));
}

Variables read_variables(std::string_view text) {
  const std::size_t divider = text.find_first_of("=:");
  if (!text.starts_with('{') && divider != std::string_view::npos && text[divider] == '=') {
    const std::string_view name = trim(text.substr(0, divider));
    const std::string_view value = trim(text.substr(divider + 1));
    check_name(name);
    require(!holds_another_assignment(value), "name=value sets only one variable");
    return {{std::string{name}, std::string{value}}};
  }
  const std::string braced = text.starts_with('{') ? std::string{text} : formatted("{{{}}}", text);
  Variables variables;
  for (const Setting& entry : YamlValue{with_surrogates_decoded(braced)}.read().items)
    variables.emplace(entry.key, printed(entry));
  return variables;
}

}  // namespace

Variables parse_variables(std::string_view text) {
  constexpr std::string_view forms = R"(write '{"region": "eu", "days": 7}', '{region: eu}' or region=eu)";
  remember_secret_variables();
  try {
    return read_variables(trim(text));
  } catch (const std::invalid_argument& error) {
    throw ConfigError{formatted("--vars: {}; {}", scrub_excerpt(error.what()), forms)};
  } catch (const YAML::Exception& error) {
    throw ConfigError{formatted("--vars: {}; put values that have punctuation in single quotes, and {}",
                                scrub_excerpt(error.msg), forms)};
  }
}

}  // namespace sluice
