#pragma once

#include <functional>
#include <string>
#include <vector>

#include <sluice/sdk/types.hpp>

#include "core/project/recipe.hpp"

namespace sluice {

/// The columns that are still text, so that a `filter` or a `cast` can deal with values such as a zero date. Each
/// method gives a DuckDB query over `input`.
class DeferredTypes {
 public:
  /// `columns` have the types that DuckDB is to give them.
  explicit DeferredTypes(std::vector<Column> columns) : columns_{std::move(columns)} {}

  /// Converts the columns that the step needs in their own types, and fails on an irregular value. With no step, all
  /// that are left. Empty if there are none.
  std::string convert_for(const RecipeStep* step, const std::vector<Column>& input);
  /// Ways to run a filter that mentions some of the columns, best first. Not every filter makes sense in each.
  [[nodiscard]] std::vector<std::string> filters(const RecipeStep& step) const;

 private:
  std::vector<Column> columns_;
};

}  // namespace sluice
