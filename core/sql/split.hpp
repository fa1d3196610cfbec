#pragma once

// Proves that a query's result can be cut into windows, each of which depends only on the same window of some inputs.

#include <functional>
#include <set>

#include <sluice/sdk/sql_scanner.hpp>

#include "core/sql/alignment.hpp"

namespace sluice::sql {

/// A table or a view, as the catalog has it.
struct Described {
  std::string name;
  std::vector<Column> columns;  ///< Empty if they are not known.
  std::string query;            ///< Of a view.
  bool has_own_offsets = false;
  bool has_windows = true;  ///< Whether its changes can be told by window.
};

/// All that a name may stand for. `view` is the name of the view whose query has it, or empty.
using Lookup = std::function<std::vector<Described>(const sluice::Relation& spelling, const std::string& view)>;

/// A column of the result, by which it can be cut.
struct SplitColumn {
  std::string name;                     ///< In lower case. Empty if the query gives it none.
  std::optional<std::size_t> position;  ///< Set if every column of the result is known.
  bool is_key = false;                  ///< An integer, and no time.
  Grain grain = Grain::exact;           ///< Of the finest windows.
  bool is_rounded = false;              ///< Its own values are rounded down to that.
  /// A changed row of these tables affects only the windows that it lies in by these columns. Others are read whole.
  std::map<std::string, std::set<std::string>> inputs;
};

struct Splits {
  std::vector<SplitColumn> columns;
  std::size_t column_count = 0;  ///< Of the result, if they are all known.
  Obstacle obstacle;             ///< What is likeliest to have kept a time from being among them.
};

/// For a query that find_uses has understood, on a warehouse that refuses a column which is neither grouped nor
/// aggregated. Throws only what `lookup` throws.
Splits find_splits(std::string_view sql, SqlRules rules, const Lookup& lookup);

}  // namespace sluice::sql
