#pragma once

#include <sluice/sdk/dialect.hpp>

#include "plugins/postgres/dependent_views.hpp"

namespace sluice::postgres {

class Replacement;

class PostgresDialect final : public Dialect {
 public:
  explicit PostgresDialect(const Options& options);

  [[nodiscard]] std::string now_ms() const override;
  std::vector<Table> list_tables(Connection& connection, const Relation& schema) const override;
  Table describe_table(Connection& connection, const Relation& relation) const override;
  std::vector<std::string> primary_key(Connection& connection, const Relation& table) const override;
  std::vector<Table> describe_tables(Connection& connection, const std::vector<Relation>& relations,
                                     Detail detail) const override;

  /// Refuses a name that the server would cut short.
  [[nodiscard]] std::string quote(std::string_view exact_name) const override;
  [[nodiscard]] std::string literal(const Column& type, std::string_view value) const override;
  [[nodiscard]] std::string type_for(const Column& foreign) const override;
  [[nodiscard]] std::string condition(const Condition& condition) const override;
  [[nodiscard]] std::string hash_slot(const Column& column, int modulus) const override;
  [[nodiscard]] std::vector<std::string> checksum_aggregates(const std::vector<Column>& columns) const override;
  [[nodiscard]] std::string time_group(const Column& time, std::int64_t step) const override;
  bool scans_whole_table(Connection& connection, const Relation& table, const std::string& exact_column) const override;

  std::vector<Watch> watch(Connection& connection, const std::vector<Relation>& relations,
                           WatchExtras extras) const override;
  SessionFacts describe_session(Connection& connection) const override;
  Published remove_windows(Connection& connection, const Relation& table, const std::string& condition) const override;

  [[nodiscard]] std::string update_matching(const Relation& table, const Relation& stage,
                                            const std::vector<std::string>& exact_columns,
                                            std::string_view condition) const override;
  void alter_column(Connection& connection, const Relation& table, Alteration alteration,
                    const Column& column) const override;
  void create_schema(Connection& connection, const Relation& schema) const override;
  void create_table(Connection& connection, const TableSpec& spec) const override;
  std::int64_t stage(Connection& connection, const TableSpec& spec) const override;
  void create_view(Connection& connection, const Relation& view, const std::string& query) const override;
  void drop(Connection& connection, const std::vector<Relation>& relations, TableKind kind) const override;
  Swap swap(Connection& connection, const Relation& target, const Table& old, const TableSpec& build) const override;
  void configure(Connection& connection, const TableSpec& spec, TableKind kind) const override;
  void run_post_hook(Connection& connection, const Relation& table, const std::string& sql,
                     const std::string& place) const override;
  void recover(Connection& connection, const std::string& invocation_id) const override;

 private:
  [[nodiscard]] std::string schema_oid(const Relation& schema) const;
  /// `definition` follows CREATE TABLE.
  std::int64_t create(Connection& connection, const TableSpec& spec, const std::string& definition, Step step) const;
  void replace_with_view(Connection& connection, const Relation& view, const std::string& query) const;
  std::vector<std::string> replace_existing(Connection& connection, const Relation& target, const Table& old,
                                            const TableSpec& build) const;
  /// Replaces the rows and keeps the table.
  std::vector<std::string> refill(Connection& connection, const Relation& target, const Table& old,
                                  const TableSpec& build, const std::vector<Column>& columns,
                                  const Replacement& replacement) const;

  ProjectModels project_;
};

}  // namespace sluice::postgres
