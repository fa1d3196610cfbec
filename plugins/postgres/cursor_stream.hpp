#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/sdk/connection.hpp>

#include "plugins/odbc/channel.hpp"

namespace sluice::postgres {

constexpr std::string_view stream_cursor = "sluice_stream";

/// Reads the open `stream_cursor`, whose one column is a row value, page by page, because the driver holds the whole of
/// each result in memory. The stream ends the connection's transaction. `comment` goes before each statement.
std::unique_ptr<RowStream> read_cursor(Connection& connection, odbc::Channel& channel, std::vector<Column> columns,
                                       std::string comment);

}  // namespace sluice::postgres
