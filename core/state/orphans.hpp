#pragma once

#include "core/state/catalog.hpp"

namespace sluice {

/// A table or view that this project and target built, and that no model has any more.
struct Orphan {
  Model model;  ///< Stands for the one that it had.
  TableKind kind = TableKind::table;
  std::optional<LastOutcome> outcome;
};

/// A model that only names a table beside this one's.
Model stand_in_for(const Model& neighbour, const std::string& table, TableKind kind = TableKind::table);

/// Looks in the schemas of these models, or with none, in the connection's own.
std::vector<Orphan> find_orphans(const Project& project, const Warehouse& warehouse, Catalog& catalog,
                                 const std::vector<std::size_t>& neighbours, TableKind kind);

/// Looks in the connection's schema and in each model's.
std::vector<Orphan> find_all_orphans(const Project& project, const Warehouse& warehouse, Catalog& catalog,
                                     TableKind kind);

/// A digest of what an edit seldom changes of a model: its kind, its keys and what it reads.
std::string likeness_of(const Project& project, const Model& model);
/// As in LastOutcome.
std::string shaping_keys_of(const Project& project, const Model& model);

}  // namespace sluice
