#include "core/report/upkeep_reports.hpp"

#include "core/base/display.hpp"
#include "core/base/wording.hpp"
#include "core/report/detail_report.hpp"
#include "core/report/status_report.hpp"

namespace sluice {
namespace {

std::string_view standing_of(const TableDiff& diff) {
  if (diff.failure) return "error";
  return diff.is_new ? "new" : diff.differs() ? "differs" : "same";
}

std::string table_diff_text(const TableDiff& diff, const Zone& zone) {
  const std::string& name = diff.model->name;
  if (diff.failure) return formatted("{}: cannot be compared: {}\n", name, diff.failure->message);
  std::string text =
      formatted("{}: {}{}\n", name, standing_of(diff), diff.windows ? ", in " + ranges_text(*diff.windows, zone) : "");
  for (const Column& column : diff.added_columns) text += formatted("  column {} would be added\n", column.name);
  for (const Column& column : diff.removed_columns) text += formatted("  column {} would be removed\n", column.name);
  for (const auto& [before, after] : diff.retyped_columns)
    text += formatted("  column {} would change from {} to {}\n", after.name, before.type, after.type);
  return text + details_text(diff.details) + (diff.note.empty() ? "" : formatted("  note: {}\n", diff.note));
}

void write_diff(JsonWriter& json, const TableDiff& diff) {
  json.field("name", diff.model->name);
  json.field("status", standing_of(diff));
  if (diff.failure) return json.field("message", diff.failure->message);
  if (!diff.note.empty()) json.field("message", diff.note);
  if (diff.windows) write_ranges(json, "windows", *diff.windows);
  json.field("added_columns", column_names(diff.added_columns));
  json.field("removed_columns", column_names(diff.removed_columns));
  json.objects("retyped_columns", diff.retyped_columns, [](JsonWriter& out, const auto& columns) {
    out.field("name", columns.second.name);
    out.field("before", columns.first.type);
    out.field("after", columns.second.type);
  });
  write_details(json, diff.details);
}

std::string undone_text(const UndoneModel& undone, const Zone& zone) {
  if (!undone.refusal.empty()) return "refused: " + undone.refusal;
  if (undone.had_no_table) return "emptied, since it had no table";
  return counted(undone.rows, "row") + " back" +
         (undone.windows.covers(all_time) ? "" : ", in " + ranges_text(undone.windows, zone));
}

}  // namespace

std::string diff_text(const Project& project, const std::vector<TableDiff>& diffs) {
  if (diffs.empty()) return "No model differs from production's.\n";
  return for_display(join(diffs, "", [&](const TableDiff& diff) { return table_diff_text(diff, project.zone); }));
}

std::string diff_json(const Project& project, const std::vector<TableDiff>& diffs) {
  return json_document([&](JsonWriter& json) {
    json.field("timezone", project.zone.name());
    json.objects("models", diffs, write_diff);
  });
}

std::string undo_text(const Project& project, const Undoing& undoing) {
  std::vector<std::vector<std::string>> rows;
  for (const UndoneModel& each : undoing.models) {
    if (each.refusal.empty() != undoing.is_refused())
      rows.push_back({each.model->name, undone_text(each, project.zone)});
  }
  for (const std::string& name : undoing.not_kept) rows.push_back({name, "stays as it is, since it has no undo_for"});
  const std::string_view verdict = undoing.is_done        ? "is undone"
                                   : undoing.is_refused() ? "cannot be undone, so nothing has changed"
                                                          : "would be undone";
  return for_display(formatted("Request {} {}:\n{}", undoing.request.substr(0, 8), verdict, aligned(rows, "  ")));
}

std::string undo_json(const Project& project, const Undoing& undoing) {
  return json_document([&](JsonWriter& json) {
    json.field("timezone", project.zone.name());
    json.field("request_id", undoing.request);
    json.field("undone", undoing.is_done);
    json.field("not_kept", undoing.not_kept);
    json.objects("models", undoing.models, [](JsonWriter& out, const UndoneModel& each) {
      out.field("name", each.model->name);
      if (!each.refusal.empty()) return out.field("refusal", each.refusal);
      out.field("rows", each.rows);
      if (!each.windows.covers(all_time)) write_ranges(out, "windows", each.windows);
    });
  });
}

std::string listing_text(const Project& project, const std::vector<std::size_t>& selected) {
  return for_display(join(selected, "", [&](std::size_t index) { return project.models[index].name + '\n'; }));
}

std::string listing_json(const Project& project, const std::vector<std::size_t>& selected, const std::string& schema) {
  std::map<const Node*, std::vector<std::string>> readers;
  for (const Model& model : project.models) {
    for (const Input& input : model.inputs) readers[&project.node(input)].push_back(model.name);
  }
  const auto write = [&](JsonWriter& json, std::size_t index) {
    const Model& model = project.models[index];
    Relation table = model.relation;
    if (table.schema.empty()) table.schema = schema;
    std::vector<std::string> inputs;
    inputs.reserve(model.inputs.size());
    for (const Input& input : model.inputs) inputs.push_back(project.node(input).name);
    json.field("name", model.name);
    json.field("materialized", to_string(model.materialized));
    if (model.strategy != Strategy::none) json.field("incremental_strategy", to_string(model.strategy));
    json.field("relation", to_string(table));
    json.field("file", model.where.file);
    json.field("tags", model.tags);
    json.field("depends_on", inputs);
    json.field("read_by", readers[&model]);
  };
  return json_document([&](JsonWriter& json) { json.objects("models", selected, write); });
}

}  // namespace sluice
