#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/warehouse/warehouse.hpp"

namespace sluice {

/// The private DuckDB in which one recipe's steps run, or a seed is read. Past the recipe's memory_limit it spills to
/// target/spill/. Thread-safe.
class LocalDuckDb {
 public:
  /// Dropped when it is destroyed.
  class Table {
   public:
    Table(LocalDuckDb& duckdb, Relation relation);
    [[nodiscard]] const Relation& relation() const { return *relation_; }

   private:
    std::shared_ptr<const Relation> relation_;
  };

  /// Stops when `target` does.
  LocalDuckDb(const Project& project, const Model& model, const Warehouse& target);

  /// The columns as DuckDB would hold them. One that it cannot hold is text.
  std::vector<Column> local_columns(const std::vector<Column>& foreign);
  /// The query's columns, once it has run on no rows.
  std::vector<Column> try_out(const std::string& query);

  Table new_table(const std::vector<Column>& foreign);
  /// Adds all the rows, or none.
  std::int64_t load(const Relation& table, std::unique_ptr<RowStream> rows);
  /// Never repeats `work`.
  std::int64_t use(const std::function<std::int64_t(Session&)>& work);

 private:
  Warehouse database_;
  std::atomic<int> tables_ = 0;
};

}  // namespace sluice
