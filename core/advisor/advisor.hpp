#pragma once

// The cost advisor. It proposes changes, and never makes them.
//
// Each folder uses only those before it:
//   usage/    copies Snowflake's usage views and Sluice's run log into a local DuckDB, the store
//   measure/  computes the metrics there, in SQL
//   rules/    raises a signal for each problem that the metrics show
//   backlog/  ranks the signals, and follows each fix to its verdict
//   output/   shows the result

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <sluice/sdk/session.hpp>

#include "core/advisor/backlog/history.hpp"
#include "core/advisor/graph.hpp"
#include "core/advisor/rules/rules.hpp"

namespace sluice::advisor {

/// What --applied, --dismiss or --restore asks for.
struct Instruction {
  enum class Kind { applied, dismiss, restore };

  Kind kind = Kind::applied;
  std::string entity;     ///< In full, or a model's name.
  std::string signal_id;  ///< Empty if the entity has only one.
  std::optional<Date> applied_on;
  std::optional<Date> until;
  std::string reason;
};

struct AdviceRequest {
  ModelGraph graph;
  Settings settings;
  std::vector<std::filesystem::path> plugin_dirs;

  /// Usage comes from the files in a folder, or else from Snowflake. With neither, only Sluice's own runs are read.
  std::optional<std::filesystem::path> usage_dir;
  std::function<std::unique_ptr<Session>()> snowflake;
  bool probe = false;
  std::vector<std::filesystem::path> run_log_dirs;

  std::filesystem::path state_dir;
  /// If false, the advice comes from the facts alone, and `state_dir` is neither read nor written.
  bool use_history = true;
  /// By default the last day in the files, or else `today`.
  std::optional<Date> as_of;
  Date today;
  std::optional<Instruction> instruction;
  std::stop_token stop;
};

struct Advice {
  Date as_of;
  /// Every signal, by tier and then by savings.
  Signals backlog;
  Findings findings;
  Episodes episodes;
  /// What was missing from the facts, and which advice is left out because of it.
  std::vector<std::string> notices;
};

/// Loads new facts, measures, ranks, and records the run. Throws ConfigError for bad input, and Error.
Advice advise(const AdviceRequest& request);

/// The one name among these that the user means: in any letter case, and a model by its name alone. Throws ConfigError.
std::string find_entity(const std::string& typed, std::vector<std::string> entities, std::string_view otherwise);

}  // namespace sluice::advisor
