// libFuzzer's entry points. `--target=NAME` picks the target; libFuzzer leaves flags with two dashes alone.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <iostream>
#include <span>

#include <sluice/sdk/text.hpp>

#include "tests/fuzz/target.hpp"

namespace sluice::fuzz {
namespace {

const Target* chosen = nullptr;

double cpu_seconds_for(std::string_view input) {
  const std::clock_t start = std::clock();
  chosen->run(input);
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

/// The input with two of its stretches, which `seed` picks, each repeated to fill `size` bytes.
std::string stretched(std::string_view input, std::size_t seed, std::size_t size) {
  constexpr std::size_t longest_stretch = 16;
  const auto pick = [&](std::size_t choices) { return std::exchange(seed, seed / choices) % choices; };
  std::string text;
  for (int round = 0; round < 2 && !input.empty(); ++round) {
    const std::size_t start = pick(input.size());
    const std::string_view stretch = input.substr(start, 1 + pick(longest_stretch));
    text += input.substr(0, start);
    for (std::size_t added = 0; added < size; added += stretch.size()) text += stretch;
    input.remove_prefix(start + stretch.size());
  }
  return text.append(input);
}

/// Inputs small enough to fuzz quickly never show quadratic work, so a few are blown up. Their hash decides which and
/// how, so that a saved input fails again.
void check_growth(std::string_view input) {
  constexpr std::size_t one_in = 512;
  constexpr std::size_t small = 4 << 10;
  constexpr std::size_t factor = 16;
  constexpr double too_quick_to_judge = 0.25;
  const std::size_t hash = std::hash<std::string_view>{}(input);
  if (hash % one_in != 0) return;
  const double large_seconds = cpu_seconds_for(stretched(input, hash / one_in, small * factor));
  if (large_seconds < too_quick_to_judge) return;
  const std::string sample = stretched(input, hash / one_in, small);
  const double ratio = large_seconds / cpu_seconds_for(sample);
  require(ratio < 4 * factor, formatted("time grows with size, but {}x the input took {:.0f}x as long", factor, ratio),
          stretched(input, hash / one_in, 40));
}

}  // namespace
}  // namespace sluice::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  using namespace sluice::fuzz;
  const std::span<char*> arguments{*words, static_cast<std::size_t>(*count)};
  for (const Target& target : targets) {
    if (std::ranges::contains(arguments, sluice::formatted("--target={}", target.name))) chosen = &target;
  }
  if (chosen != nullptr) return 0;
  std::cerr << "give --target=NAME, with one of " << sluice::join(targets, ", ", std::mem_fn(&Target::name)) << '\n';
  std::_Exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  const std::string_view input{reinterpret_cast<const char*>(bytes), size};
  sluice::fuzz::chosen->run(input);
  sluice::fuzz::check_growth(input);
  return 0;
}
// NOLINTEND(readability-identifier-naming)
