#pragma once

#include "core/plan/plan.hpp"

namespace sluice {

/// What the warehouse says about a model. FactReader gathers them.
struct ModelFacts {
  const Project& project;
  const Model& model;
  Table table;
  History history;
  Table rebuild_table;  ///< The table of `history.rebuild`, if there is one.
  std::vector<UpstreamState> upstream;
  Relation relation;  ///< Where `table` is.
  std::vector<OtherRunClaim> other_claims;
  Capabilities declared;
  CapabilityOverrides overrides;
  bool threads_saturated = false;    ///< The run has as many models that could run beside it as it has threads.
  bool has_pending_parents = false;  ///< The plan is made before a run, which may change the parents' rows.
  bool catches_up = false;           ///< A rebuild has loaded its own batches, and now takes in those of other runs.
  std::optional<Relation> swapped_into;  ///< Set if `table` is a rebuild whose swap is yet to be finished.
  InputChanges changes;                  ///< ChangeScanner fills them in.
  ReuseVerdict reuse;                    ///< From TableReuse.
  // An Inspection fills in the rest.
  Reach reach;
  bool is_truncated = false;            ///< Someone has emptied the table. `history` is as if that were recorded.
  bool is_never_loaded = false;         ///< The table is empty, and the ledger knows of no load.
  bool has_timeless_rows = false;       ///< The source of a windowed copy has rows whose time is NULL, or the copy has.
  std::vector<std::string> source_key;  ///< The primary key of that source, as the copy names it.
  bool source_holds_still = false;      ///< The copy reads it from one snapshot.

  [[nodiscard]] Capabilities capabilities() const { return overrides.apply_to(declared); }
  /// The table that a plan with this destination writes to. It is missing if the plan is to create it.
  [[nodiscard]] const Table& table_for(Destination destination) const;
  /// Where that table is, if it exists.
  [[nodiscard]] Relation relation_for(Destination destination) const;
  /// For what that table holds before the plan runs.
  [[nodiscard]] TimeFacts time_for(Destination destination) const;
};

/// Whether other runs have published the window to the table since this load of a rebuild read its inputs.
bool is_behind_table(const ModelFacts& facts, const Interval& window, const Load& load);

/// Makes the facts those of a table that someone has emptied.
void assume_truncated(ModelFacts& facts);
/// Makes them what they will be once an interrupted swap is finished.
void assume_swap_finished(ModelFacts& facts);
/// Makes them those of a rebuild that has yet to load the windows in which it is behind the table.
void assume_rebuild_behind(ModelFacts& facts);

/// What the ledger learns when a table is reused: that it has read its inputs as they are now.
Publication reuse_record(const ModelFacts& facts);

/// Later than any real one.
inline constexpr ClaimEpoch planned_epoch = std::numeric_limits<ClaimEpoch>::max() - 1;

/// The model's state as it will be once the work is done under the claim, for planning its children.
ModelState state_after(const Work& work, const ModelFacts& facts, const Request& request,
                       ClaimEpoch epoch = planned_epoch);

}  // namespace sluice
