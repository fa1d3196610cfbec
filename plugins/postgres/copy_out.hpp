#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <sluice/sdk/stream.hpp>

#include "plugins/postgres/client.hpp"

namespace sluice::postgres {

/// The binary COPY of a query that has these columns.
std::string copy_out_sql(const std::string& query, const std::vector<Column>& columns);

/// Reads that COPY, which the client has started. `on_end` is called when the stream is destroyed.
std::unique_ptr<RowStream> read_copy(Client& client, std::vector<Column> columns, std::function<void()> on_end);

}  // namespace sluice::postgres
