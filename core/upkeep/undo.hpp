#pragma once

#include "core/state/catalog.hpp"

namespace sluice {

struct UndoneModel {
  const Model* model = nullptr;
  IntervalSet windows;    ///< All time, if it is not cut by time.
  std::int64_t rows = 0;  ///< That come back.
  bool had_no_table = false;
  std::string refusal;
};

struct Undoing {
  std::string request;
  std::vector<UndoneModel> models;
  std::vector<std::string> not_kept;  ///< The models that it last loaded, and that have no `undo_for`.
  bool is_done = false;

  [[nodiscard]] bool is_refused() const {
    return std::ranges::any_of(models, [](const UndoneModel& each) { return !each.refusal.empty(); });
  }
};

struct UndoRequest {
  std::string id;  ///< Its start. Empty for the last request that saved rows.
  bool is_dry_run = false;
  std::chrono::seconds wait{};
};

/// Puts back the rows that a request replaced, unless any of its models refuses. After a kill it can be repeated.
/// Throws ConfigError if no rows are saved.
Undoing undo_request(const Project& project, Warehouse& warehouse, const UndoRequest& asked,
                     const std::stop_source& stop);

}  // namespace sluice
