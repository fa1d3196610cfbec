#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <sluice/rows/reader.hpp>

#include "plugins/postgres/client.hpp"

namespace sluice::postgres {

/// Sends the reader's rows to a table that has these columns, and returns their count. `before` starts the request. The
/// COPY is binary, unless a column needs the server to read its text.
std::int64_t copy_in(Client& client, const std::string& before, const std::string& table_sql,
                     const std::vector<Column>& columns, rows::Reader& reader);

}  // namespace sluice::postgres
