#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ledger/claim.hpp"

namespace sluice {

/// Stands in the ledger where a model's name would. No model's name starts with sluice_.
inline constexpr std::string_view requests_key = "sluice_requests";

/// A request as the ledger holds it, so that any machine can finish it.
struct StoredRequest {
  std::string id;
  std::string project;  ///< A digest of its name, as projects may share a schema.
  std::string flags;    ///< ASCII that only the command line understands. Empty if 0.1.0 made the request.
  std::string work;     ///< A digest of the flags that choose the work. A later request for the same replaces this one.
  Holder holder;        ///< The last run to work on it.
  Grant grant = 0;
  bool has_private_flags = false;  ///< `flags` lacks some values, which are in StateTables::private_flags.
  Grant first_grant = 0;           ///< That of its first attempt.

  [[nodiscard]] std::vector<LedgerEntry> entries() const;
};

/// Says that the request needs no `retry`: it succeeded, or was replaced or given up.
LedgerEntry finished_entry(const std::string& request);

struct RequestLog {
  std::vector<StoredRequest> unfinished;  ///< Oldest first.
  std::set<std::string> finished;         ///< Only recent ones.

  [[nodiscard]] std::set<std::string> unfinished_ids() const;
};

/// Throws Error if a newer Sluice wrote any of the entries.
RequestLog replay_requests(std::span<const LedgerEntry> entries);

/// Whether so many requests have finished that their entries are worth removing.
bool is_worth_compacting(const RequestLog& log);
/// The entries of the unfinished requests, and those that say that the newest others finished.
std::vector<LedgerEntry> compact_requests(std::span<const LedgerEntry> entries);

}  // namespace sluice
