#pragma once

#include <functional>
#include <string>
#include <vector>

#include <sluice/sdk/types.hpp>

#include "core/project/model.hpp"
#include "core/recipe/deferred_types.hpp"
#include "core/recipe/read_columns.hpp"

namespace sluice {

/// A recipe's steps, checked against its source's columns and compiled into one DuckDB query.
class Pipeline {
 public:
  /// Gives the columns of a DuckDB query, after running it far enough to find a bad constant. Throws Error.
  using Describe = std::function<std::vector<Column>(const std::string&)>;
  /// Gives columns as DuckDB would hold them.
  using Localize = std::function<std::vector<Column>(const std::vector<Column>&)>;

  /// Throws ConfigError, naming the step.
  Pipeline(const Model& model, const ReadColumns& read, const Localize& localize, const Describe& describe);

  /// The source's columns that the steps need, in the source's order.
  [[nodiscard]] const std::vector<Column>& reads() const { return reads_; }
  /// With no native type. A column that no step changes keeps the source's length, precision and `own_type`.
  [[nodiscard]] const std::vector<Column>& output() const { return output_; }
  /// The source's columns that become `output`, if the steps only pick and rename. Then no row need stop in DuckDB.
  [[nodiscard]] const std::vector<std::string>& passes_through() const { return passes_through_; }

  /// The steps over `rows`, a DuckDB query that has the columns of `reads`.
  [[nodiscard]] std::string sql(const std::string& rows) const;

 private:
  /// Fills `queries_`, and returns the columns before each step and after the last.
  std::vector<std::vector<Column>> compile(const std::string& model, const Recipe& recipe, DeferredTypes deferred,
                                           const Describe& describe);

  std::vector<Column> local_;
  std::vector<std::string> queries_;
  std::vector<Column> reads_;
  std::vector<Column> output_;
  std::vector<std::string> passes_through_;
};

}  // namespace sluice
