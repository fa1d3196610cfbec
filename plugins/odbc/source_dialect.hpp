#pragma once

#include <sluice/sdk/dialect.hpp>

#include "plugins/odbc/dialect_file.hpp"

namespace sluice::generic {

/// What a database says of itself through its driver.
struct SourceTraits {
  std::string name_quote;  ///< Empty if names cannot be quoted.
  Folding folding = Folding::none;
  bool backslash_escapes = false;
  bool wide_calls = true;
  std::string server;  ///< In lower case.
};

/// Enough to read a database of which nothing is known: SQL-92, and ODBC's escapes for dates and times.
class SourceDialect final : public Dialect {
 public:
  /// Ends a query of which only the first row is wanted. The connection takes it off, as no row limit is portable.
  static constexpr std::string_view first_row_mark = " /* first row */";

  explicit SourceDialect(SourceTraits traits) : traits_{std::move(traits)} {}

  [[nodiscard]] std::string now_ms() const override;
  std::vector<Table> list_tables(Connection& connection, const Relation& schema) const override;
  Table describe_table(Connection& connection, const Relation& relation) const override;

  [[nodiscard]] std::string fold(std::string_view plain_name) const override;
  [[nodiscard]] std::string quote(std::string_view exact_name) const override;
  [[nodiscard]] std::string text_literal(std::string_view text) const override;
  [[nodiscard]] std::string literal(const Column& type, std::string_view value) const override;
  [[nodiscard]] std::string condition(const Condition& condition) const override;
  [[nodiscard]] std::string select(const Select& select) const override;

 private:
  SourceTraits traits_;
};

/// Some drivers give the declared size, which their database does not enforce. So sizes are the widest of their kind.
Column source_column(const odbc::Described& described);

}  // namespace sluice::generic
