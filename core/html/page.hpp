#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/advisor/backlog/history.hpp"
#include "core/run/results.hpp"
#include "core/state/problems.hpp"

namespace sluice {

/// A part of the page, or why it could not be had.
template <class T>
struct PagePart {
  std::optional<T> content;
  std::string problem;
};

/// What target/report.html shows.
struct Page {
  const Project& project;
  const ConnectionConfig& connection;
  Instant now;
  PagePart<RunResult> run;
  PagePart<std::vector<ModelStatus>> ledger;
  /// With neither content nor a problem, the advisor has never run.
  PagePart<advisor::RecordedBacklog> backlog;

  std::vector<Problem> problems;
  std::vector<RunNote> recent_runs;  ///< Their `flags` are a command line.

  /// One file that needs no other. Secrets are masked.
  [[nodiscard]] std::string html() const;
};

}  // namespace sluice
