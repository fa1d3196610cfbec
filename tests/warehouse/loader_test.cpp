#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/base/config_error.hpp"
#include "tests/support/sessions.hpp"
#include "tests/support/temp_dir.hpp"

namespace sluice::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

/// Loading fails with a message that gives the reason, the file and every folder searched.
void check_refused(const std::string& adapter, const fs::path& folder, const std::string& reason) {
  const TempDir searched_first;
  const auto load = [&] { return Plugin::load(adapter, {searched_first.path(), folder}); };
  CHECK_THROWS_AS(load(), ConfigError);
  CHECK_THROWS_WITH(
      load(), ContainsSubstring(reason) && ContainsSubstring("libsluice_" + adapter + ".so") &&
                  ContainsSubstring(formatted("searched: {}, {}", searched_first.path().string(), folder.string())));
}

TEST_CASE("a missing adapter is reported with the nearest installed name") {
  check_refused("dukdb", plugin_dir(), "did you mean `duckdb`");
}

TEST_CASE("an adapter's name cannot lead out of the folders searched") {
  const TempDir folder;
  folder.write("libsluice_x/unused", "");
  fs::copy_file(plugin_dir() / "libsluice_duckdb.so", folder.path() / "other.so");
  check_refused("x/../other", folder.path(), "is not installed");
}

TEST_CASE("a file that is not a library is refused") {
  const TempDir folder;
  folder.write("libsluice_empty.so", "");
  folder.write("libsluice_text.so", std::string(4096, 'x'));
  check_refused("empty", folder.path(), "cannot be loaded");
  check_refused("text", folder.path(), "cannot be loaded");
}

TEST_CASE("a library that is cut short is refused before it can crash the loader") {
  const TempDir folder;
  const fs::path file = folder.path() / "libsluice_cut.so";
  fs::copy_file(plugin_dir() / "libsluice_duckdb.so", file);
  for (const std::uintmax_t size : {65536, 4096, 100}) {
    fs::resize_file(file, size);
    check_refused("cut", folder.path(), "is cut short");
  }
}

TEST_CASE("a library without the entry point, or for another ABI version, is refused") {
  const fs::path folder = build_dir() / "tests/flawed";
  check_refused("symbolless", folder, "does not export sluice_adapter_entry");
  check_refused("past", folder, "has ABI version 1, and this Sluice speaks version");
  check_refused("future", folder, formatted("has ABI version {}", SLUICE_ABI_VERSION + 1));
  check_refused("declining", folder, "declined ABI version");
}

TEST_CASE("the first folder that has the adapter wins") {
  const TempDir later;
  later.write("libsluice_duckdb.so", "not a library");
  const Plugin plugin = Plugin::load("duckdb", {later.path() / "missing", plugin_dir(), later.path()});
  CHECK(plugin.file() == plugin_dir() / "libsluice_duckdb.so");
  CHECK(plugin.capabilities().delete_lock == Lock::row);
}

}  // namespace
}  // namespace sluice::testing
