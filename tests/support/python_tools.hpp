#pragma once

#include <cstdlib>
#include <filesystem>
#include <string_view>

#include <catch2/catch_test_macros.hpp>

#include "tests/support/paths.hpp"

namespace sluice::testing {

/// The Python that has the tools of tests/requirements.txt. Without it, the calling test is skipped, or fails in CI.
/// With the suffix "-dbt", the one that has those of tests/dbt/requirements.txt.
inline std::filesystem::path test_python(std::string_view suffix = "") {
  // NOLINTBEGIN(concurrency-mt-unsafe): tests change the environment only before they start threads
  const char* chosen = std::getenv("SLUICE_VENV");
  const char* ci = std::getenv("CI");
  // NOLINTEND(concurrency-mt-unsafe)
  std::filesystem::path venv = source_dir() / (chosen != nullptr && *chosen != '\0' ? chosen : ".venv");
  venv += suffix;
  if (!std::filesystem::exists(venv / ".sluice-requirements.txt")) {
    const std::string problem = "the Python test tools are not in " + venv.string() + "; ./dev test installs them";
    if (ci != nullptr && std::string_view{ci} == "true") FAIL(problem);
    SKIP(problem);
  }
  return venv / "bin/python";
}

}  // namespace sluice::testing
