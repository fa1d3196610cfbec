#pragma once

#include "plugins/odbc/file_dialect.hpp"
#include "plugins/odbc/mariadb/definition.hpp"

namespace sluice::generic::mariadb {

/// A dialect file with `server = "mariadb"`: what the file states, and what takes MariaDB's own catalog.
class MariaDbDialect final : public FileDialect {
 public:
  explicit MariaDbDialect(DialectFile file) : FileDialect{std::move(file)} {}

  // dialect.cpp: the catalog, types and values.
  std::vector<Table> describe_tables(Connection& connection, const std::vector<Relation>& relations,
                                     Detail detail) const override;
  bool scans_whole_table(Connection& connection, const Relation& table, const std::string& exact_column) const override;
  std::vector<Watch> watch(Connection& connection, const std::vector<Relation>& relations,
                           WatchExtras extras) const override;
  SessionFacts describe_session(Connection& connection) const override;
  [[nodiscard]] Column column_of(const odbc::Described& described) const override;
  [[nodiscard]] std::string literal(const Column& type, std::string_view value) const override;
  [[nodiscard]] std::string cast(std::string_view expression, const Column& type) const override;

  // tables.cpp: making, changing and replacing.
  void create_table(Connection& connection, const TableSpec& spec) const override;
  std::int64_t stage(Connection& connection, const TableSpec& spec) const override;
  void create_view(Connection& connection, const Relation& view, const std::string& query) const override;
  void alter_column(Connection& connection, const Relation& table, Alteration alteration,
                    const Column& column) const override;
  Swap swap(Connection& connection, const Relation& target, const Table& old, const TableSpec& build) const override;

  // access.cpp: grants, indexes, and hooks that add keys.
  void configure(Connection& connection, const TableSpec& spec, TableKind kind) const override;
  void run_post_hook(Connection& connection, const Relation& table, const std::string& sql,
                     const std::string& place) const override;

  /// A condition for a table of information_schema. The server looks the name up by its own rule for letter case.
  [[nodiscard]] std::string is_table(const Relation& table, std::string_view schema_column = "table_schema",
                                     std::string_view name_column = "table_name") const;

 private:
  Table describe_one(Connection& connection, const Relation& table, Detail detail) const;
  void drop_copied_defaults(Connection& connection, const Relation& table) const;
  Swap replace_table(Connection& connection, const Relation& target, const Table& old, const TableSpec& build) const;
  std::vector<std::string> grant_statements(Connection& connection, const Relation& table, const Options& grants) const;
  /// Gives `table` the indexes of a model whose table is `target`, and drops those that Sluice made for it earlier.
  void sync_indexes(Connection& connection, const Relation& table, const Relation& target,
                    const std::vector<Index>& indexes) const;
};

/// Throws unless the table's engine can roll back.
void check_can_roll_back(Connection& connection, const MariaDbDialect& dialect, const Relation& table);

}  // namespace sluice::generic::mariadb
