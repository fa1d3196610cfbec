#include "core/run/model_run.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/wording.hpp"
#include "core/plan/run_order.hpp"
#include "core/plan/sharing.hpp"
#include "core/plan/stray_rows.hpp"
#include "core/rows/render.hpp"
#include "core/run/confirmation.hpp"
#include "core/run/probes.hpp"
#include "core/run/timings.hpp"
#include "core/state/inspection.hpp"
#include "core/write/delegate.hpp"
#include "core/write/destination.hpp"
#include "core/write/view.hpp"

namespace sluice {
namespace {

bool all_succeeded(const std::vector<JobResult>& jobs) {
  return std::ranges::all_of(jobs, [](const JobResult& job) { return job.status == Status::success; });
}

}  // namespace

ModelRun::ModelRun(RunContext& run, const ModelPlan& expected, ModelResult& result, Neighbours neighbours,
                   const RequiredCommits& parents, std::function<void()> finished)
    : run_{run},
      model_{*expected.model},
      expected_{expected},
      result_{result},
      neighbours_{std::move(neighbours)},
      finished_{std::move(finished)},
      call_options_{call_options_for(run.project, model_, run.owner.invocation_id)},
      hooks_{run.project, model_, run.warehouse, run.catalog} {
  call_options_.affinity = run.warehouse.new_affinity(parents);
}

void ModelRun::step(const std::function<bool()>& work) {
  try {
    if (!work()) return;
  } catch (const std::exception&) {
    result_.failure = Failure::current();
    result_.status = result_.failure->status();
  }
  finish();
}

void ModelRun::start(bool parents_changed) {
  result_.started = run_.elapsed();
  result_.status = Status::success;
  step([&] {
    if (has_nothing_to_do(parents_changed)) {
      announce(expected_);
      configure_table(run_.warehouse, call_options_, model_);
    } else if (expected_.method.landing == Landing::view) {
      run_view();
    } else {
      return begin_load();
    }
    return true;
  });
}

// A model with nothing to do needs no claim.
bool ModelRun::has_nothing_to_do(bool parents_changed) const {
  return expected_.destination == Destination::nowhere && !parents_changed && !run_.request.resuming &&
         !expected_.is_provisional && expected_.fingerprint_records.empty() && expected_.hooks_owed.empty() &&
         expected_.confirmed_records.empty() && expected_.failure.empty() && expected_.doubt.empty() &&
         !expected_.is_left && run_.catalog.scratch_tables(state_names(run_.warehouse, model_)).empty();
}

void ModelRun::announce(const ModelPlan& plan) {
  result_.choice = plan;
  result_.is_untouched = plan.destination == Destination::nowhere;
  result_.is_left = plan.is_left;
  result_.reuse = plan.reuse;
  if (result_.is_untouched) result_.note = plan.is_left ? "left to another run" : "nothing to do";
  if (plan.reuse.is_reused) result_.note = "reused";
  run_.observer.model_started(plan);
}

void ModelRun::run_view() {
  announce(expected_);
  const Relation& view = result_.relation;
  if (!expected_.failure.empty()) throw Error{ErrorKind::config, expected_.failure};
  run_.catalog.prepare_schema(view, call_options_);
  hooks_.run_before(expected_, call_options());
  const std::vector<InputTable> inputs = named_inputs(run_.project, model_, run_.warehouse);
  // The planner has refused to replace a table unless the user asked for it.
  const bool replaces_table = run_.catalog.listed(view).kind == TableKind::table;
  const auto create = [&] {
    run_.warehouse.call(call_options(), [&](Session& session) {
      const std::string query = render_whole(session, model_.sql, inputs, view);
      create_view(session, view, query, replaces_table);
      run_.reuse.note_written(model_, query);
      is_noted_ = true;
    });
  };
  if (replaces_table) {
    run_.ledgers.give_up_claim(model_);
    table_.emplace(run_, model_, call_options_).claim({Claim::everything()});
    create();
    table_.reset();
    run_.views.make(model_, [] {});
  } else {
    run_.views.make(model_, create);
  }
  configure_table(run_.warehouse, call_options(), model_);
  hooks_.run_after(false, call_options());
}

void ModelRun::inspect(ModelFacts& facts) {
  CallOptions call_options = table_->call_options();
  Inspection{facts, run_.request, Inspection::When::at_turn, run_.warehouse, run_.catalog, call_options}.read_all(
      run_.changes);
  table_->see(call_options.must_see);
}

// A hook may fill an input, so which windows are purged or still waiting is decided only afterwards.
void ModelRun::run_hooks_of_windows(ModelFacts& facts) {
  if (model_.pre_hooks.empty() || !model_.batching) return;
  Reach reach = std::exchange(facts.reach, {});
  const ModelPlan plan = plan_work(facts, run_.request);
  std::swap(facts.reach, reach);
  if (plan.destination == Destination::nowhere || !plan_work(facts, run_.request).failure.empty()) return;
  hooks_.run_before(plan, call_options());
  inspect(facts);
}

void ModelRun::check_reuse(ModelFacts& facts) {
  if (!model_.may_be_reused()) return;
  if (table_->has_met_others()) run_.reuse.forget_all();
  const Reuse::Checked checked = run_.reuse.check(plan_work(facts, run_.request), call_options());
  facts.reuse = checked.verdict;
  if (checked.verdict.is_reused || !checked.is_watched) return;
  table_->see(checked.must_see);
  watched_from_ = run_.elapsed();
}

std::int64_t ModelRun::note_built(std::int64_t rows, std::optional<Published> reload) {
  if (!watched_from_) return -1;
  const Seconds took = run_.elapsed() - *std::exchange(watched_from_, std::nullopt);
  run_.reuse.note_written(model_);
  is_noted_ = true;
  result_.reuse.note_outcome(reload.has_value(), took);
  return run_.reuse.note_built(model_, {.took = took, .rows = rows, .reload = std::move(reload)}, call_options());
}

// The model is planned again under its claim, since another run may have written after the preflight.
bool ModelRun::begin_load() {
  const Request& request = run_.request;
  const auto decide = [&](ModelFacts& facts) {
    inspect(facts);
    const ModelPlan plan = plan_work(facts, request);
    // Every shard builds the tables that its batches read, one shard after another.
    return ClaimedTable::Want{plan.claim, !request.shard.is_whole() &&
                                              (!can_be_shared(model_, plan.method) || !plan.method.moving_key.empty())};
  };
  table_.emplace(run_, model_, call_options_);
  ModelFacts facts = table_->claim(expected_.blocked.empty() ? std::optional{expected_.claim} : std::nullopt, decide);
  untimed_ = run_.elapsed() - result_.started;
  facts.threads_saturated = expected_.threads_saturated;
  run_hooks_of_windows(facts);
  check_reuse(facts);
  const ModelPlan work = plan_work(facts, request);
  check(work);
  table_->sweep(facts);
  if (work.destination != Destination::nowhere) run_.views.require_current(model_);
  if (work.destination != Destination::nowhere && !model_.batching) hooks_.run_before(work, call_options());

  Pass& pass = plan_pass(std::move(facts), work);
  const ModelPlan& plan = pass.plan;
  announce(plan);

  if (plan.destination == Destination::nowhere) {
    if (plan.is_left) return true;
    configure_table(run_.warehouse, call_options(), model_);
    // Ledger version 1 does not show whether a run came as far as its post-hooks.
    const bool may_be_owed = request.resuming && pass.facts.history.changed == 0;
    if (!plan.hooks_owed.empty() || may_be_owed) run_post_hooks(plan.method.has_jobs());
    if (plan.reuse.is_reused) table_->record_later(reuse_record(pass.facts));
    confirm(pass);
    record_fingerprints(pass);
    settle_doubt(pass);
  } else if (plan.method.has_jobs()) {
    start_jobs();
    return false;
  } else {
    open_writer(pass);
    result_.rows = pass.writer->finish(0);
    note_built(result_.rows);
    run_post_hooks(false);
  }
  return true;
}

void ModelRun::check(const ModelPlan& plan) const {
  if (!plan.failure.empty())
    throw Error{ErrorKind::config, expected_.has_other_columns ? expected_.failure : plan.failure};
}

ModelRun::Pass& ModelRun::plan_pass(ModelFacts facts, const ModelPlan& work) {
  std::unique_ptr<RowSource> source;
  if (work.destination != Destination::nowhere) {
    const auto read_inputs = [&] { return table_->read_inputs(); };
    source = make_row_source(run_.project, work, run_.warehouse, read_inputs,
                             work.method.has_jobs() ? destination_of(work, facts, *table_) : result_.relation);
  }
  if (source && source->by_job() != nullptr) source->by_job()->begin_reading(work, call_options());
  Findings found = Prober{work, facts, run_.request, run_.warehouse, call_options()}.find_all(source.get());
  ModelPlan plan = complete_plan(work, facts, run_.request, found);
  check(plan);
  if (!table_->holds(plan.claim)) {
    // The listing has shown partitions that other runs might claim under other names, and may just have loaded.
    table_->claim({plan.claim});
    found.is_empty_in_range = false;
    plan = complete_plan(work, facts, run_.request, found);
  }
  run_.facts.assume(model_, state_after(plan, facts, run_.request, table_->epoch()));
  const Relation destination = destination_of(plan, facts, *table_);
  return passes_.emplace_back(std::move(facts), std::move(plan), destination, std::move(source));
}

void ModelRun::open_writer(Pass& pass) {
  if (const auto& old = pass.facts.history.rebuild; old && pass.plan.destination == Destination::rebuild)
    table_->abandon(*old);
  WriteTask task{pass.plan, pass.facts, run_.request, *table_,
                 hooks_.pre_hooks(pass.plan, HookTiming::in_transaction, call_options())};
  task.warn = [this](std::string warning) { warn(std::move(warning)); };
  task.saver = std::make_shared<RowSaver>(run_.project, *table_, run_.request);
  if (watched_from_) task.count_built = [this] { return note_built(-1); };
  task.count_reloaded = [this](const Published& published) { return note_built(-1, published); };
  pass.writer = make_writer(std::move(task), pass.source.get());
  pass.writer->begin();
}

void ModelRun::start_jobs() {
  Pass& pass = passes_.back();
  pass.jobs.reserve(pass.plan.jobs.size());
  for (const Job& job : pass.plan.jobs) pass.jobs.push_back({.job = job});
  open_writer(pass);

  if (!lands_by_window(pass.plan)) neighbours_.feed = nullptr;
  if (neighbours_.feed != nullptr) neighbours_.feed->expect(pass.plan.jobs);
  untimed_ -= run_.elapsed();
  pass.dispatcher.emplace(run_, pass.plan, neighbours_, *pass.writer, pass.jobs,
                          [this] { step([&] { return end_pass(); }); });
  pass.dispatcher->start();
}

bool ModelRun::end_pass() {
  Pass& pass = passes_.back();
  const ModelPlan& plan = pass.plan;
  untimed_ += run_.elapsed();
  for (const JobResult& job : pass.jobs) result_.rows += job.rows;
  if (pass.source && !run_.stop.stop_requested()) pass.source->by_job()->end_reading(call_options().as_concurrent());
  compare_with_listing(pass);
  pass.writer->end_jobs(pass.jobs);
  report_lost_rows(pass);
  confirm(pass);
  if (plan.has_unknown_effects() && !plan.builds_aside() && !run_.stop.stop_requested()) {
    ModelState state = run_.facts.read_anew(model_, call_options());
    state.history.claims.erase(table_->epoch());
    state.left = plan.left;
    run_.facts.assume(model_, std::move(state));
  }
  if (pass.dispatcher->fell_back()) {
    result_.choice.mode = Mode::staged;
    warn(
        "batches kept deadlocking or timing out on locks, so the rest were loaded in staged mode; "
        R"(set mode = "staged" to start with it)");
  }
  if (!all_succeeded(pass.jobs)) return end_short(pass);
  if (plan.builds_aside() && !table_->holds(Claim::everything()) && reload_concurrent_windows()) return false;
  result_.rows = pass.writer->finish(result_.rows);
  if (plan.builds_aside()) run_.facts.assume(model_, state_after(plan, pass.facts, run_.request, table_->epoch()));
  note_built(-1);
  record_fingerprints(pass);
  run_post_hooks(plan.destination == Destination::table);
  record_mark();
  settle_doubt(passes_.front());
  return true;
}

bool ModelRun::end_short(const Pass& pass) {
  const JobDispatcher& dispatcher = *pass.dispatcher;
  record_fingerprints(pass);
  if (!pass.plan.builds_aside() && !run_.stop.stop_requested()) record_mark();
  const auto is_fenced = [](const JobResult& job) { return job.failure && job.failure->kind == ErrorKind::fenced; };
  if (pass.plan.destination == Destination::rebuild && std::ranges::any_of(pass.jobs, is_fenced))
    table_->drop_if_superseded(pass.destination);
  const auto has = [&](Status status) { return std::ranges::contains(pass.jobs, status, &JobResult::status); };
  if (has(Status::error)) {
    result_.status = Status::error;
    if (!dispatcher.stop_reason().empty()) result_.note = "stopped early: " + dispatcher.stop_reason();
  } else if (has(Status::cancelled) || run_.stop.stop_requested()) {
    result_.status = Status::cancelled;
  } else {
    if (has(Status::success) && !pass.plan.builds_aside()) run_post_hooks(pass.plan.destination == Destination::table);
    result_.status = Status::skipped;
    result_.deferred = !dispatcher.lacked_input();
  }
  return true;
}

// Other runs have gone on loading the table. Returns whether there are jobs to run before the swap.
bool ModelRun::reload_concurrent_windows() {
  ModelFacts facts = table_->claim({.claim = Claim::everything(), .waits = true});
  if (!facts.history.rebuild || !facts.rebuild_table.exists()) return false;
  assume_rebuild_behind(facts);
  inspect(facts);
  const ModelPlan rest = plan_work(facts, run_.request);
  if (rest.jobs.empty() && rest.kept.empty()) return false;
  plan_pass(std::move(facts), rest);
  log::info(call_options_.subject, "catching up with what other runs have loaded");
  run_.observer.model_extended(passes_.back().plan);
  start_jobs();
  return true;
}

void ModelRun::confirm(Pass& pass) {
  if (run_.stop.stop_requested()) return;
  pass.confirmations = confirm_fingerprints(pass.plan, pass.facts, run_.request, pass.jobs, pass.destination,
                                            run_.changes, call_options());
}

void ModelRun::record_fingerprints(const Pass& pass) {
  const bool is_complete = all_succeeded(pass.jobs);
  // Partitions' fingerprints would be taken for those of the table that the rebuild has not replaced.
  if (!is_complete && pass.plan.builds_aside() && !pass.plan.method.by_window()) return;
  for (const Pass& each : passes_) {
    for (const Record& record : each.confirmations) table_->record_later(record);
  }
  if (!is_complete) return;
  for (const Record& record : pass.plan.fingerprint_records) table_->record_later(record);
}

void ModelRun::settle_doubt(const Pass& pass) {
  if (pass.plan.doubt.empty()) return;
  const auto rows_held = [&](Session& session) { return count_rows(session, {pass.facts.relation}); };
  if (!pass.plan.may_settle_doubt || table_->call(rows_held) != result_.rows)
    throw Error{ErrorKind::config, pass.plan.doubt};
  table_->record_later(Settlement{.accepted = model_.whole_definition()});
}

void ModelRun::run_post_hooks(bool incremental) {
  if (model_.post_hooks.empty()) return;
  hooks_.run_after(incremental, call_options());
  Settlement settled{.hooked = passes_.front().plan.hooks_owed};
  settled.hooked.insert(table_->epoch());
  if (passes_.front().plan.overwrites) return table_->record_later(settled);
  table_->publish(call_options().as_cleanup(), {table_->commit_of({settled})});
}

void ModelRun::record_mark() {
  // A concurrent run's writes would look like outside changes.
  if (model_.delegate == nullptr || !passes_.back().facts.other_claims.empty()) return;
  try {
    if (const auto mark = model_.delegate->mark()) table_->record_later(Hint{.mark = mark});
  } catch (const Error& error) {
    log::debug(call_options_.subject, formatted("the table's mark is not recorded: {}", error.what()));
  }
}

void ModelRun::finish() {
  if (result_.status == Status::error) run_.note_failure();
  if (!is_noted_ && !result_.is_untouched) run_.reuse.note_written(model_);
  if (!model_.pre_hooks.empty() || !model_.post_hooks.empty()) run_.reuse.forget_all();
  if (result_.status == Status::success && !passes_.empty()) result_.state = run_.facts.state(model_);
  for (Pass& pass : passes_) {
    std::ranges::move(pass.jobs, std::back_inserter(result_.jobs));
    pass.writer.reset();
    pass.source.reset();
    pass.facts.history = {};
    pass.facts.upstream.clear();
    pass.facts.changes = {};
  }
  const bool has_loaded = result_.batch_count(Status::success) > 0 ||
                          (result_.status == Status::success && !result_.is_untouched && !passes_.empty());
  if (has_loaded)
    table_->record_later(Hint{.timing = timing_of(run_.elapsed() - result_.started - untimed_, result_.jobs)});
  table_.reset();
  run_.ledgers.give_up_claim(model_);
  result_.elapsed = run_.elapsed() - result_.started;
  finished_();
  // Its session is free for others from here on.
  call_options_.affinity.reset();
}

void ModelRun::warn(std::string warning) {
  log::warn(call_options_.subject, warning);
  const std::scoped_lock lock{warnings_mutex_};
  result_.choice.warnings.push_back(std::move(warning));
}

void ModelRun::report_lost_rows(const Pass& pass) {
  std::int64_t strays = 0;
  for (const JobResult& job : pass.jobs) strays += job.status == Status::success ? job.stray_rows : 0;
  if (strays > 0) warn(stray_rows_message(run_.project, model_, strays));
}

void ModelRun::compare_with_listing(const Pass& pass) {
  for (const JobResult& result : pass.jobs) {
    const Job& job = result.job;
    if (result.status != Status::success || !job.partition || job.gone) continue;
    std::string warning;
    if (result.rows_read && *result.rows_read != job.rows) {
      warning = formatted(
          "partition {} was listed with {} rows, but {} were read; the source changed meanwhile, so "
          "load it again once it is at rest",
          job.id, job.rows, *result.rows_read);
    } else if (!result.rows_read && result.rows == 0 && !pass.plan.method.by_window()) {
      warning = formatted(
          "partition {} has {} rows, but the model gave none for it; rows whose partition_key the "
          "model changes belong to no partition, and are left out",
          job.id, job.rows);
    }
    if (!warning.empty()) warn(std::move(warning));
  }
}

}  // namespace sluice
