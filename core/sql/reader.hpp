#pragma once

#include <string_view>

#include <sluice/sdk/sql_scanner.hpp>

#include "core/sql/reading.hpp"

namespace sluice::sql {

/// Whether the table is known to have the column. It settles which of several tables a bare name belongs to.
using HasColumn = std::function<bool(const std::vector<std::string>& table, const std::string& column)>;

/// Never throws for the SQL: see Reading::problem.
Reading read_query(std::string_view sql, SqlRules rules, const HasColumn& has_column = {});

}  // namespace sluice::sql
