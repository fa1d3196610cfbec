#pragma once

#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/ledger/state_names.hpp"
#include "core/ledger/storage.hpp"
#include "core/state/extents.hpp"
#include "core/warehouse/warehouse.hpp"

namespace sluice {

inline StateNames state_names(const Warehouse& warehouse, const Model& model) {
  return StateNames{warehouse.relation_of(model),
                    model.state_schema.empty() ? warehouse.config().state_schema : model.state_schema};
}

inline std::string change_log_key(const Relation& table) {
  return change_log_key(folded_name(table.schema), folded_name(table.name));
}

/// Tells apart the projects and targets that share a ledger.
inline std::string place_of(const Project& project, const Warehouse& warehouse) {
  return formatted("{}\n{}", project.name, folded_name(warehouse.config().schema));
}

/// None if the table is missing or cannot be read.
inline std::vector<Column> columns_of(Session& session, const Relation& relation) {
  return session.describe_tables({relation}, Detail::only_columns).at(0).columns;
}

/// What the warehouse held when the run began. Each schema is listed, and its ledger read, once, so that a thousand
/// models cost a few round trips. Only the entries of the expected models are read. Thread-safe.
class Catalog {
 public:
  /// Expects the selected models, and the ancestors on which their plans depend.
  Catalog(Warehouse& warehouse, const Project& project, const std::vector<std::size_t>& selected);

  /// Without columns. Matched without regard to letter case, so it is a hint: `describe_table` is the authority.
  Table listed(const Relation& relation);
  /// All that is listed beside it.
  std::vector<Table> tables_beside(const Relation& relation);
  /// Describes the tables in a few round trips, if the adapter can, for `described` to use.
  void describe_ahead(const std::vector<Relation>& relations);
  /// Asks once for each detail. For tables that the run has not changed, on any connection.
  Table described(Warehouse& home, const Relation& relation, Detail detail, const CallOptions& call_options);
  /// For when a hook may have changed any table's columns or rows.
  void forget_columns();
  void forget_columns(const Relation& relation);
  /// The time of the quickest listing so far.
  Seconds round_trip();
  /// Has the model's entries read with the next that are needed of its ledger.
  void expect(const Model& model);
  void expect(const StateTables& tables, const std::string& key);
  Entries entries(const StateTables& tables, const std::string& key);
  /// For a catalog that outlives a load: the history that the load has left.
  void note_load(const StateNames& names, const History& history);
  /// The names under which the model has entries. Until a run moves them to the state schema, they are beside the
  /// model.
  StateNames stored_as(const StateNames& names);
  /// These last as long as the catalog. They throw Error if a newer Sluice wrote the entries.
  const History& history(const StateNames& names);
  const RequestLog& requests(const StateTables& tables);
  /// The model's stages and builds, each with the epoch of the claim that made it.
  std::vector<std::pair<Relation, ClaimEpoch>> scratch_tables(const StateNames& names);

  /// The tables that hold rows for `undo`, and of those, the model's.
  std::vector<SavedName> saved_tables(const StateTables& tables);
  std::vector<SavedName> saved_tables(const StateNames& names);
  std::optional<LastOutcome> outcome(const StateNames& names) {
    return newest<LastOutcome>(entries(names.tables(), outcome_key(names.key())));
  }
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
    std::vector<SavedName> saved;
    std::map<std::string, Entries> entries;               ///< Of the keys that have been read.
    std::map<std::string, std::list<History>> histories;  ///< The last is current.
    std::set<std::string> loaded;                         ///< The keys of `note_load`.
    std::optional<RequestLog> requests;
    bool exists = false;
    bool has_ledger = false;
    bool had_ledger = false;  ///< When it was listed.
  };

  struct Description {
    Table table;
    bool has_all_but_columns = false;
    std::chrono::steady_clock::time_point columns_read;
  };

  Schema& schema_of(const Relation& relation);
  const Entries& read(const StateTables& tables, const std::string& key);

  Warehouse& warehouse_;
  std::mutex mutex_;
  std::map<Relation, Schema> schemas_;
  std::map<StateTables, std::set<std::string>> expected_;
  std::map<std::pair<std::string, Relation>, Description> described_;
  std::map<std::pair<std::string, Relation>, std::mutex> describing_;  ///< So that its readers share one statement.
  std::optional<Seconds> round_trip_;
  Extents extents_;
};

}  // namespace sluice
