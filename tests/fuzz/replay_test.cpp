#include <filesystem>
#include <set>

#include <catch2/catch_test_macros.hpp>

#include "core/base/files.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/paths.hpp"

namespace sluice::fuzz {
namespace {

namespace fs = std::filesystem;

fs::path seeds() { return testing::source_dir() / "tests/fuzz/seeds"; }

TEST_CASE("every target has seeds, and all seeds have a target") {
  std::set<std::string> names;
  for (const Target& target : targets) names.emplace(target.name);
  std::set<std::string> folders;
  for (const fs::directory_entry& folder : fs::directory_iterator{seeds()}) folders.insert(folder.path().filename());
  CHECK(folders == names);
}

TEST_CASE("the parsers keep their promises on each seed, wherever it is cut short") {
  for (const Target& target : targets) {
    for (const fs::directory_entry& file : fs::directory_iterator{seeds() / target.name}) {
      const std::string seed = read_file(file, file.path(), 4'096);
      for (std::size_t size = 0; size <= seed.size(); ++size) {
        INFO(file.path() << ", first " << size << " bytes");
        REQUIRE_NOTHROW(target.run(seed.substr(0, size)));
      }
    }
  }
}

}  // namespace
}  // namespace sluice::fuzz
