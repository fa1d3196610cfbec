#include "tests/support/paths.hpp"

namespace sluice::testing {

std::filesystem::path source_dir() { return SLUICE_SOURCE_DIR; }
std::filesystem::path build_dir() { return SLUICE_BUILD_DIR; }

}  // namespace sluice::testing
