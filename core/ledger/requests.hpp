#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/ledger/claim.hpp"

namespace sluice {

/// Stands in the ledger where a model's name would. No model's name starts with sluice_.
inline constexpr std::string_view requests_key = "sluice_requests";

/// The record of a request, with which any machine can finish it.
struct StoredRequest {
  std::string id;
  std::string project;  ///< A digest of its name, as projects may share a schema.
  std::string flags;    ///< Only the command line understands them. Empty for a rebuild of ledger version 1.
  std::string work;     ///< A digest of the flags that choose the work. A later request for the same replaces this one.
  Holder holder;        ///< The last run to work on it.
  ClaimEpoch epoch = 0;
  bool has_private_flags = false;  ///< `flags` lacks some values, which are in StateTables::private_flags.
  ClaimEpoch first_epoch = 0;      ///< That of its first attempt.
  bool is_finished = false;        ///< It needs no `retry`: it succeeded, or was replaced or given up.
};

struct RequestLog {
  std::vector<StoredRequest> unfinished;       ///< Oldest first.
  std::map<std::string, ClaimEpoch> finished;  ///< Only recent ones.
  bool has_old_format = false;

  void apply(StoredRequest record);
  [[nodiscard]] bool is_unfinished(const std::string& id) const;
  [[nodiscard]] bool is_worth_compacting() const;
  /// The records of the unfinished requests, and of the newest others.
  [[nodiscard]] std::vector<StoredRequest> compacted() const;
};

}  // namespace sluice
