#include "core/verify/verify.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/plan/columns.hpp"
#include "core/plan/stray_rows.hpp"
#include "core/rows/keys.hpp"
#include "core/rows/render.hpp"
#include "core/run/probes.hpp"
#include "core/run/scheduler.hpp"
#include "core/state/inspection.hpp"
#include "core/state/status.hpp"

namespace sluice {
namespace {

/// Stage tables that are dropped with this object. They are named as a run's are, so that the next run drops them if
/// this process is killed.
class Scratch {
 public:
  Scratch(Warehouse& warehouse, const StateNames& names, CallOptions call_options, std::size_t job)
      // Microseconds, where epochs count milliseconds, so no run has this one.
      : stages{names, std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds{1}, job,
               counts.attempts},
        warehouse_{warehouse},
        call_options_{std::move(call_options)} {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { warehouse_.drop_scratch(call_options_, stages.all()); }

  ReadCounts counts;
  Stages stages;

 private:
  Warehouse& warehouse_;
  CallOptions call_options_;
};

std::string_view status_name(const WindowStatus& window_status, const Interval& window) {
  if (window_status.frozen.overlaps(window)) return "frozen";
  if (window_status.stale.overlaps(window)) return "stale";
  if (window_status.owed.overlaps(window)) return "owed";
  if (window_status.open.overlaps(window)) return "open";
  return window_status.done.covers(window) ? "done" : "missing";
}

IntervalSet loaded_windows(const WindowStatus& window_status, const Calendar& calendar) {
  IntervalSet loaded;
  for (const IntervalSet* set : {&window_status.done, &window_status.open, &window_status.stale, &window_status.owed}) {
    for (const Interval& interval : set->intervals()) loaded.add(calendar.round_out(interval).instants);
  }
  return loaded;
}

std::string why_skipped(const Model& model, const LoadMethod& method, const Request& request) {
  if (!model.refusal.empty()) return "Sluice cannot run it: " + model.refusal;
  if (method.landing == Landing::view) return "a view holds no rows of its own";
  if (method.accumulates())
    return formatted("what {} holds depends on when each run was made", to_string(model.strategy));
  if (!request.partitions.empty() && !method.by_partition()) return "it has no partitions, and --partition is given";
  return "";
}

class Verifier {
 public:
  Verifier(ModelFacts facts, Warehouse& warehouse, Catalog& catalog, Request request, Verification& result)
      : facts_{std::move(facts)},
        project_{facts_.project},
        model_{facts_.model},
        table_{facts_.table},
        warehouse_{warehouse},
        request_{std::move(request)},
        result_{result},
        names_{state_names(warehouse, model_)},
        call_options_{call_options_for(project_, model_, request_.id)} {
    facts_.table = catalog.described(warehouse, facts_.relation, Detail::all, call_options_);
    // A purge is looked for in every window that may be compared.
    Request all = request_;
    if (!all.has_range()) all.event_time_start = all_time.start;
    Inspection{facts_, all, Inspection::When::to_show, warehouse, catalog, call_options_}.read_reach();
    status_ = status_of(facts_, request_.now);
    work_ = {.model = &model_, .method = load_method(project_, model_), .destination = Destination::table};
    work_.copies_timeless_rows = facts_.has_timeless_rows && request_.partitions.empty();
  }

  void verify(FactReader& reader) {
    if (!table_.exists()) throw Error{ErrorKind::not_found, "its table does not exist; `sluice run` builds it"};
    choose_jobs();
    if (!result_.skipped.empty()) return;
    add_notes();
    inputs_ = reader.inputs(model_, call_options_);
    source_ = make_row_source(project_, work_, warehouse_, [&] { return inputs_; }, names_.target());
    pair_columns();
    if (result_.details) choose_detail_key();
    if (work_.method.has_jobs()) plan_partitions_and_spool();
    is_whole() ? check_whole() : check_batches();
    if (work_.method.by_window()) count_strays();
    if (const std::int64_t lost = result_.lost_rows(); lost > 0)
      result_.notes.push_back(stray_rows_message(project_, model_, lost));
  }

 private:
  [[nodiscard]] bool is_whole() const { return work_.method.removal == Removal::table; }
  [[nodiscard]] JobSource& jobs() const { return *source_->by_job(); }

  void choose_jobs() {
    if (!work_.method.by_window()) {
      work_.jobs = {{.id = "all"}};
      work_.ranges = {work_.jobs.front().window};
      return;
    }
    const Calendar calendar = project_.calendar(model_);
    std::vector<Window> windows;
    if (request_.has_range()) {
      for (const Batch& batch : due_batches({project_, model_, {}, {}}, request_, true))
        windows.push_back(batch.window);
    } else {
      for (const Interval& loaded : loaded_windows(*status_.window_status, calendar).intervals()) {
        std::ranges::copy(calendar.windows(loaded, max_batches), std::back_inserter(windows));
      }
    }
    std::erase_if(windows, [&](const Window& window) { return facts_.reach.purge.kept.overlaps(window.instants); });
    for (const Window& window : windows) work_.jobs.push_back({.id = calendar.id(window), .window = window});
    work_.ranges = join_neighbours(windows);
    if (!windows.empty()) return;
    result_.skipped = !facts_.reach.purge.kept.empty() ? "its input no longer reaches back to any of its batches"
                      : request_.has_range() ? "none of its batches lies in the range"
                                             : "the ledger has no batch of it; pass --event-time-start to choose some";
  }

  void add_notes() {
    const auto note = [&](bool applies, const char* text) {
      if (applies) result_.notes.emplace_back(text);
    };
    note(status_.definition_changed, "some rows were loaded with an earlier definition");
    if (!status_.doubt.empty()) result_.notes.push_back(status_.doubt);
    note(status_.window_status && !status_.window_status->frozen.empty() && !request_.has_range(),
         "frozen batches are compared only if a range names them");
    note(!facts_.reach.purge.kept.empty(),
         "batches that the input no longer reaches are compared only with --allow-erase");
    note(status_.holder_alive, "a run holds the model, so its table may be changing");
    note(!model_.pre_hooks.empty() || !model_.post_hooks.empty(), "its hooks were not run");
    note(model_.reads_itself, "it reads its own table, which now also holds the batch and those after it");
    note(!work_.method.by_window() && request_.has_range(), "it has no time windows, so the range does not apply");
    note(is_whole() && !request_.partitions.empty(), "it is replaced as a whole, so --partition does not apply");
    if (is_whole()) request_.partitions.clear();
  }

  void pair_columns() {
    const std::vector<Column> yielded = source_->describe(call_options_);
    for (const Column& column : yielded) {
      if (const Column* stored = find_column(table_.columns, column.name)) {
        compared_.push_back(*stored);
      } else if (!is_whole() && model_.on_schema_change == OnSchemaChange::ignore) {
        result_.notes.push_back(formatted("column {} is not in the table, as on_schema_change allows", column.name));
      } else {
        result_.missing_columns.push_back(column.name);
      }
    }
    const bool keeps_columns = !is_whole() && (model_.on_schema_change == OnSchemaChange::ignore ||
                                               model_.on_schema_change == OnSchemaChange::append_new_columns);
    for (const Column& stored : table_.columns) {
      if (std::ranges::contains(compared_, stored)) continue;
      if (keeps_columns) {
        result_.notes.push_back(formatted("the model no longer fills column {}, so it is not compared", stored.name));
      } else {
        result_.extra_columns.push_back(stored.name);
      }
    }
    if (compared_.empty()) throw Error{ErrorKind::fatal, "the model and its table have no column in common"};
  }

  void choose_detail_key() {
    Details& details = *result_.details;
    details.columns = column_names(compared_);
    for (const Column& column : columns_named(model_.unique_key, compared_, "unique_key", model_)) {
      details.key.push_back(static_cast<std::size_t>(std::ranges::find(compared_, column) - compared_.begin()));
    }
  }

  void plan_partitions_and_spool() {
    jobs().write_to(compared_);
    const Prober prober{work_, facts_, request_, warehouse_, call_options_};
    plan_ = plan_comparison(work_, facts_, request_, prober.list_source(jobs(), !is_whole()));
    jobs().reader().spool().respect(plan_.spool);
  }

  void in_parallel(const std::function<void(std::size_t)>& work) const {
    Scheduler scheduler{plan_.workers};
    for (std::size_t job = 0; job < plan_.jobs.size(); ++job) {
      scheduler.submit(Scheduler::Lane::work, [&work, job] { work(job); });
    }
    scheduler.wait(std::chrono::seconds{1}, [] {});
  }

  [[nodiscard]] CallOptions call_options_of(const Job& job) const {
    CallOptions call_options = call_options_;
    call_options.subject.batch = call_options.label.batch = job.id;
    return call_options;
  }

  void stage(const Job& job, Scratch& scratch) {
    jobs().stage({model_, job, call_options_of(job), scratch.counts}, scratch.stages);
  }

  Difference compare(const Job& job, const Slice& slice, const std::function<std::string(Session&)>& expected_sql) {
    CallOptions call_options = call_options_of(job);
    if (work_.method.streams_rows) call_options.must_see = warehouse_.commits_so_far();
    return warehouse_.call(call_options, [&](Session& session) {
      ComparedRows expected{expected_sql(session), compared_};
      if (is_whole() && !expected.query.empty()) {
        // The same column may be spelled in another letter case.
        const std::vector<Column> yielded = session.describe_query(expected.query);
        expected.columns = columns_named(column_names(compared_), yielded, "the table's column", model_);
      }
      const Select actual{.relation = names_.target(), .columns = column_names(compared_), .where = slice};
      const ComparedRows held{session.select_sql(actual), compared_};
      const Difference difference = compare_rows(session, expected, held);
      if (!difference.any() || !result_.details) return difference;
      // Into a copy, since the call may be repeated.
      const std::scoped_lock lock{details_mutex_};
      Details details = *result_.details;
      details.add(session, expected, held);
      result_.details = std::move(details);
      return difference;
    });
  }

  void check_whole() {
    std::deque<Scratch> scratch;
    for (std::size_t job = 0; job < std::max<std::size_t>(1, plan_.jobs.size()); ++job)
      scratch.emplace_back(warehouse_, names_, call_options_, job);
    if (work_.method.has_jobs()) in_parallel([&](std::size_t job) { stage(plan_.jobs[job], scratch[job]); });
    if (work_.method.streams_rows &&
        (work_.method.landing == Landing::build || work_.method.landing == Landing::buffer)) {
      warehouse_.call(call_options_, [&, &stages = scratch.front().stages](Session& session) {
        const Relation table = stages.new_table();
        stages.keep(table, source_->build(session, {.relation = table, .role = Role::stage}));
      });
    }
    std::vector<Relation> tables;
    for (const Scratch& each : scratch) std::ranges::copy(each.stages.kept(), std::back_inserter(tables));
    const Job all{.id = "all"};
    const auto expected_sql = [&](Session& session) {
      return work_.method.streams_rows ? union_of(session, tables)
                                       : render_whole(session, model_.sql, inputs_, names_.target());
    };
    result_.batches.push_back({.job = all, .difference = compare(all, {}, expected_sql)});
  }

  /// A row whose key the table has in a later window is not expected. That window's own check covers it.
  std::string without_superseded(Session& session, const Job& job, const std::string& rows) const {
    if (work_.method.moving_key.empty() || rows.empty() || job.window.instants == no_time) return rows;
    const auto key = column_names(columns_named(work_.method.moving_key, compared_, "unique_key", model_));
    Condition later = TimeColumn{model_, table_.columns, model_.batching->size.unit}.slice(job.window).back();
    later.test = Test::at_least;
    return rows_without_keys_in(
        session, rows, session.select_sql({.relation = names_.target(), .columns = key, .where = {later}}), key);
  }

  void check_batch(std::size_t index, const BatchColumns& columns) {
    const Job& job = plan_.jobs[index];
    BatchCheck& check = result_.batches[index] = {job};
    if (status_.window_status && job.window.instants != no_time)
      check.window_status = status_name(*status_.window_status, job.window.instants);
    try {
      Scratch scratch{warehouse_, names_, call_options_of(job), index};
      if (work_.method.streams_rows && !job.gone) stage(job, scratch);
      check.difference = compare(job, columns.slice(job.window, job.partition.get()), [&](Session& session) {
        return without_superseded(session, job,
                                  work_.method.streams_rows || job.gone ? union_of(session, scratch.stages.kept())
                                                                        : jobs().query(session, job, {}));
      });
      if (job.gone || !stray_rows_are_lost(project_, model_)) return;
      check.outside = warehouse_.call(call_options_of(job), [&](Session& session) {
        return std::max<std::int64_t>(0, jobs().in_target()->count_strays(session, job));
      });
    } catch (const Error& error) {
      if (error.kind == ErrorKind::cancelled) throw;
      check.failure = Failure::from(error);
    }
  }

  void check_batches() {
    const BatchColumns columns{model_, table_.columns};
    log::info(call_options_.subject, formatted("batches to compare: {}", plan_.jobs.size()));
    result_.batches.resize(plan_.jobs.size());
    in_parallel([&](std::size_t job) { check_batch(job, columns); });
    for (std::size_t job = 0; job < plan_.jobs.size() && plan_.workers > 1; ++job) {
      // It may fit in spool alone.
      const auto& failure = result_.batches[job].failure;
      if (failure && failure->kind == ErrorKind::out_of_spool) check_batch(job, columns);
    }
  }

  /// `life` is all the time that the model's batches may read of the table.
  Strays strays_in(Warehouse& home, const Node& node, const InputTable& table, const Window& life, bool has_end) {
    const Slice bounds = TimeColumn{node, table.columns, model_.batching->size.unit}.slice(life);
    const Column& column = bounds.front().column;
    return home.call(call_options_, [&](Session& session) {
      const auto count = [&](Test test, const std::string& value) {
        return count_rows(session, {.relation = table.relation, .where = {{column, test, value}}});
      };
      return Strays{
          node.name, model_.recipe ? 0 : count(Test::is_null, ""),
          count(Test::before, bounds.front().value) + (has_end ? count(Test::at_least, bounds.back().value) : 0)};
    });
  }

  void count_strays() {
    const Batching& batching = *model_.batching;
    const Calendar calendar = project_.calendar(model_);
    Instant end = std::max(request_.now, batching.begin + std::chrono::seconds{1});
    for (const Interval& loaded : loaded_windows(*status_.window_status, calendar).intervals())
      end = std::max(end, loaded.end);
    const Window life = calendar.round_out({batching.begin, batching.end.value_or(end)});
    result_.target_strays = strays_in(warehouse_, model_, {names_.target(), table_.columns}, life, true);
    for (const auto& [input, table] : std::views::zip(model_.inputs, inputs_)) {
      const Node& node = project_.node(input);
      if (input.whole || !node.event_time) continue;
      // Without an `end`, an input's future rows will have their batch.
      result_.input_strays.push_back(strays_in(home_of(project_, input, warehouse_), node, table,
                                               calendar.widen(life, input.before, input.after),
                                               batching.end.has_value()));
    }
  }

  ModelFacts facts_;
  const Project& project_;
  const Model& model_;
  const Table& table_;
  Warehouse& warehouse_;
  Request request_;
  ModelStatus status_;
  Verification& result_;
  StateNames names_;
  CallOptions call_options_;
  std::vector<Column> compared_;  ///< The table's columns that the model fills.
  std::vector<InputTable> inputs_;
  std::mutex details_mutex_;
  Work work_;
  ModelPlan plan_;  ///< The work, cut into jobs.
  std::unique_ptr<RowSource> source_;
};

}  // namespace

Verification::Verdict Verification::verdict() const {
  if (!skipped.empty()) return Verdict::skipped;
  if (failure || std::ranges::any_of(batches, [](const BatchCheck& batch) { return batch.failure.has_value(); })) {
    return Verdict::error;
  }
  if (repair && repair->status != Status::success) return Verdict::error;
  const auto differs = [&](const BatchCheck& batch) {
    return batch.difference.any() && (!is_repaired || batch.window_status == "frozen");
  };
  if (std::ranges::any_of(batches, differs) || lost_rows() > 0) return Verdict::differs;
  if (!missing_columns.empty() || !extra_columns.empty()) return Verdict::differs;
  return is_repaired ? Verdict::fixed : Verdict::same;
}

std::int64_t Verification::lost_rows() const {
  if (model->on_stray_rows == OnStrayRows::ignore) return 0;
  return std::ranges::fold_left(batches, std::int64_t{0}, [](std::int64_t sum, const BatchCheck& batch) {
    return sum + batch.outside.value_or(0);
  });
}

std::vector<Verification> verify_models(const Project& project, Warehouse& warehouse,
                                        const std::vector<std::size_t>& selected, const Request& request,
                                        bool with_details) {
  Catalog catalog{warehouse, project, selected};
  std::vector<Verification> results;
  FactReader reader{project, warehouse, catalog};
  for (const std::size_t index : selected) {
    const Model& model = project.models[index];
    Verification& result = results.emplace_back(&model, why_skipped(model, load_method(project, model), request));
    if (!result.skipped.empty()) continue;
    if (with_details) result.details.emplace();
    try {
      Verifier{reader.read(model), warehouse, catalog, request, result}.verify(reader);
    } catch (const std::exception&) {
      result.failure = Failure::current();
      if (result.failure->kind == ErrorKind::cancelled) throw;
    }
  }
  return results;
}

}  // namespace sluice
