// Expensive queries, AI and Sluice's own runs, and what all the rules share.

#include "core/advisor/rules.hpp"

#include <algorithm>
#include <map>

#include <sluice/sdk/text.hpp>

#include "core/advisor/priority.hpp"
#include "core/advisor/rulebook.hpp"

namespace sluice::advisor {
namespace {

void save_share(Signal& signal, double cost, double share) {
  signal.cost = cost;
  signal.savings = cost * share;
  signal.rule_of_thumb = is_known(signal.savings);
  if (signal.rule_of_thumb)
    signal.reason += formatted(" The saving is a rule of thumb: {:.0f}% of the cost.", 100 * share);
}

struct QueryRule {
  std::string_view name;
  std::string_view when;
  std::string_view lead;
};

constexpr auto query_rules = std::to_array<QueryRule>({
    {"expensive_query_actionable", "annual_cost > $expensive_query_usd and has_model",
     "Query {query_hash} used {credits} credits in {runs} runs"},
    {"expensive_query_monitor", "growth > $worsening_growth", "Query {query_hash} costs more than it used to"},
});

void judge_query(Record row, const Rulebook& book) {
  book.set_trend(row);
  book.findings.tracked_queries.push_back(row);
  const std::string& hash = row.text("query_hash");
  Examination& exam = book.examine(row.flag("has_model") ? row.text("node_id") : hash, "query " + hash, row);
  const QueryRule* rule = book.first_match(query_rules, exam);
  if (rule == nullptr) return;
  Signal& signal = book.raise(rule->name, exam, "query:" + hash, rule->lead);
  if (row.flag("estimated")) signal.reason += " Its credits are estimated from its share of the warehouse's time.";
  save_share(signal, row.number("annual_cost"), 0.2);
}

struct AiRule {
  std::string_view name;  ///< The variant.
  std::string_view when;
  double share;  ///< Of the cost, saved.
  std::string_view effort;
  std::string_view advice;
};

constexpr auto service_rules = std::to_array<AiRule>({
    {"ai_spend_new", "recent_credits > 0 and prior_credits = 0", unknown},
    {"ai_spend_growing", "growth > $worsening_growth", 0.15},
});

constexpr AiRule prompt_bloat{"prompt_bloat", "input_tokens > $ai_long_input_tokens", 0.3, "sql_refactor",
                              "Shorten the prompts"};

constexpr auto model_cost_rules = std::to_array<AiRule>({
    {"model_downgrade", "output_tokens < $ai_short_output_tokens and credits > $ai_notable_credits", 0.5,
     "config_change", "Try a smaller model for these short answers"},
    prompt_bloat,
    {"batch_opportunity", "calls_per_day > $ai_calls_per_day", 0.2, "config_change", "Send many rows in one query"},
});

constexpr auto token_rules = std::to_array<AiRule>({
    {"high_failure_rate", "failure_rate > $ai_failure_rate and credits > $ai_notable_credits", unknown, "config_change",
     "Find out why so many calls do not complete"},
    prompt_bloat,
    {"cache_candidate", "calls_per_day > $ai_calls_per_day and token_ratio > $ai_cache_token_ratio", 0.2,
     "config_change", "Store the answers, instead of asking again"},
    {"extreme_ratio", "token_ratio > $ai_extreme_token_ratio", 0.3, "sql_refactor", "Send only the text that matters"},
});

constexpr auto agent_rules = std::to_array<AiRule>({
    {"runaway_cost", "growth > $ai_agent_growth and credits > $ai_notable_credits", 0.25, "config_change",
     "Set a budget for this agent"},
    {"low_usage_high_cost", "most_users <= $ai_agent_few_users and credits > $ai_agent_high_credits", 0.8,
     "architecture", "Retire this agent, or merge it with another"},
    {"session_bloat", "times_median > $ai_agent_times_median and credits > $ai_agent_min_credits", 0.3, "sql_refactor",
     "Trim this agent's instructions, tools and context"},
});

/// `id` is empty where each rule is a signal of its own.
void judge_ai(std::string_view id, std::string_view gate, std::span<const AiRule> rules, const Record& row,
              const Rulebook& book) {
  Examination& exam = book.examine(row.text("entity"), "ai", row);
  if (!exam.holds(id, gate, book.settings)) return;
  const AiRule* rule = book.first_match(rules, exam);
  if (rule == nullptr) return;
  exam.row.set("advice", std::string{rule->advice});
  Signal& signal = book.raise(id.empty() ? rule->name : id, exam, "ai:" + exam.entity,
                              "It is on course for {annual_credits} credits a year");
  if (id.empty()) {
    signal.status = BacklogStatus::monitor;
  } else {
    signal.variant = rule->name;
    signal.effort = rule->effort;
  }
  save_share(signal, row.number("annual_credits") * book.settings["ai_credit_rate_usd"],
             rule->name == "high_failure_rate" ? row.number("failure_rate") : rule->share);
}

void ai_rules(const Rulebook& book) {
  for (const Record& row : book.metrics.ai_services) judge_ai("", "", service_rules, row, book);
  for (const Record& row : book.metrics.ai_functions) {
    if (row.flag("by_tag")) {
      judge_ai("ai_token_efficiency", "queries >= $ai_min_queries", token_rules, row, book);
    } else {
      judge_ai("ai_model_cost", "credits >= $ai_min_credits", model_cost_rules, row, book);
    }
  }
  for (const Record& row : book.metrics.ai_agents) judge_ai("ai_agent_optimization", "", agent_rules, row, book);
}

struct RunRule {
  std::string_view name;
  std::string_view when;
  std::string_view lead;
  std::string_view config;
  std::string_view undo;
  std::string_view seconds_saved;  ///< The measurement that says how many, if one does.
};

constexpr auto run_rules = std::to_array<RunRule>({
    {"rebuild_barely_changes",
     "rebuilds >= $run_min_rebuilds and redundancy >= $incremental_strong_redundancy and avg_build_s >= "
     "$run_min_build_s",
     "Its row count went from {first_rows} to {last_rows} while it was rebuilt whole; a count cannot show whether old "
     "rows change",
     "materialized='incremental', incremental_strategy='merge', unique_key='<key column>'", "materialized='table'",
     "repeated_s"},
    {"batches_wait_for_lock", "wait_share > $run_wait_share and wait_s >= $run_min_wait_s and mode != staged",
     "Its batches spend most of their time waiting for each other", "mode='staged'", "mode='{mode}'"},
    {"batches_too_small",
     "queries_per_run >= $run_many_queries and seconds_per_query < $run_tiny_query_s and batches_per_query = 1 and "
     "not reads_itself",
     "Each run sends many queries that do very little", "batches_per_query={proposed_batches}", "batches_per_query=1"},
    {"partitions_out_of_spool", "runs_out_of_spool >= $run_min_spool_runs",
     "It ran out of spool {spool_errors} times, in {partitions}", "split_by='<column with many values>'",
     "split_by={split_by_now}"},
});

Record with_proposals(Record row, const Settings& settings) {
  // Ten times the tiny query is long enough to outweigh its round trips, and short enough to retry.
  const double wanted = std::ceil(10 * settings["run_tiny_query_s"] / row.number("seconds_per_query"));
  row.set("proposed_batches",
          std::fmax(2, std::floor(std::fmin(std::fmin(wanted, 100), row.number("queries_per_run")))));
  row.set("repeated_s", row.number("avg_build_s") * row.number("rebuilds") * row.number("redundancy"));
  const std::string& split_by = row.text("split_by");
  row.set("split_by_now", split_by.empty() ? "none" : jinja_text(split_by));
  row.set("advice", split_by.empty() ? "Name a column to split large partitions by, or ask for more spool"
                                     : "Split by a column with more evenly spread values, or ask for more spool");
  return row;
}

void judge_runs(const Record& measured, const Rulebook& book) {
  const Record row = with_proposals(measured, book.settings);
  Examination& exam = book.examine(row.text("node_id"), "runs", row);
  const bool judged_by_usage = std::ranges::any_of(book.findings.signals, [&](const Signal& signal) {
    return signal.entity == exam.entity && signal.kind->family == "incremental";
  });
  for (const RunRule& rule : run_rules) {
    exam.grounds.clear();
    if (judged_by_usage && find_signal_kind(rule.name)->family == "incremental") continue;
    if (!exam.meets(rule.name, rule.when, book.settings)) continue;
    Signal& signal = book.raise(rule.name, exam, "runs:" + exam.entity, rule.lead);
    signal.model_config = formatted("{{{{ config({}) }}}}", row.fill(rule.config));
    signal.undo = formatted("{{{{ config({}) }}}}", row.fill(rule.undo));
    if (rule.seconds_saved.empty()) continue;
    signal.hours_saved = yearly_hours(row.number(rule.seconds_saved) * row.number("scale"), book.settings["run_days"]);
  }
}

/// Of a model's deployments, each family keeps the one with most to gain for each signal.
Signals best_deployments(Signals signals) {
  std::ranges::stable_sort(
      signals, {}, [](const Signal& signal) { return std::pair{descending(signal.savings), descending(signal.cost)}; });
  std::set<std::tuple<std::string, std::string_view, std::string>> seen;
  std::erase_if(signals, [&](const Signal& signal) {
    const std::string_view slot = signal.kind->family == "incremental" ? signal.kind->family : signal.kind->id;
    return !seen.emplace(signal.entity, slot, signal.query_hash).second;
  });
  return signals;
}

}  // namespace

Examination& Rulebook::examine(std::string entity, std::string topic, Record row) const {
  return findings.examinations.emplace_back(std::move(entity), std::move(topic), std::move(row));
}

Signal& Rulebook::raise(std::string_view id, const Examination& exam, std::string window, std::string_view lead) const {
  Signal& signal = findings.signals.emplace_back(Signal::raise(id, exam.entity, std::move(window), exam.row));
  signal.reason = exam.reason(lead);
  if (const auto since = exam.row.time("since")) {
    signal.reason += formatted(" Measured since the fix of {}.", iso_date(date_of(*since)));
  }
  if (exam.row.has("attribution") && exam.row.text("attribution") == "low") {
    signal.reason += " Some reads were matched by its bare name, so they may be of another table.";
  }
  return signal;
}

double Rulebook::usd(const Record& row, double seconds, double days) const {
  return yearly_hours(seconds, days) * credits_per_hour(row) * settings["credit_rate_usd"];
}

void Rulebook::set_trend(Record& row) const {
  const double growth = row.number("growth");
  const std::string_view calmer = growth < settings["improving_growth"] ? "improving" : "stable";
  row.set("trend", std::string{growth > settings["worsening_growth"] ? "worsening" : calmer});
}

double credits_per_hour(const Record& row) {
  const double step = row.number("size_step");
  return is_known(step) ? std::exp2(step) : 1;
}

std::string sql_name(std::string_view name) {
  constexpr std::string_view reserved =
      " ACCOUNT ALL ALTER AND ANY AS BETWEEN BY CASE CAST CHECK COLUMN CONNECT CONNECTION CONSTRAINT CREATE CROSS "
      "CURRENT "
      "CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER DATABASE DELETE DISTINCT DROP ELSE EXISTS FALSE "
      "FOLLOWING "
      "FOR FROM FULL GRANT GROUP HAVING ILIKE IN INCREMENT INNER INSERT INTERSECT INTO IS ISSUE JOIN LATERAL LEFT LIKE "
      "LOCALTIME LOCALTIMESTAMP MINUS NATURAL NOT NULL OF ON OR ORDER ORGANIZATION QUALIFY REGEXP REVOKE RIGHT RLIKE "
      "ROW "
      "ROWS SAMPLE SCHEMA SELECT SET SOME START TABLE TABLESAMPLE THEN TO TRIGGER TRUE TRY_CAST UNION UNIQUE UPDATE "
      "USING "
      "VALUES VIEW WHEN WHENEVER WHERE WITH ";
  const bool bare = is_plain_identifier(name) && to_upper(name) == name && !reserved.contains(formatted(" {} ", name));
  return bare ? std::string{name} : formatted("\"{}\"", replace_all(name, "\"", "\"\""));
}

std::string jinja_text(std::string_view text) {
  return formatted("'{}'", replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'"));
}

Findings apply_rules(const Metrics& metrics, const Settings& settings) {
  Findings findings{.most_read = metrics.most_read};
  const Rulebook book{metrics, settings, findings};
  warehouse_rules(book);
  spill_rules(book);
  model_rules(book);
  for (const Record& row : metrics.queries) judge_query(row, book);
  ai_rules(book);
  for (const Record& row : metrics.runs) judge_runs(row, book);
  findings.signals = best_deployments(std::move(findings.signals));
  return findings;
}

}  // namespace sluice::advisor
