#include "core/run/model_hooks.hpp"

#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/rows/render.hpp"

namespace sluice {

std::string ModelHooks::render(Session& session, const SqlTemplate& hook, bool incremental) const {
  const std::vector<InputTable> inputs = named_inputs(project_, model_, warehouse_);
  const Relation relation = warehouse_.relation_of(model_);
  const ConnectionConfig& target = warehouse_.config();
  RenderContext context = context_for(session, inputs, relation, incremental);
  context.names = {unquoted(relation.name), unquoted(relation.schema), target.name, unquoted(target.schema)};
  return std::string{trim(sluice::render(hook, context))};
}

CallOptions ModelHooks::once(CallOptions call_options) const {
  call_options.repeatable = false;
  return call_options;
}

std::vector<std::string> ModelHooks::pre_hooks(const ModelPlan& plan, HookTiming timing,
                                               const CallOptions& call_options) const {
  std::vector<std::string> statements;
  for (const auto& [hook, planned] : std::views::zip(model_.pre_hooks, plan.pre_hooks)) {
    if (planned != timing) continue;
    statements.push_back(warehouse_.call(
        call_options, [&](Session& session) { return render(session, hook, plan.destination == Destination::table); }));
  }
  std::erase(statements, "");
  return statements;
}

void ModelHooks::run_before(const ModelPlan& plan, const CallOptions& call_options) const {
  const std::vector<std::string> statements = pre_hooks(plan, HookTiming::before, call_options);
  if (statements.empty()) return;
  warehouse_.call(once(call_options), [&](Session& session) {
    for (const std::string& sql : statements) session.execute(sql);
  });
  catalog_.forget_columns();
}

void ModelHooks::run_after(bool incremental, const CallOptions& call_options) const {
  if (model_.post_hooks.empty()) return;
  warehouse_.call(once(call_options), [&](Session& session) {
    for (const auto& [index, hook] : std::views::enumerate(model_.post_hooks)) {
      const std::string sql = render(session, hook, incremental);
      if (!sql.empty())
        session.run_post_hook(warehouse_.relation_of(model_), sql,
                              formatted("post_hook {} of {}", index + 1, model_.post_hooks.size()));
    }
  });
  catalog_.forget_columns();
}

}  // namespace sluice
