#include "core/relay/relay.hpp"

#include <boost/scope/scope_exit.hpp>
#include <nlohmann/json.hpp>

#include <sluice/sdk/text.hpp>

#include "core/adopt/takeover.hpp"
#include "core/base/wording.hpp"
#include "core/relay/assignment.hpp"
#include "core/relay/dbt_delegate.hpp"
#include "core/relay/links.hpp"
#include "core/run/preflight.hpp"
#include "core/run/runner.hpp"
#include "core/time/spelling.hpp"

namespace sluice::relay {
namespace {

Instant present() { return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()); }

void explain(const Takeover& takeover, const Assignment& assignment) {
  IntervalSet gaps = takeover.empty.time;
  for (const Interval& batch : assignment.batches) gaps.remove(batch);
  if (takeover.is_written)
    log::warn({}, "the table has been written without Sluice, so its batches were counted again");
  if (takeover.adopted.batches > 0) {
    log::info({}, formatted("adopted {} that the table already held", counted_batches(takeover.adopted.batches)));
  }
  if (gaps.empty()) return;
  const std::vector<Interval> ranges = gaps.intervals();
  log::info({}, formatted("some batches from {} have no rows; {} loads them, unless meta.sluice.fill_gaps is false",
                          range_text({ranges.front().start, ranges.back().end}, assignment.project.zone),
                          assignment.only_these ? "the next plain run" : "this run"));
}

/// Returns why the model failed, if that was not for a batch's own reasons.
std::optional<Failure> load(Channel& channel, const std::stop_source& stop) {
  Assignment assignment = read_assignment(channel.call("assignment", Json::object()));
  assignment.connection.open_link = links_over(channel);
  const Project& project = assignment.project;
  Model& model = assignment.model();
  Warehouse warehouse{project, assignment.connection, Warehouse::Access::read_write, stop.get_token()};
  DbtDelegate delegate{channel, warehouse, assignment.mark_query};
  model.delegate = &delegate;

  const Request plain{.id = new_id(), .now = present(), .full_refresh = assignment.full_refresh};
  std::optional<Catalog> catalog{warehouse};
  const Takeover takeover = take_over(project, model, warehouse, *catalog, plain);
  if (takeover.has_claimed) catalog.emplace(warehouse);
  assignment.only_these = assignment.only_these || takeover.is_first;
  explain(takeover, assignment);

  const Request request =
      request_for(assignment, FactReader{project, warehouse, *catalog}.state(model)->history, present());
  const std::vector<std::size_t> selected{project.models.size() - 1};
  ChangeScanner changes{project, warehouse, *catalog, selected};
  const std::vector<ModelPlan> plans = Preflight{project, warehouse, *catalog, changes, request}.plan(selected);
  const ModelResult result =
      run_models(project, request, plans, warehouse, *catalog, changes, delegate, stop).models.front();
  if (result.status != Status::success && plans.front().builds_aside() && !stop.stop_requested()) {
    // dbt has no way to continue a rebuild.
    take_over(project, model, warehouse, catalog.emplace(warehouse), request);
  }
  if (result.status == Status::error && !result.note.empty()) log::warn({}, result.note);
  return result.failure;
}

}  // namespace

void serve(std::istream& in, std::ostream& out, const std::stop_source& stop) {
  Channel channel{in, out, stop};
  log::configure(
      {.format = log::Format::json, .write = [&](std::string_view line) { channel.tell("log", Json::parse(line)); }});
  const boost::scope::scope_exit stop_logging{[] { log::configure({}); }};
  std::optional<Failure> failure;
  try {
    failure = load(channel, stop);
  } catch (const std::exception& error) {
    failure = Failure::from(error);
  }
  channel.tell(
      "end", {{"error", failure ? failure->message : ""}, {"is_held", failure && failure->kind == ErrorKind::fenced}});
}

}  // namespace sluice::relay
