#include "core/recipe/read_columns.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

/// The first step that works on the column's values, or renames it.
const RecipeStep* first_use(const Recipe& recipe, const std::string& column) {
  const auto found = std::ranges::find_if(recipe.steps, [&](const RecipeStep& step) {
    if (step.kind == RecipeStep::Kind::keep || step.kind == RecipeStep::Kind::drop) return false;
    const bool sees_all = step.kind == RecipeStep::Kind::sql || step.kind == RecipeStep::Kind::deduplicate ||
                          step.kind == RecipeStep::Kind::group;
    return sees_all || has_name(step.columns, column) || mentions(step.sql, column) || mentions(step.sql, "columns");
  });
  return found != recipe.steps.end() ? &*found : nullptr;
}

bool casts(const RecipeStep& step, const std::string& column, const std::vector<std::string>& types) {
  for (std::size_t i = 0; step.kind == RecipeStep::Kind::cast && i < step.columns.size(); ++i) {
    if (equals_ignoring_case(step.columns[i], column)) return has_name(types, step.values[i]);
  }
  return false;
}

bool picks_batches(const Recipe& recipe, const std::string& column) {
  return has_name(recipe.source_key, column) || equals_ignoring_case(recipe.source_time, column);
}

/// A decimal with a type of its own may hold what Arrow's cannot, such as NaN. Text carries that to where it can go.
bool travels_as_text(const Column& column, const Recipe& recipe, bool same_kind) {
  if (column.kind != TypeKind::decimal || column.own_type.empty() || picks_batches(recipe, column.name)) return false;
  const RecipeStep* step = first_use(recipe, column.name);
  if (step == nullptr) return same_kind;
  return casts(*step, column.name, {"varchar", "text", "string", "double", "float", "real"});
}

/// Whether a leading step may rid the column of values that its type cannot carry.
bool may_be_mended(const Column& column, const Recipe& recipe) {
  if (!column.irregular || column.kind == TypeKind::other) return false;
  const bool can_be_cast = !picks_batches(recipe, column.name);
  return std::ranges::any_of(recipe.steps | std::views::take_while(passes_irregular_values), [&](const auto& step) {
    if (step.kind == RecipeStep::Kind::filter)
      return column.kind != TypeKind::text && !has_name(recipe.source_key, column.name);
    return can_be_cast && step.kind == RecipeStep::Kind::cast && has_name(step.columns, column.name);
  });
}

void rename_twins(const Recipe& recipe, ReadColumns& read) {
  std::set<std::string> taken;
  for (const Column& column : read.columns) taken.insert(to_lower(column.name));
  if (taken.size() == read.columns.size()) return;
  const auto is_key = [&](const Column& column) {
    return std::ranges::contains(recipe.source_key, column.name) || recipe.source_time == column.name;
  };
  // A column that picks the batches keeps its name, and otherwise the first does.
  std::set<std::string> kept;
  for (const Column& column : read.columns | std::views::filter(is_key)) kept.insert(to_lower(column.name));
  for (Column& column : read.columns) {
    if (is_key(column) || kept.insert(to_lower(column.name)).second) continue;
    std::string other;
    for (int number = 1; other.empty() || !taken.insert(to_lower(other)).second; ++number)
      other = formatted("{}_{}", column.name, number);
    read.twins[other] = std::exchange(column.name, other);
  }
}

}  // namespace

bool outgrows_arrow(const Column& column) {
  constexpr std::int64_t most_bits = 128;
  return column.irregular && column.kind == TypeKind::integer && column.length > most_bits;
}

bool passes_irregular_values(const RecipeStep& step) {
  using enum RecipeStep::Kind;
  return step.kind == filter || step.kind == cast || step.kind == keep || step.kind == drop;
}

std::string ReadColumns::name_in_source(const std::string& name) const {
  const auto twin = twins.find(name);
  return twin != twins.end() ? twin->second : name;
}

ReadColumns plan_read_columns(const Recipe& recipe, std::vector<Column> source, bool is_same_kind) {
  ReadColumns read{.columns = std::move(source), .is_same_kind = is_same_kind};
  rename_twins(recipe, read);
  for (Column& column : read.columns) {
    const bool is_spelled = travels_as_text(column, recipe, is_same_kind);
    // Another kind of database goes by the family, as in `uuid`, to choose a type of its own.
    (is_same_kind ? column.family : column.own_type).clear();
    if (is_spelled) {
      column = {.name = column.name, .type = column.type, .own_type = column.own_type};
      read.cast.insert(column.name);
    } else if (may_be_mended(column, recipe)) {
      read.deferred.push_back(column);
      column = {.name = column.name, .type = column.type, .kind = TypeKind::text};
      read.cast.insert(column.name);
    } else if (outgrows_arrow(column)) {
      read.cast.insert(column.name);
    } else if (column.kind == TypeKind::other) {
      if (column.irregular) read.cast.insert(column.name);
      if (!is_same_kind)
        column = {.name = column.name, .type = column.type, .kind = TypeKind::text, .family = column.family};
    }
  }
  return read;
}

}  // namespace sluice
