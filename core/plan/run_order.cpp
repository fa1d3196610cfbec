#include "core/plan/run_order.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace sluice {
namespace {

bool is_view(const ModelPlan& plan) { return plan.method.landing == Landing::view; }
bool has_hooks(const Model& model) { return !model.pre_hooks.empty() || !model.post_hooks.empty(); }

/// Whether it reads its inputs only in its jobs' queries, and leaves no hole if some of those never start.
bool can_follow(const ModelPlan& plan) {
  const Model& model = *plan.model;
  return plan.method.cut == Cut::window && !model.recipe && !has_hooks(model) && model.audits.sql.empty() &&
         plan.mode != Mode::delete_first && !plan.awaits_inputs && !model.batching->skip_empty;
}

RunOrder nearest_selected(const Project& project, const std::vector<ModelPlan>& plans) {
  std::map<const Model*, std::size_t> plan_of;
  for (std::size_t i = 0; i < plans.size(); ++i) plan_of[plans[i].model] = i;

  RunOrder order(plans.size());
  std::vector<std::set<std::size_t>> passed_on(project.models.size());
  for (std::size_t index = 0; index < project.models.size(); ++index) {
    std::set<std::size_t>& ancestors = passed_on[index];
    for (const Input& input : project.models[index].inputs) {
      if (input.kind == Input::Kind::model)
        ancestors.insert(passed_on[input.index].begin(), passed_on[input.index].end());
    }
    const auto found = plan_of.find(&project.models[index]);
    if (found == plan_of.end()) continue;
    const std::size_t own = found->second;
    for (const std::size_t ancestor : ancestors) order[own].push_back({ancestor});
    // A view may be made before the windows behind it have landed.
    std::erase_if(ancestors, [&](std::size_t other) { return !is_view(plans[own]) || !lands_by_window(plans[other]); });
    ancestors.insert(own);
  }
  return order;
}

void find_paths(const Project& project, const std::vector<ModelPlan>& plans, const ModelPlan& child,
                std::vector<Prerequisite>& prerequisites) {
  const auto can_lead = [&](const Prerequisite& each) { return lands_by_window(plans[each.plan]); };
  if (!can_follow(child) || std::ranges::none_of(prerequisites, can_lead)) return;
  const std::vector<Upstream> upstream = upstream_of(project, *child.model);
  for (Prerequisite& parent : prerequisites | std::views::filter(can_lead)) {
    for (const Upstream& path : upstream) {
      if (&project.models[path.model] == plans[parent.plan].model && !path.via) parent.paths.push_back(path);
    }
    parent.by_window = !parent.paths.empty() && std::ranges::all_of(parent.paths, &Upstream::certain);
  }
}

}  // namespace

bool lands_by_window(const ModelPlan& plan) {
  return plan.method.cut == Cut::window && plan.model->post_hooks.empty() && !plan.builds_aside() &&
         plan.mode != Mode::delete_first && !plan.has_unknown_effects();
}

RunOrder run_order(const Project& project, const std::vector<ModelPlan>& plans) {
  RunOrder order = nearest_selected(project, plans);
  for (const std::size_t index : std::views::iota(std::size_t{0}, plans.size()) | std::views::reverse) {
    find_paths(project, plans, plans[index], order[index]);
    // The views between must then be made early too.
    for (const Prerequisite& followed : order[index] | std::views::filter(&Prerequisite::by_window)) {
      for (const Prerequisite& between : order[index]) {
        if (!is_view(plans[between.plan]) || has_hooks(*plans[between.plan].model)) continue;
        const auto behind = std::ranges::find(order[between.plan], followed.plan, &Prerequisite::plan);
        if (behind != order[between.plan].end()) behind->by_window = true;
      }
    }
  }
  return order;
}

}  // namespace sluice
