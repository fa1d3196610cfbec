#include "core/base/config_error.hpp"

#include <algorithm>
#include <numeric>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::ranges::iota(row, std::size_t{0});
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string located(const Location& where, const std::string& message) {
  if (where.file.empty()) return message;
  if (where.line == 0) return formatted("{}: {}", where.file, message);
  return formatted("{}:{}: {}", where.file, where.line, message);
}

}  // namespace

ConfigError::ConfigError(const Location& where, const std::string& message)
    : std::runtime_error{located(where, message)} {}

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& candidates) {
  constexpr std::size_t longest_name = 256;
  if (typed.size() > longest_name) return "";
  const std::string* nearest = nullptr;
  std::size_t least = std::max<std::size_t>(2, typed.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(to_lower(typed), to_lower(candidate));
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? formatted("; did you mean `{}`?", *nearest) : "";
}

}  // namespace sluice
