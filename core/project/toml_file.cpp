#include "core/project/toml_file.hpp"

#include <algorithm>
#include <sstream>

#include <sluice/sdk/sql_scanner.hpp>
#include <sluice/sdk/text.hpp>

#include "core/base/files.hpp"
#include "core/base/limits.hpp"
#include "plugin-api/toml/parser.hpp"

namespace sluice {
namespace {

void refuse_endless_keys(std::string_view text, const std::string& file) {
  if (const int line = line_with_endless_key(text); line > 0) {
    throw ConfigError{{file, line}, formatted("this line has over {} dots; break it up", max_dots_in_a_line)};
  }
}

/// The parser's own description can quote the file, and so a password. Only its gist is passed on.
std::string_view advice_for(std::string_view description, std::string_view line) {
  if (line.contains(no_break_space)) return "this line has a no-break space; retype its spaces";
  if (line.starts_with("```")) return "remove the Markdown code fence";
  if (description.contains("cannot redefine")) return "this key or table is already defined";
  if (description.contains("escape sequence")) return "double each backslash, or put the text in single quotes";
  if (description.contains("nested value depth")) return "the values are nested too deeply";
  if (description.contains("parsing date") || description.contains("parsing time")) {
    return "write a date as 2024-01-31, and a time as 2024-01-31 09:30:00";
  }
  return R"(write key = "text", with straight quotes, and close every quote and bracket)";
}

template <class Time>
std::string time_text(const Time& time) {
  std::ostringstream text;
  text << time;
  return replace_all(text.str(), "T", " ");
}

std::string scalar_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* date = node.as_date()) return time_text(date->get());
  if (const auto* time = node.as_time()) return time_text(time->get());
  if (const auto* moment = node.as_date_time()) return time_text(moment->get());
  const std::string real = formatted("{}", node.value_or(0.0));
  return parse_integer(real) ? real + ".0" : real;
}

Setting convert(const toml::node& node, std::string_view key, const std::string& file, int depth) {
  Setting setting{.key = std::string{key}, .where = {file, static_cast<int>(node.source().begin.line)}};
  if (key.size() > max_key_bytes)
    throw ConfigError{setting.where, formatted("a key is over {} bytes long", max_key_bytes)};
  if (depth > max_nesting) setting.refuse(formatted("is nested over {} deep", max_nesting));
  if (const auto* table = node.as_table()) {
    setting.kind = Setting::Kind::table;
    for (const auto& [name, entry] : *table) setting.items.push_back(convert(entry, name.str(), file, depth + 1));
    std::ranges::stable_sort(setting.items, {}, [](const Setting& entry) { return entry.where.line; });
  } else if (const auto* list = node.as_array()) {
    setting.kind = Setting::Kind::list;
    for (const toml::node& item : *list) setting.items.push_back(convert(item, key, file, depth + 1));
  } else {
    setting.kind = node.is_number() ? Setting::Kind::number : Setting::Kind::text;
    if (node.is_boolean()) setting.kind = Setting::Kind::boolean;
    setting.value = scalar_text(node);
  }
  // Drivers would take it for the end of the text.
  if (setting.value.contains('\0') || key.contains('\0')) {
    throw ConfigError{setting.where, R"(a \u escape gives the character NUL; remove it)"};
  }
  return setting;
}

}  // namespace

Setting read_toml_file(const std::filesystem::path& path, const std::string& shown_as) {
  const std::string text = read_text_file(path, shown_as, max_settings_bytes);
  refuse_endless_keys(text, shown_as);
  try {
    return convert(toml::parse(text), shown_as, shown_as, 0);
  } catch (const toml::parse_error& error) {
    const toml::source_position position = error.source().begin;
    const std::vector<std::string> lines = split(text, '\n');
    const std::string line = position.line - 1 < lines.size() ? lines[position.line - 1] : "";
    throw ConfigError{
        {shown_as, static_cast<int>(position.line)},
        formatted("invalid TOML at column {}; {}", position.column, advice_for(error.description(), line))};
  }
}

}  // namespace sluice
