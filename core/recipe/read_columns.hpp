#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <sluice/sdk/types.hpp>

#include "core/project/model.hpp"

namespace sluice {

/// The form in which a recipe reads each column of its source.
struct ReadColumns {
  /// As the query gives them. They have an `own_type` only if the target is a database of the same kind.
  std::vector<Column> columns;
  /// The names of those that the source casts to text.
  std::set<std::string> cast;
  /// Columns that are read as text until the leading steps have dealt with their irregular values, as they are after.
  std::vector<Column> deferred;
  /// DuckDB cannot tell `id` from `ID`, so the second is read as `ID_1`. This has the source's name for each such one.
  std::map<std::string, std::string> twins;
  bool is_same_kind = false;

  [[nodiscard]] std::string name_in_source(const std::string& name) const;
};

ReadColumns plan_read_columns(const Recipe& recipe, std::vector<Column> source, bool is_same_kind);

/// Whether it is an integer too wide for Arrow, which then travels as its digits.
bool outgrows_arrow(const Column& column);
/// Whether irregular values can pass through the step as text.
bool passes_irregular_values(const RecipeStep& step);

}  // namespace sluice
