#pragma once

#include <string_view>

namespace sluice {

/// A text file that CMake's sluice_embed has put in the program.
struct EmbeddedFile {
  std::string_view name;
  std::string_view content;
};

}  // namespace sluice
