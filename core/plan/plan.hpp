#pragma once

// A plan is a value. The planner makes it, and nothing changes it afterwards.

#include <algorithm>
#include <memory>
#include <ranges>
#include <set>
#include <string>
#include <vector>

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
  bool compares = false;                     ///< As in Batch.
  bool is_changed = false;                   ///< It is not cut by time, and runs because its input is not what it read.
  std::string fingerprint;                   ///< Of its partition's input, if that is tracked.
  std::int64_t rows = 0;                     ///< About how many it reads; 0 if that is unknown.
  Slice range;                               ///< The source's rows that it reads, if a recipe is cut into ranges.
  std::shared_ptr<const Slice> shared_read;  ///< Set if one query reads these rows of the source for all jobs.
  int pieces = 1;                            ///< The queries that it starts out as.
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

/// The windows of a plain table that are replaced, in place of a rebuild.
struct Reload {
  std::string windows;                  ///< For people.
  std::vector<std::string> conditions;  ///< In SQL, on the table's columns. No row meets two.
  std::vector<std::string> columns;
  std::vector<std::string> pieces;  ///< The same rows, with a condition for each window.
};

/// Whether a table is left as it is, because a rebuild would give the rows that it has.
struct ReuseVerdict {
  bool is_reused = false;
  std::string reason;           ///< Empty for a model of another kind.
  bool is_provisional = false;  ///< It is reused after all if an input that is written first gets the same rows.
  Seconds saves{};              ///< What its last build took, less any reload.
  std::string split;            ///< How it can be reloaded in windows, as in "by day on ordered_at".
  std::string whole_because;    ///< Why it cannot, or is not this time.
  std::string edit;             ///< One that would let it be split, if its SQL shows one.
  std::optional<Reload> reload;

  /// Once the table has been written.
  void note_outcome(bool was_reloaded, Seconds took) {
    saves = was_reloaded ? std::max(saves - took, Seconds{}) : Seconds{};
    if (!reload || was_reloaded) return;
    reload.reset();
    whole_because = "its windows could not be replaced in place";
  }
};

/// What to load, and where.
struct Work {
  const Model* model = nullptr;
  LoadMethod method;  ///< Its removal is `nothing` if there is nothing to remove.
  Destination destination = Destination::nowhere;
  Claim claim;  ///< What the run must hold to do it.
  ReuseVerdict reuse;

  std::vector<Batch> batches;
  std::vector<Window> ranges;  ///< The time that it covers, with neighbouring windows joined.
  std::vector<Job> jobs;
  std::vector<Job> empty_jobs;  ///< They have no input and no old rows, so they are only recorded.
  IntervalSet kept;             ///< The time whose rows a rebuild must take from the table.
  IntervalSet left;             ///< What is due, and is left to another run.
  bool is_left = false;         ///< All of it is.

  bool by_partition = false;          ///< The partitions were listed, and each job has one.
  bool continues_partitions = false;  ///< An earlier attempt has loaded some of them.
  std::vector<Job> windows;           ///< If `by_partition`, the jobs before they were crossed with the partitions.
  std::vector<Partition> partitions;  ///< If their inputs are tracked, all those that the source has.

  bool starts_table = false;          ///< The first job will be the first that the destination gets.
  bool copies_timeless_rows = false;  ///< A last job replaces the rows whose time is NULL.
  bool keeps_column_names = false;    ///< It replaces a whole copy, and must fail if that would have other columns.
  bool redoes_edit = false;           ///< The user has chosen to redo what an earlier definition built.
  bool restates = false;              ///< As in Batch, for the whole table.
  bool overwrites = false;            ///< One statement replaces the table, and nothing is built aside.

  std::vector<HookTiming> pre_hooks;
  std::set<ClaimEpoch> hooks_owed;  ///< Earlier loads, after which the post-hooks have not run.
  Records fingerprint_records;      ///< What the ledger should learn once the work has succeeded.
  Records confirmed_records;        ///< The same, if no input has changed during the load.

  [[nodiscard]] bool builds_aside() const {
    return destination == Destination::rebuild || destination == Destination::resumed_rebuild;
  }
  /// Whether only the load itself will show which windows get other rows.
  [[nodiscard]] bool has_unknown_effects() const {
    return !method.moving_key.empty() || std::ranges::any_of(jobs, &Job::compares);
  }
  /// As people count them: each partition of each window is one.
  [[nodiscard]] std::size_t batch_count() const {
    return std::ranges::fold_left(jobs | std::views::transform(&Job::batch_count), std::size_t{0}, std::plus{});
  }
};

/// What may keep the work from being done as planned.
struct Caveats {
  std::string blocked;             ///< Why the claim cannot be had now, if it cannot.
  std::string failure;             ///< Why the model will fail, if that is already known.
  bool has_other_columns = false;  ///< That failure is for a change of columns.
  std::string doubt;               ///< Why it will fail after its load: rows that it leaves alone may be wrong.
  bool may_settle_doubt = false;   ///< Unless the load turns out to rewrite every row.
  std::string unchecked;           ///< Why its columns could not be checked before the run, if they could not.
  bool awaits_inputs = false;      ///< What it must load is known only once its parents have ended.
  bool is_provisional = false;     ///< It assumes something that only the model's turn can show.
};

struct ModelPlan : Work, Caveats, ModeChoice {
  LearnedSpoolLimits spool;
  std::optional<Timing> timing;    ///< Of the last load.
  bool threads_saturated = false;  ///< As in ModelFacts.
};

}  // namespace sluice
