#pragma once

// MariaDB's driver holds a whole result in memory, so a table is read in pages, all from one snapshot.

#include <optional>
#include <string>
#include <vector>

#include "plugins/odbc/mariadb/dialect.hpp"

namespace sluice::generic::mariadb {

/// A query that gives one row for each row of a table that meets a condition.
struct TableScan {
  std::string columns;
  Relation table;
  std::string condition;  ///< Empty for all rows.

  /// Nothing for any other query.
  static std::optional<TableScan> of(const std::string& query);
};

/// Writes the query of each page. Pages follow a unique key. A table without one is read by position, which makes the
/// server pass over the earlier pages again.
class Pager {
 public:
  /// Nothing for a view, or for a table whose engine has no snapshots.
  static std::optional<Pager> of(Connection& connection, const MariaDbDialect& dialect, TableScan scan);

  /// How many columns each page has after the scan's own.
  [[nodiscard]] std::size_t key_size() const { return key_.size(); }
  [[nodiscard]] bool has_ended() const { return ended_; }
  [[nodiscard]] std::string next_query() const;
  /// Takes note of the page that was read.
  void advance(std::size_t rows, std::size_t bytes, const std::vector<Column>& key_types, const Row& last_key);

 private:
  Pager(const MariaDbDialect& dialect, TableScan scan, std::vector<std::string> key, std::size_t row_bytes);
  void size_pages(std::size_t row_bytes);

  const MariaDbDialect* dialect_;
  TableScan scan_;
  std::vector<std::string> key_;  ///< As SQL.
  std::string after_;             ///< The condition for rows beyond the last page.
  std::size_t page_rows_ = 0;
  std::size_t rows_read_ = 0;
  bool ended_ = false;
};

}  // namespace sluice::generic::mariadb
