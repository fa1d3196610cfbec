#pragma once

#include <filesystem>

namespace sluice::testing {

std::filesystem::path source_dir();
std::filesystem::path build_dir();
inline std::filesystem::path plugin_dir() { return build_dir() / "lib/sluice"; }

}  // namespace sluice::testing
