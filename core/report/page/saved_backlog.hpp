#pragma once

// The backlog as `sluice advise` last recorded it. Advising afresh would need the usage data, and would record itself.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/advisor/record.hpp"

namespace sluice {

struct SavedSignal {
  std::string name;  ///< Of its model, warehouse or table.
  std::string id;
  std::string status;
  int tier = 0;
  std::vector<std::string> blocked_by;
  double savings = advisor::unknown;  ///< Dollars a year.

  // Each is empty where the history does not have it.
  std::string recommendation;
  std::string reason;
  std::string ddl;
  std::string model_config;
  std::string undo;
};

struct SavedBacklog {
  advisor::Date as_of;
  std::vector<SavedSignal> signals;

  /// Nothing if the advisor has never run. Throws ConfigError if its history is damaged, or from a newer Sluice.
  static std::optional<SavedBacklog> load(const std::filesystem::path& state_folder);
};

}  // namespace sluice
