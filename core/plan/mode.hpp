#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

#include <sluice/sdk/types.hpp>

#include "core/ledger/record.hpp"
#include "core/plan/load_method.hpp"
#include "core/plan/request.hpp"

namespace sluice {

/// What decides how a model's batches may overlap.
struct ModeFacts {
  const Model& model;
  const LoadMethod& method;
  const Request& request;
  const Capabilities& declared;
  const CapabilityOverrides& overrides;
  /// The table that the batches go into. Missing if it is yet to be created.
  const Table& table;
  std::size_t queries = 0;
  /// Set for a day's run on a table that it has to itself.
  std::optional<Timing> timing;
  bool threads_saturated = false;
};

/// No batch joins a shared transaction that is older than this, so slow batches never wait for each other.
inline constexpr std::chrono::milliseconds shared_commit_budget{250};

/// How the jobs overlap.
struct Schedule {
  Mode mode = Mode::serial;
  int workers = 1;
  bool in_order = false;        ///< The user or the model needs the batches in time order.
  bool delete_waits = false;    ///< DELETE locks the table, so its time is mostly waiting.
  bool shares_commits = false;  ///< A worker may publish several quick batches in one transaction.
  bool one_commit = false;      ///< All of them are published in one.
};

struct Explanation {
  std::vector<std::string> reasons;  ///< For the schedule.
  std::vector<std::string> notes;    ///< On what is loaded.
  std::vector<std::string> warnings;
};

struct ModeChoice : Schedule, Explanation {
  /// Lowers the workers, with the reason. A limit of 0 is none.
  void cap_workers(int limit, std::string_view why);
};

/// Throws ConfigError if the mode that the user forced would break a guarantee.
ModeChoice choose_mode(const ModeFacts& facts);

}  // namespace sluice
