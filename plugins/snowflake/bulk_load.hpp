#pragma once

#include <memory>

#include <sluice/sdk/dialect.hpp>

namespace sluice::snowflake {

struct PeekedRows {
  std::unique_ptr<RowStream> rows;  ///< From the first again.
  bool is_whole = false;            ///< There are no more than were asked about.
};

PeekedRows peek(std::unique_ptr<RowStream> rows, std::size_t most_rows);

/// Uploads Parquet files to the table's own stage, and loads them in one statement.
std::int64_t load_parquet(Connection& connection, const Dialect& dialect, const Relation& table,
                          const std::vector<Column>& columns, std::unique_ptr<RowStream> rows);

}  // namespace sluice::snowflake
