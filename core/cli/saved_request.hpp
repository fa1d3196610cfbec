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
  bool succeeded = false;

  void save(const std::filesystem::path& file) const;
  /// `overrides` are the flags given to `retry`. Throws ConfigError.
  static SavedRequest load(const std::filesystem::path& file, const Arguments& overrides);
};

/// What the file held before a new request was saved over it.
class EarlierRequest {
 public:
  explicit EarlierRequest(std::filesystem::path file);

  /// Whether `retry` would have had something to continue.
  [[nodiscard]] bool is_unfinished() const;
  /// Does nothing if another run has saved its request since the one with this id.
  void put_back(const std::string& replacing_id) const;

 private:
  std::filesystem::path file_;
  std::optional<std::string> text_;
};

}  // namespace sluice
