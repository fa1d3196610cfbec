#include "core/plan/upstream.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include <sluice/sdk/text.hpp>

#include "core/base/setting.hpp"
#include "core/plan/model_sql.hpp"

namespace sluice {
namespace {

std::string time_column(const Node& node) { return node.event_time ? to_lower(unquoted(node.event_time->column)) : ""; }

/// The search keeps its own stack, so a chain may be of any length.
class UpstreamSearch {
 public:
  explicit UpstreamSearch(const Project& project) : project_{project} {}

  std::vector<Upstream> from(const Model& model) {
    if (!model.batching) follow_inputs(model, {{.by_window = true, .certain = true}, time_column(model)});
    for (const Input& input : model.inputs) {
      if (!model.batching || input.kind != Input::Kind::model) continue;
      const bool is_cut = !input.whole && project_.node(input).event_time;
      add({{input.index, {}, is_cut, is_cut, input.before, input.after},
           is_cut ? time_column(project_.node(input)) : ""});
    }
    while (!to_visit_.empty()) {
      const Step step = std::move(to_visit_.back());
      to_visit_.pop_back();
      visit(step);
    }
    return std::move(found_);
  }

  [[nodiscard]] std::optional<Unit> source_rounding() const { return source_rounding_; }

 private:
  struct Step {
    Upstream path;
    std::string column;  ///< The time column of the model at its end, as far as it could be followed.
  };

  void add(Step step) {
    const Upstream& path = step.path;
    const auto key = std::tuple{path.model,        path.via,         path.by_window,   path.certain,    path.grain,
                                path.before.count, path.before.unit, path.after.count, path.after.unit, step.column};
    if (seen_.insert(key).second) to_visit_.push_back(std::move(step));
  }

  void visit(Step step) {
    Upstream& path = step.path;
    const Model& parent = project_.models[path.model];
    if (parent.materialized == Materialization::view) return follow_inputs(parent, step);
    path.certain = path.certain && step.column == time_column(parent);
    if (parent.batching) return found_.push_back(path);

    // A table further up passes its own restatements on through the nearest one.
    if (!path.via) found_.push_back({.model = path.model, .is_cut = path.by_window});
    if (!path.via) path.via = path.model;
    step.column = time_column(parent);
    follow_inputs(parent, step);
  }

  void follow_inputs(const Model& model, const Step& step) {
    const auto origins = step.column.empty() ? std::vector<TimeOrigin>{} : trace_time(project_, model, step.column);
    for (std::size_t index = 0; index < model.inputs.size(); ++index) {
      const Input& input = model.inputs[index];
      const auto origin = std::ranges::find(origins, index, &TimeOrigin::input);
      if (input.kind != Input::Kind::model) {
        source_rounding_ =
            std::max({source_rounding_, step.path.grain, origin != origins.end() ? origin->grain : std::nullopt});
        continue;
      }
      Step next = step;
      next.path.model = input.index;
      if (origin != origins.end()) {
        next.path.grain = std::max(next.path.grain, origin->grain);
        next.column = origin->column;
        add(std::move(next));
      } else if (!step.path.via) {
        // The same time is then only the likeliest to be affected.
        next.path.by_window = step.path.by_window && !input.whole && project_.node(input).event_time;
        next.path.certain = false;
        next.column.clear();
        add(std::move(next));
      }
    }
  }

  const Project& project_;
  std::set<std::tuple<std::size_t, std::optional<std::size_t>, bool, bool, std::optional<Unit>, int, Unit, int, Unit,
                      std::string>>
      seen_;
  std::vector<Step> to_visit_;
  std::vector<Upstream> found_;
  std::optional<Unit> source_rounding_;
};

}  // namespace

std::vector<Upstream> upstream_of(const Project& project, const Model& model) {
  return UpstreamSearch{project}.from(model);
}

std::optional<Unit> source_rounding(const Project& project, const Model& model) {
  UpstreamSearch search{project};
  search.from(model);
  return search.source_rounding();
}

UpstreamState upstream_state(const Project& project, const Upstream& upstream, std::shared_ptr<const ModelState> state,
                             const ModelState* via) {
  const std::string& name = project.models[upstream.model].name;
  if (via == nullptr) return {upstream, std::move(state), name};
  constexpr ClaimEpoch unknown = std::numeric_limits<ClaimEpoch>::max();
  const InputsRead& read = via->history.read;
  const ClaimEpoch seen =
      std::min(read.of(name).version.value_or(unknown), read.of(indirect_key(name)).version.value_or(unknown));
  return {upstream, std::move(state), indirect_key(name), seen != unknown ? seen : 0};
}

}  // namespace sluice
