#pragma once

#include <string>
#include <vector>

#include "core/base/json.hpp"
#include "core/state/problems.hpp"

namespace sluice {

/// The first few ranges, and how to read them.
std::string ranges_text(const IntervalSet& set, const Zone& zone);
std::string ranges_legend(const Zone& zone);
void write_ranges(JsonWriter& json, std::string_view name, const IntervalSet& set);

/// An unfinished request, for people.
struct RequestSummary {
  std::string id;
  std::string command;  ///< Empty if only a rebuild is known of it.
  std::string running;  ///< The process that is working on it, if one is.

  /// Enough of the id for `retry --request`.
  [[nodiscard]] std::string short_id() const { return id.substr(0, 8); }
  [[nodiscard]] std::string what() const { return command.empty() ? "a rebuild" : "`" + command + "`"; }
};

std::string status_text(const Project& project, const std::vector<ModelStatus>& statuses,
                        const std::vector<RequestSummary>& requests, const std::vector<Problem>& problems = {});
std::string status_json(const Project& project, const std::vector<ModelStatus>& statuses,
                        const std::vector<RequestSummary>& requests, const std::vector<Problem>& problems = {});
/// Empty if there are none.
std::string problems_text(const std::vector<Problem>& problems, const Zone& zone);
void write_problems(JsonWriter& json, const std::vector<Problem>& problems);

}  // namespace sluice
