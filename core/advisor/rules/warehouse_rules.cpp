// Warehouse symptoms, and the settings that treat them.

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/advisor/rules/context.hpp"

namespace sluice::advisor {
namespace {

constexpr auto symptoms = std::to_array<Rule>({
    {"idle_credit_consumption", "idle_pct > $idle_pct", "It spends credits while no query runs"},
    {"query_overload", "overload_ratio > $overload_ratio or overload_sec > $overload_sec",
     "Its queries queue behind each other"},
    {"queued_provisioning", "provisioning_ms > $provisioning_ms", "Its queries wait for it to start"},
    {"oversized", "load < $low_load and exec_sec < $oversized_exec_sec and overload_ratio < $oversized_overload_ratio",
     "Its queries are short, and use little of it"},
});

enum class Saves { unpriced, suspends, spindowns, spare_clusters, idle, half_of_idle, tenth_of_cost, half_of_cost };

/// One remedy for a symptom: a change to the warehouse, or the reason why none is proposed.
struct Lever {
  std::string_view symptom;
  std::string_view name;  ///< A signal, or else a suppression.
  std::string_view when;
  std::string_view change;  ///< For a suppression, why there is none.
  std::string_view undo;
  std::string_view setting;
  int direction = 0;
  Saves saves = Saves::unpriced;
};

constexpr std::string_view idle = "idle_credit_consumption";
constexpr std::string_view overload = "query_overload";
constexpr std::string_view provisioning = "queued_provisioning";
constexpr std::string_view standard_policy = "SCALING_POLICY = 'STANDARD'";
constexpr std::string_view economy_policy = "SCALING_POLICY = 'ECONOMY'";
constexpr std::string_view two_clusters = "MAX_CLUSTER_COUNT = 2, MIN_CLUSTER_COUNT = 1, SCALING_POLICY = 'STANDARD'";
constexpr std::string_view old_clusters =
    "MAX_CLUSTER_COUNT = {max_clusters}, MIN_CLUSTER_COUNT = {min_clusters}, SCALING_POLICY = '{scaling_policy}'";
constexpr std::string_view old_suspend = "AUTO_SUSPEND = {suspend_now}";
constexpr std::string_view old_min = "MIN_CLUSTER_COUNT = {min_clusters}";
constexpr std::string_view old_max = "MAX_CLUSTER_COUNT = {max_clusters}";
constexpr std::string_view old_max_and_min = "MAX_CLUSTER_COUNT = {max_clusters}, MIN_CLUSTER_COUNT = {min_clusters}";

// Within a symptom, the first row that matches wins.
// clang-format off
constexpr auto levers = std::to_array<Lever>({
  {idle, "idle_reduce_auto_suspend", "auto_suspend > $short_auto_suspend",
   "AUTO_SUSPEND = {short_suspend}", old_suspend, "auto_suspend", -1, Saves::suspends},
  {idle, "idle_reduce_max_clusters", "not economy and max_clusters > $idle_max_clusters and spare_clusters = 0",
   "MAX_CLUSTER_COUNT = {one_fewer}, MIN_CLUSTER_COUNT = {one_fewer}", old_max_and_min, "max_clusters", -1, Saves::spindowns},
  {idle, "idle_reduce_max_clusters", "not economy and max_clusters > $idle_max_clusters",
   "MAX_CLUSTER_COUNT = {one_fewer}", old_max, "max_clusters", -1, Saves::spindowns},
  {idle, "idle_reduce_min_clusters", "min_clusters > 1",
   "MIN_CLUSTER_COUNT = 1", old_min, "min_clusters", -1, Saves::spare_clusters},
  {idle, "idle_enable_mcw_bursty", "enterprise and not multi_cluster and load > $bursty_load",
   two_clusters, old_clusters, "max_clusters", 1},
  {idle, "idle_consolidate_standard", "not enterprise", "", "", "", 0, Saves::half_of_idle},
  {idle, "idle_consolidate_underloaded", "load < $low_load", "", "", "", 0, Saves::idle},

  {overload, "overload_switch_scaling_policy", "multi_cluster and economy",
   standard_policy, economy_policy, "economy", -1, Saves::tenth_of_cost},
  {overload, "overload_enable_mcw", "enterprise and not multi_cluster",
   two_clusters, old_clusters, "max_clusters", 1, Saves::tenth_of_cost},
  {overload, "overload_scale_up_standard", "not enterprise and size_known and not at_largest_size", "", "", "size_step", 1, Saves::tenth_of_cost},
  {overload, "overload_at_max_standard", "not enterprise and at_largest_size", "", "", "", 0, Saves::tenth_of_cost},
  {overload, "overload_increase_clusters", "multi_cluster and max_clusters < $overload_max_clusters",
   "MAX_CLUSTER_COUNT = {one_more}", old_max, "max_clusters", 1, Saves::tenth_of_cost},
  {overload, "overload_scale_up_large_mcw", "max_clusters >= $overload_max_clusters and size_known and not at_largest_size",
   "", "", "size_step", 1, Saves::tenth_of_cost},
  {overload, "overload_at_max_mcw", "max_clusters >= $overload_max_clusters and at_largest_size",
   "", "", "", 0, Saves::tenth_of_cost},
  {overload, "settings_unknown", "not size_known", "Its size is not known."},

  {provisioning, "provisioning_enable_auto_resume", "not auto_resume",
   "AUTO_RESUME = TRUE", "AUTO_RESUME = FALSE", "auto_resume", 1, Saves::tenth_of_cost},
  {provisioning, "provisioning_increase_suspend", "auto_suspend < $short_auto_suspend",
   "AUTO_SUSPEND = {short_suspend}", old_suspend, "auto_suspend", 1, Saves::tenth_of_cost},
  {provisioning, "provisioning_increase_suspend_300", "auto_suspend < $long_auto_suspend",
   "AUTO_SUSPEND = {long_suspend}", old_suspend, "auto_suspend", 1, Saves::tenth_of_cost},
  {provisioning, "provisioning_warm_cluster", "multi_cluster and min_clusters = 0",
   "MIN_CLUSTER_COUNT = 1", old_min, "min_clusters", 1, Saves::tenth_of_cost},
  {provisioning, "provisioning_gen2", "not gen2 and can_be_gen2",
   "GENERATION = '2'", "GENERATION = '1'", "gen2", 1, Saves::tenth_of_cost},

  {"oversized", "oversized_disable_mcw", "multi_cluster and load < $very_low_load and min_clusters > 1",
   "MAX_CLUSTER_COUNT = 1, MIN_CLUSTER_COUNT = 1", old_max_and_min, "max_clusters", -1, Saves::half_of_cost},
  {"oversized", "oversized_disable_mcw", "multi_cluster and load < $very_low_load",
   "MAX_CLUSTER_COUNT = 1", old_max, "max_clusters", -1, Saves::half_of_cost},
  {"oversized", "oversized_at_minimum", "at_smallest_size", "There is no smaller size."},
  {"oversized", "settings_unknown", "not size_known", "Its size is not known."},
  {"oversized", "oversized_write_heavy", "dml_ratio > $write_heavy_dml_ratio", "Its writes need the capacity."},
  {"oversized", "oversized_scale_down", "dml_ratio <= $write_heavy_dml_ratio", "", "", "size_step", -1, Saves::half_of_cost},
});
// clang-format on

struct Estimate {
  double daily_credits = unknown;
  std::string_view rule_of_thumb;
};

Estimate estimate(Saves saves, const Record& row, const Settings& settings) {
  constexpr double seconds_per_spindown = 150;
  const double hourly = credits_per_hour(row);
  const double credits = row.number("credits") / row.number("days_covered");
  const double idle_credits = row.number("idle_credits") / row.number("days_covered");
  const auto per_event = [&](std::string_view events, double seconds_saved) {
    return Estimate{row.number(events) / row.number("days_of_events") * seconds_saved / 3600 * hourly};
  };
  switch (saves) {
    case Saves::suspends:
      if (std::isinf(row.number("auto_suspend"))) return {idle_credits, "all of its idle credits"};
      return per_event("suspends", row.number("auto_suspend") - settings["short_auto_suspend"]);
    case Saves::spindowns: return per_event("spindowns", seconds_per_spindown);
    case Saves::spare_clusters: return {(row.number("min_clusters") - 1) * hourly * row.number("idle_pct") * 24};
    case Saves::idle: return {idle_credits, "all of its idle credits"};
    case Saves::half_of_idle: return {0.5 * idle_credits, "half of its idle credits"};
    case Saves::tenth_of_cost: return {0.1 * credits, "a tenth of its cost"};
    case Saves::half_of_cost: return {0.5 * credits, "half of its cost"};
    case Saves::unpriced: break;
  }
  return {};
}

/// The values that the levers' statements are filled with.
Record statement_values(Record row, const Settings& settings) {
  row.set("short_suspend", settings.values.text("short_auto_suspend"));
  row.set("long_suspend", settings.values.text("long_auto_suspend"));
  const double suspend = row.number("auto_suspend");
  row.set("suspend_now", std::isfinite(suspend) ? std::to_string(std::llround(suspend)) : "NULL");
  row.set("scaling_policy", row.flag("economy") ? "ECONOMY" : "STANDARD");
  row.set("one_fewer", row.number("max_clusters") - 1);
  row.set("one_more", row.number("max_clusters") + 1);
  return row;
}

void raise_lever(const Lever& lever, const Rule& symptom, const Evaluation& eval, const RuleContext& context) {
  Signal& signal = context.raise(lever.name, eval, "warehouse:" + eval.entity, symptom.lead);
  const Record values = statement_values(eval.row, context.settings);
  if (lever.setting == "size_step") {
    resize(signal, lever.direction);
  } else {
    signal.ddl = alter_warehouse(signal, values.fill(lever.change));
    signal.undo = alter_warehouse(signal, values.fill(lever.undo));
    signal.move = {std::string{lever.setting}, lever.direction};
  }
  signal.models = eval.row.list(symptom.name == overload ? "queued_models" : "built_models");

  // A year is priced as twelve months of 30 days.
  const double yearly_usd = 360 * context.settings["credit_rate_usd"];
  const Estimate saved = estimate(lever.saves, eval.row, context.settings);
  signal.cost = eval.row.number("credits") / eval.row.number("days_covered") * yearly_usd;
  signal.savings = saved.daily_credits * yearly_usd;
  if (signal.savings > signal.cost) signal.savings = signal.cost;
  signal.rule_of_thumb = !saved.rule_of_thumb.empty() && is_known(signal.savings);
  if (signal.rule_of_thumb) signal.reason += formatted(" The saving is a rule of thumb: {}.", saved.rule_of_thumb);
  if (eval.row.flag("assumed")) signal.reason += " SHOW WAREHOUSES did not list it, so its settings are assumed.";
}

void choose_lever(const Rule& symptom, Evaluation& eval, Diagnosis& diagnosis, const RuleContext& context) {
  diagnosis.symptom = symptom.name;
  if (!eval.row.flag("settings_known")) {
    diagnosis.suppression = "settings_unknown";
    diagnosis.reason = eval.reason(symptom.lead) + " Neither SHOW WAREHOUSES nor an event gives its settings.";
    return;
  }
  const auto* const lever = std::ranges::find_if(levers, [&](const Lever& each) {
    return each.symptom == symptom.name && eval.meets(each.name, each.when, context.settings);
  });
  diagnosis.reason = eval.reason(symptom.lead);
  if (lever == levers.end()) {
    diagnosis.suppression = "no_lever";
    diagnosis.reason += " No setting is left to change.";
  } else if (find_signal_kind(lever->name) == nullptr) {
    diagnosis.suppression = lever->name;
    diagnosis.reason += formatted(" {}", lever->change);
  } else {
    raise_lever(*lever, symptom, eval, context);
  }
}

Diagnosis diagnose(Record row, const RuleContext& context) {
  row.set("size", size_name(row.number("size_step")));
  row.set("size_known", row.text("size").empty() ? "false" : "true");
  row.set("spare_clusters", row.number("max_clusters") - row.number("min_clusters"));
  Evaluation& eval = context.evaluate(row.text("warehouse"), "warehouse", row);
  if (eval.meets("insufficient_data", "queries < $warehouse_min_queries", context.settings)) {
    return {row, "", {}, "insufficient_data", eval.reason("Too few queries of dbt or Sluice ran on it")};
  }
  if (row.text("type") == "ADAPTIVE") return {row, "healthy", {}, "stable", "An adaptive warehouse sizes itself."};
  const Rule* first = context.first_match(symptoms, eval);
  if (first == nullptr) return {row, "healthy", {}, "stable", "It shows no symptom."};

  Diagnosis diagnosis{row};
  for (const Rule& later : std::span{first + 1, symptoms.end()}) {
    if (eval.holds(later.name, later.when, context.settings)) diagnosis.masked_symptoms.emplace_back(later.name);
  }
  choose_lever(*first, eval, diagnosis, context);
  return diagnosis;
}

}  // namespace

void warehouse_rules(const RuleContext& context) {
  for (const Record& row : context.metrics.warehouses) context.findings.diagnoses.push_back(diagnose(row, context));
}

}  // namespace sluice::advisor
