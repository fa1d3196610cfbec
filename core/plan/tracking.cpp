#include "core/plan/tracking.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include <sluice/sdk/text.hpp>

#include "core/plan/model_sql.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

using Read = TrackedInput::Read;

// A window's fingerprint must fit in a ledger entry.
constexpr std::size_t most_tracked_inputs = 90;

class Tracker {
 public:
  Tracker(const Project& project, const Model& model) : project_{project}, model_{model} {}

  Tracking track() && {
    if (model_.delegate != nullptr) keep_reloading("dbt chooses the newest batches");
    if (!model_.pre_hooks.empty()) keep_reloading("a pre-hook may change what it reads");
    if (model_.delegate == nullptr) check_code(model_);
    for (to_visit_.assign(model_.inputs.begin(), model_.inputs.end()); !to_visit_.empty(); to_visit_.pop_front()) {
      visit(to_visit_.front());
    }
    // Without windows there is no lookback to go beyond, so a part of the truth is of no use.
    if (!model_.batching && !tracking_.why_reloaded.empty()) tracking_.inputs.clear();
    return std::move(tracking_);
  }

 private:
  void keep_reloading(std::string why) {
    if (tracking_.why_reloaded.empty()) tracking_.why_reloaded = std::move(why);
  }

  void lose_track(std::string why) {
    tracking_.sees_every_change = false;
    keep_reloading(std::move(why));
  }

  void check_code(const Model& model) {
    if (const std::string call = unproven_function(project_, model); !call.empty())
      keep_reloading(formatted("{} uses {}", model.name, call));
    if (const std::string table = table_named_directly(project_, model); !table.empty())
      lose_track(formatted("{} reads {} without ref() or source()", model.name, table));
  }

  [[nodiscard]] Read read_of(const Input& input) const {
    const Node& node = project_.node(input);
    if (model_.batching) return !input.whole && node.event_time ? Read::by_window : Read::whole;
    const bool has_key =
        model_.recipe ? !input.whole && !model_.partition_key.empty() : shares_partition_key(model_, input, node);
    return has_key ? Read::by_partition : Read::whole;
  }

  void watch(const Input& input, const Changes& changes) {
    const Read read = read_of(input);
    const Node& node = project_.node(input);
    std::string method = formatted("{} {} {}", node.name, to_lower(changes.column), std::to_underlying(read));
    if (model_.batching)
      method +=
          formatted(" {} {} {}", to_string(model_.batching->size), to_string(input.before), to_string(input.after));
    if (std::ranges::contains(tracking_.inputs, method, &TrackedInput::method)) return;
    if (tracking_.inputs.size() == most_tracked_inputs) {
      throw ConfigError{
          model_.where,
          formatted("{} reads over {} tables with `changes`; join some in a view, and set `changes` on that",
                    model_.name, most_tracked_inputs)};
    }
    tracking_.inputs.push_back({input, read, changes, std::move(method)});
  }

  void visit(const Input& input) {
    const Node& node = project_.node(input);
    if (node.changes) return watch(input, *node.changes);
    const auto untracked = [&] { lose_track(node.name + " has no `changes`"); };
    if (input.kind == Input::Kind::source || model_.delegate != nullptr) return untracked();

    const Model& parent = project_.models[input.index];
    const bool is_cut = read_of(input) != Read::whole;
    // The ledger has its windows.
    if (parent.batching && model_.batching && is_cut) return;
    // The ledger has that too, and an edit of it is reported as a restatement.
    if (parent.seed && model_.batching) {
      tracking_.sees_every_change = false;
      return;
    }
    if (parent.seed) return watch(input, {});
    if (parent.materialized == Materialization::view && model_.batching && follow_view(input, parent)) return;
    // The ledger shows a batched parent's restatements, and its new windows are no change to what was loaded.
    if (!parent.inherited_changes || (model_.batching && parent.batching)) return untracked();
    if (const std::string why = why_never_the_same(parent); !why.empty()) return lose_track(why);
    watch(input, *parent.inherited_changes);
  }

  /// Goes on to the view's inputs, whose fingerprints other models may share, if each batch reads just the same time of
  /// them, or if they have no time.
  bool follow_view(const Input& input, const Model& view) {
    if (!view.refusal.empty()) return false;
    const bool is_cut = read_of(input) == Read::by_window;
    const auto origins =
        is_cut ? trace_time(project_, view, to_lower(view.event_time->column)) : std::vector<TimeOrigin>{};
    for (std::size_t index = 0; index < view.inputs.size(); ++index) {
      const std::optional<EventTime>& time = project_.node(view.inputs[index]).event_time;
      const auto origin = std::ranges::find(origins, index, &TimeOrigin::input);
      const bool keeps_time = origin != origins.end() && time && !origin->grain &&
                              origin->column == to_lower(time->column) && time->format == view.event_time->format;
      if (is_cut ? !keeps_time : time.has_value()) return false;
    }
    if (!followed_.emplace(input.index, is_cut, to_string(input.before) + to_string(input.after)).second) return true;
    check_code(view);
    for (const Input& further : view.inputs)
      to_visit_.push_back({further.kind, further.index, !is_cut, input.before, input.after});
    return true;
  }

  /// Why a checksum of the model might differ in every run. Empty if nothing shows that.
  [[nodiscard]] std::string why_never_the_same(const Model& watched) const {
    std::set<const Model*> seen{&watched};
    for (std::vector<const Model*> left{&watched}; !left.empty();) {
      const Model& model = *left.back();
      left.pop_back();
      if (model.is_incremental()) continue;
      if (const std::string call = volatile_function(project_, model); !call.empty())
        return formatted("{} has no `changes`, and {} uses {}", watched.name, model.name, call);
      for (const Input& input : model.inputs) {
        if (input.kind == Input::Kind::model && seen.insert(&project_.models[input.index]).second)
          left.push_back(&project_.models[input.index]);
      }
    }
    return "";
  }

  const Project& project_;
  const Model& model_;
  Tracking tracking_{.sees_every_change = true};
  std::deque<Input> to_visit_;
  std::set<std::tuple<std::size_t, bool, std::string>> followed_;
};

}  // namespace

std::optional<Tracking> tracking_of(const Project& project, const Model& model) {
  if (!model.inherited_changes || (!model.batching && !model.recipe && model.strategy != Strategy::partition))
    return std::nullopt;
  return Tracker{project, model}.track();
}

}  // namespace sluice
