#include "core/base/display.hpp"

#include <mutex>

#include "core/base/secrets.hpp"

namespace sluice {
namespace {

std::mutex suggested_flags_mutex;
CommandFlags suggested_flags;

}  // namespace

void set_suggested_flags(CommandFlags flags) {
  const std::scoped_lock lock{suggested_flags_mutex};
  suggested_flags = std::move(flags);
}

std::string for_display(std::string_view text) {
  constexpr std::string_view opening = "`sluice ";
  std::string shown = scrub(text);
  for (std::size_t at = shown.find(opening); at != std::string::npos; at = shown.find(opening, at + 1)) {
    const std::size_t start = at + opening.size();
    const std::size_t end = shown.find('`', start);
    if (end == std::string::npos) break;
    const std::string_view command = std::string_view{shown}.substr(start, end - start);
    const std::scoped_lock lock{suggested_flags_mutex};
    const auto flags = suggested_flags.find(command.substr(0, command.find(' ')));
    // A message may be shown twice, as a failure is in the report.
    if (flags != suggested_flags.end() && !command.ends_with(scrub(flags->second)) && !command.ends_with("--help")) {
      shown.insert(end, flags->second);
    }
  }
  // A flag may hold a secret too.
  return scrub(shown);
}

}  // namespace sluice
