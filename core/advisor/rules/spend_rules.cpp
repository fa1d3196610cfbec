// Expensive queries and AI. Their savings are a fixed share of the cost, as a rule of thumb.

#include <span>

#include <sluice/sdk/text.hpp>

#include "core/advisor/rules/context.hpp"

namespace sluice::advisor {
namespace {

void save_share(Signal& signal, double cost, double share) {
  signal.cost = cost;
  signal.savings = cost * share;
  signal.rule_of_thumb = is_known(signal.savings);
  if (signal.rule_of_thumb)
    signal.reason += formatted(" The saving is a rule of thumb: {:.0f}% of the cost.", 100 * share);
}

constexpr auto query_signals = std::to_array<Rule>({
    {"expensive_query_actionable", "annual_cost > $expensive_query_usd and has_model",
     "Query {query_hash} used {credits} credits in {runs} runs"},
    {"expensive_query_monitor", "growth > $worsening_growth", "Query {query_hash} costs more than it used to"},
});

void judge_query(Record row, const RuleContext& context) {
  context.set_trend(row);
  context.findings.tracked_queries.push_back(row);
  const std::string& hash = row.text("query_hash");
  Evaluation& eval = context.evaluate(row.flag("has_model") ? row.text("node_id") : hash, "query " + hash, row);
  const Rule* rule = context.first_match(query_signals, eval);
  if (rule == nullptr) return;
  Signal& signal = context.raise(rule->name, eval, "query:" + hash, rule->lead);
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
              const RuleContext& context) {
  Evaluation& eval = context.evaluate(row.text("entity"), "ai", row);
  if (!eval.holds(id, gate, context.settings)) return;
  const AiRule* rule = context.first_match(rules, eval);
  if (rule == nullptr) return;
  eval.row.set("advice", std::string{rule->advice});
  Signal& signal = context.raise(id.empty() ? rule->name : id, eval, "ai:" + eval.entity,
                                 "It is on course for {annual_credits} credits a year");
  if (id.empty()) {
    signal.status = BacklogStatus::monitor;
  } else {
    signal.variant = rule->name;
    signal.effort = rule->effort;
  }
  save_share(signal, row.number("annual_credits") * context.settings["ai_credit_rate_usd"], rule->share);
}

}  // namespace

void query_rules(const RuleContext& context) {
  for (const Record& row : context.metrics.queries) judge_query(row, context);
}

void ai_rules(const RuleContext& context) {
  for (const Record& row : context.metrics.ai_services) judge_ai("", "", service_rules, row, context);
  for (const Record& row : context.metrics.ai_functions) {
    if (row.flag("by_tag")) {
      judge_ai("ai_token_efficiency", "queries >= $ai_min_queries", token_rules, row, context);
    } else {
      judge_ai("ai_model_cost", "credits >= $ai_min_credits", model_cost_rules, row, context);
    }
  }
  for (const Record& row : context.metrics.ai_agents) judge_ai("ai_agent_optimization", "", agent_rules, row, context);
}

}  // namespace sluice::advisor
