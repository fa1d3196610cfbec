#pragma once

// The cost advisor. It proposes changes, and never makes them.
//
//   facts (usage_files, usage_account) -> store -> metrics (sql/) -> rules -> resolution and priority -> views

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <sluice/sdk/session.hpp>

#include "core/advisor/graph.hpp"
#include "core/advisor/history.hpp"
#include "core/advisor/rules.hpp"

namespace sluice::advisor {

/// A signal that the user has fixed, or wants to hear no more of.
struct Instruction {
  enum class Kind { applied, dismiss, restore };

  Kind kind = Kind::applied;
  std::string entity;     ///< In full, or a model's name.
  std::string signal_id;  ///< Empty if the entity has only one.
  std::optional<Date> applied_on;
  std::optional<Date> until;
  std::string reason;
};

struct Inquiry {
  ModelGraph graph;
  Settings settings;
  std::vector<std::filesystem::path> plugin_dirs;

  /// Usage comes from the files in a folder, or else from Snowflake. With neither, only Sluice's own runs are read.
  std::optional<std::filesystem::path> usage_dir;
  std::function<std::unique_ptr<Session>()> snowflake;
  bool probe = false;
  std::filesystem::path run_log_dir;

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
  /// What was missing from the facts, and what that costs.
  std::vector<std::string> notices;
};

/// Loads new facts, measures, ranks, and records the run. Throws ConfigError for bad input, and Error.
Advice advise(const Inquiry& inquiry);

/// The one name among these that the user means: in any letter case, and a model by its name alone. Throws ConfigError.
std::string find_entity(const std::string& typed, std::vector<std::string> entities, std::string_view otherwise);

}  // namespace sluice::advisor
