// Warehouse symptoms and settings, and spill.

#include <algorithm>
#include <set>

#include <sluice/sdk/text.hpp>

#include "core/advisor/rulebook.hpp"

namespace sluice::advisor {
namespace {

struct Size {
  std::string_view name;
  double efficiency;  ///< Of one step up: 1 means that twice the size takes half the time.
};

constexpr auto sizes = std::to_array<Size>({{"X-SMALL", 1.00},
                                            {"SMALL", 1.00},
                                            {"MEDIUM", 0.86},
                                            {"LARGE", 0.92},
                                            {"X-LARGE", 0.86},
                                            {"2X-LARGE", 0.85},
                                            {"3X-LARGE", 0.81},
                                            {"4X-LARGE", 0.81},
                                            {"5X-LARGE", 0.81},
                                            {"6X-LARGE", unknown}});

Size size_at(double step) {
  return step >= 0 && step < sizes.size() ? sizes.at(static_cast<std::size_t>(step)) : Size{"", unknown};
}

struct Symptom {
  std::string_view name;
  std::string_view when;
  std::string_view lead;
};

constexpr auto symptoms = std::to_array<Symptom>({
    {"idle_credit_consumption", "idle_pct > $idle_pct", "It spends credits while no query runs"},
    {"query_overload", "overload_ratio > $overload_ratio or overload_sec > $overload_sec",
     "Its queries queue behind each other"},
    {"queued_provisioning", "provisioning_ms > $provisioning_ms", "Its queries wait for it to start"},
    {"oversized", "load < $low_load and exec_sec < $oversized_exec_sec and overload_ratio < $oversized_overload_ratio",
     "Its queries are short, and use little of it"},
});

enum class Saves { unpriced, suspends, spindowns, spare_clusters, idle, half_of_idle, tenth_of_cost, half_of_cost };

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
  {idle, "idle_switch_scaling_policy", "multi_cluster and economy",
   standard_policy, economy_policy, "economy", -1, Saves::spindowns},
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
  {overload, "overload_scale_up_standard", "not enterprise and size != 6X-LARGE", "", "", "size_step", 1, Saves::tenth_of_cost},
  {overload, "overload_at_max_standard", "not enterprise and size = 6X-LARGE", "", "", "", 0, Saves::tenth_of_cost},
  {overload, "overload_increase_clusters", "multi_cluster and max_clusters < $overload_max_clusters",
   "MAX_CLUSTER_COUNT = {one_more}", old_max, "max_clusters", 1, Saves::tenth_of_cost},
  {overload, "overload_scale_up_large_mcw", "max_clusters >= $overload_max_clusters",
   "", "", "size_step", 1, Saves::tenth_of_cost},

  {provisioning, "provisioning_enable_auto_resume", "not auto_resume",
   "AUTO_RESUME = TRUE", "AUTO_RESUME = FALSE", "auto_resume", 1, Saves::tenth_of_cost},
  {provisioning, "provisioning_increase_suspend", "auto_suspend < $short_auto_suspend",
   "AUTO_SUSPEND = {short_suspend}", old_suspend, "auto_suspend", 1, Saves::tenth_of_cost},
  {provisioning, "provisioning_increase_suspend_300", "auto_suspend < $long_auto_suspend",
   "AUTO_SUSPEND = {long_suspend}", old_suspend, "auto_suspend", 1, Saves::tenth_of_cost},
  {provisioning, "provisioning_warm_cluster", "multi_cluster and min_clusters = 0",
   "MIN_CLUSTER_COUNT = 1", old_min, "min_clusters", 1, Saves::tenth_of_cost},
  {provisioning, "provisioning_gen2", "not gen2",
   "RESOURCE_CONSTRAINT = 'STANDARD_GEN_2'", "RESOURCE_CONSTRAINT = 'STANDARD_GEN_1'", "gen2", 1, Saves::tenth_of_cost},

  {"oversized", "oversized_disable_mcw", "multi_cluster and load < $very_low_load and min_clusters > 1",
   "MAX_CLUSTER_COUNT = 1, MIN_CLUSTER_COUNT = 1", old_max_and_min, "max_clusters", -1, Saves::half_of_cost},
  {"oversized", "oversized_disable_mcw", "multi_cluster and load < $very_low_load",
   "MAX_CLUSTER_COUNT = 1", old_max, "max_clusters", -1, Saves::half_of_cost},
  {"oversized", "oversized_at_minimum", "size = X-SMALL", "There is no smaller size."},
  {"oversized", "oversized_write_heavy", "dml_ratio > $write_heavy_dml_ratio", "Its writes need the capacity."},
  {"oversized", "oversized_scale_down", "dml_ratio <= $write_heavy_dml_ratio", "", "", "size_step", -1, Saves::half_of_cost},
});
// clang-format on

struct Estimate {
  double credits = unknown;  ///< In one window.
  std::string_view rule_of_thumb;
};

Estimate estimate(Saves saves, const Record& row, const Settings& settings) {
  constexpr double economy_extra_seconds = 150;
  const double hourly = credits_per_hour(row);
  switch (saves) {
    case Saves::suspends:
      if (std::isinf(row.number("auto_suspend"))) return {row.number("idle_credits"), "all of its idle credits"};
      return {row.number("suspends") * (row.number("auto_suspend") - settings["short_auto_suspend"]) / 3600 * hourly};
    case Saves::spindowns: return {row.number("spindowns") * economy_extra_seconds / 3600 * hourly};
    case Saves::spare_clusters:
      return {(row.number("min_clusters") - 1) * hourly * row.number("idle_pct") * 24 * settings["warehouse_days"]};
    case Saves::idle: return {row.number("idle_credits"), "all of its idle credits"};
    case Saves::half_of_idle: return {0.5 * row.number("idle_credits"), "half of its idle credits"};
    case Saves::tenth_of_cost: return {0.1 * row.number("credits"), "a tenth of its cost"};
    case Saves::half_of_cost: return {0.5 * row.number("credits"), "half of its cost"};
    case Saves::unpriced: break;
  }
  return {};
}

std::string alter(const Signal& signal, std::string_view change) {
  return change.empty() ? "" : formatted("ALTER WAREHOUSE {} SET {};", sql_name(signal.warehouse), change);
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

void pull(const Lever& lever, const Symptom& symptom, const Examination& exam, const Rulebook& book) {
  Signal& signal = book.raise(lever.name, exam, "warehouse:" + exam.entity, symptom.lead);
  const Record values = statement_values(exam.row, book.settings);
  if (lever.setting == "size_step") {
    resize(signal, lever.direction);
  } else {
    signal.ddl = alter(signal, values.fill(lever.change));
    signal.undo = alter(signal, values.fill(lever.undo));
    signal.move = {std::string{lever.setting}, lever.direction};
  }
  signal.models = exam.row.list(symptom.name == overload ? "queued_models" : "built_models");

  // Twelve windows of 30 days make the year.
  const double yearly_usd = 360 / book.settings["warehouse_days"] * book.settings["credit_rate_usd"];
  const Estimate saved = estimate(lever.saves, exam.row, book.settings);
  signal.cost = exam.row.number("credits") * yearly_usd;
  signal.savings = saved.credits * yearly_usd > signal.cost ? signal.cost : saved.credits * yearly_usd;
  signal.rule_of_thumb = !saved.rule_of_thumb.empty() && is_known(signal.savings);
  if (signal.rule_of_thumb) signal.reason += formatted(" The saving is a rule of thumb: {}.", saved.rule_of_thumb);
  if (exam.row.flag("assumed")) signal.reason += " SHOW WAREHOUSES did not list it, so its settings are assumed.";
}

void treat(const Symptom& symptom, Examination& exam, Diagnosis& diagnosis, const Rulebook& book) {
  diagnosis.symptom = symptom.name;
  if (!exam.row.flag("settings_known")) {
    diagnosis.suppression = "settings_unknown";
    diagnosis.reason = exam.reason(symptom.lead) + " Neither SHOW WAREHOUSES nor an event gives its settings.";
    return;
  }
  const auto* const lever = std::ranges::find_if(levers, [&](const Lever& each) {
    return each.symptom == symptom.name && exam.meets(each.name, each.when, book.settings);
  });
  diagnosis.reason = exam.reason(symptom.lead);
  if (lever == levers.end()) {
    diagnosis.suppression = "no_lever";
    diagnosis.reason += " No setting is left to change.";
  } else if (find_signal_kind(lever->name) == nullptr) {
    diagnosis.suppression = lever->name;
    diagnosis.reason += formatted(" {}", lever->change);
  } else {
    pull(*lever, symptom, exam, book);
  }
}

Diagnosis diagnose(Record row, const Rulebook& book) {
  row.set("size", size_name(row.number("size_step")));
  row.set("spare_clusters", row.number("max_clusters") - row.number("min_clusters"));
  Examination& exam = book.examine(row.text("warehouse"), "warehouse", row);
  if (exam.meets("insufficient_data", "queries < $warehouse_min_queries", book.settings)) {
    return {row, "", {}, "insufficient_data", exam.reason("Too few queries of dbt or Sluice ran on it")};
  }
  if (row.text("type") == "ADAPTIVE") return {row, "healthy", {}, "stable", "An adaptive warehouse sizes itself."};
  const Symptom* first = book.first_match(symptoms, exam);
  if (first == nullptr) return {row, "healthy", {}, "stable", "It shows no symptom."};

  Diagnosis diagnosis{row};
  for (const Symptom& later : std::span{first + 1, symptoms.end()}) {
    if (exam.holds(later.name, later.when, book.settings)) diagnosis.masked_symptoms.emplace_back(later.name);
  }
  treat(*first, exam, diagnosis, book);
  return diagnosis;
}

struct SpillTier {
  std::string_view name;
  std::string_view when;
  std::string_view signal;
};

constexpr auto spill_tiers = std::to_array<SpillTier>({
    {"remote_spill", "remote_gb > 0", "spillage_scale_up"},
    {"local_heavy_large_wh", "local_gb > $spill_heavy_gb and credits_per_hour >= $spill_large_warehouse_credits",
     "spillage_sql_refactor"},
    {"local_heavy_small_wh", "local_gb > $spill_heavy_gb", "spillage_scale_up"},
    {"local_moderate_worsening", "local_gb > $spill_moderate_gb and trend = worsening", "spillage_moderate_worsening"},
    {"local_moderate_stable", "local_gb > $spill_moderate_gb", "spillage_moderate_stable"},
    {"local_minor", "local_gb >= $spill_minor_gb", ""},
});

/// A larger size buys time, not money: it bills twice as much for somewhat over half as long.
void price_size_up(Signal& signal, double seconds, const Rulebook& book) {
  const double days = book.settings["spill_days"];
  const double efficiency = size_at(signal.measurements.number("size_step")).efficiency;
  signal.cost = book.usd(signal.measurements, seconds, days);
  signal.hours_saved = yearly_hours(seconds * (1 - 1 / (2 * efficiency)), days);
  signal.cost_change = signal.cost * (1 / efficiency - 1);
}

void judge_model_spill(Record row, const Rulebook& book) {
  book.set_trend(row);
  row.set("credits_per_hour", credits_per_hour(row));
  Examination& exam = book.examine(row.text("entity"), "spill", row);
  const SpillTier* tier = book.first_match(spill_tiers, exam);
  if (tier == nullptr) return;
  exam.row.set("spill_tier", std::string{tier->name});
  book.findings.spilling_models.push_back(exam.row);
  if (tier->signal.empty()) return;

  Signal& signal = book.raise(tier->signal, exam, "spill:" + exam.entity, "Its queries run out of memory and spill");
  const double days = book.settings["spill_days"];
  signal.models = {signal.entity};
  signal.cost = book.usd(row, row.number("seconds"), days);
  if (tier->signal == "spillage_scale_up") {
    resize(signal, 1);
    price_size_up(signal, row.number("seconds"), book);
  } else if (tier->signal == "spillage_sql_refactor") {
    signal.savings = book.usd(row, row.number("blocked_s"), days);
    signal.hours_saved = yearly_hours(row.number("blocked_s"), days);
  }
}

void judge_warehouse_spill(const Record& row, const Rulebook& book) {
  Examination& exam = book.examine(row.text("warehouse"), "spill", row);
  constexpr std::string_view id = "spillage_scale_up";
  if (!exam.meets(id, "total_gb >= $spill_warehouse_gb and largest_local_gb <= $spill_heavy_gb", book.settings)) return;
  Signal& signal =
      book.raise(id, exam, "spill:" + exam.entity, "Many of its models spill, and no single one is to blame");
  signal.models = row.list("models");
  resize(signal, 1);
  price_size_up(signal, row.number("seconds"), book);
}

Signal& raise_for_job(std::string_view id, Examination& exam, std::string_view seconds, const Rulebook& book) {
  const bool actionable = exam.holds("actionable", "time_share >= $job_actionable_time_share", book.settings);
  Signal& signal = book.raise(id, exam, "job:" + exam.row.text("job"),
                              "{models_spilling} of the job's {models_built} models spill, and take much of its time");
  if (!actionable) {
    signal.rank = Rank::watch;
    signal.status = BacklogStatus::monitor;
  }
  price_size_up(signal, exam.row.number(seconds), book);
  return signal;
}

void route(const Record& row, const Rulebook& book) {
  Examination& exam = book.examine(row.text("node_id"), row.text("job"), row);
  constexpr std::string_view id = "spillage_route_models";
  if (!exam.meets(id, "time_share >= $job_time_share and model_share <= $job_model_share", book.settings)) return;
  Signal& signal = raise_for_job(id, exam, "model_seconds", book);
  const std::string& configured = row.text("configured_warehouse");
  signal.models = {signal.entity};
  signal.model_config = "{{ config(snowflake_warehouse='<larger warehouse>') }}";
  signal.undo = configured.empty() ? "Remove snowflake_warehouse from the model's config."
                                   : formatted("{{{{ config(snowflake_warehouse={}) }}}}", jinja_text(configured));
}

void size_job_up(std::span<const Record> spilling, const Rulebook& book) {
  Record::Values values = spilling.front().values();
  for (const char* own : {"node_id", "relation", "configured_warehouse", "in_scope", "model_seconds"})
    values.erase(own);
  Examination& exam = book.examine(spilling.front().text("job"), "spill", Record{std::move(values)});
  constexpr std::string_view id = "spillage_job_scale_up";
  if (!exam.meets(id, "time_share >= $job_time_share and model_share > $job_model_share", book.settings)) return;
  Signal& signal = raise_for_job(id, exam, "job_seconds", book);
  for (const Record& model : spilling) signal.models.push_back(model.text("node_id"));
  if (exam.row.flag("shared")) {
    signal.recommendation += formatted(", dedicated to it, as other jobs use {}", signal.warehouse);
  } else {
    resize(signal, 1);
  }
}

void judge_jobs(const Rulebook& book) {
  Records rows = book.metrics.jobs;
  for (Record& row : rows) row.set("next_size", size_name(row.number("size_step") + 1));
  // The jobs come by falling time share, so a model keeps the first that routes it.
  std::set<std::string> routed;
  const auto same_job = [](const Record& a, const Record& b) { return a.text("job") == b.text("job"); };
  for (const auto job : rows | std::views::chunk_by(same_job)) {
    size_job_up(job, book);
    for (const Record& model : job) {
      if (!model.flag("in_scope") || routed.contains(model.text("node_id"))) continue;
      const std::size_t before = book.findings.signals.size();
      route(model, book);
      if (book.findings.signals.size() > before) routed.insert(model.text("node_id"));
    }
  }
}

}  // namespace

std::string size_name(double step) { return std::string{size_at(step).name}; }

void resize(Signal& signal, int direction) {
  const double step = signal.measurements.number("size_step");
  if (size_name(step + direction).empty() || signal.warehouse.empty()) return;
  signal.ddl = alter(signal, formatted("WAREHOUSE_SIZE = '{}'", size_name(step + direction)));
  signal.undo = alter(signal, formatted("WAREHOUSE_SIZE = '{}'", size_name(step)));
  signal.move = {"size_step", direction};
}

void warehouse_rules(const Rulebook& book) {
  for (const Record& row : book.metrics.warehouses) book.findings.diagnoses.push_back(diagnose(row, book));
}

void spill_rules(const Rulebook& book) {
  for (const Record& row : book.metrics.model_spill) {
    if (row.flag("in_scope")) judge_model_spill(row, book);
  }
  for (const Record& row : book.metrics.warehouse_spill) judge_warehouse_spill(row, book);
  judge_jobs(book);
}

}  // namespace sluice::advisor
