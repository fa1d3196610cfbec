#pragma once

// All that a query's result can depend on.

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/sdk/sql_scanner.hpp>
#include <sluice/sdk/types.hpp>

namespace sluice::sql {

struct Uses {
  std::string problem;                ///< Why it is not understood, in which case the rest is empty.
  std::set<sluice::Relation> tables;  ///< As they are spelled.
  /// In lower case, as is the next. Also any text that a cast would take for the clock, as 'now' is.
  std::set<std::string> functions;
  std::set<std::string> names;    ///< Of columns, and with :: before them, of types.
  bool depends_on_order = false;  ///< The same rows in another order may give another result.
};

/// Never throws for the SQL: see Uses::problem.
Uses find_uses(std::string_view sql, SqlRules rules);

/// Why the same tables might give the query another result in such a session, as in "calls now()". Empty if they
/// cannot.
std::string why_unrepeatable(const Uses& uses, const SqlRules& rules, const SessionFacts& session);

/// The SQL without its comments, its layout, and any brackets round the whole.
std::string essence_of(std::string_view sql, SqlRules rules);

}  // namespace sluice::sql
