#pragma once

// The flags that several commands share, and what they make of them.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/cli/command.hpp"
#include "core/plan/request.hpp"
#include "core/project/project.hpp"

namespace sluice {

namespace flags {

Flag project_dir();
Flag target();
Flag vars();
Flag select();
Flag exclude();
Flag now();
Flag event_time_start();
Flag event_time_end();
Flag threads();
Flag format();

}  // namespace flags

/// --project-dir, or else the nearest folder at or above this one that has a sluice.toml, or else this one.
std::filesystem::path project_directory(const Arguments& arguments);

/// The project, the connection and the models that a command line names.
struct Workspace {
  Project project;
  ConnectionConfig connection;
  std::vector<std::size_t> selected;

  /// Throws ConfigError.
  static Workspace open(const Arguments& arguments);

  /// A file in target/, where Sluice keeps what it writes.
  [[nodiscard]] std::filesystem::path artifact(const std::string& name) const {
    return project.directory / "target" / name;
  }
};

/// A new request, from whichever of its flags the command has. Throws ConfigError.
Request read_request(const Arguments& arguments, const Workspace& workspace);

}  // namespace sluice
