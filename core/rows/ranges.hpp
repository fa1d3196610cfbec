#pragma once

#include <functional>

#include <sluice/sdk/session.hpp>

#include "core/plan/partition.hpp"

namespace sluice {

/// Numbers, dates and timestamps.
bool can_be_cut_into_ranges(const Column& column);

/// Ranges with about as many rows each; `wanted` says how many for a count of rows. It takes a few scans that count,
/// and no sort, which could run out of spool. Rows that share a value stay together.
Ranges balanced_ranges(Session& session, const Relation& table, const Column& column,
                       const std::function<int(std::int64_t)>& wanted);

}  // namespace sluice
