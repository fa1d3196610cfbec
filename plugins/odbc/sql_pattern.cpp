#include "plugins/odbc/sql_pattern.hpp"

#include <algorithm>
#include <functional>

#include <sluice/sdk/text.hpp>

namespace sluice::generic {
namespace {

std::string expand(std::string_view pattern, const std::function<std::string(std::string_view)>& value_of) {
  std::string text;
  for (auto open = pattern.find('{'); open != std::string_view::npos; open = pattern.find('{')) {
    text += pattern.substr(0, open);
    pattern.remove_prefix(open + 1);
    const std::string_view name = pattern.substr(0, pattern.find('}'));
    if (name.size() < pattern.size() && is_plain_identifier(name)) {
      text += value_of(name);
      pattern.remove_prefix(name.size() + 1);
    } else {
      text += '{';
    }
  }
  return text += pattern;
}

}  // namespace

std::vector<std::string> placeholders_in(std::string_view pattern) {
  std::vector<std::string> names;
  expand(pattern, [&](std::string_view name) { return names.emplace_back(name); });
  return names;
}

std::string fill(std::string_view pattern, const std::vector<Option>& values) {
  return expand(pattern, [&](std::string_view name) {
    const auto found = std::ranges::find(values, name, &Option::key);
    return found != values.end() ? found->value : "";
  });
}

}  // namespace sluice::generic
