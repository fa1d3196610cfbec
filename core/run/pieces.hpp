#pragma once

#include <functional>

#include "core/run/results.hpp"
#include "core/run/warehouse.hpp"

namespace sluice {

struct PieceReading {
  Warehouse& reader;
  const Model& model;
  const Job& job;
  log::Subject subject;
};

/// Calls `read` for pieces that together are the job. One that runs out of spool is tried again alone, with less
/// company for everyone after it, and then halved by `split_by`. So a failed query is never repeated under the same
/// load. Adds to the result's wait, pieces and spool errors. Throws Error, with the cure, if a piece cannot be made to
/// fit.
void read_in_pieces(const PieceReading& reading, JobResult& result, const std::function<void(Piece)>& read);

}  // namespace sluice
