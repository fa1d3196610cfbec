#pragma once

#include <string>
#include <vector>

#include <sluice/sdk/types.hpp>

namespace sluice::duck {

/// The columns and constraints of a table, as text that can be edited. Defaults, checks and collations stay as they
/// are.
class TableDefinition {
 public:
  /// `create_table` is spelled as duckdb_tables() spells it.
  explicit TableDefinition(std::string_view create_table);

  void set_type(const Column& column);
  void drop_column(std::string_view name);
  /// Each keeps the default and constraints of this table's column of its name. Generated columns stay, at the end.
  void take_columns_of(const TableDefinition& built);
  void drop_primary_key();

  /// The text of a key, check or generated column that could not do without the column. Empty if there is none.
  [[nodiscard]] std::string rule_that_needs(std::string_view name) const;
  [[nodiscard]] bool generates(std::string_view name) const;
  /// What goes inside the brackets of CREATE TABLE.
  [[nodiscard]] std::string sql() const;
  /// The exact names of the columns that are not generated.
  [[nodiscard]] std::vector<std::string> stored_columns() const;

 private:
  std::vector<std::string> columns_;
  std::vector<std::string> constraints_;
};

}  // namespace sluice::duck
