#include "core/project/recipe.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

using Kind = RecipeStep::Kind;

constexpr auto kind_names = std::to_array<std::string_view>({"filter", "keep", "drop", "rename", "formula", "cast",
                                                             "fill_empty", "trim", "upper", "lower", "replace", "split",
                                                             "parse_date", "deduplicate", "group", "sql"});

bool has_all(const std::vector<std::string>& names, const std::vector<std::string>& wanted) {
  return std::ranges::all_of(wanted, [&](const std::string& name) { return has_name(names, name); });
}

bool has_any(const std::vector<std::string>& names, const std::vector<std::string>& wanted) {
  return std::ranges::any_of(wanted, [&](const std::string& name) { return has_name(names, name); });
}

/// Whether the step is a query of its input, or has one within an expression.
bool has_query(const RecipeStep& step) {
  return step.kind == Kind::sql || mentions(step.sql, "input") ||
         (step.kind == Kind::group && mentions(join(step.values, " "), "input"));
}

/// Why rows from different partitions could meet in the step; empty if they cannot. `key` is empty once it is lost.
std::string why_all_rows(const RecipeStep& step, const std::vector<std::string>& key) {
  switch (step.kind) {
    case Kind::filter:
    case Kind::formula: return mentions(step.sql, "over") ? "has a window function" : "";
    case Kind::sql: return step.per_partition ? "" : "is free SQL without per_partition = true";
    case Kind::deduplicate:
      if (!key.empty() && step.columns.empty()) return "";
      [[fallthrough]];
    case Kind::group:
      if (std::ranges::any_of(step.values, [](const std::string& sql) { return mentions(sql, "over"); })) {
        return "has a window function";
      }
      return !key.empty() && has_all(step.columns, key) ? "" : "compares rows across partitions";
    default: return "";
  }
}

/// What the key's columns are called after the step; nothing if they no longer hold the source's values.
std::vector<std::string> key_after(const RecipeStep& step, std::vector<std::string> key) {
  const bool lost = step.kind == Kind::sql || has_any(step.written(), key) ||
                    (step.kind == Kind::drop && has_any(step.columns, key)) ||
                    (step.kind == Kind::keep && !has_all(step.columns, key));
  if (lost) return {};
  if (step.kind != Kind::rename) return key;
  for (std::string& name : key) {
    const auto old =
        std::ranges::find_if(step.columns, [&](const auto& each) { return equals_ignoring_case(each, name); });
    if (old != step.columns.end()) name = step.values[static_cast<std::size_t>(old - step.columns.begin())];
  }
  return key;
}

}  // namespace

std::string_view to_string(Kind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

std::string RecipeStep::title() const { return formatted("step {} ({})", number, to_string(kind)); }

const std::vector<std::string>& RecipeStep::written() const {
  switch (kind) {
    case Kind::cast:
    case Kind::fill_empty:
    case Kind::trim:
    case Kind::upper:
    case Kind::lower:
    case Kind::replace: return columns;
    default: return into;
  }
}

std::vector<std::string> trace_partition_key(Recipe& recipe) {
  if (recipe.source_key.empty()) {
    recipe.scope = recipe.works_row_by_row() ? RecipeScope::key_changed : RecipeScope::all_rows;
    recipe.scope_reason = "the source has no partition_key, so the whole of it is copied";
    return {};
  }
  recipe.scope_reason = "every step works within a partition, so the recipe runs once for each";
  std::vector<std::string> key = recipe.source_key;
  for (const RecipeStep& step : recipe.steps) {
    if (const std::string why = why_all_rows(step, key); !why.empty()) {
      recipe.scope = RecipeScope::all_rows;
      recipe.scope_reason = formatted("{} {}, so the recipe runs once over all rows", step.title(), why);
      return {};
    }
    if (key.empty()) continue;
    key = key_after(step, std::move(key));
    if (!key.empty()) continue;
    recipe.scope = RecipeScope::key_changed;
    recipe.scope_reason =
        formatted("the recipe runs once for each partition, but {} may change the partition key", step.title());
  }
  return key;
}

std::vector<std::string> trace_primary_key(const Recipe& recipe, std::vector<std::string> key) {
  for (const RecipeStep& step : recipe.steps) {
    if (key.empty() || has_query(step) || step.kind == Kind::group) return {};
    key = key_after(step, std::move(key));
  }
  return key;
}

bool Recipe::works_row_by_row() const {
  return std::ranges::none_of(
      steps, [](const RecipeStep& step) { return has_query(step) || !why_all_rows(step, {}).empty(); });
}

bool Recipe::may_join_partitions() const {
  return scope == RecipeScope::all_rows || std::ranges::none_of(steps, has_query);
}

std::string name_in_source(const Recipe& recipe, std::string name) {
  for (const RecipeStep& step : recipe.steps | std::views::reverse) {
    const auto renamed =
        std::ranges::find_if(step.values, [&](const auto& each) { return equals_ignoring_case(each, name); });
    if (step.kind == Kind::rename && renamed != step.values.end())
      name = step.columns[static_cast<std::size_t>(renamed - step.values.begin())];
  }
  return name;
}

std::string trace_event_time(const Recipe& recipe) {
  std::vector<std::string> time{recipe.source_time};
  for (const RecipeStep& step : recipe.steps) {
    const bool needs_other_windows = has_query(step) || !why_all_rows(step, time).empty();
    time = key_after(step, std::move(time));
    if (!needs_other_windows && !time.empty()) continue;
    throw ConfigError{step.where, formatted("{} {}, so the recipe cannot be copied in windows; move the step to a "
                                            "model that reads the copy, or remove batch_size",
                                            step.title(),
                                            needs_other_windows ? "needs rows of other times"
                                                                : "may change or drop " + recipe.source_time)};
  }
  return time.front();
}

bool mentions(std::string_view sql, std::string_view name) {
  const std::string text = to_lower(sql);
  const std::string word = to_lower(replace_all(name, "\"", "\"\""));
  const auto continues_word = [&](std::size_t at) {
    return at < text.size() && is_plain_identifier(std::string{'_', text[at]});
  };
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    if ((at == 0 || !continues_word(at - 1)) && !continues_word(at + word.size())) return true;
  }
  return false;
}

bool has_name(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::any_of(names, [&](const std::string& each) { return equals_ignoring_case(each, name); });
}

}  // namespace sluice
