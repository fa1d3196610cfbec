#pragma once

// Trying an edit on another target: which models it touches, and how their tables then differ from production's.

#include "core/state/catalog.hpp"
#include "core/verify/details.hpp"
#include "core/write/job_result.hpp"

namespace sluice {

/// Whether production last built the model otherwise, or has not. `production` is the model as `models_on` gives it.
bool is_modified(const Project& project, const Warehouse& warehouse, Catalog& catalog, const Model& production);

/// Lets the model follow its edits by itself, if its table has only ever held trials. A table that was built otherwise
/// keeps its guards, as when the two connections are mistaken for each other.
void follow_edits(const Warehouse& warehouse, Catalog& catalog, Model& model);

struct TableDiff {
  const Model* model = nullptr;
  bool is_new = false;  ///< Production has no such table.
  std::vector<Column> added_columns;
  std::vector<Column> removed_columns;
  std::vector<std::pair<Column, Column>> retyped_columns;  ///< Production's, and the trial's.
  std::optional<IntervalSet> windows;                      ///< Set if only these were compared.
  std::string note;
  Details details;
  std::optional<Failure> failure;

  [[nodiscard]] bool differs() const;
};

TableDiff diff_table(const Project& project, Warehouse& warehouse, Catalog& catalog,
                     const std::vector<Model>& production, std::size_t index);

}  // namespace sluice
