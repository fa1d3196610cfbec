// The text after --vars.

#include <charconv>
#include <set>
#include <utility>

#include <sluice/sdk/text.hpp>

#include "core/project/limits.hpp"
#include "core/project/variables.hpp"

namespace sluice {
namespace {

using Kind = Setting::Kind;

/// As JSON and templates write one: -7, 1.5 or 2e10, of any size.
bool is_number(std::string_view word) {
  const std::string_view magnitude = word.substr(word.starts_with('-') ? 1 : 0);
  if (magnitude.empty() || magnitude.front() < '0' || magnitude.front() > '9') return false;
  double value = 0;
  return std::from_chars(std::to_address(word.begin()), std::to_address(word.end()), value).ptr ==
         std::to_address(word.end());
}

void check_name(std::string_view name) {
  if (name.size() <= max_key_bytes) return;
  throw std::invalid_argument{formatted("a name is over {} bytes long", max_key_bytes)};
}

/// Reads YAML's one-line style, which dbt's --vars takes and of which JSON is a part. Throws std::invalid_argument.
class FlowParser {
 public:
  explicit FlowParser(std::string_view text) : rest_{text} {}

  Setting parse() {
    Setting whole = value(0);
    if (!trim(rest_).empty()) throw std::invalid_argument{"there is text after the closing brace"};
    return whole;
  }

 private:
  Setting value(int depth) {
    if (depth > max_nesting) throw std::invalid_argument{formatted("values are nested over {} deep", max_nesting)};
    if (take('{')) return collection(Kind::table, '}', depth);
    if (take('[')) return collection(Kind::list, ']', depth);
    if (at_quote()) return {.kind = Kind::text, .value = quoted()};
    const std::string word = plain(",]}");
    if (word.contains(": ") || word.contains('\n')) throw std::invalid_argument{"a comma is missing"};
    const std::string lower = to_lower(word);
    if (lower == "true" || lower == "false") return {.kind = Kind::boolean, .value = lower};
    if (word.empty() || lower == "null" || word == "~") return {};
    return {.kind = is_number(word) ? Kind::number : Kind::text, .value = word};
  }

  Setting collection(Kind kind, char closer, int depth) {
    Setting whole{.kind = kind};
    std::set<std::string> names;
    while (!take(closer)) {
      std::string name = kind == Kind::table ? key() : "";
      if (!name.empty() && !names.insert(name).second)
        throw std::invalid_argument{formatted("`{}` is given twice", name)};
      whole.items.emplace_back(value(depth + 1)).key = std::move(name);
      if (!take(',') && !rest_.starts_with(closer))
        throw std::invalid_argument{formatted("expected `,` or `{}`", closer)};
    }
    return whole;
  }

  std::string key() {
    std::string name = at_quote() ? quoted() : plain(":,]}");
    if (name.empty() || !take(':')) throw std::invalid_argument{"expected a name, a colon and a value"};
    check_name(name);
    return name;
  }

  std::string quoted() {
    if (rest_.starts_with('"')) return take_quoted(rest_);
    // Within single quotes, YAML's only escape is a doubled quote.
    std::size_t end = rest_.find('\'', 1);
    while (end != std::string_view::npos && rest_.substr(end).starts_with("''")) end = rest_.find('\'', end + 2);
    if (end == std::string_view::npos) throw std::invalid_argument{"a string has no closing '"};
    return replace_all(std::exchange(rest_, rest_.substr(end + 1)).substr(1, end - 1), "''", "'");
  }

  std::string plain(std::string_view enders) {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(enders));
    rest_.remove_prefix(word.size());
    return std::string{trim(word)};
  }

  bool at_quote() {
    rest_ = trim(rest_);
    return rest_.starts_with('"') || rest_.starts_with('\'');
  }

  bool take(char symbol) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view rest_;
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
    if (name.empty()) throw std::invalid_argument{"there is no name before the ="};
    check_name(name);
    if (holds_another_assignment(value)) throw std::invalid_argument{"name=value sets only one variable"};
    return {{std::string{name}, std::string{value}}};
  }
  const std::string braced = text.starts_with('{') ? std::string{text} : formatted("{{{}}}", text);
  Variables variables;
  for (const Setting& entry : FlowParser{braced}.parse().items) variables.emplace(entry.key, printed(entry));
  return variables;
}

}  // namespace

Variables parse_variables(std::string_view text) {
  try {
    return read_variables(trim(text));
  } catch (const std::invalid_argument& error) {
    throw ConfigError{
        formatted(R"(--vars: {}; write '{{"region": "eu", "days": 7}}', '{{region: eu}}' or region=eu)", error.what())};
  }
}

}  // namespace sluice
