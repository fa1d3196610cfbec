#pragma once

#include <stdexcept>
#include <string_view>

#include <sluice/sdk/sql_scanner.hpp>

#include "core/sql/syntax.hpp"

namespace sluice::sql {

struct NotUnderstood : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// How deep brackets, subqueries, casts and chains of CTEs may go.
inline constexpr int max_depth = 200;

/// One grammar serves every dialect, so it also takes some SQL that no warehouse would. Throws NotUnderstood.
Query parse_query(std::string_view sql, SqlRules rules);

}  // namespace sluice::sql
