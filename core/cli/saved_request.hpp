#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/cli/command.hpp"

namespace sluice {

/// target/last_request.json, written before a run starts so that `retry` can finish it however the run ended. Which
/// batches are done is not in here: only the ledger knows that for certain.
struct SavedRequest {
  std::string id;
  /// The command line's flags, with --now and --target made explicit.
  Arguments arguments;
  /// Models that have succeeded, hooks included.
  std::vector<std::string> finished;

  void save(const std::filesystem::path& file) const;
  /// The file as it stands, if there is one.
  static std::optional<std::string> text_of(const std::filesystem::path& file);
  /// `overrides` are the flags given to `retry`. Throws ConfigError.
  static SavedRequest load(const std::filesystem::path& file, const Arguments& overrides);
};

}  // namespace sluice
