#pragma once

// A table as SHOW CREATE TABLE gives it, which is the only place that has all of its keys, checks and options.

#include <optional>
#include <string>
#include <vector>

#include <sluice/sdk/connection.hpp>

#include "plugins/ddl/tokens.hpp"

namespace sluice::generic::mariadb {

/// Splits SQL by MariaDB's rules for quotes and comments.
std::vector<ddl::Token> tokenize(std::string_view sql);

struct ColumnDefinition {
  std::string name;
  std::string type;        ///< With its collation.
  std::string attributes;  ///< NOT NULL, the default, a comment and the like.
  bool is_generated = false;
  bool is_invisible = false;

  /// Whether it has any attribute but that of being NULL by default.
  [[nodiscard]] bool has_attributes() const;
};

/// A key, an index or a constraint.
struct KeyDefinition {
  enum class Kind { primary, unique, index, fulltext, spatial, foreign, check, other };

  Kind kind = Kind::other;
  std::string name;  ///< Empty if it has none.
  std::string sql;
  /// The names and words in its brackets, in lower case, without lengths of prefixes.
  std::vector<std::string> terms;

  /// Reads what follows ADD in ALTER TABLE, or a line of CREATE TABLE.
  static KeyDefinition parse(std::string_view statement, ddl::Tokens tokens);

  [[nodiscard]] bool is_like(const KeyDefinition& other) const { return kind == other.kind && terms == other.terms; }
  /// Whether Sluice made it, for the model's `indexes` or its event_time.
  [[nodiscard]] bool is_ours() const;
};

struct TableDefinition {
  std::vector<ColumnDefinition> columns;
  std::vector<KeyDefinition> keys;
  std::string collation;
  /// The engine, the comment, partitions and so on, without the character set.
  std::string options;
  bool is_versioned = false;

  static TableDefinition read(Connection& connection, const std::string& table_sql);

  /// In any letter case, as MariaDB finds columns. Null if there is none.
  [[nodiscard]] const ColumnDefinition* column(std::string_view name) const;
  [[nodiscard]] bool has_key_like(const KeyDefinition& key) const;
};

}  // namespace sluice::generic::mariadb
