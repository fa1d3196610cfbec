#include "core/plan/stray_rows.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

namespace sluice {

// A row that an input row gives is loaded if its time is at most `before` later, or `after` earlier. So both sides are
// widened by both spans: once for what the batch reads, and once for how far those rows may move.
Window time_left_to_neighbours(const Project& project, const Model& model, const Window& window) {
  const Calendar calendar = project.calendar(model);
  Interval time = window.instants;
  for (const Input& input : model.inputs) {
    if (input.before.count == 0 && input.after.count == 0) continue;
    const Window read = calendar.round_out(calendar.widen(window, input.before, input.after).instants);
    const Interval moved = calendar.widen(read, input.after, input.before).instants;
    time = {std::min(time.start, moved.start), std::max(time.end, moved.end)};
  }
  if (model.reads_itself) time.start = std::min(time.start, long_ago);
  return time == window.instants ? window : calendar.round_out(time);
}

bool stray_rows_are_lost(const Project& project, const Model& model) {
  const auto is_cut = [&](const Input& input) {
    const Node& node = project.node(input);
    return model.batching ? !input.whole && node.event_time : shares_partition_key(model, input, node);
  };
  return !(model.recipe && model.batching) && (model.batching || !model.reads_itself) &&
         std::ranges::any_of(model.inputs, is_cut);
}

std::string stray_rows_message(const Project& project, const Model& model, std::int64_t rows) {
  std::string cure = "A row's partition_key must stay as its input has it";
  if (model.batching) {
    const auto is_cut = [&](const Input& input) { return !input.whole && project.node(input).event_time; };
    cure = formatted(
        "If the model shifts or rounds {}, let each batch read as far as its rows move, as in "
        R"(reads = {{ "{}" = {{ before = "1 day", after = "1 day" }} }}, )"
        "and load the range again. A NULL time belongs to no batch",
        model.event_time->column, project.node(*std::ranges::find_if(model.inputs, is_cut)).name);
  }
  return formatted(
      "the model gave {} {} outside the batch that read {}, which no batch loads. {}. "
      R"(If they are not wanted, set on_stray_rows = "ignore")",
      rows, rows == 1 ? "row" : "rows", rows == 1 ? "it" : "them", cure);
}

}  // namespace sluice
