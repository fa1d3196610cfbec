// diff, undo, prune and ls.

#include "core/base/display.hpp"
#include "core/base/json.hpp"
#include "core/base/wording.hpp"
#include "core/cli/commands.hpp"
#include "core/cli/workspace.hpp"
#include "core/report/upkeep_reports.hpp"
#include "core/upkeep/prune.hpp"

namespace sluice {
namespace {

Warehouse::Access access_if(bool writes) {
  return writes ? Warehouse::Access::read_write : Warehouse::Access::read_only;
}

Exit diff_tables(const Invocation& invocation) {
  Arguments arguments = invocation.arguments;
  if (!arguments.has("defer"))
    throw ConfigError{"name the connection to compare with, as in --target dev --defer prod"};
  if (!arguments.has("select")) arguments.add("select", {"state:modified+"});
  const Workspace workspace = Workspace::open(arguments);
  const Project& project = workspace.project;
  Warehouse warehouse{project, workspace.connection, Warehouse::Access::read_only, invocation.stop.get_token()};
  Catalog catalog{warehouse, project, workspace.selected};
  std::vector<TableDiff> diffs;
  diffs.reserve(workspace.selected.size());
  for (const std::size_t index : workspace.selected)
    diffs.push_back(diff_table(project, warehouse, catalog, workspace.production, index));
  invocation.out << (invocation.wants_json() ? diff_json : diff_text)(project, diffs);
  const bool differs = std::ranges::any_of(diffs, [](const TableDiff& each) { return each.failure || each.differs(); });
  return differs ? Exit::failed : Exit::done;
}

Exit undo(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  const Workspace workspace = Workspace::open(arguments);
  const UndoRequest asked{arguments.text("request"), arguments.has("dry-run"), read_request(arguments, workspace).wait};
  // An unset shell variable must not undo the last request.
  if (arguments.has("request") && asked.id.empty())
    throw ConfigError{"--request is empty; give an id, or leave the flag out"};
  Warehouse warehouse{workspace.project, workspace.connection, access_if(!asked.is_dry_run),
                      invocation.stop.get_token()};
  const Undoing undoing = undo_request(workspace.project, warehouse, asked, invocation.stop);
  invocation.out << (invocation.wants_json() ? undo_json : undo_text)(workspace.project, undoing);
  return undoing.is_refused() ? Exit::failed : Exit::done;
}

std::vector<Orphan> named_among(std::vector<Orphan> orphans, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (!std::ranges::contains(orphans, name, [](const Orphan& each) { return each.model.name; }))
      throw ConfigError{formatted("`{}` is not left over; `sluice prune` lists what is", name)};
  }
  std::erase_if(orphans,
                [&](const Orphan& each) { return !names.empty() && !std::ranges::contains(names, each.model.name); });
  return orphans;
}

Exit prune(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  Arguments opening;
  for (const auto& [flag, values] : arguments.all()) {
    if (flag != "select") opening.add(flag, values);
  }
  const Workspace workspace = Workspace::open(opening);
  const Project& project = workspace.project;
  const bool drops = arguments.has("drop");
  Warehouse warehouse{project, workspace.connection, access_if(drops), invocation.stop.get_token()};
  Catalog catalog{warehouse, project, {}};
  const std::vector<Orphan> orphans = named_among(all_orphans(project, warehouse, catalog), arguments.list("select"));
  std::vector<std::optional<Failure>> failures(orphans.size());
  if (drops) failures = drop_orphans(project, warehouse, catalog, orphans, invocation.stop);

  const std::array<std::string_view, 4> members{"name", "relation", "kind", "status"};
  std::vector<std::vector<std::string>> rows;
  for (const auto& [orphan, failure] : std::views::zip(orphans, failures)) {
    rows.push_back({orphan.model.name, to_string(warehouse.relation_of(orphan.model)), std::string{orphan.model.kind()},
                    failure ? "not dropped: " + failure->message
                    : drops ? "dropped"
                            : "left over"});
  }
  const auto write = [&](JsonWriter& json, const std::vector<std::string>& row) {
    for (const auto& [member, value] : std::views::zip(members, row)) json.field(member, value);
  };
  if (invocation.wants_json()) {
    invocation.out << json_document([&](JsonWriter& json) { json.objects("orphans", rows, write); });
  } else if (rows.empty()) {
    invocation.out << "Nothing is left over.\n";
  } else {
    invocation.out << for_display(aligned(rows) +
                                  (drops ? "" : "\n`sluice prune --drop` drops them, and --select picks some.\n"));
  }
  return std::ranges::any_of(failures, &std::optional<Failure>::has_value) ? Exit::failed : Exit::done;
}

Exit list_models(const Invocation& invocation) {
  const Workspace workspace = Workspace::open(invocation.arguments);
  invocation.out << (invocation.wants_json()
                         ? listing_json(workspace.project, workspace.selected, workspace.connection.schema)
                         : listing_text(workspace.project, workspace.selected));
  return Exit::done;
}

}  // namespace

Command diff_command() {
  return {
      "diff", "Compare the tables of a trial with production's",
      "Compares state:modified+, or what you select, over the windows that both have. Exits with 1 if any differs.\n"
      "Writes nothing to the warehouse.",
      flags::models_and({flags::defer(), flags::format()}), diff_tables};
}

Command undo_command() {
  return {
      "undo", "Put back the rows that a request replaced",
      "Needs `undo_for` on the connection or the models. Changes nothing if a later request has written the same rows.",
      flags::project_and({{"request", "ID", "This request, and not the last that kept rows"},
                          {"dry-run", "", "Only show what would be put back"},
                          flags::wait(),
                          flags::format()}),
      undo};
}

Command prune_command() {
  return {"prune", "List the tables and views that Sluice built, and no model has any more",
          "Without --drop it writes nothing to the warehouse.",
          flags::project_and({{"drop", "", "Drop them, with their entries in the ledger"},
                              {"select", "NAME", "Only these", 's', Flag::Count::many_words},
                              flags::format()}),
          prune};
}

Command ls_command() {
  return {"ls", "List the models, with their lineage in JSON", "Needs no warehouse, unless it selects state:modified.",
          flags::models_and({flags::defer(), flags::format()}), list_models};
}

}  // namespace sluice
