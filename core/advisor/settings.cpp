#include "core/advisor/settings.hpp"

#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"

namespace sluice::advisor {
namespace {

enum class Kind { flag, amount, share, percent, whole, day_count };

struct Key {
  std::string_view name;
  Kind kind;
  std::string_view value;
};

using enum Kind;

// docs/advisor-reference.md says what each one does.
constexpr auto keys = std::to_array<Key>({
    {"credit_rate_usd", amount, "2"},
    {"ai_credit_rate_usd", amount, "2"},
    {"snowflake_enterprise_edition", flag, "true"},
    {"include_full_platform_insights", flag, "false"},
    {"suppress_staging_materialization_recs", flag, "false"},
    {"min_annual_savings_usd", amount, "1"},
    {"memory_limit_mb", whole, "1500"},

    {"warehouse_days", day_count, "30"},
    {"multi_cluster_days", day_count, "90"},
    {"warehouse_min_queries", whole, "20"},
    {"idle_pct", share, "0.2"},
    {"overload_ratio", amount, "0.1"},
    {"overload_sec", amount, "0.5"},
    {"provisioning_ms", amount, "2000"},
    {"low_load", percent, "50"},
    {"very_low_load", percent, "30"},
    {"bursty_load", percent, "80"},
    {"oversized_exec_sec", amount, "0.5"},
    {"oversized_overload_ratio", amount, "0.01"},
    {"write_heavy_dml_ratio", share, "0.2"},
    {"short_auto_suspend", whole, "60"},
    {"long_auto_suspend", whole, "300"},
    {"idle_max_clusters", whole, "2"},
    {"overload_max_clusters", whole, "10"},

    {"spill_days", day_count, "30"},
    {"spill_heavy_gb", amount, "50"},
    {"spill_moderate_gb", amount, "1"},
    {"spill_minor_gb", amount, "0.05"},
    {"spill_warehouse_gb", amount, "100"},
    {"spill_large_warehouse_credits", amount, "16"},
    {"spill_samples", whole, "5"},
    {"worsening_growth", amount, "1.2"},
    {"improving_growth", amount, "0.8"},
    {"job_time_share", percent, "25"},
    {"job_actionable_time_share", percent, "75"},
    {"job_model_share", percent, "25"},

    {"incremental_days", day_count, "60"},
    {"incremental_slow_build_s", amount, "300"},
    {"incremental_min_gb", amount, "2"},
    {"incremental_gb_per_day", amount, "5"},
    {"incremental_frequent_build_s", amount, "30"},
    {"incremental_min_rebuild_days", whole, "3"},
    {"incremental_redundancy", share, "0.7"},
    {"incremental_strong_redundancy", share, "0.9"},
    {"incremental_min_build_s", amount, "120"},
    {"incremental_high_roi_build_s", amount, "300"},
    {"incremental_rare_builds_per_day", amount, "0.2"},
    {"incremental_confidence", percent, "60"},

    {"view_days", day_count, "14"},
    {"view_min_reads", whole, "10"},
    {"view_score", amount, "500"},
    {"view_gb_scanned", amount, "10"},
    {"view_slow_read_s", amount, "10"},
    {"view_many_reads", whole, "50"},

    {"clustering_days", day_count, "7"},
    {"clustering_min_gb", amount, "100"},
    {"clustering_read_write_ratio", amount, "1"},
    {"clustering_scan_ratio", share, "0.5"},
    {"clustering_filter_proportion", share, "0.33"},
    {"clustering_distinct_share", share, "0.05"},
    {"clustering_score_share", share, "0.5"},
    {"clustering_filter_share", share, "0.7"},
    {"clustering_strong_score", amount, "1000"},
    {"clustering_samples", whole, "20"},

    {"query_days", day_count, "30"},
    {"query_tracked", whole, "50"},
    {"query_min_credits", amount, "0.1"},
    {"expensive_query_usd", amount, "10000"},

    {"ai_days", day_count, "30"},
    {"ai_min_credits", amount, "1"},
    {"ai_notable_credits", amount, "5"},
    {"ai_min_queries", whole, "10"},
    {"ai_short_output_tokens", amount, "100"},
    {"ai_long_input_tokens", amount, "10000"},
    {"ai_calls_per_day", amount, "100"},
    {"ai_cache_token_ratio", amount, "5"},
    {"ai_extreme_token_ratio", amount, "50"},
    {"ai_agent_growth", amount, "1.5"},
    {"ai_agent_few_users", whole, "3"},
    {"ai_agent_high_credits", amount, "10"},
    {"ai_agent_min_requests", whole, "10"},
    {"ai_agent_times_median", amount, "2"},
    {"ai_agent_min_credits", amount, "2"},

    {"run_days", day_count, "30"},
    {"run_min_rebuilds", whole, "3"},
    {"run_min_build_s", amount, "30"},
    {"run_wait_share", share, "0.5"},
    {"run_min_wait_s", amount, "10"},
    {"run_min_reloads", whole, "10"},
    {"run_same_share", share, "0.4"},
    {"run_many_queries", whole, "10"},
    {"run_tiny_query_s", amount, "1"},
    {"run_min_spool_runs", whole, "2"},

    {"observation_days", day_count, "7"},
    {"longest_observation_days", day_count, "30"},
    {"observation_builds", whole, "3"},
    {"observation_reads", whole, "20"},
    {"observation_queries", whole, "20"},
    {"baseline_days", day_count, "14"},
    {"confounding_change", amount, "0.3"},
    {"stale_hours", whole, "48"},
    {"return_days", day_count, "90"},
    {"conflict_days", day_count, "30"},
});

std::string bounded_number(const Setting& setting, std::int64_t most) {
  const double number = without_noise(parse_number(trim(setting.value)));
  if (number >= 0 && number <= static_cast<double>(most)) return formatted("{:.15g}", number);
  setting.refuse(formatted("must be a number from 0 to {}", most));
}

std::string checked(const Setting& setting, Kind kind) {
  switch (kind) {
    case flag: return setting.flag() ? "true" : "false";
    case share: return bounded_number(setting, 1);
    case percent: return bounded_number(setting, 100);
    case whole: return std::to_string(setting.integer(1, 1'000'000'000));
    case day_count: return std::to_string(setting.integer(1, 365));
    case amount: break;
  }
  return bounded_number(setting, 1'000'000'000'000);
}

}  // namespace

Record Settings::defaults() {
  Record values;
  for (const Key& key : keys) values.set(std::string{key.name}, std::string{key.value});
  return values;
}

Settings Settings::read(const Setting& table) {
  std::vector<std::string_view> names{"dbt_monitored_projects", "dbt_excluded_schemas", "dbt_excluded_targets"};
  for (const Key& key : keys) names.push_back(key.name);
  const SettingsReader reader{table, "[advisor]", names};
  Settings settings{.monitored_projects = reader.texts("dbt_monitored_projects"),
                    .excluded_schemas = reader.texts("dbt_excluded_schemas"),
                    .excluded_targets = reader.texts("dbt_excluded_targets")};
  for (const Key& key : keys) {
    if (const Setting* given = reader.find(key.name))
      settings.values.set(std::string{key.name}, checked(*given, key.kind));
  }
  return settings;
}

std::string Settings::hash() const {
  std::string text = join(values.values(), "\n", [](const auto& entry) { return entry.first + '=' + entry.second; });
  for (const auto* list : {&monitored_projects, &excluded_schemas, &excluded_targets}) text += '\n' + join(*list, "\t");
  return digest(text);
}

}  // namespace sluice::advisor
