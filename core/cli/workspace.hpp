#pragma once

// The flags that several commands share, and the project and request that are read from them.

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
Flag manifest();
Flag profiles_dir();
Flag target();
Flag defer();
Flag vars();
Flag select();
Flag exclude();
Flag now();
Flag event_time_start();
Flag event_time_end();
Flag partition();
Flag threads();
Flag mode();
Flag fail_fast();
Flag allow_erase();
Flag wait();
Flag max_duration();
Flag max_batches();
Flag format();

/// The flags that name a project and its connection, then `more`.
std::vector<Flag> project_and(const std::vector<Flag>& more);
/// The same, with the flags that choose models.
std::vector<Flag> models_and(const std::vector<Flag>& more);

}  // namespace flags

/// --project-dir, or else the nearest folder with a sluice.toml or dbt_project.yml at or above --manifest, and then at
/// or above this one, or else this one.
std::filesystem::path project_directory(const Arguments& arguments);

/// Where Sluice keeps what it writes: target/, or target/sluice/ where dbt has files of the same names in target/.
std::filesystem::path artifact_directory(const std::filesystem::path& project);

/// The same flags with full paths, so that they name the same project from any folder.
Arguments with_full_paths(const Arguments& arguments);

/// Sluice's own project, or dbt's with --manifest. Throws ConfigError.
Project open_project(const Arguments& arguments);

/// The project, the connection and the models that a command line names.
struct Workspace {
  Project project;
  ConnectionConfig connection;
  std::vector<std::size_t> selected;
  std::vector<Model> production;  ///< With --defer, each model as that connection has it.
  bool all_are_refused = false;   ///< Nothing is selected, because every model was left to dbt.

  /// Throws ConfigError.
  static Workspace open(const Arguments& arguments);

  [[nodiscard]] std::filesystem::path artifact(const std::string& name) const {
    return artifact_directory(project.directory) / name;
  }
};

/// The time that a flag gives, if it is there. Throws ConfigError.
std::optional<Instant> read_time(const Arguments& arguments, const std::string& flag, const Zone& zone);

/// A new request, from whichever of its flags the command has. Throws ConfigError.
Request read_request(const Arguments& arguments, const Workspace& workspace);

}  // namespace sluice
