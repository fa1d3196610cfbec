#include "core/project/model.hpp"

#include <algorithm>

#include "core/base/setting.hpp"

namespace sluice {
namespace {

/// `names` are in the enum's order.
std::string_view name_of(auto value, std::initializer_list<std::string_view> names) {
  return names.begin()[static_cast<std::size_t>(value)];
}

}  // namespace

std::vector<std::string> Model::read_key() const {
  if (recipe) return recipe->source_key;
  return strategy == Strategy::partition ? partition_key : std::vector<std::string>{};
}

bool shares_partition_key(const Model& model, const Input& input, const Node& node) {
  if (model.strategy != Strategy::partition || input.whole) return false;
  return std::ranges::all_of(model.partition_key,
                             [&](const std::string& column) { return has_name(node.partition_key, column); });
}

std::string_view to_string(Mode mode) {
  return name_of(mode, {"serial", "insert-only", "concurrent", "staged", "delete-first"});
}

std::string_view to_string(Materialization materialization) {
  return name_of(materialization, {"view", "table", "incremental"});
}

std::string_view to_string(Strategy strategy) {
  return name_of(strategy,
                 {"none", "microbatch", "partition", "append", "merge", "delete+insert", "recipe", "history"});
}

std::string_view to_string(OnSchemaChange policy) {
  return name_of(policy, {"fail", "ignore", "append_new_columns", "sync_all_columns"});
}

std::string_view to_string(OnStrayRows policy) { return name_of(policy, {"warn", "fail", "ignore"}); }

std::string_view to_string(OnEdit policy) { return name_of(policy, {"stop", "redo", "forward"}); }

Strategy parse_strategy(std::string_view text) {
  return parse_choice(text, {Strategy::microbatch, Strategy::partition, Strategy::append, Strategy::merge,
                             Strategy::delete_insert, Strategy::history});
}

Mode parse_mode(std::string_view text) {
  return parse_choice(text, {Mode::serial, Mode::insert_only, Mode::concurrent, Mode::staged, Mode::delete_first});
}

}  // namespace sluice
