// seed, adopt and verify.

#include <ostream>

#include "core/cli/commands.hpp"
#include "core/cli/workspace.hpp"

namespace sluice {
namespace {

// It is a run, so that `retry` and the run's artifacts work as for any other.
Exit seed(const Invocation& invocation) {
  Invocation run = invocation;
  run.arguments.add("exclude", {"resource_type:model"});
  run.arguments.add("full-refresh", {});
  if (Workspace::open(run.arguments).selected.empty()) {
    throw ConfigError{"no seed is selected; a seed is a file such as seeds/countries.csv"};
  }
  return run_command().run(run);
}

}  // namespace

Command seed_command() {
  return {"seed",
          "Load the CSV files in seeds/",
          "Loads every selected seed. `run` loads only those that are missing or have changed.",
          {flags::project_dir(),
           flags::target(),
           flags::select(),
           flags::exclude(),
           flags::threads(),
           flags::vars(),
           {"full-refresh", "", "Changes nothing: a seed is always built aside, and replaced at the end", 'f'},
           flags::format()},
          seed};
}

}  // namespace sluice
