// What a table was built from, or a test passed on.
//
// Such a record names the version of the table that it describes, so it stays true whatever happens afterwards. It
// therefore needs no claim, and has a key of its own in the ledger. Losing one costs a rebuild.
#pragma once

#include <set>

#include "core/ledger/load.hpp"

namespace sluice {

/// Digests of a table or view at some moment.
struct TableSeen {
  std::string version;  ///< Is another after any change.
  std::string content;  ///< Of a table's rows, or of the SQL that made a view. Empty if it is not known.
  std::int64_t rows = -1;

  bool operator==(const TableSeen&) const = default;
};

/// Whether checking a table has been worth its time.
struct Payoff {
  int hit_percent = 100;      ///< Of the recent checks, if they were slow.
  int runs_unchecked = 0;     ///< Before the next.
  int runs_without_sums = 0;  ///< Before large inputs are next compared by their rows.

  bool operator==(const Payoff&) const = default;
};

struct BuildRecord {
  std::string definition;  ///< Empty if the record proves nothing.
  std::string session;
  std::map<std::string, TableSeen> inputs;  ///< By a digest of their names.
  bool in_order = false;                    ///< Their contents also show the order of their rows.
  TableSeen own;
  std::set<std::string> attachments;  ///< Each a digest of the table's grants, indexes and so on, as the run left them.
  Seconds took{};
  Payoff payoff;

  bool operator==(const BuildRecord&) const = default;
};

/// No model's name starts with sluice_.
inline std::string build_key(std::string_view subject) { return "sluice_built_" + digest(subject); }

}  // namespace sluice
