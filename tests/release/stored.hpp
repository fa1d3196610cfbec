#pragma once

#include <filesystem>
#include <string>

#include "tests/support/test_project.hpp"

namespace sluice::testing {

// Folders of tests/release. Both programs called themselves 0.1.0; their ledgers have versions 1 and 2.
constexpr const char* first_release = "0.1.0";
constexpr const char* second_release = "c5475d4";

/// A release's folder, or something in it.
std::filesystem::path released(const std::filesystem::path& path = {}, const std::string& release = first_release);

/// A copy of one of the release's projects. What the release stored for it is in the copy's `stored` folder.
class StoredProject : public TestProject {
 public:
  explicit StoredProject(const std::string& name, const std::string& release = first_release);

  /// Makes a DuckDB file in the project from a stored dump.
  void restore_database(const std::string& dump, const std::filesystem::path& file) const;
  void restore_file(const std::string& stored, const std::filesystem::path& file) const;
  /// Makes a JSON file, or a file of JSON lines, claim a format version that no Sluice has.
  void make_newer(const std::filesystem::path& file) const;
};

}  // namespace sluice::testing
