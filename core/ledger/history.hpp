#pragma once

#include "core/ledger/record.hpp"

namespace sluice {

/// A model's records, replayed. A checkpoint is this struct, stored whole.
struct History {
  struct Rebuild {
    std::string table;
    std::string request;
    bool swapping = false;
    Coverage coverage;
    ClaimEpoch began = 0;  ///< The rebuild may lack what the table has gained under this claim or a later one.
    IntervalSet populated;

    bool operator==(const Rebuild&) const = default;
  };

  /// The partitions that one request published, which its `retry` leaves out.
  struct Landed {
    ClaimEpoch epoch = 0;
    std::map<std::pair<std::string, Interval>, InputsRead> partitions;

    bool operator==(const Landed&) const = default;
  };

  struct Whole {
    std::string request;
    std::string definition;
    std::int64_t rows = 0;

    bool operator==(const Whole&) const = default;
  };

  // What the table holds.
  Coverage live;
  Coverage owed;          ///< Claimed and not yet published. Each load has only its request.
  IntervalSet partial;    ///< Windows that may have some of their rows, although they are not loaded.
  IntervalSet populated;  ///< Where loads have left rows. If it is not empty and the table is, someone has emptied it.
  std::optional<Whole> written_whole;
  std::map<std::string, Landed> landed;  ///< By request.
  bool forgot_landed = false;            ///< A checkpoint has dropped those of old requests.

  // The latest load of a model that is not cut by time.
  std::string definition;
  InputsRead read;
  bool is_mixed = false;  ///< Since the table was last replaced or accepted, its loads have had several definitions.
  std::string accepted_definition;

  // Work that is under way.
  std::map<ClaimEpoch, HeldClaim> claims;  ///< Not released, though their holders may be gone.
  std::set<ClaimEpoch> hooks_owed;         ///< Rows were published under these, and no post-hook has run since.
  std::string redo;                        ///< The definition with which the user has begun to redo the older rows.
  std::optional<Rebuild> rebuild;
  std::string rebuilt_by;        ///< The request that last swapped a rebuild in.
  std::string interrupted_swap;  ///< A build that a stalled run may yet swap in.

  // The latest claim to have done each thing.
  ClaimEpoch newest = 0;
  ClaimEpoch changed = 0;   ///< Published rows to the table.
  ClaimEpoch restated = 0;  ///< Changed rows that a daily run would have left alone.
  ClaimEpoch replaced = 0;  ///< Replaced the whole table.
  ClaimEpoch accepted = 0;
  ClaimEpoch last_of_version_1 = 0;  ///< That format set none of the four above, and followed fewer inputs.

  /// The latest claims under which `undo` gave old rows a new version, each with the claim that it took back.
  std::map<ClaimEpoch, ClaimEpoch> undone;
  std::optional<TableOwner> owner;
  std::string moved_to;  ///< The schema whose ledger has the model from now on.

  // From hints.
  PartitionFingerprints partition_fingerprints;
  Fingerprint stamps;               ///< Of the inputs, when a run last found every window to match them.
  Instant purged_until = long_ago;  ///< The input has been seen to purge the rows before this.
  std::map<Instant, std::pair<Instant, std::int64_t>> row_counts;  ///< Of single batches: start, end and rows.
  LearnedSpoolLimits spool;
  std::optional<Timing> timing;
  std::optional<TableMark> mark;  ///< Nothing if a run has published since the last one.

  /// How it was stored, which is no part of a checkpoint.
  struct Storage {
    std::size_t entries = 0;
    std::size_t of_checkpoint = 0;
    bool has_old_format = false;

    bool operator==(const Storage&) const = default;
  } storage;

  [[nodiscard]] bool has_partition(const std::string& request, const std::string& key, const Interval& window) const;
  /// Applies a record that comes after all the others.
  void apply(const Record& record, const Signature& signature);
  bool operator==(const History&) const = default;
};

}  // namespace sluice
