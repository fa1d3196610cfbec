#include "core/write/purge_guard.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/plan/model_sql.hpp"
#include "core/rows/render.hpp"
#include "core/state/inspection.hpp"
#include "core/state/window_counts.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

/// The loaded windows that the plan replaces, other than those of any day's run.
IntervalSet history_replaced(const ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  IntervalSet time;
  if (request.allow_erase || facts.table.kind != TableKind::table || facts.model.delegate != nullptr) return time;
  for (const Batch& batch : plan.batches) {
    const bool is_daily_work = !plan.builds_aside() && (batch.routine || batch.why == Why::open);
    if (!is_daily_work && !facts.history.live.within(batch.window.instants).empty()) time.add(batch.window.instants);
  }
  return time;
}

bool reads_table_without_time(const Project& project, const Model& model) {
  const auto is_such = [&](const Input& input) {
    return input.kind == Input::Kind::source && !project.node(input).event_time;
  };
  return std::ranges::any_of(model.inputs, is_such) || !table_named_directly(project, model).empty();
}

}  // namespace

PurgeGuard::PurgeGuard(const ModelPlan& plan, const ModelFacts& facts, const Request& request, ClaimedTable& table)
    : facts_{facts}, history_{history_replaced(plan, facts, request)} {
  for (const InputReach& input : facts.reach.inputs) {
    if (history_.empty() || !input.shows_start || input.kind == TimedInput::Kind::batched ||
        input.extent.first == all_time.end)
      continue;
    const auto timed = timed_table(facts.project, table.warehouse(), table.catalog(), input, table.call_options());
    // A file that goes in mid-run fails its batch anyway.
    if (timed && !timed->times) inputs_.emplace_back(&input, *timed);
  }
}

void PurgeGuard::check(const Job& job, const CallOptions& call_options) const {
  if (!history_.overlaps(job.window.instants)) return;
  const Calendar calendar = facts_.project.calendar(facts_.model);
  for (const auto& [input, table] : inputs_) {
    const Interval read = input->read_by(calendar, job.window.instants);
    if (input->extent.first >= read.end) continue;
    const Instant bound = std::max({read.start, input->extent.after_first, long_ago});
    const Slice older{table.time.slice({{long_ago, bound}, {}, calendar.zone().wall_clock(bound)}).back()};
    if (table.home->call(call_options, [&](Session& session) {
          return has_row(session, table.relation, {table.time.column()}, older);
        }))
      continue;
    throw Error{
        ErrorKind::fatal,
        formatted(
            "{} has lost its oldest rows during this run, so the batch keeps its own; `sluice retry` loads the rest",
            facts_.project.node(input->input).name)};
  }
}

void check_oldest_window(const ModelPlan& plan, const ModelFacts& facts, const Request& request, ClaimedTable& table,
                         JobSource& source) {
  const Model& model = facts.model;
  if (history_replaced(plan, facts, request).empty() || model.reads_itself || model.recipe ||
      !reads_table_without_time(facts.project, model))
    return;
  const Calendar calendar = facts.project.calendar(model);
  IntervalSet loaded;
  for (const auto& stretch : facts.history.live.within({model.batching->begin, all_time.end}))
    loaded.add(stretch.interval);
  loaded.remove_all(kept_time(facts.time_for(Destination::table), request.now));
  const std::vector<Column> columns =
      table.catalog().described(table.warehouse(), facts.relation, Detail::only_columns, table.call_options()).columns;
  if (loaded.empty() || find_column(columns, model.event_time->column) == nullptr) return;

  const std::vector<Window> windows =
      calendar.windows({loaded.intervals().front().start, loaded.intervals().back().end}, max_batches);
  const std::vector<std::int64_t> held = table.call([&](Session& session) {
    return count_by_window(session, {facts.relation}, {model, columns, model.batching->size.unit}, windows);
  });
  // The first window that still gets rows shows where to freeze the table.
  std::optional<Window> last_lost;
  for (const auto& [window, rows] : std::views::zip(windows, held)) {
    if (rows == 0) continue;
    const auto gives_rows = [&](Session& session) {
      const Select first{.query = source.query(session, {.window = window}, {}), .shape = Shape::first_row};
      return !session.fetch(session.select_sql(first)).empty();
    };
    try {
      if (table.call(gives_rows)) break;
    } catch (const Error& error) {
      // Only rows can overflow the spool or make the SQL fail, and the window's own job reports that.
      if (error.kind != ErrorKind::out_of_spool && error.kind != ErrorKind::fatal) throw;
      break;
    }
    last_lost = window;
  }
  if (!last_lost) return;
  throw Error{
      ErrorKind::config,
      formatted(
          "the table has rows before {0}, where its SQL now gives none. If an input has purged them, keep them with "
          "frozen_before = \"{0}\"; if not, run again with --allow-erase",
          timestamp_text(last_lost->wall_end))};
}

}  // namespace sluice
