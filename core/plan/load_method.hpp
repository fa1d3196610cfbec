#pragma once

#include <string>

#include "core/project/project.hpp"

namespace sluice {

/// How the work is cut into jobs.
enum class Cut { none, window, partition, both };

/// Which old rows a job's rows replace.
enum class Removal {
  nothing,
  batch,      ///< Those of its window and partition.
  keys,       ///< Those that have the `unique_key` of a new row.
  versions,   ///< None, but the current version of a key that has changed or gone is closed.
  delegated,  ///< Whichever the delegate's own statements replace. That may depend on the order of the jobs.
  table,      ///< All of them: jobs fill a new table, which is then swapped in.
};

/// Where evaluated rows go.
enum class Landing {
  view,    ///< Nowhere: the warehouse keeps the query.
  build,   ///< One statement makes a new table of them. There are no jobs.
  buffer,  ///< Jobs gather them in Sluice, and the new table is built from that.
  direct,  ///< Straight into the destination, unless the mode or a lack of spool calls for a stage.
  stage,   ///< Into a stage table for each job, where they are checked before they are published.
};

/// How a model loads. `load_method` is the one place that turns strategies, recipes and seeds into these answers, and
/// the rest of the planner and the runner read only the answers.
struct LoadMethod {
  Cut cut = Cut::none;
  Removal removal = Removal::nothing;
  Landing landing = Landing::view;
  /// No key may come twice among the new rows, and an old row that matches is updated and not deleted.
  bool merges = false;
  /// A row may move to another window, and then leaves the old one. These columns say which row it is.
  std::vector<std::string> moving_key;
  /// The rows pass through Sluice, so the target's own SQL cannot give them.
  bool streams_rows = false;
  /// Each partition is a job even where the warehouse must scan the whole input for it.
  bool partitions_need_own_jobs = false;
  /// Also `ignore` where rows outside a batch are to be expected.
  OnStrayRows on_stray_rows = OnStrayRows::ignore;

  /// Makes a batched load keep the key unique, unless the key itself fixes a row's window.
  void keep_unique(const Model& model, const std::vector<std::string>& key);

  [[nodiscard]] bool publishes_in_order() const { return removal == Removal::delegated || !moving_key.empty(); }
  [[nodiscard]] bool by_window() const { return cut == Cut::window || cut == Cut::both; }
  [[nodiscard]] bool by_partition() const { return cut == Cut::partition || cut == Cut::both; }
  [[nodiscard]] bool has_jobs() const { return landing != Landing::view && landing != Landing::build; }
  /// Whether one query gives the rows to add, so that what the table holds depends on every earlier run.
  [[nodiscard]] bool accumulates() const {
    return cut == Cut::none && removal != Removal::table && (landing == Landing::direct || landing == Landing::stage);
  }
  /// Whether the ledger shows which rows an unfinished rebuild has.
  [[nodiscard]] bool resumes_rebuilds() const {
    return landing != Landing::buffer && (cut != Cut::none || removal != Removal::table);
  }
};

LoadMethod load_method(const Project& project, const Model& model);

}  // namespace sluice
