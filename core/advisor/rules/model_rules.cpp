// Incremental models, views and clustering.

#include <algorithm>
#include <map>

#include <sluice/sdk/text.hpp>

#include "core/advisor/rules/context.hpp"

namespace sluice::advisor {
namespace {

/// As a model's author would write the column.
std::string column_name(const std::string& name) { return sql_name(name) == name ? to_lower(name) : sql_name(name); }

constexpr auto strategies = std::to_array<Rule>({
    {"merge", "has_watermark and key_state != none"},
    {"append", "has_watermark and deletes = 0"},
});

constexpr auto incremental_signals = std::to_array<Rule>({
    {"apply_incremental_merge", "strategy = merge and key_state = validated and confidence >= $incremental_confidence"},
    {"apply_incremental_append", "strategy = append and confidence >= $incremental_confidence"},
    {"convert_to_incremental", ""},
});

struct Adjustment {
  int points;
  std::string_view when;
  std::string_view because;
};

// Confidence starts at 100.
constexpr auto adjustments = std::to_array<Adjustment>({
    {-10, "", "assumes that {watermark} moves on with every new or changed row"},
    {-10, "", "assumes that old rows stay unchanged"},
    {-10, "", "assumes that late rows are caught"},
    {-10, "strategy = merge", "a merge depends on its key"},
    {+10, "key_state = validated", "{unique_key} has no nulls and no duplicates"},
    {-30, "key_state = invalid", "the probe found no valid key"},
    {+5, "inserts > 0 and updates = 0 and deletes = 0", "only inserts were seen"},
    {-15, "inserts > 0 and updates = 0 and deletes = 0 and strategy = append", "an append could repeat those inserts"},
    {-25, "deletes > 0", "deletes were seen"},
    {-20, "updates > 0 and key_state = none", "updates were seen, and there is no key"},
    {-10, "builds_per_day < $incremental_rare_builds_per_day", "it is rarely built"},
});

struct Caveat {
  std::string_view when;
  std::string_view text;
};

constexpr auto caveats = std::to_array<Caveat>({
    {"not has_watermark", "It has no date or timestamp column to tell new rows by."},
    {"key_state = unprobed", "Its key, {unique_key}, is not yet checked for nulls and duplicates; --probe does that."},
    {"key_state = invalid", "No likely key is unique and free of nulls."},
    {"deletes > 0 and key_state = none", "It has no key."},
    {"deletes > 0", "Deletes were seen, and an incremental model will not propagate them."},
});

/// Sets `confidence`, and returns how it came about.
std::vector<std::string> assess(Evaluation& eval, const Settings& settings) {
  std::vector<std::string> lines;
  int confidence = 100;
  for (const Adjustment& adjustment : adjustments) {
    if (!eval.holds(formatted("confidence {:+}", adjustment.points), adjustment.when, settings)) continue;
    confidence += adjustment.points;
    lines.push_back(formatted("{:+}: {}", adjustment.points, eval.row.fill(adjustment.because)));
  }
  eval.row.set("confidence", std::clamp(confidence, 0, 100));
  return lines;
}

std::string incremental_template(const Record& row, const std::vector<std::string>& assessment) {
  std::string config = formatted("materialized='incremental', incremental_strategy='{}'", row.text("strategy"));
  if (row.text("strategy") == "merge") config += ", unique_key=" + jinja_text(column_name(row.text("unique_key")));
  std::string text = formatted("{{{{ config({}, on_schema_change='append_new_columns') }}}}\n", config);
  text += row.fill("-- Confidence {confidence} of 100:\n");
  for (const std::string& line : assessment) text += formatted("--   {}\n", line);
  if (row.number("deletes") > 0) text += "-- Rows deleted upstream will not be deleted here.\n";
  return text + formatted(
                    "select * from (\n  <the model's query>\n) as model_rows\n{{% if is_incremental() %}}\n"
                    "where {0} > (select max({0}) from {{{{ this }}}})\n{{% endif %}}",
                    column_name(row.text("watermark")));
}

void judge_rebuilds(const Record& measured, const RuleContext& context) {
  const Settings& settings = context.settings;
  Evaluation& eval = context.evaluate(measured.text("node_id"), "incremental", measured);
  if (!eval.holds("worth examining",
                  "max_build_s >= $incremental_slow_build_s and size_gb >= $incremental_min_gb or "
                  "gb_per_day >= $incremental_gb_per_day and avg_build_s >= $incremental_frequent_build_s",
                  settings) ||
      !eval.meets("worth converting",
                  "redundancy >= $incremental_redundancy and avg_build_s >= $incremental_min_build_s", settings)) {
    return;
  }
  Record& row = eval.row;
  const std::vector<std::string> grounds = eval.grounds;
  row.set("roi", row.number("avg_build_s") >= settings["incremental_high_roi_build_s"] ? "high" : "medium");
  row.set("redundancy_label",
          row.number("redundancy") >= settings["incremental_strong_redundancy"] ? "strong" : "good");
  const auto price = [&](Signal& signal) {
    const double hours = row.number("avg_build_s") * row.number("builds_per_day") / 3600 * 365;
    signal.cost = context.usd(row, hours);
    signal.hours_saved = hours * row.number("redundancy");
    signal.savings = context.usd(row, signal.hours_saved);
  };
  constexpr std::string_view lead = "It is rebuilt {builds_per_day} times a day, mostly with rows that it had before";
  // Sluice's own runs know better than a reading of the SQL without the catalog.
  const auto runs =
      std::ranges::find(context.metrics.runs, eval.entity, [](const Record& each) { return each.text("node_id"); });
  const bool has_runs = runs != context.metrics.runs.end();
  if (has_runs && runs->flag("is_split")) return;
  if (has_runs && runs->flag("has_edit")) {
    row.set("last_edit", runs->text("last_edit"));
    return price(context.raise("edit_to_spare_rebuilds", eval, "incremental:" + eval.entity, lead));
  }
  if (!has_runs && row.flag("keeps_days_apart"))
    return price(context.raise("let_sluice_reload", eval, "incremental:" + eval.entity, lead));

  const Rule* strategy = context.first_match(strategies, eval);
  row.set("strategy", strategy != nullptr ? std::string{strategy->name} : "");
  row.set("confidence", unknown);
  const auto assessment = strategy != nullptr ? assess(eval, settings) : std::vector<std::string>{};
  const std::string_view id = context.first_match(incremental_signals, eval)->name;
  eval.grounds = grounds;
  const bool confident = eval.meets("actionable", "confidence >= $incremental_confidence", settings);

  Signal& signal = context.raise(id, eval, "incremental:" + eval.entity, lead);
  if (!confident) {
    signal.status = BacklogStatus::monitor;
    signal.effort = "investigation";
  }
  for (const Caveat& caveat : caveats) {
    if (eval.holds("evidence missing", caveat.when, settings)) signal.reason += ' ' + row.fill(caveat.text);
  }
  if (strategy != nullptr) {
    signal.model_config = incremental_template(row, assessment);
    signal.undo = "{{ config(materialized='table') }}";
  }
  price(signal);
}

/// A view that could become a table, paired with one table that reads it. Each table's best view is recommended.
struct ViewCandidate {
  double net_seconds;
  std::int64_t hops;
  std::string view;
  std::string table;

  [[nodiscard]] bool beats(const ViewCandidate& other) const {
    return std::tie(other.net_seconds, hops, view) < std::tie(net_seconds, other.hops, other.view);
  }
};

/// Nearest table first.
std::vector<ViewCandidate> candidates_of(const Record& view) {
  std::vector<ViewCandidate> candidates;
  for (const std::string& line : view.list("downstream_tables")) {
    const std::size_t space = line.find(' ');
    candidates.push_back({view.number("net_s"), parse_integer(line.substr(0, space)).value(), view.text("node_id"),
                          line.substr(space + 1)});
  }
  return candidates;
}

void raise_view(const Evaluation& eval, const std::map<std::string, ViewCandidate>& winners,
                const RuleContext& context) {
  const Record& row = eval.row;
  Signal& signal =
      context.raise("materialize_as_table", eval, "view:" + eval.entity,
                    "It is computed again for {reads} reads and {downstream_builds} builds of other models, "
                    "at {recompute_s} s each");
  signal.model_config = "{{ config(materialized='table') }}";
  signal.undo = "{{ config(materialized='view') }}";
  const double evaluations = row.number("reads") + row.number("downstream_builds");
  signal.cost = context.usd(row, yearly_hours(row, evaluations * row.number("recompute_s")));
  signal.hours_saved = yearly_hours(row, row.number("net_s"));
  signal.savings = context.usd(row, signal.hours_saved);

  const std::vector<ViewCandidate> candidates = candidates_of(row);
  const auto wins = [&](const ViewCandidate& own) { return winners.at(own.table).view == own.view; };
  if (candidates.empty() || std::ranges::any_of(candidates, wins)) return;
  signal.status = BacklogStatus::monitor;
  signal.variant = "alternative";
  signal.note = formatted("An alternative: materializing {} saves {} more.", winners.at(candidates.front().table).view,
                          candidates.front().table);
}

void judge_views(const RuleContext& context) {
  constexpr std::string_view in_chain = "in_chain and gb_scanned > 0 or in_chain and downstream_s > 0";
  constexpr std::string_view alone =
      "reads >= $view_min_reads and view_score > $view_score and gb_scanned > $view_gb_scanned or "
      "reads >= $view_min_reads and mean_read_s > $view_slow_read_s and reads > $view_many_reads";
  const bool skip_staging = context.settings.values.flag("suppress_staging_materialization_recs");
  std::vector<const Evaluation*> qualifying;
  std::map<std::string, ViewCandidate> winners;
  for (const Record& row : context.metrics.views) {
    Evaluation& eval = context.evaluate(row.text("node_id"), "view", row);
    if (skip_staging && eval.holds("suppressed", "staging", context.settings)) continue;
    if (!eval.meets("materialize_as_table", row.flag("in_chain") ? in_chain : alone, context.settings)) continue;
    qualifying.push_back(&eval);
    for (const ViewCandidate& candidate : candidates_of(row)) {
      ViewCandidate& best = winners.try_emplace(candidate.table, candidate).first->second;
      if (candidate.beats(best)) best = candidate;
    }
  }
  for (const Evaluation* eval : qualifying) raise_view(*eval, winners, context);
}

std::string key_expression(const Record& column) {
  const std::string name = column_name(column.text("name"));
  return column.flag("as_date") ? formatted("to_date({})", name) : name;
}

/// The columns of the key, best first. The table's columns come by falling score.
Records propose_key(const Evaluation& table, const RuleContext& context) {
  constexpr std::size_t most_columns = 3;
  Records kept;
  for (const Record& column : context.metrics.clustering_columns) {
    if (column.text("relation") != table.row.text("relation")) continue;
    const bool passes = context.evaluate(table.entity, "column " + key_expression(column), column)
                            .holds("passes",
                                   "filter_proportion >= $clustering_filter_proportion and "
                                   "distinct_share <= $clustering_distinct_share and orderable",
                                   context.settings);
    const auto same_column = [&](const Record& other) { return other.text("name") == column.text("name"); };
    if (!passes || kept.size() == most_columns || std::ranges::any_of(kept, same_column)) continue;
    const double top_score = (kept.empty() ? column : kept.front()).number("column_score");
    if (column.number("column_score") >= context.settings["clustering_score_share"] * top_score) kept.push_back(column);
  }
  if (kept.empty()) return kept;
  const double least =
      without_noise(context.settings["clustering_filter_share"] * kept.front().number("filtering_reads"));
  std::erase_if(kept, [&](const Record& column) { return column.number("filtering_reads") < least; });
  return kept;
}

std::string cluster_config(const std::vector<std::string>& key) {
  return formatted("{{{{ config(cluster_by=[{}]) }}}}", join(key, ", ", jinja_text));
}

void describe_key(Signal& signal, const std::vector<std::string>& key, const Record& top) {
  const Record& row = signal.measurements;
  const double pruned = row.number("scan_ratio") - 1 / top.number("distinct_values");
  signal.savings = signal.cost * top.number("filter_proportion") * (pruned < 0 ? 0 : pruned);
  signal.reason +=
      formatted(" {:.0f}% of the analysed reads filter on {}. The saving leaves out the cost of reclustering.",
                100 * top.number("filter_proportion"), key.front());
  signal.model_config = cluster_config(key);
  signal.undo = !row.text("cluster_by").empty()
                    ? cluster_config(row.list("cluster_by"))
                    : formatted("Remove cluster_by from the model's config, then: ALTER TABLE {} DROP CLUSTERING KEY;",
                                row.text("quoted").empty() ? join(split(signal.relation, '.'), ".", sql_name)
                                                           : row.text("quoted"));
  const std::string current = replace_all(row.text("clustering_key"), " ", "");
  if (!equals_ignoring_case(current, formatted("LINEAR({})", join(key, ",")))) return;
  signal.status = BacklogStatus::monitor;
  signal.note = "The table has this key already; check that automatic clustering is running.";
}

void judge_scans(const Record& measured, const RuleContext& context) {
  Evaluation& eval = context.evaluate(measured.text("node_id"), "clustering", measured);
  if (!eval.meets("candidate",
                  "size_gb >= $clustering_min_gb and rw > $clustering_read_write_ratio and "
                  "scan_ratio > $clustering_scan_ratio",
                  context.settings) ||
      eval.holds("readers prune it already", "analysed_scan_ratio <= $clustering_scan_ratio", context.settings)) {
    return;
  }
  const Records columns = propose_key(eval, context);
  std::vector<std::string> key;
  std::ranges::transform(columns, std::back_inserter(key), key_expression);
  eval.row.set("proposed_key", join(key, "\n"));
  const std::string_view id = key.empty() ? "add_clustering_key_evaluate"
                              : eval.meets("strong", "score >= $clustering_strong_score", context.settings)
                                  ? "add_clustering_key_strong"
                                  : "add_clustering_key_good";
  Signal& signal = context.raise(id, eval, "clustering:" + eval.entity, "Its {reads} reads scan most of a large table");
  signal.cost =
      context.usd(measured, yearly_hours(measured, measured.number("reads") * measured.number("mean_read_s")));
  if (!key.empty()) {
    describe_key(signal, key, columns.front());
  } else if (measured.number("analysed_reads") > 0) {
    signal.status = BacklogStatus::monitor;
    signal.recommendation = "Watch this table's scans: its readers filter on no column that would make a good key";
  }
}

}  // namespace

void model_rules(const RuleContext& context) {
  for (const Record& row : context.metrics.rebuilt_tables) judge_rebuilds(row, context);
  judge_views(context);
  for (const Record& row : context.metrics.scanned_tables) judge_scans(row, context);
}

}  // namespace sluice::advisor
