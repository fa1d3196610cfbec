#pragma once

#include "core/reuse/table_split.hpp"

namespace sluice {

/// The version of a table once a plan's reload is done.
inline constexpr std::string_view expected_version = "expected";

/// Its name in BuildRecord::inputs.
std::string input_key(const Relation& spelling);

struct Occasion {
  bool is_plan = false;       ///< Nothing will be recorded.
  bool may_be_reused = true;  ///< Otherwise the inputs are wanted only for the next record.
};

struct InputVerdict {
  std::string reason;           ///< Empty if no input differs.
  bool is_provisional = false;  ///< As in ReuseVerdict.
  bool is_by_window = false;    ///< The split has the windows of every difference.
  std::string whole_because;    ///< Why not, for a table that is split.
};

/// Compares the inputs with those of `before`, and fills in those of `next`. Throws Error.
InputVerdict compare_inputs(const Reads& reads, const Place& place, TableSplit& split, const BuildRecord& before,
                            BuildRecord& next, Occasion occasion);

}  // namespace sluice
