#pragma once

// Finds the exact types of a query's columns without evaluating it, and without writing anything.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/sdk/connection.hpp>

#include "plugins/postgres/client.hpp"

namespace sluice::postgres {

/// `select` runs one statement that returns rows.
std::vector<Column> describe_query(std::string_view query, const std::function<Result(const std::string&)>& select);

/// The query as a derived table named `sluice_rows`.
std::string derived_table(std::string_view query);

/// `c0, c1, ...`: names for the columns of a derived table, whose own names may repeat.
std::string numbered_columns(std::size_t count);

}  // namespace sluice::postgres
