#pragma once

#include <sluice/sdk/dialect.hpp>

#include "plugins/odbc/dialect_file.hpp"

namespace sluice::generic {

/// The dialect that a file states. The driver describes its tables and its queries alike.
class FileDialect : public Dialect {
 public:
  explicit FileDialect(DialectFile file) : file_{std::move(file)} {}

  [[nodiscard]] std::string now_ms() const override { return sql("now_ms"); }
  std::vector<Table> list_tables(Connection& connection, const Relation& schema) const override;
  Table describe_table(Connection& connection, const Relation& relation) const override;
  std::vector<Table> describe_tables(Connection& connection, const std::vector<Relation>& relations,
                                     Detail detail) const override;

  [[nodiscard]] std::string fold(std::string_view plain_name) const override;
  [[nodiscard]] std::string quote(std::string_view exact_name) const override;
  [[nodiscard]] std::string text_literal(std::string_view text) const override;
  [[nodiscard]] std::string literal(const Column& type, std::string_view value) const override;
  [[nodiscard]] std::string type_for(const Column& foreign) const override;
  [[nodiscard]] std::string cast(std::string_view expression, const Column& type) const override;
  [[nodiscard]] std::string condition(const Condition& condition) const override;
  [[nodiscard]] std::string hash_slot(const Column& column, int modulus) const override;
  [[nodiscard]] std::string select(const Select& select) const override;
  [[nodiscard]] std::string select_row(std::string_view expressions) const override;
  [[nodiscard]] std::vector<std::string> checksum_aggregates(const std::vector<Column>& columns) const override;
  [[nodiscard]] std::string time_group(const Column& time, std::int64_t step) const override;
  [[nodiscard]] std::string delete_matching(const Relation& table, const Relation& stage,
                                            std::string_view condition) const override;
  [[nodiscard]] std::string update_matching(const Relation& table, const Relation& stage,
                                            const std::vector<std::string>& exact_columns,
                                            std::string_view condition) const override;
  [[nodiscard]] std::string alter_table(const Relation& table, Alteration alteration,
                                        const Column& column) const override;

  void create_schema(Connection& connection, const Relation& schema) const override;
  void create_table(Connection& connection, const TableSpec& spec) const override;
  std::int64_t stage(Connection& connection, const TableSpec& spec) const override;
  void create_view(Connection& connection, const Relation& view, const std::string& query) const override;
  void drop(Connection& connection, const std::vector<Relation>& relations, TableKind kind) const override;
  Swap swap(Connection& connection, const Relation& target, const Table& old, const TableSpec& build) const override;
  void recover(Connection& connection, const std::string& invocation_id) const override;

  /// What tells `recover` that a session is this run's. Empty if the file has no such statement.
  [[nodiscard]] std::string mark_session(const std::string& invocation_id) const;
  [[nodiscard]] virtual Column column_of(const odbc::Described& described) const;
  [[nodiscard]] ErrorKind classify(const odbc::Diagnostic& diagnostic) const;
  [[nodiscard]] const DialectFile& file() const { return file_; }

 private:
  /// Empty if the file lacks the key.
  [[nodiscard]] std::string sql(std::string_view key, const std::vector<Option>& values = {}) const;
  void index_event_time(Connection& connection, const TableSpec& spec) const;

  DialectFile file_;
};

std::string fold_name(Folding folding, std::string_view plain_name);

}  // namespace sluice::generic
