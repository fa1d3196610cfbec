#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/project/project.hpp"

// Which tables show how far back, and how far forward, a batched model's input reaches.

namespace sluice {

struct TimedInput {
  enum class Kind {
    stored,   ///< Its oldest rows leave it only by being deleted.
    derived,  ///< A view or table whose SQL cannot be followed, so an edit may also remove them.
    batched,  ///< The ledger shows which of its windows are complete.
  };

  Input input;  ///< It may lie behind views and tables.
  EventTime time;
  Kind kind = Kind::stored;
  std::optional<Unit> grain;  ///< Its times are rounded down to this on the way.
  bool is_traced = false;     ///< The model's rows take their time from it.
  bool is_rounded = false;    ///< The model itself rounds that time down.
  bool is_direct = true;      ///< The model names it.
  bool is_joined = false;     ///< A view or table on the way joins it, so a window may read any part of it.
  bool shows_start = true;
  bool shows_end = true;
  std::string key;  ///< Its name in the ledger.

  /// Whether each of its rows affects only the model's rows of the very same time.
  [[nodiscard]] bool keeps_exact_time() const {
    return is_traced && !is_rounded && !grain && input.before.count == 0 && input.after.count == 0;
  }
};

/// It looks through views and tables where their SQL keeps each row in its time. So a filter on the way is not taken
/// for a purge or an outage, and models share one look at a source.
std::vector<TimedInput> timed_inputs(const Project& project, const Model& model);
/// Only those that the model names, for a role that may not read what lies behind its views.
std::vector<TimedInput> direct_timed_inputs(const Project& project, const Model& model);

}  // namespace sluice
