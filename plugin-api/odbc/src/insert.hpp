#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <sluice/odbc/channel.hpp>
#include <sluice/rows/reader.hpp>

namespace sluice::odbc {

/// Inserts the reader's rows as arrays of parameters, within the profile's limits, and returns their count. `columns`
/// are the table's own. `statement_for` makes the INSERT from its list of markers.
std::int64_t insert_arrays(Channel& channel, const std::vector<Column>& columns, rows::Reader& reader,
                           const std::function<std::string(const std::string& markers)>& statement_for);

}  // namespace sluice::odbc
