#include "core/relay/dbt_delegate.hpp"

#include <boost/scope/scope_exit.hpp>
#include <nlohmann/json.hpp>

#include "core/base/digest.hpp"

namespace sluice::relay {
namespace {

// One renews the lease, and one publishes while the threads evaluate.
constexpr int spare_sessions = 2;

Json window_json(const Interval& window) {
  return {window.start.time_since_epoch().count(), window.end.time_since_epoch().count()};
}

}  // namespace

DbtDelegate::DbtDelegate(Channel& channel, Warehouse& warehouse) : channel_{channel}, warehouse_{warehouse} {
  warehouse_.limit_sessions(2);
}

void DbtDelegate::borrow_threads(int count) {
  for (; threads_asked_for_ < count; ++threads_asked_for_) {
    channel_.ask("thread", Json::object(), [this](const Json&) {
      warehouse_.limit_sessions(++threads_ + spare_sessions);
      turns_.release();
    });
  }
}

Delegate::Prepared DbtDelegate::prepare(const ModelPlan& plan, const Relation& destination) {
  borrow_threads(plan.workers);
  Json windows = Json::array();
  for (const Batch& batch : plan.batches) windows.push_back(window_json(batch.window.instants));
  const Json answer = channel_.call("prepare", {{"windows", windows},
                                                {"is_new", plan.destination == Destination::new_table},
                                                {"build", plan.builds_aside() ? destination.name : ""}});
  return {answer.at("wrote"), answer.at("loaded_first")};
}

void DbtDelegate::with_query(const Job& job, const std::function<void(const std::string&)>& evaluate) {
  // dbt renders while the batch waits for its turn.
  const std::string query = channel_.call("query", {{"window", window_json(job.window.instants)}}).at("sql");
  turns_.acquire();
  const boost::scope::scope_exit give_back{[&] { turns_.release(); }};
  evaluate(query);
}

std::optional<std::string> DbtDelegate::publish_sql(const Job& job, const Relation& stage) {
  const Json answer =
      channel_.call("statements", {{"window", window_json(job.window.instants)}, {"stage", stage.name}});
  if (answer.at("sql").is_null()) return std::nullopt;
  return answer.at("sql").get<std::string>();
}

void DbtDelegate::publish(const Job& job, const Relation& stage) {
  channel_.call("publish", {{"window", window_json(job.window.instants)}, {"stage", stage.name}});
}

void DbtDelegate::swap() { channel_.call("swap", Json::object()); }

std::string DbtDelegate::table_digest() {
  return digest(channel_.call("mark", Json::object()).at("mark").get<std::string>());
}

std::optional<TableMark> DbtDelegate::mark() {
  return outside_write_.transform([&](ClaimEpoch outside_write) { return TableMark{table_digest(), outside_write}; });
}

IntervalSet DbtDelegate::offer(const std::vector<Gap>& gaps) {
  Json offered = Json::array();
  for (const Gap& gap : gaps) {
    offered.push_back({{"window", window_json(gap.window)},
                       {"why", to_string(gap.why)},
                       {"was_loaded", gap.was_loaded},
                       {"is_untouched", gap.is_untouched},
                       {"is_outdated", gap.is_outdated}});
  }
  const Json answer = channel_.call("gaps", {{"gaps", offered}});
  IntervalSet taken;
  for (const Json& position : answer.at("add")) taken.add(gaps.at(position.get<std::size_t>()).window);
  return taken;
}

void DbtDelegate::model_started(const ModelPlan& plan) {
  for (const std::string& warning : plan.warnings) log::warn({}, warning);
}

void DbtDelegate::job_finished(const Model& /*model*/, const JobResult& result) {
  channel_.tell("finished", {{"window", window_json(result.job.window.instants)},
                             {"rows", result.rows},
                             {"error", result.failure ? result.failure->message : ""}});
}

}  // namespace sluice::relay
