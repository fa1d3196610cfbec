#include "core/recipe/pipeline.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/text.hpp>

#include "core/plan/columns.hpp"
#include "core/recipe/step_sql.hpp"

namespace sluice {
namespace {

using Kind = RecipeStep::Kind;
/// In lower case, as DuckDB ignores it.
using Names = std::set<std::string>;

Names names_of(const std::vector<Column>& columns) {
  Names names;
  for (const Column& column : columns) names.insert(to_lower(column.name));
  return names;
}

std::string null_as(const Column& column) {
  return formatted("CAST(NULL AS {}) AS {}", column.type, quoted_name(column.name));
}

std::string over(const std::string& input, const std::string& query) {
  return formatted("WITH input AS (\n{}\n) SELECT * FROM (\n{}\n)", input, query);
}

/// The name that a column had before the step.
std::string name_before(const RecipeStep& step, const std::string& name) {
  for (std::size_t i = 0; step.kind == Kind::rename && i < step.values.size(); ++i) {
    if (equals_ignoring_case(step.values[i], name)) return to_lower(step.columns[i]);
  }
  return to_lower(name);
}

/// Whether the step may use columns that it does not name.
bool sees_every_column(const RecipeStep& step, const std::string& expressions) {
  if (step.kind == Kind::sql || (step.kind == Kind::deduplicate && step.columns.empty())) return true;
  return mentions(expressions, "columns") || mentions(expressions, "input") || expressions.contains('#');
}

/// Which columns the step needs, given those that are needed after it. When in doubt a column is needed.
Names needed_before(const RecipeStep& step, const Names& after, const Names& available) {
  const std::string expressions = step.sql + ' ' + (step.kind == Kind::group ? join(step.values, " ") : "");
  if (sees_every_column(step, expressions)) return available;
  Names needed;
  for (const std::string& name : after) {
    if (!has_name(step.into, name)) needed.insert(name_before(step, name));
  }
  const bool compares = step.kind == Kind::deduplicate || step.kind == Kind::group;
  if (compares || std::ranges::any_of(step.into, [&](const auto& name) { return after.contains(to_lower(name)); })) {
    for (const std::string& name : step.columns) needed.insert(to_lower(name));
  }
  for (const std::string& name : available) {
    if (mentions(expressions, name)) needed.insert(name);
  }
  return needed;
}

/// The source's column whose values reach the output unchanged under this name; null if there is none.
const Column* origin_of(std::string name, const Recipe& recipe, const std::vector<Column>& source) {
  for (const RecipeStep& step : recipe.steps | std::views::reverse) {
    if (step.kind == Kind::sql || has_name(step.written(), name)) return nullptr;
    name = name_before(step, name);
  }
  return find_column(source, name);
}

bool only_picks(const RecipeStep& step) {
  return step.kind == Kind::keep || step.kind == Kind::drop || step.kind == Kind::rename;
}

/// A step's own list of columns can name a twin exactly. SQL cannot, as DuckDB ignores letter case.
Recipe with_twins_renamed(Recipe recipe, const std::string& model, std::map<std::string, std::string> twins) {
  for (RecipeStep& step : recipe.steps) {
    std::erase_if(twins, [&](const auto& twin) {
      const auto& [local, name] = twin;
      if (mentions(step.sql, name) && !mentions(step.sql, local)) {
        throw ConfigError{step.where,
                          formatted("{}, {}: two columns are called `{}`, letter case aside, and SQL cannot "
                                    "tell them apart; rename `{}` in an earlier step",
                                    model, step.title(), name, name)};
      }
      const bool is_named = std::ranges::contains(step.columns, name);
      std::ranges::replace(step.columns, name, local);
      std::ranges::replace(step.into, name, local);
      return step.kind == Kind::keep ? !is_named : is_named && (step.kind == Kind::rename || step.kind == Kind::drop);
    });
  }
  return recipe;
}

}  // namespace

std::vector<std::vector<Column>> Pipeline::compile(const std::string& model, const Recipe& recipe,
                                                   DeferredTypes deferred, const Describe& describe) {
  std::vector<std::vector<Column>> columns{local_};
  const auto add = [&](const std::string& query) {
    std::vector<Column> after = describe(over("SELECT " + join(columns.back(), ", ", null_as), query));
    queries_.push_back(query);
    return after;
  };
  const auto convert_for = [&](const RecipeStep* step) {
    if (const std::string query = deferred.convert_for(step, columns.back()); !query.empty())
      columns.back() = add(query);
  };
  const auto add_first_that_runs = [&](const std::vector<std::string>& queries) {
    for (std::size_t i = 0;; ++i) {
      try {
        return add(queries[i]);
      } catch (const Error& error) {
        if (error.kind == ErrorKind::cancelled || i + 1 == queries.size()) throw;
      }
    }
  };
  for (const RecipeStep& step : recipe.steps) {
    const auto refuse = [&](std::string_view why) {
      throw ConfigError{step.where, formatted("{}, {}: {}", model, step.title(), why.substr(0, why.find("\n\n")))};
    };
    try {
      convert_for(&step);
      std::vector<std::string> ways = step.kind == Kind::filter ? deferred.filters(step) : std::vector<std::string>{};
      if (ways.empty()) ways = {step_sql(step, columns.back())};
      columns.push_back(add_first_that_runs(ways));
    } catch (const std::invalid_argument& error) {
      refuse(error.what());
    } catch (const Error& error) {
      if (error.kind == ErrorKind::cancelled) throw;
      refuse(error.what());
    }
  }
  convert_for(nullptr);
  for (const Column& column : columns.back()) {
    if (outgrows_arrow(column))
      queries_.push_back(
          formatted("SELECT * REPLACE (CAST({0} AS VARCHAR) AS {0}) FROM input", quoted_name(column.name)));
  }
  return columns;
}

Pipeline::Pipeline(const Model& model, const ReadColumns& read, const Localize& localize, const Describe& describe)
    : local_{localize(read.columns)} {
  const std::vector<Column>& source = read.columns;
  const Recipe recipe = with_twins_renamed(*model.recipe, model.name, read.twins);
  const std::vector<std::vector<Column>> columns = compile(
      model.name, recipe, DeferredTypes{read.deferred.empty() ? read.deferred : localize(read.deferred)}, describe);

  Names needed = names_of(columns.back());
  for (std::size_t i = recipe.steps.size(); i-- > 0;)
    needed = needed_before(recipe.steps[i], needed, names_of(columns[i]));
  for (const Column& column : source) {
    if (needed.contains(to_lower(column.name)) || has_name(recipe.source_key, column.name)) reads_.push_back(column);
  }
  if (reads_.empty()) reads_ = {source.front()};  // Rows are still counted.

  for (const Column& column : columns.back()) {
    const Column* origin = origin_of(column.name, recipe, source);
    const Column* typed = origin != nullptr ? find_column(read.deferred, origin->name) : nullptr;
    output_.push_back(origin == nullptr ? as_foreign({column}).front() : *(typed != nullptr ? typed : origin));
    output_.back().name = read.is_same_kind ? read.name_in_source(column.name) : column.name;
    if (std::ranges::all_of(recipe.steps, only_picks) && origin != nullptr) passes_through_.push_back(origin->name);
  }
  output_ = as_foreign(std::move(output_), true);
}

std::string Pipeline::sql(const std::string& rows) const {
  const Names read = names_of(reads_);
  const auto value_of = [&](const Column& column) {
    return read.contains(to_lower(column.name)) ? quoted_name(column.name) : null_as(column);
  };
  return std::ranges::fold_left(queries_, formatted("SELECT {} FROM ({})", join(local_, ", ", value_of), rows), over);
}

}  // namespace sluice
