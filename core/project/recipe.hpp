#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/config_error.hpp"

namespace sluice {

struct RecipeStep {
  enum class Kind {
    filter,
    keep,
    drop,
    rename,
    formula,
    cast,
    fill_empty,
    trim,
    upper,
    lower,
    replace,
    split,
    parse_date,
    deduplicate,
    group,
    sql,
  };

  Kind kind = Kind::filter;
  /// The columns that it works on, or groups by. None, for `deduplicate`, means all.
  std::vector<std::string> columns;
  /// For each of `columns`, its new name, type or filler. For `group`, the expression for each of `into`.
  std::vector<std::string> values;
  std::vector<std::string> into;
  std::string sql;      ///< An expression, a query, or the order in which duplicates are preferred.
  std::string pattern;  ///< What to find, split on, or parse with.
  std::string replacement;
  bool regex = false;
  bool per_partition = false;  ///< The author of a `sql` step says that it needs no other partition's rows.

  int number = 0;  ///< From 1.
  Location where;

  /// "step 3 (trim)"
  [[nodiscard]] std::string title() const;
  /// The columns whose values it sets.
  [[nodiscard]] const std::vector<std::string>& written() const;
};

std::string_view to_string(RecipeStep::Kind kind);

/// How far a recipe keeps its source's partitions apart.
enum class RecipeScope {
  partition,    ///< Each partition is prepared, and replaced, by itself.
  key_changed,  ///< Each is prepared by itself, but the output does not show which: it is replaced as a whole.
  all_rows,     ///< The steps run once, and the output is replaced as a whole.
};

struct Recipe {
  std::vector<RecipeStep> steps;
  std::vector<std::string> source_key;  ///< The columns by which the source is read. None means one query.
  std::string source_time;              ///< If it is batched, the source's column that becomes its event_time.
  std::string memory_limit = "1GB";
  RecipeScope scope = RecipeScope::partition;
  std::string scope_reason;  ///< Names the step that decided.

  /// Whether what becomes of a row depends on no other.
  [[nodiscard]] bool works_row_by_row() const;
  /// Whether it gives the same rows if it runs once over several partitions.
  [[nodiscard]] bool may_join_partitions() const;
};

/// Sets the recipe's scope. Returns the output's partition key, which is empty unless the scope is `partition`.
std::vector<std::string> trace_partition_key(Recipe& recipe);

/// What the output calls the source's primary key. Empty unless the steps keep it unique and unchanged.
std::vector<std::string> trace_primary_key(const Recipe& recipe, std::vector<std::string> key);

/// What the source calls a column of the output, if the steps only rename it.
std::string name_in_source(const Recipe& recipe, std::string name);
/// What the output calls `source_time`. Throws ConfigError if a step changes it, or needs rows of other windows.
std::string trace_event_time(const Recipe& recipe);

/// Whether SQL text has the name as a word or a quoted name, in any letter case. Strings and comments count too.
bool mentions(std::string_view sql, std::string_view name);
bool has_name(const std::vector<std::string>& names, std::string_view name);

}  // namespace sluice
