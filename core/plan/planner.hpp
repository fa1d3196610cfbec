#pragma once

// The planner: pure functions from the project, the ledger, capabilities, table facts and one `now` to a plan.

#include <cstddef>
#include <string>
#include <vector>

#include "core/plan/due.hpp"
#include "core/plan/history.hpp"
#include "core/plan/mode.hpp"

namespace sluice {

/// One query: a batch, or neighbouring batches that `batches_per_query` lets share it.
struct Job {
  std::string id;  ///< Its first batch's.
  Window window;
  std::size_t batch_count = 1;
  Instant closed_until;  ///< The part of the window before this has ended.
};

/// Where a model's rows go.
enum class Destination {
  nowhere,         ///< There is nothing to do.
  view,            ///< It has no rows of its own.
  table,           ///< The existing table.
  new_table,       ///< The table is created first.
  rebuild,         ///< A table built aside, which then replaces the target.
  resumed_rebuild  ///< The one that this request began earlier.
};

struct ModelPlan : ModeChoice {
  const Model* model = nullptr;
  Destination destination = Destination::nowhere;
  std::vector<Batch> batches;
  std::vector<Job> jobs;
  bool starts_table = false;  ///< The first job will be the first that the destination gets.
  bool empty_in_range = false;
  std::string unchecked;  ///< Why its columns could not be checked before the run, if they could not.

  [[nodiscard]] bool builds_aside() const {
    return destination == Destination::rebuild || destination == Destination::resumed_rebuild;
  }
  /// The jobs' windows, with neighbours joined.
  [[nodiscard]] std::vector<Window> ranges() const;
};

struct ModelFacts {
  const Project& project;
  const Model& model;
  Table table;
  History history;
  Table rebuild_table;  ///< The table of `history.rebuild`, if there is one.
  std::vector<UpstreamState> upstream;
};

/// Whether a run was stopped while it replaced the table, and this request should finish that before anything else.
bool must_finish_swap(const Model& model, const History& history, const Request& request);

/// What to load, and where. Throws ConfigError.
ModelPlan plan_work(const ModelFacts& facts, const Request& request);

/// How to load it. Whether the destination is empty in the plan's ranges can only be asked once they are known, so this
/// is a second step. Throws ConfigError.
void plan_mode(ModelPlan& plan, const ModelFacts& facts, const Request& request, const Capabilities& declared,
               const CapabilityOverrides& overrides, bool empty_in_range);

/// The model's coverage as it will be once the plan has run, for planning its children.
Coverage coverage_after(const ModelPlan& plan, const ModelFacts& facts, const Request& request);

/// Joins windows that touch. They must be in order.
std::vector<Window> join_neighbours(const std::vector<Window>& windows);

}  // namespace sluice
