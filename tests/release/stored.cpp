#include "tests/release/stored.hpp"

#include <catch2/catch_test_macros.hpp>

#include "tests/plugin-api/kit/shell.hpp"
#include "tests/support/sessions.hpp"

namespace sluice::testing {

namespace fs = std::filesystem;

fs::path released(const fs::path& path, const std::string& release) {
  return source_dir() / "tests/release" / release / path;
}

StoredProject::StoredProject(const std::string& name, const std::string& release) {
  fs::copy(released(name, release), folder().path(),
           fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  folder().write("sluice.toml", replace_all(folder().read("sluice.toml"), "[project]\n",
                                            formatted("[project]\nplugin_dirs = ['{}']\n", plugin_dir().string())));
}

void StoredProject::restore_database(const std::string& dump, const fs::path& file) const {
  fs::create_directories((folder().path() / file).parent_path());
  open_session("duckdb", {{{"path", folder().path() / file}}})->execute(folder().read("stored/" + dump));
}

void StoredProject::restore_file(const std::string& stored, const fs::path& file) const {
  folder().write(file, folder().read("stored/" + stored));
}

void StoredProject::make_newer(const fs::path& file) const {
  const std::string text = folder().read(file);
  const std::string newer = replace_all(replace_all(text, R"("format_version": 1)", R"("format_version": 99)"),
                                        R"("format_version":1)", R"("format_version":99)");
  REQUIRE(newer != text);
  folder().write(file, newer);
}

TEST_CASE("the release's files have not been edited") {
  INFO("Restore them from version control, and change Sluice instead.");
  for (const char* release : {first_release, second_release}) {
    shell(formatted("cd {} && sha256sum --check --quiet SHA256SUMS", word(released({}, release))));
  }
}

}  // namespace sluice::testing
