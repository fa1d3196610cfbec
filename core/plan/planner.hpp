#pragma once

// The planner: pure functions from the project, the ledger, capabilities, table facts and one `now` to a plan.

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/ledger/history.hpp"
#include "core/plan/due.hpp"
#include "core/plan/hooks.hpp"
#include "core/plan/mode.hpp"
#include "core/plan/partition.hpp"

namespace sluice {

/// The rows that are evaluated and replaced as one: a batch, or several that `batches_per_query` lets share a query, or
/// one partition of those.
struct Job {
  std::string id;  ///< Its first batch's, then its partition's label.
  Window window{all_time};
  std::size_t batch_count = 1;
  Instant ended_until;   ///< The part of the window before this has ended.
  Instant closed_until;  ///< And before this, its input has passed it.
  std::shared_ptr<const Partition> partition;
  bool gone = false;  ///< The partition has left the source, so there is only something to delete.
  bool first = false;
  bool restates = false;
  bool compares = false;    ///< As in Batch.
  bool is_changed = false;  ///< It is not cut by time, and runs because its input is not what it read.
  std::string fingerprint;  ///< Of its partition's input, if that is tracked.
  std::int64_t rows = 0;    ///< About how many it reads; 0 if that is unknown.
  Slice range;              ///< The source's rows that it reads, if a recipe is cut into ranges.
  int pieces = 1;           ///< The queries that it starts out as.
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
  LoadMethod method;  ///< `plan_mode` sets its removal to nothing if there is nothing to remove.
  Destination destination = Destination::nowhere;
  std::vector<Batch> batches;
  std::vector<Window> ranges;  ///< The time that it covers, with neighbouring windows joined.
  std::vector<Job> jobs;
  std::vector<Job> empty_jobs;  ///< They have no input and no old rows, so they are only recorded.
  IntervalSet kept;             ///< The time whose rows a rebuild must take from the table.
  bool by_partition = false;    ///< The partitions were listed, and each job has one.
  bool partitions_unlisted = false;
  bool continues_partitions = false;  ///< An earlier attempt has loaded some of them.
  bool copies_timeless_rows = false;  ///< A last job replaces the rows whose time is NULL.
  bool keeps_column_names = false;    ///< It replaces a whole copy, and must fail if that would have other columns.
  bool redoes_edit = false;           ///< The user has chosen to redo what an earlier definition built.
  std::string why_one_query;          ///< Set if a recipe reads all of its partitions as one job.
  std::vector<Job> windows;           ///< If `by_partition`, the jobs before they were crossed with the partitions.
  std::vector<Partition> partitions;  ///< If their inputs are tracked, all those that the source has.
  SpoolLessons spool;
  bool starts_table = false;    ///< The first job will be the first that the destination gets.
  bool restates = false;        ///< As in Batch, for the whole table.
  bool overwrites = false;      ///< One statement replaces the table, and nothing is built aside.
  bool crowded = false;         ///< As in ModelFacts.
  bool awaits_inputs = false;   ///< What it must load is known only once its parents have ended.
  bool is_provisional = false;  ///< As in InputChanges.
  std::vector<LedgerEntry>
      checks;  ///< What the ledger should learn from the fingerprints, once the plan has succeeded.
  std::vector<LedgerEntry> confirmed_checks;  ///< The same, if no input has changed during the load.
  std::vector<std::string> notes;             ///< On what is loaded, where the reasons are on how.
  std::optional<Timing> timing;
  std::vector<HookTiming> pre_hooks;
  std::set<Grant> hooks_owed;      ///< Earlier loads, after which the post-hooks have not run.
  Claim claim;                     ///< What the run must hold to carry it out.
  IntervalSet left;                ///< What is due, and is left to another run.
  bool is_left = false;            ///< All of it is.
  bool finishes_swap = false;      ///< It assumes that an interrupted swap is finished first.
  std::string blocked;             ///< Why the claim cannot be had now, if it cannot.
  std::string failure;             ///< Why the model will fail, if that is already known.
  bool has_other_columns = false;  ///< That failure is for a change of columns.
  std::string doubt;               ///< Why it will fail after its load: rows that it leaves alone may be wrong.
  bool may_settle_doubt = false;   ///< Unless the load turns out to rewrite every row.
  std::string unchecked;           ///< Why its columns could not be checked before the run, if they could not.

  [[nodiscard]] bool builds_aside() const {
    return destination == Destination::rebuild || destination == Destination::resumed_rebuild;
  }
  /// Whether only the load itself will show which windows get other rows.
  [[nodiscard]] bool has_unknown_effects() const;
  /// As people count them: each partition of each window is one.
  [[nodiscard]] std::size_t batch_count() const;
};

/// What the warehouse says about a model. FactReader gathers them.
struct ModelFacts {
  const Project& project;
  const Model& model;
  Table table;
  History history;
  Table rebuild_table;  ///< The table of `history.rebuild`, if there is one.
  std::vector<UpstreamState> upstream;
  Relation relation;  ///< Where `table` is.
  std::vector<Rival> rivals;
  bool one_session_only = false;     ///< The adapter lacks `microbatch_concurrency`.
  bool crowded = false;              ///< The run has as many models that could run beside it as it has threads.
  bool has_pending_parents = false;  ///< The plan is made before a run, which may change the parents' rows.
  bool catches_up = false;           ///< A rebuild has loaded its own batches, and now takes in those of other runs.
  InputChanges changes;              ///< ChangeScanner fills them in.
  // An Inspection fills in the rest.
  Reach reach;
  bool is_truncated = false;            ///< Someone has emptied the table. `history` is as if that were recorded.
  bool has_timeless_rows = false;       ///< The source of a windowed copy has rows whose time is NULL, or the copy has.
  std::vector<std::string> source_key;  ///< The primary key of that source, as the copy names it.
  bool source_holds_still = false;      ///< The copy reads it from one snapshot.

  /// The table that a plan with this destination writes to. It is missing if the plan is to create it.
  [[nodiscard]] const Table& table_for(Destination destination) const;
  /// Where that table is, if it exists.
  [[nodiscard]] Relation relation_for(Destination destination) const;
  /// For what that table holds before the plan runs.
  [[nodiscard]] TimeFacts time_for(Destination destination) const;
};

/// Whether the request builds a batched model's table aside.
bool wants_rebuild(const ModelFacts& facts, const Request& request);

/// Makes the facts those of a table that someone has emptied.
void assume_truncated(ModelFacts& facts);

/// Whether a run was stopped while it replaced the table, and this request should finish that before anything else.
bool must_finish_swap(const ModelFacts& facts, const Request& request);
/// Makes the facts what they will be once that is done.
void assume_swap_finished(ModelFacts& facts);

/// In a rebuild's loads, the newest version of the model's own table that was complete when they began.
inline constexpr std::string_view own_table_key = "this:";
/// Whether other runs have published the window to the table since this load of a rebuild read its inputs.
bool is_behind_table(const ModelFacts& facts, const Interval& window, const Load& load);
/// Makes the facts those of a rebuild that has yet to load such windows.
void assume_rebuild_behind(ModelFacts& facts);

/// What to load, and where. Throws ConfigError.
ModelPlan plan_work(const ModelFacts& facts, const Request& request);

/// How to load it. Whether the destination is empty in the plan's ranges can only be asked once they are known, so this
/// is a second step. Throws ConfigError.
void plan_mode(ModelPlan& plan, const ModelFacts& facts, const Request& request, const Capabilities& declared,
               const CapabilityOverrides& overrides, bool empty_in_range);

/// Adds the job for the rows whose time is NULL, once the others are settled.
void add_timeless_job(ModelPlan& plan);

/// Takes the batches that lie in `empty` out of the plan's jobs.
void set_aside_empty(ModelPlan& plan, const IntervalSet& empty);

/// Whether the ledger knows of no load of the plan's existing table, so that its first job is the model's first if the
/// table is empty.
bool may_start_table(const ModelPlan& plan, const ModelFacts& facts);

/// Later than any real one.
inline constexpr Grant planned_grant = std::numeric_limits<Grant>::max() - 1;

/// The model's state as it will be once the plan has run under the grant, for planning its children.
ModelState state_after(const ModelPlan& plan, const ModelFacts& facts, const Request& request,
                       Grant grant = planned_grant);

/// Joins windows that touch. They must be in order.
std::vector<Window> join_neighbours(const std::vector<Window>& windows);

}  // namespace sluice
