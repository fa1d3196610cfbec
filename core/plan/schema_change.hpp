#pragma once

#include <string>
#include <vector>

#include "core/project/model.hpp"

namespace sluice {

/// Whether every value of `source`'s type is a value of `target`'s.
bool fits(const Column& source, const Column& target);

/// Whether the table takes the model's rows as it is. Columns are matched without regard to order or letter case.
bool same_columns(const std::vector<Column>& model, const std::vector<Column>& table);

/// A table's columns, without those that Sluice adds to a history.
std::vector<Column> own_columns(const Model& model, std::vector<Column> stored);
/// Those two, for a history of rows with these columns. None for another model.
std::vector<Column> validity_columns(const Model& model, const std::vector<Column>& columns);

struct SchemaChange {
  struct Step {
    Alteration alteration;
    Column column;
  };

  std::vector<Step> steps;
  /// What is done, and what is left out, for the user to see.
  std::vector<std::string> notes;
};

/// What `on_schema_change` makes of the differences between a model's columns and its table's. A type only ever
/// widens. Throws Error if the policy, or the types, rule out a load.
SchemaChange plan_schema_change(OnSchemaChange policy, const std::vector<Column>& model,
                                const std::vector<Column>& table);

}  // namespace sluice
