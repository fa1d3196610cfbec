#pragma once

#include <string>

namespace sluice::postgres {

/// A statement to follow a query in a transaction that has imported a snapshot. It fails if the snapshot cannot show
/// the rows of a table that the query read.
std::string snapshot_check();

}  // namespace sluice::postgres
