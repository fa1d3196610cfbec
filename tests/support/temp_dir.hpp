#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace sluice::testing {

/// A fresh folder, removed with its content at the end of the test.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void write(const std::filesystem::path& file, std::string_view content) const;
  [[nodiscard]] std::string read(const std::filesystem::path& file) const;

 private:
  std::filesystem::path path_;
};

}  // namespace sluice::testing
