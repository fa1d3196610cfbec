#pragma once

#include "core/ledger/history.hpp"

namespace sluice {

/// Describes a table that holds some of a model's rows as they were before a load. Its key is that table's name, so
/// only `undo` reads it.
struct SavedRows {
  enum class Scope {
    table,
    no_table,   ///< The model had none.
    windows,    ///< The rows of `windows`, by `time_column`.
    condition,  ///< Those that meet it.
    keys,       ///< Those whose `key` is in a second table.
  };

  Scope scope = Scope::table;
  std::string request;
  ClaimEpoch epoch = 0;  ///< The claim under which the load went on.
  IntervalSet windows;   ///< Where it may have written. All time, if that cannot be narrowed.
  std::string time_column;
  std::string time_format;
  std::string condition;
  std::vector<std::string> key;
  bool were_updated = false;  ///< Rows of those keys were changed in place, and so are changed back in place.
  std::int64_t rows = 0;
  History before;
  bool was_alone = true;  ///< No other run had a claim on the model.
};

}  // namespace sluice
