#include "core/report/table_reports.hpp"

#include <array>

#include <sluice/sdk/text.hpp>

#include "core/base/display.hpp"
#include "core/base/wording.hpp"
#include "core/report/detail_report.hpp"
#include "core/report/plan_report.hpp"
#include "core/report/run_report.hpp"
#include "core/report/status_report.hpp"

namespace sluice {
namespace {

using Verdict = Verification::Verdict;
using Lines = std::vector<std::vector<std::string>>;

constexpr std::size_t batches_shown = 50;
constexpr auto verdict_names = std::to_array<std::string_view>({"same", "differs", "error", "skipped", "fixed"});

struct AdoptedSet {
  std::string_view name;
  WindowSet Adoption::* set;
  std::string_view meaning;
};

constexpr auto adopted_sets = std::to_array<AdoptedSet>({
    {"done", &Adoption::done, ""},
    {"open", &Adoption::open, "may be partial, so the next run loads it again"},
    {"empty", &Adoption::empty, "left due; if that is right as it is, pass --include-empty"},
    {"known", &Adoption::known, "already in the ledger, and left as it says"},
});

template <class Result, class Write>
std::string models_json(const Project& project, const std::vector<Result>& results, const Write& write) {
  return json_document([&](JsonWriter& json) {
    json.field("timezone", project.zone.name());
    json.objects("models", results, [&](JsonWriter& out, const Result& result) {
      out.field("name", result.model->name);
      write(out, result);
      if (result.failure) out.field("message", result.failure->message);
    });
  });
}

std::string adopted_text(const Adoption& adoption, const Zone& zone) {
  const std::string& name = adoption.model->name;
  if (adoption.failure) return formatted("{}: failed: {}\n", name, adoption.failure->describe());
  if (adoption.accepted) return formatted("{}: its rows are accepted as they are\n", name);
  std::string text = adoption.note.empty() ? formatted("{}: adopted {}, {}\n", name,
                                                       counted_batches(adoption.done.batches + adoption.open.batches),
                                                       counted(adoption.done.rows + adoption.open.rows, "row"))
                                           : formatted("{}: nothing to adopt: {}\n", name, adoption.note);
  Lines lines;
  for (const auto& [title, member, meaning] : adopted_sets) {
    const WindowSet& set = adoption.*member;
    if (set.batches == 0) continue;
    lines.push_back({std::string{title}, counted_batches(set.batches),
                     formatted("{}{}{}", ranges_text(set.time, zone), meaning.empty() ? "" : ": ", meaning)});
  }
  text += aligned(lines, "  ");
  for (const std::string& warning : adoption.warnings) text += formatted("  warning: {}\n", warning);
  return text;
}

void write_adoption(JsonWriter& json, const Adoption& adoption) {
  json.field("status", adoption.failure ? "error" : adoption.note.empty() ? "adopted" : "skipped");
  if (!adoption.note.empty()) json.field("message", adoption.note);
  json.field("batches", adoption.done.batches + adoption.open.batches);
  json.field("rows", adoption.done.rows + adoption.open.rows);
  for (const AdoptedSet& each : adopted_sets) write_ranges(json, each.name, (adoption.*each.set).time);
  json.field("warnings", adoption.warnings);
}

std::string_view remark_on(std::string_view window_status) {
  if (window_status == "frozen") return "it is frozen, so no load replaces it";
  if (window_status == "open") return "it was loaded before it had ended";
  if (window_status == "stale") return "what it reads was published again";
  return window_status == "missing" ? "the ledger does not have it" : "";
}

std::string headline(const Verification& result) {
  if (!result.skipped.empty()) return "cannot be verified: " + result.skipped;
  if (result.failure) return "failed: " + result.failure->describe();
  std::int64_t rows = 0;
  std::int64_t differing = 0;
  std::int64_t failed = 0;
  for (const BatchCheck& batch : result.batches) {
    rows += batch.difference.expected;
    differing += batch.difference.any() ? 1 : 0;
    failed += batch.failure ? 1 : 0;
  }
  const std::string all = counted_batches(result.batches.size());
  if (failed > 0)
    return formatted("{} of {} could not be compared, and {} of the others differ", failed, all, differing);
  if (differing > 0)
    return formatted("{} of {} {}", with_commas(differing), all, differing == 1 ? "differs" : "differ");
  if (const std::int64_t lost = result.lost_rows(); lost > 0)
    return formatted("the table lacks {} that no batch loads", counted(lost, "row"));
  return formatted("{} in {}, {}",
                   result.verdict() == Verdict::same ? "same" : "the columns differ; the others are the same", all,
                   counted(rows, "row"));
}

std::string batch_lines(const Verification& result) {
  Lines lines;
  std::size_t listed = 0;
  for (const BatchCheck& batch : result.batches) {
    if ((!batch.failure && !batch.difference.any()) || ++listed > batches_shown) continue;
    if (batch.failure) {
      lines.push_back({batch.job.id, "failed: " + batch.failure->message.substr(0, batch.failure->message.find('\n'))});
      continue;
    }
    lines.push_back({batch.job.id, with_commas(batch.difference.missing) + " missing",
                     with_commas(batch.difference.extra) + " extra",
                     std::string{batch.job.gone ? "no longer in the source" : remark_on(batch.window_status)}});
  }
  if (listed > batches_shown)
    lines.push_back({formatted("and {} more, which --format json lists", listed - batches_shown)});
  return aligned(lines, "  ");
}

std::string stray_lines(const Verification& result) {
  std::string text;
  const auto add = [&](std::int64_t rows, const std::string& which) {
    if (rows > 0) text += formatted("  in no batch: {} {}\n", counted(rows, "row"), which);
  };
  const auto add_table = [&](const Strays& strays, std::string_view whose) {
    add(strays.null_time, formatted("of {} with a NULL time", whose));
    add(strays.outside, formatted("of {} outside every window", whose));
  };
  if (result.target_strays) add_table(*result.target_strays, "the table");
  for (const Strays& input : result.input_strays) add_table(input, input.table);
  std::int64_t dropped = 0;
  for (const BatchCheck& batch : result.batches) dropped += batch.outside.value_or(0);
  add(dropped, "that the model yields outside the batch that reads them");
  return text;
}

std::string verified_text(const Verification& result) {
  std::string text = formatted("{}: {}\n{}", result.model->name, headline(result), batch_lines(result));
  for (const std::string& column : result.missing_columns) text += formatted("  the table lacks column {}\n", column);
  for (const std::string& column : result.extra_columns) text += formatted("  the model lacks column {}\n", column);
  if (result.details) text += details_text(*result.details);
  if (result.repair)
    text += formatted("  {}: {}\n{}", result.is_repaired ? "fixed" : "not fixed", outcome_text(*result.repair),
                      failure_details(*result.repair));
  text += stray_lines(result);
  for (const std::string& note : result.notes) text += formatted("  note: {}\n", note);
  return text;
}

void write_check(JsonWriter& json, const Model& model, const BatchCheck& batch) {
  json.field("id", batch.job.id);
  if (model.batching) write_interval(json, batch.job.window.instants);
  write_partition(json, model, batch.job);
  if (!batch.window_status.empty()) json.field("ledger", batch.window_status);
  json.field("status", batch.failure ? "error" : batch.difference.any() ? "differs" : "same");
  if (batch.failure) return json.field("message", batch.failure->message);
  json.field("rows", batch.difference.expected);
  json.field("missing", batch.difference.missing);
  json.field("extra", batch.difference.extra);
  json.field("outside", batch.outside);
}

void write_strays(JsonWriter& json, const Strays& strays) {
  json.field("name", strays.table);
  json.field("null_time", strays.null_time);
  json.field("outside", strays.outside);
}

void write_verification(JsonWriter& json, const Verification& result) {
  json.field("status", verdict_names.at(static_cast<std::size_t>(result.verdict())));
  if (!result.skipped.empty()) json.field("message", result.skipped);
  json.field("notes", result.notes);
  json.field("missing_columns", result.missing_columns);
  json.field("extra_columns", result.extra_columns);
  const auto write = [&](JsonWriter& out, const BatchCheck& batch) { write_check(out, *result.model, batch); };
  json.objects("batches", result.batches, write, JsonWriter::Layout::one_line);
  if (result.details) json.key("details").object([&] { write_details(json, *result.details); });
  if (result.repair) json.field("reloaded", result.repair->batch_count(Status::success));
  if (!result.target_strays) return;
  json.key("in_no_batch").object([&] {
    json.key("target").object([&] { write_strays(json, *result.target_strays); }, JsonWriter::Layout::one_line);
    json.objects("inputs", result.input_strays, write_strays, JsonWriter::Layout::one_line);
  });
}

}  // namespace

std::string adoption_text(const Project& project, const std::vector<Adoption>& adoptions) {
  return for_display(formatted("{}\n\n{}", ranges_legend(project.zone), join(adoptions, "", [&](const Adoption& each) {
                                 return adopted_text(each, project.zone);
                               })));
}

std::string adoption_json(const Project& project, const std::vector<Adoption>& adoptions) {
  return models_json(project, adoptions, write_adoption);
}

std::string verification_text(const std::vector<Verification>& verifications) {
  return for_display(join(verifications, "", verified_text));
}

std::string verification_json(const Project& project, const std::vector<Verification>& verifications) {
  return models_json(project, verifications, write_verification);
}

}  // namespace sluice
