#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "core/ledger/claim.hpp"
#include "core/ledger/load_entries.hpp"
#include "core/ledger/table_owner.hpp"
#include "core/ledger/timing.hpp"

namespace sluice {

/// What is known about fitting a model's queries in spool. Zero means no limit is known.
struct SpoolLessons {
  std::int64_t quota = 0;  ///< In rows, as declared when the rest was learned.
  std::int64_t rows_at_once = 0;
  int queries_at_once = 0;
  std::map<std::string, int> pieces;  ///< By Partition::ledger_key.

  [[nodiscard]] std::vector<LedgerEntry> entries() const;
};

/// One model's ledger entries, replayed.
struct History {
  struct Rebuild {
    std::string table;
    std::string request;
    bool swapping = false;
    Coverage coverage;
    Grant began = 0;  ///< What the table has gained under this grant or a later one, the rebuild may lack.
    IntervalSet populated;
  };
  /// The partitions that one request published, which its `retry` leaves out.
  struct Landed {
    Grant grant = 0;
    std::map<std::pair<std::string, Interval>, std::string> partitions;  ///< With what each read, as InputVersions.
  };

  Coverage live;
  Coverage owed;          ///< Begun and not published. Each load has only its request.
  IntervalSet populated;  ///< Where loads have left rows. If it is not empty and the table is, someone has emptied it.
  std::optional<TableOwner> owner;
  Instant purged_until = long_ago;  ///< The input has been seen to purge the rows before this.
  std::string redo;                 ///< The definition with which the user has begun to redo the older rows.
  std::optional<Rebuild> rebuild;
  std::string rebuilt_by;        ///< The request that last swapped a rebuild in.
  std::string interrupted_swap;  ///< A build that a stalled run may yet swap in.
  std::optional<LedgerEntry> written_whole;
  std::map<std::string, Landed> landed;  ///< By request.
  bool forgot_landed = false;            ///< Compaction has dropped those of old requests.
  PartitionFingerprints partition_fingerprints;
  Fingerprint stamps;  ///< Of the inputs, when a run last found every window to match them.
  /// The end and the rows of windows that were published one by one, by their start. Compaction drops them.
  std::map<Instant, std::pair<Instant, std::int64_t>> row_counts;
  SpoolLessons spool;
  std::optional<Timing> timing;
  std::string mark;                      ///< Empty if a run has published since the last one.
  std::map<Grant, GrantedClaim> claims;  ///< Not released, though their holders may be gone.
  std::set<Grant> hooks_owed;            ///< Rows were published under these, and no post-hook has run since.

  // The latest load of a model that is not cut by time.
  std::string definition;
  InputVersions read;
  bool is_mixed = false;  ///< Since the table was last replaced or accepted, its loads have had several definitions.
  std::string accepted_definition;

  Grant newest = 0;
  Grant changed = 0;   ///< The last to publish rows to the table.
  Grant restated = 0;  ///< The last to change rows that a daily run would have left alone.
  Grant replaced = 0;  ///< The last to replace the whole table.
  Grant accepted = 0;
  Grant last_of_version_1 = 0;
  bool upgraded = false;  ///< No run of 0.1.0 can write the model any more.
  std::string moved_to;
  std::size_t entry_count = 0;
  bool shows_values = false;  ///< Some entry spells out a partition's value, which compaction removes.

  [[nodiscard]] bool has_partition(const std::string& request, const std::string& key, const Interval& window) const;
};

/// Throws Error if a newer Sluice wrote any of the entries.
History replay(std::span<const LedgerEntry> entries);

/// Applies an entry that comes after all the others.
void apply(History& history, const LedgerEntry& entry);

}  // namespace sluice
