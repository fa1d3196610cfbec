#pragma once

#include <sluice/sdk/dialect.hpp>

namespace sluice::teradata {

/// In Unicode characters.
inline constexpr std::int64_t longest_varchar = 32'000;

/// dialect.cpp spells values and queries, and tables.cpp makes and replaces tables.
class TeradataDialect final : public Dialect {
 public:
  explicit TeradataDialect(const Options& options);

  [[nodiscard]] std::string now_ms() const override;
  [[nodiscard]] std::string fold(std::string_view plain_name) const override;
  [[nodiscard]] std::string relation(const Relation& relation) const override;
  [[nodiscard]] std::string literal(const Column& type, std::string_view value) const override;
  [[nodiscard]] std::string type_for(const Column& foreign) const override;
  [[nodiscard]] std::string condition(const Condition& condition) const override;
  [[nodiscard]] std::string hash_slot(const Column& column, int modulus) const override;
  [[nodiscard]] std::vector<std::string> checksum_aggregates(const std::vector<Column>& columns) const override;
  [[nodiscard]] std::string time_group(const Column& time, std::int64_t step) const override;
  std::vector<Watch> watch(Connection& connection, const std::vector<Relation>& relations,
                           WatchExtras extras) const override;
  SessionFacts describe_session(Connection& connection) const override;
  [[nodiscard]] std::string select(const Select& select) const override;
  [[nodiscard]] std::string select_row(std::string_view expressions) const override;
  [[nodiscard]] std::string insert_rows(const Relation& table, const std::vector<std::string>& exact_columns,
                                        const std::vector<std::vector<std::string>>& rows) const override;
  [[nodiscard]] std::string update_matching(const Relation& table, const Relation& stage,
                                            const std::vector<std::string>& exact_columns,
                                            std::string_view condition) const override;
  [[nodiscard]] std::string alter_table(const Relation& table, Alteration alteration,
                                        const Column& column) const override;

  std::vector<Table> list_tables(Connection& connection, const Relation& schema) const override;
  Table describe_table(Connection& connection, const Relation& relation) const override;
  std::vector<std::string> primary_key(Connection& connection, const Relation& table) const override;
  void create_schema(Connection& connection, const Relation& schema) const override;
  void create_table(Connection& connection, const TableSpec& spec) const override;
  std::int64_t stage(Connection& connection, const TableSpec& spec) const override;
  void create_view(Connection& connection, const Relation& view, const std::string& query) const override;
  void drop(Connection& connection, const std::vector<Relation>& relations, TableKind kind) const override;
  Swap swap(Connection& connection, const Relation& target, const Table& old, const TableSpec& build) const override;
  void alter_column(Connection& connection, const Relation& table, Alteration alteration,
                    const Column& column) const override;
  void configure(Connection& connection, const TableSpec& spec, TableKind kind) const override;
  void run_post_hook(Connection& connection, const Relation& table, const std::string& sql,
                     const std::string& place) const override;

 private:
  [[nodiscard]] std::string comparable(const Column& column) const;
  [[nodiscard]] std::string primary_index(const TableSpec& spec) const;
  [[nodiscard]] std::string table_definition(const TableSpec& spec) const;
  Swap swap_rows(Connection& connection, const Relation& target, const Table& old, const TableSpec& build) const;

  std::int64_t perm_bytes_;
  std::int64_t text_length_;
};

/// SELECT `columns` FROM the query, then `clauses`. A WITH at the query's start stays at the start.
std::string select_from(std::string_view query, std::string_view columns, std::string_view clauses);

}  // namespace sluice::teradata
