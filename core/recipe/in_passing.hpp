#pragma once

#include <memory>

#include "core/recipe/pipeline.hpp"
#include "core/rows/local_duckdb.hpp"

namespace sluice {

/// Runs steps that work row by row over a few batches at a time, so that memory does not grow with the source.
/// `rows_read` is set once the source has ended.
std::unique_ptr<RowStream> prepare_in_passing(LocalDuckDb& duckdb, const Pipeline& pipeline,
                                              std::unique_ptr<RowStream> source, std::int64_t& rows_read);

}  // namespace sluice
