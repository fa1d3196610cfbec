#include "core/report/plan_report.hpp"

#include <ranges>
#include <set>

#include <sluice/sdk/text.hpp>

#include "core/base/display.hpp"
#include "core/base/wording.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

constexpr std::size_t partitions_shown = 50;

std::string_view action_name(Destination destination) {
  switch (destination) {
    case Destination::nowhere: return "none";
    case Destination::view: return "create_view";
    case Destination::table: return "load";
    case Destination::new_table: return "create";
    case Destination::rebuild: return "rebuild";
    case Destination::resumed_rebuild: break;
  }
  return "resume_rebuild";
}

std::string_view explain(Why why) {
  switch (why) {
    case Why::requested: return "requested";
    case Why::missing: return "not loaded yet";
    case Why::open: return "loaded before it had ended, or before its input had reached its end";
    case Why::stale: return "what it reads was published again";
    case Why::lookback: return "lookback";
    case Why::owed: return "an earlier run did not finish it";
    case Why::changed: return "changed: its input has new, edited or deleted rows";
    case Why::outdated: return "outdated: an earlier definition built it";
    case Why::unchecked: return "unchecked: replaced only if its rows differ";
    case Why::follows: break;
  }
  return "follows a batch that it reads";
}

std::string batch_ranges(const ModelPlan& plan, const Zone& zone) {
  const auto same_run = [](const Batch& left, const Batch& right) {
    return left.why == right.why && left.window.instants.end == right.window.instants.start;
  };
  std::vector<std::vector<std::string>> rows;
  for (const auto run : plan.batches | std::views::chunk_by(same_run)) {
    const Interval range{run.front().window.instants.start, run.back().window.instants.end};
    rows.push_back({range_text(range, zone), counted_batches(run.size()), std::string{explain(run.front().why)}});
  }
  return aligned(rows, "  ");
}

std::string partition_list(const ModelPlan& plan) {
  if (!plan.by_partition) return "";
  std::vector<std::vector<std::string>> rows;
  std::set<const Partition*> seen;
  for (const Job& job : plan.jobs) {
    if (!job.partition || !seen.insert(job.partition.get()).second || seen.size() > partitions_shown) continue;
    const std::string pieces = job.pieces > 1 ? formatted("in {} pieces", job.pieces) : "";
    const std::string changed = job.is_changed ? "changed " : "";
    rows.push_back({job.partition->label(), counted(job.partition->rows, "row"),
                    job.gone ? "no longer in the source, so deleted" : std::string{trim(changed + pieces)}});
  }
  if (seen.size() > partitions_shown) {
    rows.push_back({formatted("and {} more, which --format json lists", seen.size() - partitions_shown)});
  }
  return formatted("  {} of {}:\n{}", counted(std::ssize(seen), "partition"), join(plan.model->read_key(), ", "),
                   aligned(rows, "    "));
}

std::string sql_listing(const ModelPlan& plan, const std::vector<std::string>& queries) {
  std::string text;
  for (std::size_t i = 0; i < queries.size(); ++i) {
    text += formatted("\n-- {}{}\n{};\n", plan.model->name, plan.jobs.empty() ? "" : " " + plan.jobs[i].id, queries[i]);
  }
  return text;
}

/// `batch` is null where the model is not cut up in time.
void write_batch(JsonWriter& json, const Model& model, const Job& job, const Batch* batch) {
  if (batch == nullptr || job.gone) {
    json.field("id", job.id);
    if (batch != nullptr) write_interval(json, job.window.instants);
    json.field("why", job.gone ? "gone" : to_string(job.is_changed ? Why::changed : Why::requested));
  } else {
    json.field("id", job.partition ? formatted("{} {}", batch->id, job.partition->label()) : batch->id);
    write_interval(json, batch->window.instants);
    json.field("why", to_string(batch->why));
  }
  write_partition(json, model, job);
  if (job.partition) json.field("rows", job.rows);
  json.field("pieces", job.pieces);
}

void write_batches(JsonWriter& json, const ModelPlan& plan, const std::vector<std::string>* queries) {
  for (std::size_t query = 0; query < plan.jobs.size(); ++query) {
    const Job& job = plan.jobs[query];
    auto batch = std::ranges::lower_bound(plan.batches, job.window.instants.start, {},
                                          [](const Batch& each) { return each.window.instants.start; });
    for (std::size_t i = 0; i < job.batch_count; ++i) {
      const auto members = [&] {
        write_batch(json, *plan.model, job, batch != plan.batches.end() ? &*batch++ : nullptr);
        json.field("query", query + 1);
        if (queries != nullptr && i == 0 && query < queries->size()) json.field("sql", (*queries)[query]);
      };
      json.object(members, JsonWriter::Layout::one_line);
    }
  }
}

std::string estimate_text(const Estimate& estimate) {
  const auto& [statements, duration, untimed, credits] = estimate;
  std::string text =
      formatted("\nEstimate: {} to {} statements", with_commas(statements.least), with_commas(statements.most));
  if (!untimed.empty()) {
    return formatted("{}. Its time is unknown until {} {} been loaded once.\n", text,
                     untimed.size() == 1 ? untimed.front()->name : counted(std::ssize(untimed), "model"),
                     untimed.size() == 1 ? "has" : "have");
  }
  text += formatted(", {} to {}", duration_text(duration.least), duration_text(duration.most));
  if (credits) text += formatted(", {:.3f} to {:.3f} credits", credits->least, credits->most);
  return text + ".\n";
}

void write_estimate(JsonWriter& json, const Estimate& estimate) {
  const auto range = [&](std::string_view name, auto least, auto most) {
    json.key(name).object(
        [&] {
          json.field("least", least);
          json.field("most", most);
        },
        JsonWriter::Layout::one_line);
  };
  range("statements", estimate.statements.least, estimate.statements.most);
  json.field("untimed", estimate.untimed | std::views::transform(&Model::name) | std::ranges::to<std::vector>());
  if (!estimate.untimed.empty()) return;
  range("seconds", estimate.duration.least.count(), estimate.duration.most.count());
  if (estimate.credits) range("credits", estimate.credits->least, estimate.credits->most);
}

std::string expected_failure(const ModelPlan& plan) {
  return plan.failure.empty() && !plan.may_settle_doubt ? plan.doubt : plan.failure;
}

void write_plan(JsonWriter& json, const ModelPlan& plan, const std::vector<std::string>* sql) {
  write_model(json, *plan.model, plan);
  json.field("action", plan.reuse.is_reused ? "reuse" : plan.reuse.reload ? "reload" : action_name(plan.destination));
  write_reuse(json, plan.reuse);
  if (!plan.notes.empty()) json.field("notes", plan.notes);
  if (const std::string& failure = expected_failure(plan); !failure.empty()) json.field("failure", failure);
  if (!plan.blocked.empty()) json.field("blocked", plan.blocked);
  if (!plan.unchecked.empty()) json.field("unchecked", plan.unchecked);
  if (sql != nullptr && plan.jobs.empty() && !sql->empty()) json.field("sql", sql->front());
  json.field("queries", plan.jobs.size());
  json.key("batches").array([&] { write_batches(json, plan, sql); });
}

}  // namespace

std::string plan_headline(const ModelPlan& plan) {
  if (plan.reuse.is_reused) return "reused";
  if (plan.reuse.reload) return plan.reuse.split;
  if (plan.destination == Destination::nowhere) return plan.is_left ? "left to another run" : "nothing to do";
  if (plan.model->materialized != Materialization::incremental) return std::string{to_string(plan.model->materialized)};
  if (plan.jobs.empty()) return plan.builds_aside() ? "replace the table" : "no batches";
  return formatted("{}, {}, {}", counted_batches(plan.batch_count()), to_string(plan.mode),
                   counted(plan.workers, "worker"));
}

std::vector<std::string> reuse_lines(const ReuseVerdict& verdict) {
  if (verdict.reason.empty()) return {};
  if (verdict.is_reused) return {verdict.reason};
  if (verdict.reload) return {formatted("reloads {}, because {}", verdict.reload->windows, verdict.reason)};
  std::vector<std::string> lines{
      formatted("{} because {}", verdict.is_provisional ? "perhaps built," : "built", verdict.reason)};
  if (!verdict.whole_because.empty()) lines.push_back("whole, because " + verdict.whole_because);
  if (!verdict.split.empty()) lines.push_back(verdict.split + ", when only some windows have changed");
  return lines;
}

void write_reuse(JsonWriter& json, const ReuseVerdict& verdict) {
  if (verdict.reason.empty()) return;
  json.key("reuse").object([&] {
    json.field("reused", verdict.is_reused);
    json.field("reason", verdict.reason);
    if (verdict.is_provisional) json.field("provisional", true);
    if (!verdict.split.empty()) json.field("split", verdict.split);
    if (!verdict.whole_because.empty()) json.field("whole_because", verdict.whole_because);
    if (verdict.reload) json.field("reloaded", verdict.reload->windows);
    if (verdict.is_reused || verdict.reload) json.field("saved_seconds", verdict.saves.count());
  });
}

void write_interval(JsonWriter& json, const Interval& interval) {
  json.field("start", iso_utc(interval.start));
  json.field("end", iso_utc(interval.end));
}

void write_partition(JsonWriter& json, const Model& model, const Job& job) {
  if (!job.partition) return;
  const std::vector<std::string> key = model.read_key();
  json.key("partition").object([&] {
    for (const auto& [column, spellings] : std::views::zip(key, job.partition->spellings)) {
      json.field(column, spellings.empty() ? Cell{} : spellings.front());
    }
  });
}

void write_model(JsonWriter& json, const Model& model, const ModeChoice& choice) {
  json.field("name", model.name);
  json.field("materialized", to_string(model.materialized));
  if (model.strategy != Strategy::none) json.field("incremental_strategy", to_string(model.strategy));
  json.field("mode", to_string(choice.mode));
  json.field("workers", choice.workers);
  json.field("reasons", choice.reasons);
  json.field("warnings", choice.warnings);
}

std::string PlanReport::text() const {
  std::string text = formatted("Plan for {} on {} ({}) at {}, time zone {}\n", project.name, connection.name,
                               connection.adapter, iso_utc(request.now), project.zone.name());
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const ModelPlan& plan = plans[i];
    text += formatted("\n{}: {}\n{}", plan.model->name, plan_headline(plan), batch_ranges(plan, project.zone));
    for (const std::string& line : reuse_lines(plan.reuse)) text += formatted("  - {}\n", line);
    text += partition_list(plan);
    if (!plan.jobs.empty()) {
      for (const std::string& reason : plan.reasons) text += formatted("  - {}\n", reason);
    }
    for (const std::string& note : plan.notes) text += formatted("  note: {}\n", note);
    for (const std::string& warning : plan.warnings) text += formatted("  warning: {}\n", warning);
    if (!plan.blocked.empty()) text += formatted("  warning: `run` would be turned away: {}\n", plan.blocked);
    if (plan.copies_timeless_rows) text += "  and the rows that have no time\n";
    if (const std::string& failure = expected_failure(plan); !failure.empty())
      text += formatted("  warning: `run` will fail: {}\n", replace_all(failure, "\n", "\n    "));
    if (!plan.unchecked.empty()) text += formatted("  warning: its SQL could not be checked: {}\n", plan.unchecked);
    if (!queries.empty()) text += sql_listing(plan, queries[i]);
  }
  return for_display(text + estimate_text(estimate));
}

std::string PlanReport::json() const {
  return json_document([&](JsonWriter& json) {
    json.field("project", project.name);
    json.field("target", connection.name);
    json.field("adapter", connection.adapter);
    json.field("timezone", project.zone.name());
    json.field("now", iso_utc(request.now));
    json.key("estimate").object([&] { write_estimate(json, estimate); });
    json.key("models").array([&] {
      for (std::size_t i = 0; i < plans.size(); ++i) {
        const ModelPlan& plan = plans[i];
        const std::vector<std::string>* sql = queries.empty() ? nullptr : &queries[i];
        json.object([&] { write_plan(json, plan, sql); });
      }
    });
  });
}

}  // namespace sluice
