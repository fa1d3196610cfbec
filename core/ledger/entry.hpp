#pragma once

// The ledger says what each model has loaded. docs/state.md describes the stored format.
//
// It is a table in the warehouse, so that an entry commits in the same transaction as the rows that it describes, and
// any machine can continue another's work. Entries are only inserted, since an UPDATE would make writers queue where
// it locks the table. Adapters store entries without understanding them; only this folder gives them meaning.
//
// A run writes under a claim, and each claim has a grant: a number that rises with every claim in one ledger. Claims
// that overlap are never held at once, so the grant is both the order of replay and the version of the rows.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/sdk/types.hpp>

#include "core/time/interval_set.hpp"

namespace sluice {

inline constexpr std::int64_t ledger_format_version = 2;

/// In version 1 the epoch of a model's lease did this job. Both follow the server's clock, so they can be compared.
using Grant = std::int64_t;

/// An entry's partition when one job loaded them all.
inline constexpr std::string_view every_partition = "*";

/// One commit's entries apply in this order.
enum class EntryKind {
  done,       ///< The window was published after it ended.
  open,       ///< The window was published before it ended.
  due,        ///< The window's rows are gone, or not to be trusted.
  building,   ///< A rebuild has begun in the table that `build` names.
  swapping,   ///< The target may already hold that table's rows.
  swapped,    ///< The target now holds them.
  abandoned,  ///< The rebuild was given up.
  whole,      ///< The target was written whole, not in windows.
  spool,      ///< The load that fitted in spool, recorded after a query ran out.
  claimed,    ///< A run may write the window.
  released,   ///< It no longer will.
  read,       ///< What a model that was loaded a partition at a time has read.
  hooked,     ///< The post-hooks have run.
  accepted,   ///< The user takes the rows as they are, whatever has changed since they were loaded.
  forgiven,   ///< What the request left undone is no longer owed.
  upgraded,   ///< The definition and zone that version 1's entries are taken to have had.
  moved,      ///< The model's entries are now in the schema that `build` names.
  marked,     ///< A digest of the table as the run left it, which shows whether anything else writes it.
  checked,    ///< What was seen of the inputs of rows that are already loaded.
  // Compaction writes these three in place of the entries that implied them.
  owed,
  landed,
  summary,
  // These two are about a request, and belong to no model.
  requested,
  finished,
};

/// An entry that lacks only what its commit supplies: model, request, grant, epoch and sequence.
LedgerEntry ledger_entry(EntryKind kind, const Interval& window = all_time, std::string build = "");
/// Throws Error if a newer Sluice wrote the entry.
EntryKind kind_of(const LedgerEntry& entry);
Interval window_of(const LedgerEntry& entry);

// An entry's `inputs` is `name=value name=value;payload`. So a new fact needs no new column, and no new adapter.

/// Neither text may have a blank or a semicolon.
void add_note(LedgerEntry& entry, std::string_view name, std::string_view value = "1");
void add_note(LedgerEntry& entry, std::string_view name, std::int64_t value);
/// Empty if there is none.
std::string_view note(const LedgerEntry& entry, std::string_view name);
std::int64_t number_note(const LedgerEntry& entry, std::string_view name);
inline bool has_note(const LedgerEntry& entry, std::string_view name) { return !note(entry, name).empty(); }
inline void add_payload(LedgerEntry& entry, std::string_view text) { entry.inputs += text; }
std::string_view payload(const LedgerEntry& entry);
Grant grant_of(const LedgerEntry& entry);

/// For each input, the newest grant whose publishes had all happened when a load began to read it. Under other names it
/// has further numbers that the load saw, such as the time of an input's oldest row.
class InputVersions {
 public:
  static InputVersions parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  /// Keeps the older, if the input has one. Inputs beyond what an entry can hold are left out.
  void add(std::string_view input, Grant grant);
  [[nodiscard]] std::optional<Grant> find(std::string_view input) const;

 private:
  std::map<std::string, Grant> by_digest_;
};

}  // namespace sluice
