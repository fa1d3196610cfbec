// What Sluice's own runs show.

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/advisor/rules/context.hpp"

namespace sluice::advisor {
namespace {

struct RunRule {
  std::string_view name;
  std::string_view when;
  std::string_view lead;
  std::string_view config;
  std::string_view undo;
  std::string_view seconds_saved;  ///< The measurement that says how many, if one does.
};

constexpr auto run_signals = std::to_array<RunRule>({
    {"edit_to_spare_rebuilds", "has_edit and rebuilds >= $run_min_rebuilds and avg_build_s >= $run_min_build_s",
     "It was built whole {rebuilds} times", "", "", "rebuilds_s"},
    {"rebuild_barely_changes",
     "not is_split and not has_edit and rebuilds >= $run_min_rebuilds and redundancy >= $incremental_strong_redundancy "
     "and avg_build_s >= "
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
    {"reloads_change_nothing",
     "reloads >= $run_min_reloads and same_share >= $run_same_share and same_s >= $run_min_build_s",
     "Its batches are loaded again and keep giving the same number of rows; a count cannot show whether the rows "
     "changed",
     "[sources.{source}]\nchanges = \"checksum\"", "Remove `changes` from [sources.{source}]", "same_s"},
    {"partitions_out_of_spool", "runs_out_of_spool >= $run_min_spool_runs",
     "It ran out of spool {spool_errors} times, in {partitions}", "split_by='<column with many values>'",
     "split_by={split_by_now}"},
});

Record with_proposals(Record row, const Settings& settings) {
  // Ten times the tiny query is long enough to outweigh its round trips, and short enough to retry.
  const double wanted = std::ceil(10 * settings["run_tiny_query_s"] / row.number("seconds_per_query"));
  row.set("proposed_batches",
          std::fmax(2, std::floor(std::fmin(std::fmin(wanted, 100), row.number("queries_per_run")))));
  row.set("rebuilds_s", row.number("avg_build_s") * row.number("rebuilds"));
  row.set("repeated_s", row.number("rebuilds_s") * row.number("redundancy"));
  const std::string& split_by = row.text("split_by");
  row.set("split_by_now", split_by.empty() ? "none" : jinja_text(split_by));
  row.set("advice", split_by.empty() ? "Name a column to split large partitions by, or ask for more spool"
                                     : "Split by a column with more evenly spread values, or ask for more spool");
  return row;
}

void judge_runs(const Record& measured, const RuleContext& context) {
  const Record row = with_proposals(measured, context.settings);
  Evaluation& eval = context.evaluate(row.text("node_id"), "runs", row);
  const bool judged_by_usage = std::ranges::any_of(context.findings.signals, [&](const Signal& signal) {
    return signal.entity == eval.entity && signal.kind->family == "incremental";
  });
  for (const RunRule& rule : run_signals) {
    eval.grounds.clear();
    if (judged_by_usage && find_signal_kind(rule.name)->family == "incremental") continue;
    if (!eval.meets(rule.name, rule.when, context.settings)) continue;
    Signal& signal = context.raise(rule.name, eval, "runs:" + eval.entity, rule.lead);
    const bool is_toml = rule.config.starts_with('[');
    const auto written = [&](std::string_view text) {
      return is_toml || text.empty() ? row.fill(text) : formatted("{{{{ config({}) }}}}", row.fill(text));
    };
    signal.model_config = written(rule.config);
    signal.undo = written(rule.undo);
    if (rule.seconds_saved.empty()) continue;
    signal.hours_saved = yearly_hours(row, row.number(rule.seconds_saved));
  }
}

}  // namespace

void run_rules(const RuleContext& context) {
  for (const Record& row : context.metrics.runs) judge_runs(row, context);
}

}  // namespace sluice::advisor
