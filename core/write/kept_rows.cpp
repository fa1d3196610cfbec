#include "core/write/kept_rows.hpp"

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/text.hpp>

#include "core/base/log.hpp"
#include "core/plan/columns.hpp"
#include "core/plan/schema_change.hpp"

namespace sluice {

namespace {

/// Refuses a rebuild that would lose values of rows which cannot be loaded again.
void check_values_survive(const std::vector<Column>& old, const std::vector<Column>& built) {
  const auto lacking = [](const std::vector<Column>& columns, const std::vector<Column>& others) {
    return std::ranges::find_if(columns, [&](const Column& each) { return find_column(others, each.name) == nullptr; });
  };
  std::string problem;
  if (const auto gone = lacking(old, built), added = lacking(built, old); gone != old.end() && added != built.end()) {
    problem = formatted(
        "would lose their {0}, and have NULL in {1}. If that is its new name, rename it in the table first, and "
        "otherwise drop it there",
        gone->name, added->name);
  }
  for (const Column& column : built) {
    const Column* before = find_column(old, column.name);
    if (before == nullptr || fits(*before, column)) continue;
    problem = formatted("have {} as {}, which may not fit in {}. Convert the column in the table first", column.name,
                        before->type, column.type);
  }
  if (problem.empty()) return;
  throw Error{
      ErrorKind::fatal,
      formatted("the rows that the rebuild must keep {}. To give them up, pass --allow-erase, with no frozen_before",
                problem)};
}

}  // namespace

void copy_kept_rows(const ModelPlan& plan, const ModelFacts& facts, ClaimedTable& table,
                    const JobDestination& destination) {
  if (plan.kept.empty()) return;
  const Model& model = facts.model;
  std::vector<Column> built = destination.columns;
  if (built.empty()) built = table.call([&](Session& session) { return columns_of(session, destination.relation); });
  check_values_survive(facts.table.columns, built);
  std::vector<std::string> from;
  std::vector<std::string> into;
  for (const Column& column : built) {
    const Column* old = find_column(facts.table.columns, column.name);
    if (old == nullptr) continue;
    from.push_back(old->name);
    into.push_back(column.name);
  }

  const Calendar calendar = facts.project.calendar(model);
  for (const Interval& range : plan.kept.intervals()) {
    const auto slice_in = [&](const std::vector<Column>& columns) {
      const Instant end = range.end == all_time.end ? range.start + std::chrono::seconds{1} : range.end;
      Slice slice = BatchColumns{model, columns}.slice(calendar.part({std::max(range.start, long_ago), end}), nullptr);
      if (range.end == all_time.end) slice.pop_back();
      // Rows from before `begin` are kept too.
      if (range.start <= model.batching->begin && range == plan.kept.intervals().front()) slice.erase(slice.begin());
      return slice;
    };
    Publish copy{.target = destination.relation, .remove = {slice_in(built)}, .columns = into};
    copy.query = table.call([&](Session& session) {
      return session.select_sql({.relation = facts.relation, .columns = from, .where = slice_in(facts.table.columns)});
    });
    Records records;
    add_publications(records, facts.history.live.runs(range),
                     {.build = destination.relation.name, .rows = LedgerEntry::rows_inserted, .is_new = false});
    copy.commit = table.commit_of(records);
    table.publish(table.call_options(), copy);
  }
}

}  // namespace sluice
