#include "core/dbt/model_config.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <sluice/sdk/text.hpp>

namespace sluice::dbt {
namespace {

using Kind = Setting::Kind;

/// Config keys that mean the same to Sluice.
constexpr auto shared_keys = std::to_array<std::string_view>(
    {"materialized", "event_time", "full_refresh", "concurrent_batches", "cluster_by", "snowflake_warehouse"});
constexpr auto microbatch_keys = std::to_array<std::string_view>({"batch_size", "begin", "lookback"});
/// Those that are translated one by one, or already show in the manifest, or change neither rows nor who may read them.
constexpr auto other_known_keys = std::to_array<std::string_view>({"incremental_strategy",
                                                                   "grants",
                                                                   "indexes",
                                                                   "unique_key",
                                                                   "on_schema_change",
                                                                   "pre-hook",
                                                                   "post-hook",
                                                                   "contract",
                                                                   "enabled",
                                                                   "alias",
                                                                   "schema",
                                                                   "database",
                                                                   "quoting",
                                                                   "tags",
                                                                   "meta",
                                                                   "group",
                                                                   "access",
                                                                   "docs",
                                                                   "freshness",
                                                                   "static_analysis",
                                                                   "classifiers",
                                                                   "on_error",
                                                                   "packages",
                                                                   "column_types",
                                                                   "on_configuration_change",
                                                                   "persist_docs",
                                                                   "transient",
                                                                   "query_tag",
                                                                   "copy_grants",
                                                                   "automatic_clustering",
                                                                   "tmp_relation_type",
                                                                   "unlogged"});
/// Those of other warehouses. Packages set them for all, and an adapter does not look at another's.
constexpr auto foreign_keys = std::to_array<std::string_view>({"file_format",
                                                               "partition_by",
                                                               "partitions",
                                                               "require_partition_filter",
                                                               "partition_expiration_days",
                                                               "labels",
                                                               "hours_to_expiration",
                                                               "clustered_by",
                                                               "buckets",
                                                               "liquid_clustered_by",
                                                               "location_root",
                                                               "tblproperties",
                                                               "zorder",
                                                               "dist",
                                                               "sort",
                                                               "sort_type",
                                                               "bind",
                                                               "backup",
                                                               "engine",
                                                               "order_by",
                                                               "as_columnstore"});
/// All that dbt-postgres and dbt-duckdb read of a view or table, beyond the keys above.
constexpr auto keys_of_small_adapters =
    std::to_array<std::string_view>({"sql_header", "catalog", "catalog_name", "partitioned_by", "sorted_by"});

/// Whether the config changes what dbt builds, in a way that Sluice does not follow.
bool is_unapplied(const Setting& entry, const Resource& resource, std::string_view adapter) {
  const std::string& key = entry.key;
  if (key == "contract") return is_set(member(entry, "enforced"));
  if (key == "latest_version_pointer") return is_set(member(entry, "enabled")) && resource.name.contains(".v");
  if (!is_set(entry) || std::ranges::contains(shared_keys, key) || std::ranges::contains(microbatch_keys, key) ||
      std::ranges::contains(other_known_keys, key)) {
    return false;
  }
  if (key.starts_with("merge_") || key.ends_with("predicates"))
    return resource.setting("materialized") == "incremental";
  if (adapter == "postgres" || adapter == "duckdb") return std::ranges::contains(keys_of_small_adapters, key);
  return !std::ranges::contains(foreign_keys, key) && !(adapter == "teradata" && key == "index");
}

}  // namespace

const Setting& own_settings(const Resource& resource) { return member(member(resource.config, "meta"), "sluice"); }

std::optional<Changes> changes_of(const Resource& resource, const Zone& zone) {
  Setting keys{.kind = Kind::table, .where = {resource.file}};
  for (const Setting& entry : own_settings(resource).items) {
    if (entry.key.starts_with("change")) keys.items.push_back(entry);
  }
  return read_changes({keys, "meta.sluice", {"changes", "changes_since"}}, zone);
}

bool allows(const Resource& resource, std::string_view what) {
  return std::ranges::contains(member(own_settings(resource), "allow").one_or_many(), what, &Setting::value);
}

std::string how_to_allow(std::string_view what) { return formatted("set meta: {{sluice: {{allow: [{}]}}}}", what); }

Setting text_setting(std::string key, std::string value, const Resource& resource) {
  return {Kind::text, std::move(key), std::move(value), {}, {resource.file}};
}

void check_kind(const Resource& resource) {
  if (resource.kind == Resource::Kind::seed) throw Refusal{"it is a seed, which `dbt seed` loads"};
  if (resource.kind == Resource::Kind::snapshot) throw Refusal{"it is a snapshot, which `dbt snapshot` takes"};
  if (member(own_settings(resource), "enabled").value == "false") throw Refusal{"its meta.sluice.enabled is false"};
  if (resource.language == "python") throw Refusal{"it is a Python model"};
  const std::string& materialized = resource.setting("materialized");
  if (materialized != "view" && materialized != "table" && materialized != "incremental") {
    throw Refusal{formatted("Sluice has no `{}` materialization", materialized)};
  }
}

void check_config(const Resource& resource, std::string_view adapter) {
  std::vector<std::string> keys;
  for (const Setting& entry : resource.config.items) {
    if (is_unapplied(entry, resource, adapter) && !allows(resource, entry.key)) keys.push_back(entry.key);
  }
  if (keys.empty()) return;
  throw Refusal{formatted("it sets `{}`, which Sluice does not apply; to run it without, {}", join(keys, "`, `"),
                          how_to_allow(join(keys, ", ")))};
}

std::string strategy_of(const Resource& resource, std::string_view adapter) {
  if (resource.setting("materialized") != "incremental") return "";
  const bool keyed = is_set(member(resource.config, "unique_key"));
  std::string strategy = resource.setting("incremental_strategy");
  if (strategy.empty() || strategy == "default") {
    strategy = adapter == "snowflake" ? "merge" : adapter == "teradata" ? "append" : "delete+insert";
  }
  if (!keyed && (strategy == "merge" || strategy == "delete+insert")) return "append";
  if (std::ranges::contains(std::array{"microbatch", "append", "merge", "delete+insert"}, strategy)) return strategy;
  throw Refusal{formatted("Sluice has no `{}` strategy", strategy)};
}

Setting settings_of(const Resource& resource, const std::string& strategy, std::string_view adapter) {
  Setting settings{.kind = Kind::table, .where = {resource.file}};
  const auto copy = [&](std::string_view key) {
    if (const Setting& value = member(resource.config, key); value.kind != Kind::none) settings.items.push_back(value);
  };
  std::ranges::for_each(shared_keys, copy);
  if (strategy == "microbatch") std::ranges::for_each(microbatch_keys, copy);
  if (!strategy.empty() && strategy != "append") copy("unique_key");
  for (const std::string_view key : {"grants", "indexes"}) {
    // dbt too ignores the indexes of a view.
    if (!allows(resource, key) && (key == "grants" || resource.setting("materialized") != "view")) copy(key);
  }
  if (adapter == "teradata" && !allows(resource, "index")) copy("index");
  if (adapter == "snowflake") {
    settings.items.push_back(
        text_setting("transient", resource.setting("transient") == "false" ? "false" : "true", resource));
  }
  if (!strategy.empty()) {
    settings.items.push_back(text_setting("incremental_strategy", strategy, resource));
    settings.items.push_back(text_setting("on_schema_change", "ignore", resource));
    copy("on_schema_change");
    // The tables are dbt's, which runs the SQL on each batch whatever it compares.
    settings.items.push_back(text_setting("per_batch", "true", resource));
  }
  if (const Setting& own = own_settings(resource); own.kind != Kind::none) {
    // The others are for the dbt plugin.
    constexpr auto model_keys =
        std::to_array<std::string_view>({"mode", "batches_per_query", "event_time_format", "on_stray_rows", "on_edit",
                                         "skip_empty", "frozen_before", "reuse", "undo_for"});
    std::vector<std::string_view> known{"allow",        "enabled", "fill_gaps",     "test_batches",
                                        "state_schema", "changes", "changes_since", "max_shrink"};
    known.insert(known.end(), model_keys.begin(), model_keys.end());
    const SettingsReader keys{own, "meta.sluice", known};
    for (const Setting& entry : own.items) {
      if (std::ranges::contains(model_keys, entry.key)) settings.items.push_back(entry);
      if (entry.key == "max_shrink") settings.items.push_back({Kind::table, "audits", "", {entry}, entry.where});
    }
  }
  return settings;
}

void check_not_overridden(const Resource& resource, const std::string& strategy,
                          const std::vector<std::string>& own_macros) {
  const std::string& materialized = resource.setting("materialized");
  const std::string materialization = formatted("materialization_{}_", materialized);
  const std::string creation = materialized == "view" ? "create_view_as" : "create_table_as";
  const std::string& named = resource.setting("incremental_strategy");
  const std::string loading = formatted("get_incremental_{}_sql", named.empty() ? "default" : named);
  for (const std::string& macro : own_macros) {
    const bool replaces = macro.starts_with(materialization) || macro.ends_with(creation) ||
                          (!strategy.empty() && macro.ends_with(loading)) ||
                          (strategy == "merge" && macro.ends_with("get_merge_sql")) ||
                          (strategy == "delete+insert" && macro.ends_with("get_delete_insert_merge_sql"));
    if (replaces && !allows(resource, macro)) {
      throw Refusal{formatted("the project's macro {} changes how it is built; to run it without, {}", macro,
                              how_to_allow(macro))};
    }
  }
}

}  // namespace sluice::dbt
