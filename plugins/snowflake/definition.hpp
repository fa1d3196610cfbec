#pragma once

// Reads the text that GET_DDL gives, which is the one place where an object's owner sees all its policies and tags.
// https://docs.snowflake.com/en/sql-reference/functions/get_ddl

#include <string>
#include <string_view>
#include <vector>

#include <sluice/sdk/types.hpp>

namespace sluice::snowflake {

/// What a table or view has that CREATE OR REPLACE would lose.
struct Definition {
  std::string name;  ///< Exact.
  TableKind kind = TableKind::table;
  bool is_secure = false;
  std::string variety;  ///< Such as "dynamic" or "external". Empty for an ordinary table or view.
  std::string query;    ///< Of a view.
  /// The exact name of each column that has a policy, a tag, a constraint or a default, and the SQL of those.
  std::vector<Option> column_rules;
  std::vector<std::string> constraints;
  std::string clauses;  ///< What follows the columns, if a policy or a tag is in it.

  /// One of the above, for a message. Empty if it has none.
  [[nodiscard]] std::string any_rule() const;
  /// Whether a policy, or a tag that may bring one, decides what a reader sees.
  [[nodiscard]] bool is_governed() const;
};

/// The tables and views that the statements create.
std::vector<Definition> read_definitions(std::string_view statements);

}  // namespace sluice::snowflake
