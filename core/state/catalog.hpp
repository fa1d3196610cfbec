#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/ledger/state_names.hpp"
#include "core/state/extents.hpp"
#include "core/warehouse/warehouse.hpp"

namespace sluice {

inline StateNames state_names(const Warehouse& warehouse, const Model& model) {
  return StateNames{warehouse.relation_of(model), warehouse.config().state_schema};
}

/// None if the table is missing or cannot be read.
inline std::vector<Column> columns_of(Session& session, const Relation& relation) {
  return session.describe_tables({relation}, Detail::only_columns).at(0).columns;
}

/// What the warehouse held when the run began. Each schema is listed, and its ledger read, once, so that a thousand
/// models cost a few round trips. Thread-safe.
class Catalog {
 public:
  explicit Catalog(Warehouse& warehouse) : warehouse_{warehouse} {}

  /// Without columns. Matched without regard to letter case, so it is a hint: `describe_table` is the authority.
  Table listed(const Relation& relation);
  /// Describes the tables in a few round trips, if the adapter can, for `described` to use.
  void describe_ahead(const std::vector<Relation>& relations);
  /// Asks once for each detail. For tables that the run has not changed, on any connection.
  Table described(Warehouse& home, const Relation& relation, Detail detail, const CallOptions& call_options);
  /// For when a hook may have changed any table's columns or rows.
  void forget_columns();
  void forget_columns(const Relation& relation);
  /// The time of the quickest listing so far.
  Seconds round_trip();
  /// The entries under one key, which last as long as the catalog.
  std::span<const LedgerEntry> entries(const StateTables& tables, std::string_view key);
  /// The model's stages and builds, each with the grant under which it was made.
  std::vector<std::pair<Relation, Grant>> scratch_tables(const StateNames& names);

  /// The tables that StateTables::private_flags has named.
  std::vector<Relation> private_flags(const StateTables& tables);

  Extents& extents() { return extents_; }

  /// These create what was missing.
  void prepare_schema(const Relation& relation, const CallOptions& call_options);
  void prepare_ledger(const StateTables& tables, const CallOptions& call_options);

 private:
  struct Schema {
    std::map<std::string, Table> tables;  ///< By folded name.
    std::vector<std::string> scratch;
    std::optional<std::vector<LedgerEntry>> ledger;  ///< In order of model.
    bool exists = false;
    bool has_ledger = false;
  };

  struct Description {
    Table table;
    bool has_all_but_columns = false;
    std::chrono::steady_clock::time_point columns_read;
  };

  Schema& schema_of(const Relation& relation);

  Warehouse& warehouse_;
  std::mutex mutex_;
  std::map<Relation, Schema> schemas_;
  std::map<std::pair<std::string, Relation>, Description> described_;
  std::optional<Seconds> round_trip_;
  Extents extents_;
};

}  // namespace sluice
