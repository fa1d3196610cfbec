// What a run can tell the ledger about a model. docs/state.md describes how records are stored.
//
// The ledger is a table in the warehouse, so a record commits in the same transaction as the rows that it describes,
// and any machine can continue another's work. Records are only inserted, because an UPDATE would make writers queue
// where it locks the table.
#pragma once

#include <set>
#include <variant>

#include "core/ledger/claim.hpp"
#include "core/ledger/coverage.hpp"

namespace sluice {

/// The name of a partition when one job loaded them all.
inline constexpr std::string_view every_partition = "*";

/// What each partition was loaded from, by its digest.
using PartitionFingerprints = std::map<std::string, std::string>;

/// What follows from a change to the table's rows.
struct Effects {
  bool restates = false;    ///< It changes the past, where readers do not look by themselves.
  bool owes_hooks = false;  ///< The post-hooks must run after it.

  bool operator==(const Effects&) const = default;
};

/// Rows were published.
struct Publication {
  enum class Scope {
    window,          ///< All rows of the window.
    partition,       ///< One partition of the window, or the only job of a model that has no windows.
    all_partitions,  ///< No more rows, but each partition of a model without windows has now been loaded.
    moved_keys,      ///< Some rows have left the window for another.
    table,           ///< The whole table, in one piece.
  };

  Scope scope = Scope::window;
  Interval window = all_time;
  std::string partition;  ///< A digest, since the ledger's readers may not be allowed to see the value.
  std::string build;      ///< The rebuild that has the rows; empty for the table itself.
  std::int64_t rows = 0;
  Load load;
  WindowFingerprints fingerprints;
  bool is_new = true;         ///< The load takes its version and request from this record, and does not keep its own.
  bool is_one_batch = false;  ///< So `rows` is all that the window has.
  bool is_partial = false;    ///< Only some partitions were loaded again, so a window that was owed still is.
  bool redoes_edit = false;   ///< The user has chosen to redo what an earlier definition built.
  Effects effects;
};

/// Rows are gone, or are not to be trusted.
struct Invalidation {
  enum class Scope {
    window,      ///< It counts as never loaded.
    owed,        ///< The window keeps its load, and is due again.
    partitions,  ///< They lose their fingerprints.
  };

  Scope scope = Scope::window;
  Interval window = all_time;
  std::string build;
  std::set<std::string> partitions;
  Effects effects;
};

struct RebuildStep {
  enum class Step {
    began,
    swapping,  ///< The model's table may already have the build's rows.
    swapped,
    abandoned,
  };

  Step step = Step::began;
  std::string build;
  std::string definition;
  std::optional<ClaimEpoch> since;  ///< The oldest claim of another run that was under way when it began.
  Effects effects;
};

/// Something that was outstanding has ended.
struct Settlement {
  std::set<ClaimEpoch> released;        ///< These claims.
  std::set<ClaimEpoch> hooked;          ///< The post-hooks have run for what these published.
  std::optional<std::string> accepted;  ///< The user takes the rows as they are, for this definition.
  bool forgives = false;                ///< The windows that the request left undone are no longer owed.
};

/// How long a load took. It guides the order of work and estimates, and never decides which rows load.
struct Timing {
  Seconds fixed{};                  ///< Outside its jobs, which is all of it for a table.
  Seconds job{};                    ///< To evaluate the median job.
  Seconds commit{};                 ///< To publish one, at most.
  std::map<Instant, Seconds> slow;  ///< The few windows that took far longer than the median, by their start.

  bool operator==(const Timing&) const = default;
};

/// What is known about fitting a model's queries in spool. Zero means that no limit is known.
struct LearnedSpoolLimits {
  std::int64_t quota = 0;  ///< In rows, as declared when the rest was learned.
  std::int64_t rows_at_once = 0;
  int queries_at_once = 0;
  std::map<std::string, int> pieces;  ///< By Partition::ledger_key.

  bool operator==(const LearnedSpoolLimits&) const = default;
};

/// A digest of a table as a run under dbt left it, from which the next run can tell whether anything else wrote it.
struct TableMark {
  std::string digest;
  ClaimEpoch outside_write = 0;  ///< When such a write was last noticed. Windows loaded until then may have lost rows.

  bool operator==(const TableMark&) const = default;
};

/// Facts that are safe to lose, because a later run can find them again.
struct Hint {
  /// Fingerprints for loads that lack them. An open window is closed if its load here is, and the fingerprints agree.
  Coverage windows;
  std::string build;  ///< The rebuild that has those loads, if any.
  PartitionFingerprints partitions;
  std::optional<Fingerprint> stamps;
  std::optional<Instant> purged_until;
  std::optional<Timing> timing;
  std::optional<LearnedSpoolLimits> spool;
  std::optional<TableMark> mark;
};

using Record = std::variant<Publication, Invalidation, RebuildStep, HeldClaim, Settlement, Hint>;
using Records = std::vector<Record>;

/// Whose records they are, and who wrote them under which claim.
struct Signature {
  std::string model;
  std::string request;
  ClaimEpoch epoch = 0;
};

/// Adds a copy of `common` for each run of the loads. Only the first has its row count.
void add_publications(Records& records, const std::vector<LoadRun>& loads, Publication common);

}  // namespace sluice
