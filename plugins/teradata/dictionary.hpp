#pragma once

#include <sluice/sdk/dialect.hpp>

#include "plugins/teradata/indexes.hpp"

namespace sluice::teradata {

/// Queries on the views in DBC. A site may deny any of them, so a query that only refines a plan has a fallback.
class Dictionary {
 public:
  struct Right {
    std::string holder;
    std::string code;
  };

  Dictionary(Connection& connection, const Dialect& dialect) : connection_{connection}, dialect_{dialect} {}

  bool has_database(const Relation& schema);
  /// Names and kinds. With a name in `relation`, only that one.
  std::vector<Table> tables(const Relation& relation);
  /// The column by whose days alone the table is partitioned; empty if there is none, or it is unknown.
  std::string day_partition_column(const Relation& relation, const std::vector<Column>& columns);
  /// The column that puts the table under row-level security; empty if there is none.
  std::string security_column(const Relation& relation, const std::vector<Column>& columns);
  /// A constraint or a default that the table has, in words; empty if there is none.
  std::string any_rule(const Relation& relation);
  std::vector<StoredIndex> indexes(const Relation& relation);
  /// Those on the whole object, of roles and of users other than this one and the owner.
  std::vector<Right> rights(const Relation& relation);
  /// What all of the user's queries may hold, if they spread evenly over the AMPs; 0 if it is unknown.
  std::int64_t spool_bytes();

 private:
  [[nodiscard]] std::string filter_for(const Relation& relation) const;
  Rows read(std::string_view columns, std::string_view view, std::string_view filter);
  Rows read_if_allowed(std::string_view columns, std::string_view view, std::string_view filter);

  Connection& connection_;
  const Dialect& dialect_;
};

/// Whether the error has this code of Teradata's, which the driver reports negated.
bool has_code(const Error& error, int code);

}  // namespace sluice::teradata
