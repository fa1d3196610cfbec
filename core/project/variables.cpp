#include "core/project/variables.hpp"

#include <algorithm>
#include <utility>

#include <sluice/sdk/text.hpp>

#include "core/project/environment.hpp"

namespace sluice {
namespace {

using Kind = Setting::Kind;

std::string python_string(std::string_view text) {
  const std::string escaped = replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\n", "\\n"), "\t", "\\t");
  if (text.contains('\'') && !text.contains('"')) return formatted("\"{}\"", escaped);
  return formatted("'{}'", replace_all(escaped, "'", "\\'"));
}

std::string printed_item(const Setting& item) {
  return item.kind == Kind::text ? python_string(item.value) : printed(item);
}

/// Errors about a variable's value point at the place that uses it.
void relocate(Setting& value, const std::string& key, const Location& where) {
  value.key = key;
  value.where = where;
  for (Setting& item : value.items) relocate(item, value.kind == Kind::table ? item.key : key, where);
}

/// --vars arrives as printed text. This gives lists, dicts and None their type back, for use in config().
Setting typed_override(const std::string& text) {
  if (text.starts_with('[') || text.starts_with('{') || text == "None") {
    try {
      Setting value = Evaluator{{.kind = Kind::table}, {}}.evaluate(parse_expression(text, {}), "", "");
      if (printed(value) == text) return value;
    } catch (const ConfigError&) {
      return {.kind = Kind::text, .value = text};
    }
  }
  return {.kind = Kind::text, .value = text};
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
    const bool number = parse_integer(replace_all(word, ".", "")) && std::ranges::count(word, '.') <= 1;
    return {.kind = number ? Kind::number : Kind::text, .value = word};
  }

  Setting collection(Kind kind, char closer, int depth) {
    Setting whole{.kind = kind};
    while (!take(closer)) {
      std::string name = kind == Kind::table ? key() : "";
      whole.items.emplace_back(value(depth + 1)).key = std::move(name);
      if (!take(',') && !rest_.starts_with(closer))
        throw std::invalid_argument{formatted("expected `,` or `{}`", closer)};
    }
    return whole;
  }

  std::string key() {
    std::string name = at_quote() ? quoted() : plain(":,]}");
    if (name.empty() || !take(':')) throw std::invalid_argument{"expected a name, a colon and a value"};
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
    if (holds_another_assignment(value)) throw std::invalid_argument{"name=value sets only one variable"};
    return {{std::string{name}, std::string{value}}};
  }
  const std::string braced = text.starts_with('{') ? std::string{text} : formatted("{{{}}}", text);
  Variables variables;
  for (const Setting& entry : FlowParser{braced}.parse().items) {
    if (!variables.emplace(entry.key, printed(entry)).second) {
      throw std::invalid_argument{formatted("`{}` is given twice", entry.key)};
    }
  }
  return variables;
}

}  // namespace

Evaluator::Evaluator(const Setting& declared, const Variables& overrides) {
  for (const auto& [name, text] : overrides) variables_.emplace(name, typed_override(text));
  for (const Setting& entry : declared.entries()) variables_.emplace(entry.key, entry);
}

Setting Evaluator::evaluate(const Expression& expression, const std::string& key, const std::string& file) const {
  Setting value{.kind = expression.scalar_kind, .key = key, .where = {file, expression.line}};
  switch (expression.kind) {
    case Expression::Kind::scalar: value.value = expression.text; return value;
    case Expression::Kind::name: return look_up(expression, key, file);
    case Expression::Kind::list: value.kind = Kind::list; break;
    case Expression::Kind::dict: value.kind = Kind::table; break;
  }
  for (const Expression& item : expression.items) {
    value.items.push_back(evaluate(item, value.kind == Kind::table ? item.key : key, file));
  }
  return value;
}

Setting Evaluator::look_up(const Expression& call, const std::string& key, const std::string& file) const {
  const Location where{file, call.line};
  if (call.text != "var()" && call.text != "env_var()") {
    throw ConfigError{where, formatted("`{}` cannot be a value; use text in quotes, a number, true, false, none, a "
                                       "list, a dict, var() or env_var()",
                                       call.text)};
  }
  const std::vector<Expression>& arguments = call.items;
  const bool has_default = arguments.size() == 2 && (arguments[1].key.empty() || arguments[1].key == "default");
  if ((arguments.size() != 1 && !has_default) || !arguments[0].key.empty()) {
    throw ConfigError{where, formatted("{} takes a name and, if you like, a default", call.text)};
  }
  const std::string name = evaluate(arguments[0], call.text, file).text();
  if (call.text == "env_var()") {
    if (auto text = read_environment(name)) return {Kind::text, key, std::move(*text), {}, where};
    if (has_default) return evaluate(arguments[1], key, file);
    throw ConfigError{where, formatted("the environment variable {} is not set; set it, or give a default", name)};
  }
  if (const auto found = variables_.find(name); found != variables_.end()) {
    Setting value = found->second;
    relocate(value, key, where);
    return value;
  }
  if (has_default) return evaluate(arguments[1], key, file);
  std::vector<std::string> names;
  names.reserve(variables_.size());
  for (const auto& entry : variables_) names.push_back(entry.first);
  const std::string near = did_you_mean(name, names);
  throw ConfigError{where, formatted("the variable `{}` is not set{}", name,
                                     near.empty() ? "; add it to [vars], pass --vars, or give a default" : near)};
}

std::string printed(const Setting& value) {
  const auto printed_entry = [](const Setting& entry) { return python_string(entry.key) + ": " + printed_item(entry); };
  switch (value.kind) {
    case Kind::none: return "None";
    case Kind::boolean: return value.flag() ? "True" : "False";
    case Kind::list: return formatted("[{}]", join(value.items, ", ", printed_item));
    case Kind::table: return formatted("{{{}}}", join(value.items, ", ", printed_entry));
    case Kind::number:
    case Kind::text: break;
  }
  return value.value;
}

Variables parse_variables(std::string_view text) {
  try {
    return read_variables(trim(text));
  } catch (const std::invalid_argument& error) {
    throw ConfigError{
        formatted(R"(--vars: {}; write '{{"region": "eu", "days": 7}}', '{{region: eu}}' or region=eu)", error.what())};
  }
}

}  // namespace sluice
