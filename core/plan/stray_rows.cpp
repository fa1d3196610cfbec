#include "core/plan/stray_rows.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

namespace sluice {

bool stray_rows_are_lost(const Project& project, const Model& model) {
  const auto is_wider = [](const Input& input) { return input.before.count != 0 || input.after.count != 0; };
  const auto is_cut = [&](const Input& input) {
    const Node& node = project.node(input);
    return model.batching ? !input.whole && node.event_time : shares_partition_key(model, input, node);
  };
  return !(model.recipe && model.batching) && !model.reads_itself && std::ranges::none_of(model.inputs, is_wider) &&
         std::ranges::any_of(model.inputs, is_cut);
}

std::string stray_rows_message(const Project& project, const Model& model, std::int64_t rows) {
  std::string cure = "A row's partition_key must stay as its input has it";
  if (model.batching) {
    const auto is_cut = [&](const Input& input) { return !input.whole && project.node(input).event_time; };
    cure = formatted(
        "If the model shifts {}, let each batch read further, as in "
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
