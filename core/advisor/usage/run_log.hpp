#pragma once

// A summary of each `sluice run`, for the advisor. It is a plain file, so that a run need not open the advisor's store.

#include <filesystem>
#include <string_view>
#include <vector>

namespace sluice {
struct Project;
struct RunResult;
}  // namespace sluice

namespace sluice::advisor {

class Store;

/// Where a project keeps the advisor's data for one connection. It is outside target/, which users delete.
std::filesystem::path state_folder(const std::filesystem::path& project_directory, std::string_view connection);

/// Appends a line for each table that the run loaded. A failure is only logged.
void record_run(const Project& project, std::string_view connection, const RunResult& run);

/// Makes the table `logged_runs` from the lines in the folders, if there are any. Throws ConfigError for a newer
/// format.
void load_runs(Store& store, const std::vector<std::filesystem::path>& folders);

}  // namespace sluice::advisor
