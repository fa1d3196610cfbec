#pragma once

// A table's constraints and defaults outlast a change of its rows or columns, or else the change is refused.

#include "plugins/duckdb/attachments.hpp"

namespace sluice::duck {

/// The refusal of a change to `table`, which is SQL. It names the statement that would remove the table's rules.
Error left_as_it_is(const std::string& table, const std::string& reason, ErrorKind kind = ErrorKind::fatal);

/// Throws if a constraint or someone else's unique index would go with the column.
void check_column_may_go(const std::string& table, const Attachments& has, const std::string& column);

/// Throws if the rows of `build` break one of the table's constraints. Foreign keys are left to DuckDB.
void check_rows_fit(Connection& connection, const std::string& table, const Attachments& has, const std::string& build);

}  // namespace sluice::duck
