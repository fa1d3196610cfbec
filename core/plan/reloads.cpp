#include "core/plan/reloads.hpp"

#include <algorithm>
#include <ranges>

#include "core/plan/staleness.hpp"

namespace sluice {
namespace {

/// The time of the input that the model reads for `time`, or all of it.
IntervalSet time_read(const Project& project, const Model& model, const Input& input, const IntervalSet& time) {
  if (time.empty() || (!model.batching && project.node(input).event_time && model.event_time)) return time;
  IntervalSet read;
  if (!model.batching || input.whole || !project.node(input).event_time || time.covers(all_time)) {
    read.add(all_time);
    return read;
  }
  for (const Interval& range : time.intervals()) {
    read.add(range_read(project.calendar(model), {.before = input.before, .after = input.after}, range));
  }
  return read;
}

}  // namespace

std::map<std::string, IntervalSet> reloads_for(const Project& project, const std::vector<std::size_t>& selected,
                                               const std::map<std::string, IntervalSet>& failed) {
  std::vector<IntervalSet> needed(project.models.size());
  for (const auto& [model, own] : std::views::zip(project.models, needed) | std::views::reverse) {
    IntervalSet time = own;
    if (const auto found = failed.find(model.name); found != failed.end()) time.add_all(found->second);
    for (const Input& input : model.inputs) {
      if (input.kind == Input::Kind::model) needed[input.index].add_all(time_read(project, model, input, time));
    }
  }
  std::map<std::string, IntervalSet> reloads;
  for (const std::size_t index : selected) {
    const Model& model = project.models[index];
    // The other readers of what is loaded again must follow it.
    const bool follows = std::ranges::any_of(model.inputs, [&](const Input& input) {
      return input.kind == Input::Kind::model && reloads.contains(project.models[input.index].name);
    });
    // An append would add its rows twice.
    if ((follows || !needed[index].empty()) && model.strategy != Strategy::append) reloads[model.name] = needed[index];
  }
  return reloads;
}

}  // namespace sluice
