// The SQL that commands write round a dialect's own, tried as part of `conform`.

#include "core/cli/connection_trial.hpp"
#include "core/rows/audits.hpp"
#include "core/rows/ranges.hpp"
#include "core/state/checksum_scan.hpp"
#include "core/state/window_counts.hpp"
#include "core/time/spelling.hpp"
#include "core/verify/details.hpp"
#include "plugin-api/conformance/fixture.hpp"

namespace sluice {
namespace {

using conformance::expect_same;
using conformance::Fixture;

void tables_are_compared(Fixture& fixture) {
  const std::vector<Column> columns{conformance::integer_column("row_id"), conformance::text_column("label_text")};
  const auto table_of = [&](const Rows& rows) {
    const conformance::ScratchTable table = fixture.create(columns);
    fixture.insert(table, rows);
    return ComparedRows{fixture.session().select_sql({table.relation}), table.columns};
  };
  const ComparedRows expected = table_of({{"1", "same"}, {"2", "new"}, {"3", std::nullopt}, {"4", "added"}});
  const ComparedRows actual = table_of({{"1", "same"}, {"2", "old"}, {"3", std::nullopt}});
  const Difference difference = compare_rows(fixture.session(), expected, actual);
  expect_same("the rows expected, missing and extra",
              formatted("{} {} {}", difference.expected, difference.missing, difference.extra), "4 2 1");
  Details details{.columns = column_names(columns), .key = {0}};
  details.add(fixture.session(), expected, actual);
  expect_same("the rows added, removed and changed",
              formatted("{} {} {}", details.rows[0], details.rows[1], details.rows[2]), "1 0 1");
  expect_same("a changed row", conformance::text_of({details.examples[Details::changed].at(0).after}), "2:new");
}

void rows_are_counted(Fixture& fixture) {
  const conformance::ScratchTable& source = fixture.source();
  const Column& day = source.column("batch_day");
  Session& session = fixture.session();
  const Zone utc;
  const Interval days{parse_instant(conformance::day_text(2), utc), parse_instant("2024-03-06", utc)};
  const TimeColumn time{{.event_time = EventTime{day.name}}, source.columns, Unit::day};
  const auto counts =
      count_by_window(session, {source.relation}, time, Calendar{utc, parse_span("day"), days.start}.windows(days, 3));
  const auto spell = [](std::int64_t count) { return std::to_string(count); };
  expect_same("the rows of three windows", join(counts, " ", spell), "2 2 0");

  const Select groups{.relation = source.relation, .columns = {day.name}, .shape = Shape::group_counts};
  expect_same("the partitions listed", spell(std::ssize(fetch_partitions(session, session.select_sql(groups), day))),
              "4");
  for (const Column& column : source.columns) {
    const Ranges ranges = balanced_ranges(session, source.relation, column, [](std::int64_t) { return 2; });
    expect_same("the rows of two ranges",
                join(ranges.ranges, " ", [&](const auto& range) { return spell(range.rows); }), "4 4");
  }
}

void audits_run(Fixture& fixture) {
  const Relation& source = fixture.source().relation;
  Model model;
  model.audits = {.not_null = {"row_id"}, .unique = {{"row_id"}}};
  ModelPlan plan;
  plan.model = &model;
  run_audits(fixture.session(), plan, {}, {source});
  try {
    run_audits(fixture.session(), plan, {}, {source, source});
  } catch (const Error& error) {
    if (std::string_view{error.what()}.contains("offending repeated values: 8")) return;
    throw;
  }
  conformance::fail("an audit passed rows that are there twice");
}

}  // namespace

std::vector<conformance::Check> command_checks() {
  return {{"commands", "verify and diff compare tables", tables_are_compared},
          {"commands", "rows are counted by window, partition and range", rows_are_counted},
          {"commands", "audits find repeated keys", audits_run}};
}

}  // namespace sluice
