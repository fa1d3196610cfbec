#pragma once

// As much of a query's syntax as shows what its rows depend on. Names are in lower case, without their quotes.

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace sluice::sql {

struct Query;

struct Expression {
  enum class Kind {
    literal,      ///< `name` is its text, with any quotes.
    column,       ///< Of the table `qualifier`, if that is set.
    star,         ///< The same. Its arguments name the columns that it leaves out or replaces.
    call,         ///< Of the function `name`, with its schema if it has one.
    cast,         ///< To the type `name`. `qualifier` is set if it has a size, is an array, or may give NULL.
    window,       ///< The first argument is the call, and the second its `window_keys`.
    window_keys,  ///< The first `key_count` arguments are those of PARTITION BY. `name` is the window that it extends.
    all_of,       ///< AND.
    equals,       ///< Has two arguments.
    subquery,
    other,  ///< Any other way of combining the arguments.
  };

  Kind kind = Kind::other;
  std::string name;
  std::string qualifier;
  std::vector<Expression> arguments;
  std::size_t key_count = 0;
  std::shared_ptr<const Query> query;
  int line = 0;  ///< Of a window.

  /// Whether it may stand for several columns of unknown names, as (row).* does, and UNNEST of a struct.
  [[nodiscard]] bool expands() const { return kind == Kind::other && (name == "*" || name == "unnest"); }
};

struct Named {
  std::string name;
  Expression value;
};

enum class Join { inner, left, right, full };

/// One item of a FROM: a table's name, a query, or else a function.
struct From {
  std::vector<std::string> name;
  std::vector<std::string> spelling;  ///< Of the name, as in a Relation. A part that is left out is empty.
  std::shared_ptr<const Query> query;
  std::string alias;
  std::vector<std::string> column_aliases;
  Join join = Join::inner;  ///< With the items before it.
  std::optional<Expression> on;
  std::vector<std::string> using_columns;
  std::vector<Expression> others;  ///< The function, and the expressions of any clause that follows.
  std::string mixes;               ///< A clause that compares all of its rows, such as SAMPLE.
  std::string unclear;             ///< One whose effect is not followed, such as PIVOT.
  bool only_filters = false;       ///< A semi join or an anti join, which gives none of its columns.
  int line = 0;
};

struct Select {
  std::vector<Named> items;
  bool is_distinct = false;
  std::vector<Expression> distinct_on;
  std::vector<From> from;
  std::optional<Expression> where;
  bool is_grouped = false;
  bool groups_by_all = false;
  std::vector<Expression> group_by;  ///< Without those in ROLLUP, CUBE or GROUPING SETS, which some groups ignore.
  bool has_subtotals = false;        ///< It has one of those.
  int line = 0;                      ///< Of GROUP BY, or else of its start.
  std::vector<Named> windows;
  std::vector<Expression> others;  ///< Of HAVING, QUALIFY and the like.
};

struct With {
  std::string spelling;
  std::string name;
  std::vector<std::string> column_aliases;
  std::shared_ptr<const Query> query;
};

/// A select, or else the branches of a set operation.
struct Query {
  std::vector<With> with;
  bool is_recursive = false;
  std::optional<Select> select;
  std::vector<Query> branches;
  bool removes_duplicates = false;
  bool matches_by_name = false;
  std::vector<Expression> others;  ///< Of ORDER BY and LIMIT.
  std::string mixes;               ///< As in From.
  std::string unclear;
  int line = 0;  ///< Of the clause that mixes.
};

/// GCC 14 lacks `append_range`.
void append(auto& all, const auto& more) {
  for (const auto& each : more) all.insert(all.end(), each);
}

}  // namespace sluice::sql
