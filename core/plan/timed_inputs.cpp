#include "core/plan/timed_inputs.hpp"

#include <algorithm>
#include <set>

#include <sluice/sdk/text.hpp>

#include "core/plan/model_sql.hpp"

namespace sluice {
namespace {

// Beyond this many steps, the table that the model names is measured itself.
constexpr int most_steps_followed = 200;

class TimedInputSearch {
 public:
  TimedInputSearch(const Project& project, int most_steps) : project_{project}, most_steps_{most_steps} {}

  std::vector<TimedInput> from(const Model& model) && {
    const auto origins = trace_time(project_, model, to_lower(model.event_time->column));
    for (std::size_t index = 0; index < model.inputs.size(); ++index) {
      const Input& input = model.inputs[index];
      const auto origin = std::ranges::find(origins, index, &TimeOrigin::input);
      std::optional<EventTime> time = project_.node(input).event_time;
      // An input that is not filtered may still give the model its time.
      if (!time && origin != origins.end()) time = EventTime{origin->column};
      // SQL that names the batch's start filters such an input by itself.
      if (!time || (input.whole && !model.sql.uses_batch_start())) continue;
      const bool is_traced = origin != origins.end() && origin->column == to_lower(time->column);
      TimedInput direct{.input = input, .time = *time, .is_traced = is_traced || model.recipe};
      direct.is_rounded = is_traced && origin->grain;
      direct.shows_end = !input.whole;
      add(direct);
    }
    return std::move(found_);
  }

 private:
  [[nodiscard]] const Model* model_of(const TimedInput& step) const {
    return step.input.kind == Input::Kind::model ? &project_.models[step.input.index] : nullptr;
  }

  static bool is_computed(const Model* model) { return model != nullptr && !model->is_incremental() && !model->seed; }

  void add(const TimedInput& direct) {
    const std::size_t known = found_.size();
    steps_left_ = most_steps_;
    if (is_computed(model_of(direct)) && direct.time.format.empty() && follow(direct)) return;
    found_.resize(known);
    keep(direct);
    if (is_computed(model_of(direct)) && most_steps_ > 0) keep_those_behind(direct);
  }

  /// SQL that cannot be followed may hide a purge, as by filling in the days that have no rows.
  void keep_those_behind(const TimedInput& direct) {
    std::set<std::pair<Input::Kind, std::size_t>> seen;
    for (std::vector<const Model*> left{model_of(direct)}; !left.empty();) {
      const Model& model = *left.back();
      left.pop_back();
      for (const Input& input : model.inputs) {
        if (!seen.emplace(input.kind, input.index).second) continue;
        const Model* parent = model_of({.input = input});
        if (is_computed(parent)) left.push_back(parent);
        TimedInput step = direct;
        step.shows_end = false;
        follow_input(step, input, nullptr);
      }
    }
  }

  void keep(TimedInput step) {
    const Model* model = model_of(step);
    step.key = formatted("{} {}", project_.node(step.input).name, to_lower(step.time.column));
    if (model != nullptr && model->batching && model->refusal.empty()) {
      step.kind = TimedInput::Kind::batched;
      step.shows_end = false;
      step.shows_start = step.shows_start && !step.is_joined;
    } else if (is_computed(model) && step.shows_start) {
      step.kind = TimedInput::Kind::derived;
      step.key += " " + model->whole_definition();
    } else if (model == nullptr && !project_.sources[step.input.index].sql.empty()) {
      step.kind = TimedInput::Kind::derived;
      step.key += " " + project_.sources[step.input.index].definition;
    }
    if (step.shows_start || step.shows_end) found_.push_back(std::move(step));
  }

  /// Goes on to the inputs of a view or table. False if its time cannot be followed to each of their columns.
  bool follow(TimedInput step) {
    const Model& model = *model_of(step);
    // A clock or a hook may drop old rows while the inputs keep theirs.
    if (--steps_left_ < 0 || !model.refusal.empty() || !model.post_hooks.empty() ||
        !volatile_function(project_, model).empty())
      return false;
    const std::vector<TimeOrigin> origins = trace_time(project_, model, to_lower(step.time.column));
    const std::size_t known = found_.size();
    for (std::size_t index = 0; index < model.inputs.size(); ++index) {
      const auto origin = std::ranges::find(origins, index, &TimeOrigin::input);
      if (!follow_input(step, model.inputs[index], origin != origins.end() ? &*origin : nullptr)) return false;
    }
    if (model.materialized == Materialization::view) return !origins.empty();

    // A table has reached only as far as its inputs had when it was built. Its newest row stands for one input, but
    // does not show that one of several is late.
    const std::span further = std::span{found_}.subspan(known);
    const auto ends = std::ranges::count(further, true, &TimedInput::shows_end);
    for (TimedInput& each : further) each.shows_end = each.shows_end && ends > 1;
    std::erase_if(found_, [](const TimedInput& each) { return !each.shows_start && !each.shows_end; });
    step.shows_start = false;
    if (ends > 0) keep(std::move(step));
    return !origins.empty();
  }

  bool follow_input(TimedInput step, const Input& input, const TimeOrigin* origin) {
    const std::optional<EventTime>& declared = project_.node(input).event_time;
    step.input.kind = input.kind;
    step.input.index = input.index;
    step.is_direct = false;
    if (origin == nullptr) {
      if (!declared || is_computed(model_of(step))) return true;
      step.time = *declared;
      step.is_traced = false;
      step.is_joined = true;
      keep(std::move(step));
      return true;
    }
    step.grain = std::max(step.grain, origin->grain);
    step.time.column = origin->column;
    const Model* parent = model_of(step);
    if (is_computed(parent)) return follow(std::move(step));
    const bool is_declared = declared && to_lower(declared->column) == origin->column;
    // After a cast, only a declaration says what the column holds.
    if (!is_declared && (step.grain || (parent != nullptr && parent->batching))) return false;
    if (is_declared) step.time = *declared;
    keep(std::move(step));
    return true;
  }

  const Project& project_;
  int most_steps_;
  std::vector<TimedInput> found_;
  int steps_left_ = 0;
};

}  // namespace

std::vector<TimedInput> timed_inputs(const Project& project, const Model& model) {
  return TimedInputSearch{project, most_steps_followed}.from(model);
}

std::vector<TimedInput> direct_timed_inputs(const Project& project, const Model& model) {
  return TimedInputSearch{project, 0}.from(model);
}

}  // namespace sluice
