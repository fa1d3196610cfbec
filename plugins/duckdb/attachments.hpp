#pragma once

#include "plugins/ddl/index.hpp"

namespace sluice::duck {

// An index's comment records whether a hook or `indexes` made it, so that Sluice can drop it once it is not wanted.
inline constexpr std::string_view made_by_hook = "Added by the model's post-hook";
inline constexpr std::string_view made_by_model = "Added by the model's `indexes`";

struct StoredIndex : ddl::IndexDefinition {
  std::string comment;

  [[nodiscard]] bool is_ours() const { return comment == made_by_hook || comment == made_by_model; }
};

/// The indexes, constraints and comments of a table, which DuckDB drops with it.
struct Attachments {
  std::string create_table;
  std::string comment;
  std::vector<Option> column_comments;
  std::vector<StoredIndex> indexes;
  std::vector<ddl::IndexDefinition> keys;
  std::vector<std::string> checks;            ///< Each is a condition.
  std::vector<std::string> required_columns;  ///< Those that are NOT NULL.
  bool has_rules = false;                     ///< Any constraint or default. These are part of `create_table`.

  /// `filter` is a condition on database_name, schema_name and table_name.
  static std::string query(std::string_view filter);
  static Attachments from_rows(const Dialect& dialect, const Rows& rows);

  [[nodiscard]] bool has_indexes() const { return !indexes.empty() || !keys.empty(); }
  /// Whether the table has an index or a key like this one.
  [[nodiscard]] bool covers(const ddl::IndexDefinition& wanted) const;
  /// Removes what belongs to the column alone, and the indexes that use it, which it returns.
  std::vector<ddl::IndexDefinition> remove_column(std::string_view name);

  /// Statements that add the comments, the indexes and the primary key to a table that has none of them.
  [[nodiscard]] std::vector<std::string> statements(const Dialect& dialect, const Relation& table) const;
};

/// CREATE INDEX, and its comment. An index without a name is given one.
std::vector<std::string> create_index(const Dialect& dialect, const Relation& table, const StoredIndex& index);
std::string comment_on_index(const Dialect& dialect, const Relation& table, const std::string& name,
                             std::string_view comment);
std::string drop_index(const Dialect& dialect, const Relation& table, const std::string& name);

}  // namespace sluice::duck
