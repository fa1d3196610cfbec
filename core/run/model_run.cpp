#include "core/run/model_run.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/wording.hpp"
#include "core/plan/run_order.hpp"
#include "core/plan/sharing.hpp"
#include "core/plan/stray_rows.hpp"
#include "core/rows/render.hpp"
#include "core/rows/shrink.hpp"
#include "core/run/confirmation.hpp"
#include "core/run/kept_rows.hpp"
#include "core/run/planning.hpp"
#include "core/run/timings.hpp"
#include "core/state/inspection.hpp"

namespace sluice {
namespace {

// One entry names them all. Any others are settled by the next run.
constexpr std::size_t most_grants_settled = 400;

bool all_succeeded(const std::vector<JobResult>& jobs) {
  return std::ranges::all_of(jobs, [](const JobResult& job) { return job.status == Status::success; });
}

}  // namespace

ModelRun::ModelRun(RunContext& run, const ModelPlan& expected, ModelResult& result, Neighbours neighbours,
                   const Sight& parents, std::function<void()> finished)
    : run_{run},
      model_{*expected.model},
      expected_{expected},
      result_{result},
      neighbours_{std::move(neighbours)},
      finished_{std::move(finished)},
      call_options_{call_options_for(run.project, model_, run.owner.invocation_id)},
      hooks_{run.project, model_, run.warehouse, run.catalog} {
  call_options_.trail = run.warehouse.new_trail(parents);
  call_options_.catch_up();
}

void ModelRun::step(const std::function<bool()>& work) {
  try {
    if (!work()) return;
  } catch (const std::exception& error) {
    result_.failure = Failure::from(error);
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
         !expected_.is_provisional && expected_.checks.empty() && expected_.hooks_owed.empty() &&
         expected_.confirmed_checks.empty() && expected_.failure.empty() && expected_.doubt.empty() &&
         !expected_.finishes_swap && !expected_.is_left &&
         run_.catalog.scratch_tables(state_names(run_.warehouse, model_)).empty();
}

void ModelRun::announce(const ModelPlan& plan) {
  result_.choice = plan;
  if (plan.destination == Destination::nowhere) result_.note = plan.is_left ? "left to another run" : "nothing to do";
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
    call_options_.catch_up();
    run_.warehouse.call(call_options(), [&](Session& session) {
      create_view(session, view, render_whole(session, model_.sql, inputs, view), replaces_table);
    });
  };
  if (replaces_table) {
    run_.give_up_claim(model_);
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
  table_->see(call_options.sees);
}

// A hook may fill an input, so which windows are purged or still waiting is decided only afterwards.
void ModelRun::run_hooks_of_windows(ModelFacts& facts) {
  if (model_.pre_hooks.empty() || !model_.batching) return;
  Reach reach = std::exchange(facts.reach, {});
  ModelPlan plan = plan_work(facts, run_.request);
  std::swap(facts.reach, reach);
  if (plan.destination == Destination::nowhere || !plan_work(facts, run_.request).failure.empty()) return;
  plan.pre_hooks = plan_pre_hooks(model_, plan.method, result_.relation, plan.destination == Destination::table);
  hooks_.run_before(plan, call_options());
  table_->catch_up();
  inspect(facts);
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
  run_hooks_of_windows(facts);
  plan_pass(std::move(facts));
  Pass& pass = passes_.back();
  const ModelPlan& plan = pass.plan;
  announce(plan);

  if (plan.destination == Destination::nowhere) {
    if (plan.is_left) return true;
    configure_table(run_.warehouse, call_options(), model_);
    // 0.1.0 did not record whether it came as far as its post-hooks.
    const bool may_be_owed = request.resuming && pass.facts.history.changed == 0;
    if (!plan.hooks_owed.empty() || may_be_owed) run_post_hooks(plan.method.has_jobs());
    confirm(pass);
    record_checks(pass);
    settle_doubt(pass);
  } else if (plan.method.has_jobs()) {
    start_jobs();
    return false;
  } else {
    build(pass);
    run_post_hooks(false);
  }
  return true;
}

void ModelRun::plan_pass(ModelFacts facts) {
  Pass& pass = passes_.emplace_back(std::move(facts));
  const bool is_first = passes_.size() == 1;
  pass.facts.crowded = expected_.crowded;
  pass.plan = make_plan(pass.facts, run_.request, run_.warehouse, call_options(), [&](const ModelPlan& plan) {
    if (!plan.failure.empty())
      throw Error{ErrorKind::config, expected_.has_other_columns ? expected_.failure : plan.failure};
    pass.destination = destination_of(plan, pass.facts, *table_);
    const auto& rebuild = pass.facts.history.rebuild;
    if (is_first) table_->sweep(pass.facts);
    if (rebuild && plan.destination == Destination::rebuild) table_->abandon(*rebuild);
    if (plan.destination == Destination::nowhere) return pass.source.get();
    run_.views.require_current(model_);
    if (!model_.batching) hooks_.run_before(plan, call_options());
    table_->catch_up();
    pass.source = make_row_source(run_.project, plan, run_.warehouse, table_->read_inputs(),
                                  plan.method.has_jobs() ? pass.destination : result_.relation);
    if (JobSource* jobs = pass.source->by_job()) jobs->begin_reading(plan, call_options());
    return pass.source.get();
  });
  if (!table_->holds(pass.plan.claim)) {
    // The listing has shown partitions that other runs might claim under other names, and may just have loaded.
    table_->claim({pass.plan.claim});
    if (pass.plan.method.cut != Cut::none && pass.plan.method.removal == Removal::nothing)
      pass.plan.method.removal = Removal::batch;
  }
  run_.facts.assume(model_, state_after(pass.plan, pass.facts, run_.request, table_->grant()));
}

void ModelRun::start_jobs() {
  Pass& pass = passes_.back();
  pass.jobs.reserve(pass.plan.jobs.size());
  for (const Job& job : pass.plan.jobs) pass.jobs.push_back({.job = job});
  JobSource& source = *pass.source->by_job();
  JobDestination destination = prepare_destination(pass.plan, pass.facts, *table_, source);
  check_oldest_window(pass.plan, pass.facts, run_.request, *table_, source);
  pass.emptied.emplace(pass.plan, pass.facts, run_.request, *table_, destination);
  copy_kept_rows(pass.plan, pass.facts, *table_, destination);
  pass.statements.emplace(pass.plan, pass.facts, run_.request, *table_, source, std::move(destination),
                          hooks_.pre_hooks(pass.plan, HookTiming::in_transaction, call_options()));
  pass.statements->begin();
  table_->catch_up();
  if (!lands_by_window(pass.plan)) neighbours_.feed = nullptr;
  if (neighbours_.feed != nullptr) neighbours_.feed->expect(pass.plan.jobs);
  untimed_ -= run_.elapsed();
  pass.dispatcher.emplace(run_, pass.plan, neighbours_, *pass.statements, pass.jobs,
                          [this] { step([&] { return end_pass(); }); });
  pass.dispatcher->start();
}

bool ModelRun::end_pass() {
  Pass& pass = passes_.back();
  const ModelPlan& plan = pass.plan;
  untimed_ += run_.elapsed();
  for (const JobResult& job : pass.jobs) result_.rows += job.rows;
  if (!run_.stop.stop_requested()) pass.source->by_job()->end_reading(call_options());
  compare_with_listing(pass);
  pass.statements->end(pass.jobs);
  report_lost_rows(pass);
  confirm(pass);
  if (plan.has_unknown_effects() && !plan.builds_aside() && !run_.stop.stop_requested()) {
    table_->catch_up();
    ModelState state = run_.facts.read_anew(model_, call_options());
    state.history.claims.erase(table_->grant());
    state.left = plan.left;
    run_.facts.assume(model_, std::move(state));
  }
  if (std::string warning = pass.emptied->warning(pass.jobs); !warning.empty()) warn(std::move(warning));
  if (pass.dispatcher->fell_back()) {
    result_.choice.mode = Mode::staged;
    warn(
        "batches kept deadlocking or timing out on locks, so the rest were loaded in staged mode; "
        R"(set mode = "staged" to start with it)");
  }
  if (!all_succeeded(pass.jobs)) return end_short(pass);
  if (plan.method.landing == Landing::buffer) {
    build(pass);
  } else if (plan.builds_aside()) {
    if (!table_->holds(Claim::everything()) && catch_up()) return false;
    table_->catch_up();
    table_->call([&](Session& session) { check_table_shrink(session, pass.facts, pass.destination); });
    if (result_.rows == 0 && plan.method.removal == Removal::table && plan.destination == Destination::rebuild &&
        pass.facts.table.exists()) {
      warn_of_emptied(table_->call([&](Session& session) { return count_rows(session, {pass.facts.relation}); }));
    }
    model_.delegate != nullptr ? swap_by_delegate(*table_, pass.destination, plan.restates)
                               : table_->swap_in(pass.destination, plan.restates);
    run_.facts.assume(model_, state_after(plan, pass.facts, run_.request, table_->grant()));
  }
  record_checks(pass);
  run_post_hooks(plan.destination == Destination::table);
  record_mark();
  settle_doubt(passes_.front());
  return true;
}

bool ModelRun::end_short(const Pass& pass) {
  const JobDispatcher& dispatcher = *pass.dispatcher;
  record_checks(pass);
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
bool ModelRun::catch_up() {
  table_->catch_up();
  ModelFacts facts = table_->claim({.claim = Claim::everything(), .waits = true});
  if (!facts.history.rebuild || !facts.rebuild_table.exists()) return false;
  assume_rebuild_behind(facts);
  inspect(facts);
  if (const ModelPlan rest = plan_work(facts, run_.request); rest.jobs.empty() && rest.kept.empty()) return false;
  plan_pass(std::move(facts));
  log::info(call_options_.subject, "catching up with what other runs have loaded");
  run_.observer.model_extended(passes_.back().plan);
  start_jobs();
  return true;
}

void ModelRun::build(const Pass& pass) {
  result_.rows = build_whole(pass.plan, pass.facts, *table_, *pass.source);
  const auto& before = pass.facts.history.written_whole;
  if (result_.rows == 0 && before && pass.facts.table.exists()) warn_of_emptied(before->rows);
}

void ModelRun::warn_of_emptied(std::int64_t old_rows) {
  if (old_rows == 0) return;
  warn(formatted("the table had {}, and now has none; if that should be refused, set audits = {{ max_shrink = 0.5 }}",
                 counted(old_rows, "row")));
}

void ModelRun::confirm(Pass& pass) {
  if (run_.stop.stop_requested()) return;
  table_->catch_up();
  pass.confirmations = confirm_fingerprints(pass.plan, pass.facts, run_.request, pass.jobs, pass.destination,
                                            run_.changes, call_options());
}

void ModelRun::record_checks(const Pass& pass) {
  const bool is_complete = all_succeeded(pass.jobs);
  // Partitions' fingerprints would be taken for those of the table that the rebuild has not replaced.
  if (!is_complete && pass.plan.builds_aside() && !pass.plan.method.by_window()) return;
  for (const Pass& each : passes_) {
    for (const LedgerEntry& entry : each.confirmations) table_->record_later(entry);
  }
  if (!is_complete) return;
  for (const LedgerEntry& entry : pass.plan.checks) table_->record_later(entry);
}

void ModelRun::settle_doubt(const Pass& pass) {
  if (pass.plan.doubt.empty()) return;
  table_->catch_up();
  const auto rows_held = [&](Session& session) { return count_rows(session, {pass.facts.relation}); };
  if (!pass.plan.may_settle_doubt || table_->call(rows_held) != result_.rows)
    throw Error{ErrorKind::config, pass.plan.doubt};
  LedgerEntry entry = ledger_entry(EntryKind::accepted);
  entry.definition = model_.whole_definition();
  table_->record_later(entry);
}

void ModelRun::run_post_hooks(bool incremental) {
  if (model_.post_hooks.empty()) return;
  hooks_.run_after(incremental, call_options());
  LedgerEntry hooked = ledger_entry(EntryKind::hooked);
  add_payload(hooked, join(passes_.front().plan.hooks_owed | std::views::take(most_grants_settled), ",",
                           [](Grant grant) { return std::to_string(grant); }));
  if (passes_.front().plan.overwrites) return table_->record_later(hooked);
  table_->publish(call_options().as_cleanup(), {.commit = {.entries = {hooked}}});
}

void ModelRun::record_mark() {
  // A concurrent run's writes would look like outside changes.
  if (model_.delegate == nullptr || !passes_.back().facts.rivals.empty()) return;
  try {
    const std::string mark = model_.delegate->mark();
    if (mark.empty()) return;
    LedgerEntry entry = ledger_entry(EntryKind::marked);
    add_note(entry, "mark", mark);
    table_->record_later(entry);
  } catch (const Error& error) {
    log::debug(call_options_.subject, formatted("the table's mark is not recorded: {}", error.what()));
  }
}

void ModelRun::finish() {
  if (result_.status == Status::error) run_.note_failure();
  for (Pass& pass : passes_) {
    std::ranges::move(pass.jobs, std::back_inserter(result_.jobs));
    pass.source.reset();
    pass.facts.history = {};
    pass.facts.upstream.clear();
    pass.facts.changes = {};
  }
  const bool has_loaded = result_.batch_count(Status::success) > 0 ||
                          (result_.status == Status::success && result_.note.empty() && !passes_.empty());
  if (has_loaded) table_->record_later(timing_of(run_.elapsed() - result_.started - untimed_, result_.jobs));
  table_.reset();
  run_.give_up_claim(model_);
  result_.elapsed = run_.elapsed() - result_.started;
  finished_();
  // Its session is free for others from here on.
  call_options_.trail.reset();
}

void ModelRun::warn(std::string warning) {
  log::warn(call_options_.subject, warning);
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
