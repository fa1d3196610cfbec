#include "core/advisor/rules/signal.hpp"

#include <algorithm>
#include <ranges>

namespace sluice::advisor {
namespace {

using enum Rank;
using enum Evidence;

constexpr auto never = Waits::never;
constexpr auto after_scans = Waits::for_incremental_or_clustering;
constexpr auto after_builds = Waits::for_incremental_or_table;

constexpr std::string_view config = "config_change";

// clang-format off
constexpr auto kinds = std::to_array<SignalKind>({
  {"idle_reduce_auto_suspend", "warehouse", "idle_credit_consumption", safe_setting, config, never, none,
   "Suspend the warehouse sooner"},
  {"idle_reduce_max_clusters", "warehouse", "idle_credit_consumption", safe_setting, config, never, none,
   "Allow one cluster fewer"},
  {"idle_reduce_min_clusters", "warehouse", "idle_credit_consumption", safe_setting, config, never, none,
   "Keep only one cluster running"},
  {"idle_enable_mcw_bursty", "warehouse", "idle_credit_consumption", safe_setting, config, never, none,
   "Add a second cluster for bursts, so that they end sooner"},
  {"idle_consolidate_standard", "warehouse", "idle_credit_consumption", conditional_change, "architecture", never, none,
   "Merge this workload with another, or pack its schedules together"},
  {"idle_consolidate_underloaded", "warehouse", "idle_credit_consumption", conditional_change, "architecture", never, none,
   "Move this work to a busier warehouse"},

  {"overload_switch_scaling_policy", "warehouse", "query_overload", safe_setting, config, never, none,
   "Use the standard scaling policy, which starts clusters as soon as queries queue"},
  {"overload_enable_mcw", "warehouse", "query_overload", conditional_change, config, after_builds, none,
   "Add a second cluster for queued queries"},
  {"overload_scale_up_standard", "warehouse", "query_overload", conditional_change, config, after_builds, none,
   "Go up one warehouse size"},
  {"overload_at_max_standard", "warehouse", "query_overload", conditional_change, "architecture", never, none,
   "Split the workload over several warehouses"},
  {"overload_increase_clusters", "warehouse", "query_overload", conditional_change, config, after_builds, none,
   "Allow one more cluster"},
  {"overload_scale_up_large_mcw", "warehouse", "query_overload", conditional_change, config, after_builds, none,
   "Go up one warehouse size, as it has many clusters already"},
  {"overload_at_max_mcw", "warehouse", "query_overload", conditional_change, "architecture", never, none,
   "Split the workload over several warehouses, as this one has the largest size and many clusters"},

  {"provisioning_enable_auto_resume", "warehouse", "queued_provisioning", safe_setting, config, never, none,
   "Let the warehouse resume by itself"},
  {"provisioning_increase_suspend", "warehouse", "queued_provisioning", safe_setting, config, never, none,
   "Suspend the warehouse a little later"},
  {"provisioning_increase_suspend_300", "warehouse", "queued_provisioning", safe_setting, config, never, none,
   "Keep the warehouse warm between queries"},
  {"provisioning_warm_cluster", "warehouse", "queued_provisioning", safe_setting, config, never, none,
   "Keep one cluster ready"},
  {"provisioning_gen2", "warehouse", "queued_provisioning", safe_setting, config, never, none,
   "Try a generation 2 warehouse, which bills at a higher hourly rate"},

  {"oversized_disable_mcw", "warehouse", "oversized", conditional_change, config, after_builds, none,
   "Go back to a single cluster"},
  {"oversized_scale_down", "warehouse", "oversized", conditional_change, config, after_builds, none,
   "Go down one warehouse size"},

  {"spillage_scale_up", "warehouse", "spill", conditional_change, config, after_scans, larger_warehouse,
   "Go up one warehouse size, so that the work fits in memory"},
  {"spillage_sql_refactor", "warehouse", "spill", conditional_change, "sql_refactor", after_scans, sql_changed,
   "Rework the SQL to hold less in memory, as it spills even on a large warehouse"},
  {"spillage_moderate_worsening", "warehouse", "spill", watch, "monitoring", never, none, "Watch this growing spill"},
  {"spillage_moderate_stable", "warehouse", "spill", watch, "monitoring", never, none, "Watch this spill"},
  {"spillage_route_models", "warehouse", "job_spill", conditional_change, config, after_scans, larger_warehouse,
   "Build this model on a larger warehouse ({next_size}), and leave the rest of {job} where it is"},
  {"spillage_job_scale_up", "warehouse", "job_spill", conditional_change, config, after_scans, larger_warehouse,
   "Run this job on a larger warehouse ({next_size})"},

  {"materialize_as_table", "materialization", "view", materialization, config, never, is_table,
   "Materialize this view as a table"},
  {"let_sluice_reload", "materialization", "incremental", materialization, config, never, none,
   "Build this table with Sluice, which can reload only the days of {watermark} that changed. It needs no edit"},
  {"edit_to_spare_rebuilds", "materialization", "incremental", materialization, "sql_refactor", never, sql_changed,
   "One edit would let Sluice reuse this table, or reload only what changed. As it is, {last_edit}"},
  {"apply_incremental_merge", "materialization", "incremental", materialization, "actionable_review", never,
   is_incremental, "Make this table incremental, merging on {unique_key}"},
  {"apply_incremental_append", "materialization", "incremental", materialization, "actionable_review", never,
   is_incremental, "Make this table incremental, appending by {watermark}"},
  {"convert_to_incremental", "materialization", "incremental", materialization, "actionable_review", never,
   is_incremental, "Look into making this table incremental"},

  {"add_clustering_key_strong", "clustering", "clustering", clustering, config, never, clustering_key,
   "Cluster this table by {proposed_key}"},
  {"add_clustering_key_good", "clustering", "clustering", clustering, config, never, clustering_key,
   "Cluster this table by {proposed_key}"},
  {"add_clustering_key_evaluate", "clustering", "clustering", clustering, config, never, clustering_key,
   "Look for a clustering key: `sluice advise --probe` analyses what this table's readers filter on"},

  {"expensive_query_actionable", "warehouse", "query", watch, "sql_refactor", never, sql_changed, "Rework this query"},
  {"expensive_query_monitor", "warehouse", "query", watch, "monitoring", never, sql_changed,
   "Watch this query's growing cost"},

  {"ai_spend_new", "ai", "ai_spend_new", ai, config, never, none, "Check that this new AI spend is intended"},
  {"ai_spend_growing", "ai", "ai_spend_growing", ai, config, never, none, "Set a budget for this growing AI spend"},
  {"ai_model_cost", "ai", "ai_model_cost", ai, config, never, none, "{advice}"},
  {"ai_token_efficiency", "ai", "ai_token_efficiency", ai, config, never, none, "{advice}"},
  {"ai_agent_optimization", "ai", "ai_agent_optimization", ai, config, never, none, "{advice}"},

  {"rebuild_barely_changes", "materialization", "incremental", materialization, "actionable_review", never,
   is_incremental, "Load this table in batches, or merge into it, instead of rebuilding it"},
  {"batches_wait_for_lock", "materialization", "lock_wait", materialization, config, never, tuning_changed,
   "Stage this model's batches, so that they hold the table's lock only to publish"},
  {"batches_too_small", "materialization", "batch_size", materialization, config, never, tuning_changed,
   "Let {proposed_batches} batches share a query, if no row depends on where a batch begins or ends"},
  {"reloads_change_nothing", "materialization", "reloads", materialization, "actionable_review", never, tuning_changed,
   "Set `changes` on {source} and on the model's other sources, so that only the batches that changed are loaded"},
  {"partitions_out_of_spool", "materialization", "spool", materialization, "actionable_review", never, tuning_changed,
   "{advice}"},
});
// clang-format on

}  // namespace

std::string_view to_string(BacklogStatus status) {
  constexpr auto names = std::to_array<std::string_view>({"actionable", "monitor", "stable"});
  return names.at(static_cast<std::size_t>(status));
}

std::span<const SignalKind> signal_kinds() { return kinds; }

const SignalKind* find_signal_kind(std::string_view id) {
  const auto* const found = std::ranges::find(kinds, id, &SignalKind::id);
  return found != kinds.end() ? found : nullptr;
}

Signal Signal::raise(std::string_view id, std::string entity, std::string window, const Record& row) {
  const SignalKind* kind = find_signal_kind(id);
  if (kind == nullptr) throw std::logic_error{"a rule raises the unknown signal " + std::string{id}};
  const auto column = [&](std::string_view name) { return row.has(name) ? row.text(name) : ""; };
  return {.kind = kind,
          .entity = std::move(entity),
          .node_id = column("node_id"),
          .relation = column("relation"),
          .warehouse = column("warehouse"),
          .query_hash = column("query_hash"),
          .window = std::move(window),
          .rank = kind->rank,
          .effort = std::string{kind->effort},
          .status = kind->effort == "monitoring" ? BacklogStatus::monitor : BacklogStatus::actionable,
          .recommendation = row.fill(kind->recommendation),
          .measurements = row};
}

std::string Signal::family() const { return std::string{kind->family} + (query_hash.empty() ? "" : ":" + query_hash); }

std::vector<std::string> Signal::blocker_names() const {
  return blocked_by | std::views::transform(&Blocker::name) | std::ranges::to<std::vector>();
}

std::string short_name(std::string_view entity) {
  constexpr std::string_view prefix = "model.";
  return std::string{entity.starts_with(prefix) ? entity.substr(entity.find('.', prefix.size()) + 1) : entity};
}

}  // namespace sluice::advisor
