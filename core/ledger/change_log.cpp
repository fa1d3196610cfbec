#include "core/ledger/change_log.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace sluice {
namespace {

// A reader that has missed more changes than this is rebuilt.
constexpr std::size_t most_steps = 16;
constexpr std::size_t most_windows_in_steps = 5'000;

void add_step(ColumnLog& log, const std::string& now, WindowStarts windows) {
  log.steps.push_back({std::exchange(log.version, now), std::move(windows)});
  std::size_t total = 0;
  for (const ColumnLog::Step& step : log.steps) total += step.windows.size();
  while (log.steps.size() > most_steps || total > most_windows_in_steps) {
    total -= log.steps.front().windows.size();
    log.steps.erase(log.steps.begin());
  }
}

}  // namespace

WindowStarts differing_windows(const WindowSums& one, const WindowSums& other) {
  WindowStarts windows;
  for (const auto& [own, others] : {std::pair{&one, &other}, {&other, &one}}) {
    for (const auto& [window, sum] : *own) {
      const auto same = others->find(window);
      if (sum.empty() || same == others->end() || same->second != sum) windows.insert(window);
    }
  }
  return windows;
}

std::optional<WindowStarts> ColumnLog::changed_since(const std::string& earlier) const {
  WindowStarts changed;
  if (earlier.empty()) return std::nullopt;
  if (earlier == version) return changed;
  for (const Step& step : steps | std::views::reverse) {
    changed.insert(step.windows.begin(), step.windows.end());
    if (step.from == earlier) return changed;
  }
  return std::nullopt;
}

void ColumnLog::note_sums(const std::string& now, WindowSums scanned) {
  if (has_every_window) {
    add_step(*this, now, differing_windows(sums, scanned));
  } else {
    steps.clear();
    version = now;
  }
  sums = std::move(scanned);
  has_every_window = true;
}

void ColumnLog::note_written(const std::string& now, const WindowStarts& windows) {
  add_step(*this, now, windows);
  for (const WindowStart window : windows) sums[window].clear();
}

}  // namespace sluice
