#include <boost/scope/scope_exit.hpp>

#include <sluice/sdk/text.hpp>

#include "core/adopt/takeover.hpp"
#include "core/base/wording.hpp"
#include "core/relay/command.hpp"
#include "core/relay/dbt_delegate.hpp"
#include "core/relay/gaps.hpp"
#include "core/run/preflight.hpp"
#include "core/run/runner.hpp"

namespace sluice::relay {
namespace {

/// One model's turn: first dbt's own batches, and once all of those have landed, the gaps that dbt lets Sluice fill.
class LoadTurn {
 public:
  LoadTurn(Command& command, const Turn& turn)
      : command_{command},
        warehouse_{command.warehouse},
        ledgers_{command.ledgers.value()},
        assignment_{read_assignment(command.project.name, turn.call("assignment"))},
        delegate_{command, turn} {
    assignment_.model().delegate = &delegate_;
  }

  /// Returns why the model failed, if that was not for a batch's own reasons.
  std::optional<Failure> run() {
    const boost::scope::scope_exit give_up{[&] { ledgers_.give_up_claim(assignment_.model()); }};
    for (const Model& each : assignment_.project.models) {
      if (each.batching) command_.catalog.expect(each);
    }
    command_.claim_ahead(assignment_.model());
    const std::vector<Gap> gaps = survey();
    const ModelResult own = load(assignment_.batches);
    if (own.status != Status::success || gaps.empty()) return own.failure;
    const IntervalSet added = delegate_.offer(gaps);
    if (added.empty()) return std::nullopt;
    renew_catalog();
    assignment_.model().delegate_inlines = false;
    return load(added).failure;
  }

 private:
  [[nodiscard]] std::vector<std::size_t> selected() const { return {assignment_.index}; }
  Catalog& catalog() { return own_catalog_ ? *own_catalog_ : command_.catalog; }
  /// To be called after each write to the ledger.
  Catalog& renew_catalog() {
    warehouse_.see_all_commits();
    return own_catalog_.emplace(warehouse_, assignment_.project, selected());
  }
  ModelFacts read_facts() { return FactReader{assignment_.project, warehouse_, catalog()}.read(assignment_.model()); }

  /// Brings the ledger in line with the table, and finds the gaps.
  std::vector<Gap> survey() {
    const Project& project = assignment_.project;
    const Model& model = assignment_.model();
    if (give_up_rebuild(project, model, warehouse_, catalog(), ledgers_)) renew_catalog();
    const ModelFacts found = read_facts();
    const bool keeps_table = found.table.kind == TableKind::table && !assignment_.full_refresh;
    std::optional<ClaimEpoch> outside_write;
    if (const auto& mark = found.history.mark;
        assignment_.fills_gaps && keeps_table && mark && mark->digest == delegate_.table_digest()) {
      outside_write = mark->outside_write;
    }

    const Instant own_start = assignment_.batches.intervals().front().start;
    // Only a window that the ledger knows can be frozen.
    const bool is_unknown = (found.history.live.empty() && keeps_table) || model.batching->frozen_before;
    if (is_unknown || assignment_.is_plain) {
      const Interval range =
          is_unknown ? Interval{all_time.start, present()} : Interval{first_asked_for(found.history), own_start};
      if (const std::size_t adopted = take_over(project, model, warehouse_, catalog(), ledgers_, range); adopted > 0) {
        log::info({model.name}, formatted("adopted {} that the table already held", counted_batches(adopted)));
        renew_catalog();
        outside_write.reset();
      }
    }

    ModelFacts facts = read_facts();
    if (!outside_write) outside_write = facts.history.newest;
    if (assignment_.fills_gaps) delegate_.keep_marks(*outside_write);
    if (!assignment_.is_plain || !keeps_table) return {};
    const Request plain{.id = new_id(), .now = present()};
    CallOptions call_options;
    ChangeScanner{project, warehouse_, catalog(), selected()}.read(facts, plain, ChangeScanner::When::at_turn,
                                                                   call_options);
    return gaps_before(own_start, facts, plain.now, *outside_write);
  }

  ModelResult load(const IntervalSet& windows) {
    const Project& project = assignment_.project;
    const Model& model = assignment_.model();
    const Request request = request_for(assignment_, windows, warehouse_.config().threads);
    ChangeScanner changes{project, warehouse_, catalog(), selected()};
    const std::vector<ModelPlan> plans = Preflight{project, warehouse_, catalog(), changes, request}.plan(selected());
    RunResult run =
        run_models(project, request, plans, warehouse_, catalog(), changes, delegate_, command_.stop, &ledgers_);
    ModelResult& result = run.models.front();
    if (result.status != Status::success && plans.front().builds_aside() && !command_.stop.stop_requested())
      give_up_rebuild(project, model, warehouse_, renew_catalog(), ledgers_);
    if (result.status == Status::error && !result.note.empty()) log::info({model.name}, result.note);
    if (result.state) command_.catalog.note_load(state_names(warehouse_, model), result.state->history);
    for (JobResult& job : result.jobs) job.started += run.started_at - command_.started_at;
    command_.keep_result(result);
    return result;
  }

  Command& command_;
  Warehouse& warehouse_;
  Ledgers& ledgers_;
  Assignment assignment_;
  DbtDelegate delegate_;
  std::optional<Catalog> own_catalog_;
};

}  // namespace

Json load(Command& command, const Turn& turn) {
  // dbt's own sessions have written its parents.
  if (turn.request.at("has_new_inputs").get<bool>()) command.warehouse.see_all_commits();
  const std::optional<Failure> failure = LoadTurn{command, turn}.run();
  return {{"error", failure ? failure->message : ""}, {"is_held", failure && failure->kind == ErrorKind::fenced}};
}

}  // namespace sluice::relay
