#pragma once

#include <sluice/sdk/dialect.hpp>

namespace sluice {

/// Stores ledger entries as rows. Later formats may add columns, but must keep these.
class LedgerTable {
 public:
  LedgerTable(Connection& connection, const Dialect& dialect, Relation table)
      : connection_{connection}, dialect_{dialect}, relation_{std::move(table)} {}

  void create();
  std::vector<LedgerEntry> read(const std::vector<std::string>& models);
  /// Writes in the open transaction. The entries replace the older ones of `compact_models`.
  void record(const std::vector<LedgerEntry>& entries, const std::vector<std::string>& compact_models);
  /// What a commit recorded, once it has happened, in any order.
  std::vector<LedgerEntry> recorded_by(const Commit& commit);

 private:
  std::vector<LedgerEntry> read_where(const std::string& predicate);
  [[nodiscard]] std::vector<std::string> exact_columns() const;

  Connection& connection_;
  const Dialect& dialect_;
  Relation relation_;
};

}  // namespace sluice
