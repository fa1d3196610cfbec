#pragma once

#include <string_view>

#include <sluice/sdk/sql_scanner.hpp>

namespace sluice::sql {

/// Whether the function is known to give one value for many rows.
bool is_aggregate(std::string_view function);

/// Whether it is known to give the same value for the same arguments, and to read no table.
bool is_pure(std::string_view function, const SqlRules& dialect);

/// Whether it would be pure, but that the order in which rows come may decide its value.
bool depends_on_order(std::string_view function);

/// Whether it is known to read the clock, or to give another value each time. Many functions are neither.
bool is_volatile(std::string_view function);

}  // namespace sluice::sql
