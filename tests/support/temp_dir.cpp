#include "tests/support/temp_dir.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace sluice::testing {

TempDir::TempDir() {
  std::string pattern = std::filesystem::temp_directory_path() / "sluice-test-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error{"cannot create " + pattern};
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void TempDir::write(const std::filesystem::path& file, std::string_view content) const {
  std::filesystem::create_directories((path_ / file).parent_path());
  std::ofstream{path_ / file, std::ios::binary} << content;
}

std::string TempDir::read(const std::filesystem::path& file) const {
  const std::ifstream stream{path_ / file, std::ios::binary};
  if (!stream) throw std::runtime_error{"cannot read " + (path_ / file).string()};
  std::ostringstream content;
  content << stream.rdbuf();
  return content.str();
}

}  // namespace sluice::testing
