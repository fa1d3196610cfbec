#include "core/plan/load_method.hpp"

#include "core/plan/model_sql.hpp"
#include "core/plan/stray_rows.hpp"

namespace sluice {
namespace {

LoadMethod recipe_method(const Model& model) {
  const Recipe& recipe = *model.recipe;
  const bool runs_once = recipe.scope == RecipeScope::all_rows;
  const Cut without_key = model.batching ? Cut::window : Cut::none;
  const Cut with_key = model.batching ? Cut::both : Cut::partition;
  return {.cut = recipe.source_key.empty() ? without_key : with_key,
          .removal = recipe.scope == RecipeScope::partition ? Removal::batch : Removal::table,
          .landing = runs_once ? Landing::buffer : Landing::direct,
          .streams_rows = true,
          // Without pushdown it reads the source once, and splits the rows itself.
          .partitions_need_own_jobs = !runs_once};
}

LoadMethod strategy_method(const Project& project, const Model& model) {
  switch (model.strategy) {
    case Strategy::microbatch: return {Cut::window, Removal::batch, Landing::direct};
    case Strategy::partition:
      return {.cut = model.batching ? Cut::both : Cut::partition,
              .removal = Removal::batch,
              .landing = Landing::direct,
              .partitions_need_own_jobs = !partitions_may_share_a_query(project, model)};
    case Strategy::append: return {Cut::none, Removal::nothing, Landing::direct};
    case Strategy::merge: return {.removal = Removal::keys, .landing = Landing::stage, .merges = true};
    case Strategy::delete_insert: return {Cut::none, Removal::keys, Landing::stage};
    case Strategy::recipe: return recipe_method(model);
    case Strategy::history:
    case Strategy::none: break;
  }
  if (model.materialized == Materialization::view) return {};
  return {.removal = Removal::table, .landing = Landing::build, .streams_rows = model.seed.has_value()};
}

}  // namespace

void LoadMethod::keep_unique(const Model& model, const std::vector<std::string>& key) {
  if (!by_window() || key.empty() || has_name(key, model.event_time->column)) return;
  moving_key = key;
  landing = Landing::stage;
}

LoadMethod load_method(const Project& project, const Model& model) {
  if (model.delegate != nullptr) return {Cut::window, Removal::delegated, Landing::stage};
  if (model.versioning)
    return {.removal = Removal::versions, .landing = Landing::stage, .streams_rows = model.recipe.has_value()};
  LoadMethod method = strategy_method(project, model);
  if (method.landing == Landing::direct && !model.audits.empty()) method.landing = Landing::stage;
  if (stray_rows_are_lost(project, model)) method.on_stray_rows = model.on_stray_rows;
  method.keep_unique(model, model.unique_key);
  return method;
}

}  // namespace sluice
