#pragma once

// Puts a rebuild's rows in the place of a table's, and keeps what was added to that table.

#include "plugins/odbc/mariadb/dialect.hpp"

namespace sluice::generic::mariadb {

class Rebuild {
 public:
  /// Reads the definitions of both tables.
  Rebuild(Connection& connection, const MariaDbDialect& dialect, const Relation& target, const Table& old,
          const TableSpec& build);

  /// Whether the table has something that cannot move to another table: a trigger, a foreign key or a history.
  [[nodiscard]] bool must_stay() const { return !anchor_.empty(); }
  /// Statements that replace its rows in one transaction. Throws if its columns cannot take them.
  [[nodiscard]] std::vector<std::string> refill() const;

  /// Whether it has keys, checks, defaults or options that the build lacks.
  [[nodiscard]] bool has_additions() const;
  /// Makes a table with those and with the build's columns and rows. Throws if they do not go together.
  void copy_with_additions(const Relation& copy) const;
  /// Whether another table's foreign key could point at it, unseen by this user.
  [[nodiscard]] bool has_index() const { return !old_.keys.empty(); }

 private:
  struct ForeignKey {
    std::string name;
    std::string child;   ///< As SQL.
    std::string parent;  ///< As SQL.
    std::vector<std::pair<std::string, std::string>> columns;
  };

  void read_foreign_keys();
  [[nodiscard]] std::string find_anchor() const;
  [[nodiscard]] std::string orphan_check(const ForeignKey& key) const;
  [[nodiscard]] std::string column_sql(const ColumnDefinition& built) const;
  [[nodiscard]] std::string insert_into(const Relation& table) const;
  [[nodiscard]] bool holds_new_values(const std::string& column) const;

  Connection& connection_;
  const MariaDbDialect& dialect_;
  const Relation& target_;
  const std::vector<Column>& old_columns_;
  const TableSpec& build_;
  TableDefinition old_;
  TableDefinition built_;
  std::vector<ForeignKey> foreign_keys_;
  std::string anchor_;
};

}  // namespace sluice::generic::mariadb
