#include "core/project/defaults.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

constexpr std::string_view all_models = "models/";

bool is_listed(std::string_view key, std::string_view names) { return std::ranges::contains(split(names, ' '), key); }

std::string last_value(const Setting& table, std::string_view key) {
  const auto found = std::ranges::find_last(table.items, key, &Setting::key);
  return found.empty() ? "" : to_lower(trim(found.front().value));
}

}  // namespace

Defaults::Defaults(const Setting& table, const std::filesystem::path& project) {
  read(table, std::string{all_models}, project);
}

void Defaults::read(const Setting& table, const std::string& folder, const std::filesystem::path& project) {
  for (const Setting& entry : table.entries()) {
    if (entry.kind != Setting::Kind::table || is_listed(entry.key, "audits grants reads changes indexes")) {
      if (is_listed(entry.key, "alias renamed_from")) entry.refuse("belongs to one model, so it can have no default");
      by_folder_.emplace(folder, entry);
      continue;
    }
    const std::string name = entry.key.ends_with('/') ? entry.key : entry.key + '/';
    const std::string path = folder == all_models && name.starts_with(all_models) ? name : folder + name;
    if (std::error_code problem; !std::filesystem::is_directory(project / path, problem))
      entry.refuse(formatted("is no model key, and there is no folder {}", path));
    read(entry, path, project);
  }
}

Setting Defaults::for_model(Setting own, std::string_view file) const {
  Setting all = own;
  all.items.clear();
  for (const auto& [folder, entry] : by_folder_) {
    if (file.starts_with(folder)) all.items.push_back(entry);
  }
  if (all.items.empty()) return own;
  const auto value = [&](std::string_view key) { return last_value(last_value(own, key).empty() ? all : own, key); };
  const std::string materialized = value("materialized");
  const std::string strategy = materialized == "incremental" ? value("incremental_strategy") : "";
  const bool has_windows = strategy == "microbatch" || !last_value(own, "batch_size").empty();
  std::erase_if(all.items, [&](const Setting& entry) {
    const auto is = [&](std::string_view names) { return is_listed(entry.key, names); };
    return (!has_windows && is("batch_size begin end reads skip_empty frozen_before")) ||
           (!is_listed(strategy, "microbatch partition") && is("mode split_by")) ||
           is(strategy == "history" ? "full_refresh on_edit on_schema_change" : "updated_at check_cols") ||
           (strategy.empty() && is("incremental_strategy")) ||
           (!is_listed(materialized, "table incremental") && is("audits indexes hybrid"));
  });
  std::ranges::move(own.items, std::back_inserter(all.items));
  return all;
}

Setting Defaults::with_keys(Setting own, std::string_view names) const {
  const auto [first, end] = by_folder_.equal_range(std::string{all_models});
  for (const auto& [folder, entry] : std::ranges::subrange{first, end}) {
    if (own.kind == Setting::Kind::table && is_listed(entry.key, names)) own.items.insert(own.items.begin(), entry);
  }
  return own;
}

Setting Defaults::for_seed(Setting own) const { return with_keys(std::move(own), "schema tags grants undo_for"); }

Setting Defaults::for_recipe(Setting own) const {
  const bool keeps_history = !last_value(own, "incremental_strategy").empty();
  if (!last_value(own, "batch_size").empty())
    own = with_keys(std::move(own), "begin end week_start lookback batches_per_query frozen_before on_schema_change");
  return with_keys(for_seed(std::move(own)), keeps_history ? "" : "on_edit reuse");
}

}  // namespace sluice
