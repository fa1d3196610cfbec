#include "core/project/recipe_draft.hpp"

#include <algorithm>
#include <array>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

using Kind = RecipeStep::Kind;

// Each step nests the query one level deeper, and DuckDB limits that.
constexpr std::size_t max_steps = 200;

std::vector<std::string_view> companions_of(Kind kind) {
  switch (kind) {
    case Kind::formula: return {"into"};
    case Kind::replace: return {"find", "with", "regex"};
    case Kind::split: return {"on", "into"};
    case Kind::parse_date: return {"format", "into"};
    case Kind::deduplicate: return {"order_by"};
    case Kind::group: return {"aggregate"};
    case Kind::sql: return {"per_partition"};
    default: return {};
  }
}

Kind kind_of(const Setting& table, int number) {
  std::vector<std::string> names;
  std::vector<Kind> found;
  for (int i = 0; i <= std::to_underlying(Kind::sql); ++i) {
    names.emplace_back(to_string(Kind{i}));
    if (std::ranges::contains(table.entries(), names.back(), &Setting::key)) found.push_back(Kind{i});
  }
  if (found.size() == 1) return found.front();
  if (found.size() > 1) {
    throw ConfigError{table.where, formatted("step {} is both `{}` and `{}`; make them two steps", number,
                                             to_string(found[0]), to_string(found[1]))};
  }
  std::string near;
  for (const Setting& item : table.items) near = near.empty() ? did_you_mean(item.key, names) : near;
  throw ConfigError{table.where, formatted("step {} names no kind of step{}", number,
                                           near.empty() ? "; use one of " + join(names, ", ") : near)};
}

/// Unlike Setting::text, it may be empty or blank.
const std::string& scalar(const Setting& setting) {
  if (setting.kind == Setting::Kind::list || setting.kind == Setting::Kind::table) setting.refuse("must be one value");
  return setting.value;
}

const std::string& pattern(const Setting& setting) {
  if (scalar(setting).empty()) setting.refuse("must not be empty");
  return setting.value;
}

void read_pairs(const Setting& table, std::vector<std::string>& keys, std::vector<std::string>& values) {
  for (const Setting& entry : table.entries()) {
    keys.push_back(entry.key);
    values.push_back(scalar(entry));
  }
}

void read_operands(const SettingsReader& keys, const Setting& main, RecipeStep& step) {
  switch (step.kind) {
    case Kind::filter:
    case Kind::formula:
    case Kind::sql: step.sql = main.text(); return;
    case Kind::rename:
    case Kind::cast:
    case Kind::fill_empty: read_pairs(main, step.columns, step.values); break;
    case Kind::split:
    case Kind::parse_date: step.columns = {main.text()}; break;
    case Kind::deduplicate:
      if (main.kind == Setting::Kind::boolean && main.flag()) return;
      [[fallthrough]];
    default: step.columns = keys.texts(main.key);
  }
  if (step.columns.empty() && step.kind != Kind::group) main.refuse("must name at least one column");
}

void read_companions(const SettingsReader& keys, RecipeStep& step) {
  switch (step.kind) {
    case Kind::formula: step.into = {keys.required("into", "total").text()}; break;
    case Kind::replace:
      step.pattern = pattern(keys.required("find", "old"));
      step.replacement = scalar(keys.required("with", "new"));
      step.regex = keys.flag("regex").value_or(false);
      break;
    case Kind::split:
      step.pattern = pattern(keys.required("on", ","));
      step.into = keys.texts("into");
      if (step.into.size() < 2) keys.required("into", "first").refuse("must list at least two columns");
      break;
    case Kind::parse_date:
      step.pattern = keys.required("format", "%d/%m/%Y").text();
      step.into = {keys.text("into", step.columns.front())};
      break;
    case Kind::deduplicate: step.sql = keys.text("order_by"); break;
    case Kind::group:
      read_pairs(keys.table("aggregate"), step.into, step.values);
      if (step.into.empty() && step.columns.empty()) keys.find("group")->refuse("needs columns, or `aggregate`");
      break;
    case Kind::sql: step.per_partition = keys.flag("per_partition").value_or(false); break;
    default: break;
  }
}

RecipeStep read_step(const Setting& table, int number) {
  RecipeStep step{.kind = kind_of(table, number), .number = number, .where = table.where};
  std::vector<std::string_view> known = companions_of(step.kind);
  known.push_back(to_string(step.kind));
  const SettingsReader keys{table, step.title(), known};
  read_operands(keys, *keys.find(to_string(step.kind)), step);
  read_companions(keys, step);
  return step;
}

/// Decides the recipe's definition, so its form must never change.
std::string essence_of(const RecipeStep& step) {
  return join({std::string{to_string(step.kind)}, join(step.columns, "\t"), join(step.values, "\t"),
               join(step.into, "\t"), step.sql, step.pattern, step.replacement, step.regex ? "regex" : ""},
              "\n");
}

/// A copy that is replaced as a whole has no old rows to fit, so it takes its source's columns unless it is told to
/// fail.
void read_whole_schema_policy(const SettingsReader& keys, Model& model) {
  const Setting* policy = keys.find("on_schema_change");
  if (policy == nullptr) model.on_schema_change = OnSchemaChange::sync_all_columns;
  if (model.on_schema_change == OnSchemaChange::fail || model.on_schema_change == OnSchemaChange::sync_all_columns)
    return;
  policy->refuse(R"(cannot keep the old columns of a copy that is replaced as a whole; use "fail", or remove it)");
}

/// `source` is null if the recipe reads a model.
void read_windows(const SettingsReader& keys, const DraftContext& context, const Source* source, Recipe& recipe,
                  Model& model) {
  if (!model.event_time && source != nullptr && source->event_time) {
    recipe.source_time = source->event_time->column;
    model.event_time = source->event_time;
  } else {
    recipe.source_time = name_in_source(recipe, keys.required("event_time", "created_at").column());
  }
  model.event_time->column = trace_event_time(recipe);
  if (model.event_time->format.empty() && source != nullptr && source->event_time)
    model.event_time->format = source->event_time->format;
  model.batching = read_batching(keys, context, *model.event_time);
  // Without the key in the output, a window can only be replaced whole.
  if (model.partition_key.empty()) recipe.source_key.clear();
  recipe.scope = RecipeScope::partition;
  recipe.scope_reason = "every step works within a window, so only those that are due are copied";
}

}  // namespace

ModelDraft draft_recipe(const Setting& table, const std::vector<Source>& sources, const DraftContext& context) {
  const NodeKeys keys = read_node_keys(table, formatted("[recipes.{}]", table.key),
                                       {"source",
                                        "steps",
                                        "split_by",
                                        "memory_limit",
                                        "full_refresh",
                                        "concurrent_batches",
                                        "hybrid",
                                        "unique_key",
                                        "on_schema_change",
                                        "on_edit",
                                        "batch_size",
                                        "begin",
                                        "end",
                                        "week_start",
                                        "lookback",
                                        "batches_per_query",
                                        "frozen_before",
                                        "reuse",
                                        "incremental_strategy",
                                        "updated_at",
                                        "check_cols"},
                                       context);
  const Setting& source_name = keys.required("source", "erp.parts");
  const auto source = std::ranges::find(sources, source_name.text(), &Source::name);
  const Input::Kind kind = source_name.text().contains('.') ? Input::Kind::source : Input::Kind::model;

  References references;
  references.mark_filtered(references.add(kind, source_name.text(), source_name.where));
  ModelDraft draft = draft_node(table.key, table.where, keys, context, references);
  if (!draft.enabled) return draft;

  Recipe recipe{.source_key = keys.columns("partition_key")};
  if (keys.find("partition_key") == nullptr && source != sources.end()) recipe.source_key = source->partition_key;
  const auto strategy = keys.parsed("incremental_strategy",
                                    [](std::string_view text) { return parse_choice(text, {Strategy::history}); });
  read_versioning(keys, strategy.has_value(), draft.model);
  // A deleted key shows only among all rows.
  if (strategy) recipe.source_key.clear();
  recipe.memory_limit = keys.text("memory_limit", recipe.memory_limit);
  if (const Setting* steps = keys.find("steps")) {
    if (steps->items.size() > max_steps) steps->refuse(formatted("has over {} steps; split the recipe", max_steps));
    for (const Setting* step : steps->one_or_many()) {
      recipe.steps.push_back(read_step(*step, static_cast<int>(recipe.steps.size()) + 1));
    }
  }
  draft.essence = source_name.text() + '\n' + join(recipe.steps, "\n", essence_of);
  draft.model.materialized = Materialization::incremental;
  draft.model.strategy = Strategy::recipe;
  draft.model.partition_key = trace_partition_key(recipe);
  const auto is_set = [&](std::string_view name) { return keys.find(name) != nullptr; };
  if (std::ranges::any_of(
          std::array{"batch_size", "begin", "end", "week_start", "lookback", "batches_per_query", "frozen_before"},
          is_set)) {
    read_windows(keys, context, source != sources.end() ? &*source : nullptr, recipe, draft.model);
  } else if (recipe.source_key.empty() && !draft.model.audits.empty()) {
    recipe.scope = RecipeScope::all_rows;  // The audits must see every row at once.
  }
  if (recipe.scope != RecipeScope::partition && !strategy) read_whole_schema_policy(keys, draft.model);
  draft.model.recipe = std::move(recipe);
  return draft;
}

}  // namespace sluice
