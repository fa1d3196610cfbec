#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <ostream>

#include <sluice/sdk/text.hpp>

#include "core/base/config_error.hpp"
#include "core/base/embedded_file.hpp"
#include "core/base/shell_quoting.hpp"
#include "core/cli/commands.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr auto starter_files = std::to_array<EmbeddedFile>({
#include "starter_files.inc"
});

bool is_taken(const fs::path& path) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path, absent));
}

void write_new(const fs::path& path, std::string_view content) {
  std::error_code failure;
  fs::create_directories(path.parent_path(), failure);
  if (!failure) {
    std::ofstream file{path, std::ios::binary | std::ios::noreplace};
    if (!(file << content << std::flush)) failure = {errno, std::generic_category()};
  }
  if (failure) throw std::runtime_error{formatted("cannot write {}: {}", path.string(), failure.message())};
}

std::string quoted_if_needed(const std::string& path) {
  const bool plain = std::ranges::all_of(path, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view{"_-./"}.contains(static_cast<char>(c));
  });
  return plain ? path : shell_quoted(path);
}

Exit init(const Invocation& invocation) {
  const std::vector<std::string>& operands = invocation.arguments.operands;
  if (operands.empty() || operands.front().empty()) {
    throw ConfigError{"name a folder for the project, as in `sluice init demo`; `.` is this one"};
  }
  const fs::path folder = operands.front();
  std::vector<EmbeddedFile> wanted;
  for (const EmbeddedFile& file : starter_files) {
    const fs::path path = folder / file.name;
    std::error_code absent;
    for (const fs::path& parent : {folder, path.parent_path()}) {
      if (is_taken(parent) && !fs::is_directory(parent, absent)) {
        throw ConfigError{formatted("{} is not a folder, so nothing was written; name another", parent.string())};
      }
    }
    if (!is_taken(path)) {
      wanted.push_back(file);
    } else if (file.name != ".gitignore") {
      throw ConfigError{formatted("{} exists, so nothing was written; name another folder", path.string())};
    }
  }
  for (const EmbeddedFile& file : wanted) {
    write_new(folder / file.name, file.content);
    invocation.out << formatted("Wrote {}\n", (folder / file.name).string());
  }
  invocation.out << formatted("\nNext: {}sluice run\n",
                              folder == "." ? "" : formatted("cd {} && ", quoted_if_needed(folder)));
  return Exit::done;
}

}  // namespace

Command init_command() {
  return {.name = "init",
          .summary = "Create a small project that runs as it is",
          .details = "It uses the embedded DuckDB. No file is overwritten.",
          .run = init,
          .operand = "DIR"};
}

}  // namespace sluice
