#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <sluice/sdk/session.hpp>

#include "core/plan/columns.hpp"

namespace sluice {

/// SQL for the number, from `first`, of the last of the ordered `starts` that the column has reached.
std::string position_among(Session& session, const Column& column, std::span<const std::string> starts,
                           std::size_t first = 0);

/// How many of the rows lie in each window. The windows may overlap. It takes one query for each thousand.
std::vector<std::int64_t> count_by_window(Session& session, const Select& rows, const TimeColumn& time,
                                          std::span<const Window> windows);

}  // namespace sluice
