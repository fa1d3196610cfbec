#include "core/relay/relay.hpp"

#include <boost/scope/scope_exit.hpp>
#include <nlohmann/json.hpp>

#include <sluice/sdk/text.hpp>

#include "core/adopt/takeover.hpp"
#include "core/base/wording.hpp"
#include "core/relay/assignment.hpp"
#include "core/relay/dbt_delegate.hpp"
#include "core/relay/gaps.hpp"
#include "core/relay/links.hpp"
#include "core/run/preflight.hpp"
#include "core/run/runner.hpp"

namespace sluice::relay {
namespace {

Instant present() { return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()); }

/// One model's turn: first dbt's own batches, and once all of those have landed, the gaps that dbt lets Sluice fill.
class Turn {
 public:
  Turn(Channel& channel, const std::stop_source& stop)
      : stop_{stop},
        assignment_{ask_for_assignment(channel)},
        warehouse_{assignment_.project, assignment_.connection, Warehouse::Access::read_write, stop.get_token()},
        delegate_{channel, warehouse_} {
    assignment_.model().delegate = &delegate_;
  }

  /// Returns why the model failed, if that was not for a batch's own reasons.
  std::optional<Failure> run() {
    renew_catalog();
    const std::vector<Gap> gaps = survey();
    const ModelResult own = load(assignment_.batches);
    if (own.status != Status::success || gaps.empty()) return own.failure;
    const IntervalSet added = delegate_.offer(gaps);
    if (added.empty()) return std::nullopt;
    renew_catalog();
    return load(added).failure;
  }

 private:
  static Assignment ask_for_assignment(Channel& channel) {
    Assignment assignment = read_assignment(channel.call("assignment", Json::object()));
    assignment.connection.open_link = links_over(channel);
    return assignment;
  }

  [[nodiscard]] std::vector<std::size_t> selected() const { return {assignment_.index}; }
  /// To be called after each write to the ledger.
  Catalog& renew_catalog() { return catalog_.emplace(warehouse_, assignment_.project, selected()); }
  ModelFacts read_facts() { return FactReader{assignment_.project, warehouse_, *catalog_}.read(assignment_.model()); }

  /// Brings the ledger in line with the table, and finds the gaps.
  std::vector<Gap> survey() {
    const Project& project = assignment_.project;
    const Model& model = assignment_.model();
    if (give_up_rebuild(project, model, warehouse_, *catalog_)) renew_catalog();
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
      if (const std::size_t adopted = take_over(project, model, warehouse_, *catalog_, range); adopted > 0) {
        log::info({}, formatted("adopted {} that the table already held", counted_batches(adopted)));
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
    ChangeScanner{project, warehouse_, *catalog_, selected()}.read(facts, plain, ChangeScanner::When::at_turn,
                                                                   call_options);
    return gaps_before(own_start, facts, plain.now, *outside_write);
  }

  ModelResult load(const IntervalSet& windows) {
    const Project& project = assignment_.project;
    const Request request = request_for(assignment_, windows, present());
    ChangeScanner changes{project, warehouse_, *catalog_, selected()};
    const std::vector<ModelPlan> plans = Preflight{project, warehouse_, *catalog_, changes, request}.plan(selected());
    ModelResult result =
        run_models(project, request, plans, warehouse_, *catalog_, changes, delegate_, stop_).models.front();
    if (result.status != Status::success && plans.front().builds_aside() && !stop_.stop_requested()) {
      give_up_rebuild(project, assignment_.model(), warehouse_, renew_catalog());
    }
    if (result.status == Status::error && !result.note.empty()) log::info({}, result.note);
    return result;
  }

  const std::stop_source& stop_;
  Assignment assignment_;
  Warehouse warehouse_;
  DbtDelegate delegate_;
  std::optional<Catalog> catalog_;
};

}  // namespace

void serve(std::istream& in, std::ostream& out, const std::stop_source& stop) {
  Channel channel{in, out, stop};
  log::configure(
      {.format = log::Format::json, .write = [&](std::string_view line) { channel.tell("log", Json::parse(line)); }});
  const boost::scope::scope_exit stop_logging{[] { log::configure({}); }};
  std::optional<Failure> failure;
  try {
    failure = Turn{channel, stop}.run();
  } catch (const std::exception&) {
    failure = Failure::current();
  }
  channel.tell(
      "end", {{"error", failure ? failure->message : ""}, {"is_held", failure && failure->kind == ErrorKind::fenced}});
}

}  // namespace sluice::relay
