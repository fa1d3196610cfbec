#include "core/relay/dbt_delegate.hpp"

#include <boost/scope/scope_exit.hpp>
#include <nlohmann/json.hpp>

#include "core/base/digest.hpp"

namespace sluice::relay {
namespace {

Json window_json(const Interval& window) {
  return {window.start.time_since_epoch().count(), window.end.time_since_epoch().count()};
}

}  // namespace

DbtDelegate::DbtDelegate(Command& command, const Turn& turn) : command_{command}, turn_{turn} {
  command_.hold_threads(1);
}

DbtDelegate::~DbtDelegate() {
  for (const std::int64_t question : questions_) turn_.channel.forget(question);
  command_.hold_threads(-threads_);
}

void DbtDelegate::borrow_threads(int count) {
  while (std::ssize(questions_) + 1 < count) {
    questions_.push_back(turn_.channel.ask("thread", turn_.addressed(Json::object()), [this](const Json&) {
      ++threads_;
      command_.hold_threads(1);
      turns_.release();
    }));
  }
}

Delegate::Prepared DbtDelegate::prepare(const ModelPlan& plan, const Relation& destination) {
  borrow_threads(plan.workers);
  Json windows = Json::array();
  for (const Batch& batch : plan.batches) windows.push_back(window_json(batch.window.instants));
  const Json answer = turn_.call("prepare", {{"windows", windows},
                                             {"is_new", plan.destination == Destination::new_table},
                                             {"build", plan.builds_aside() ? destination.name : ""}});
  return {answer.at("wrote"), answer.at("loaded_first")};
}

void DbtDelegate::with_query(const Job& job, const std::function<void(const std::string&)>& evaluate) {
  // dbt renders while the batch waits for its turn.
  const std::string query = turn_.call("query", {{"window", window_json(job.window.instants)}}).at("sql");
  turns_.acquire();
  const boost::scope::scope_exit give_back{[&] { turns_.release(); }};
  evaluate(query);
}

std::optional<std::string> DbtDelegate::publish_sql(const Job& job, const Relation& stage) {
  const Json answer = turn_.call("statements", {{"window", window_json(job.window.instants)}, {"stage", stage.name}});
  if (answer.at("sql").is_null()) return std::nullopt;
  return answer.at("sql").get<std::string>();
}

void DbtDelegate::publish(const Job& job, const Relation& stage) {
  turn_.call("publish", {{"window", window_json(job.window.instants)}, {"stage", stage.name}});
}

std::optional<std::string> DbtDelegate::inline_sql(const Job& job) {
  const Json answer = turn_.call("inline", {{"window", window_json(job.window.instants)}});
  if (answer.at("sql").is_null()) return std::nullopt;
  return answer.at("sql").get<std::string>();
}

std::int64_t DbtDelegate::rows_inlined(const Job& job) {
  return turn_.call("inlined", {{"window", window_json(job.window.instants)}}).at("rows");
}

void DbtDelegate::swap() { turn_.call("swap"); }

std::string DbtDelegate::table_digest() { return digest(turn_.call("mark").at("mark").get<std::string>()); }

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
  const Json answer = turn_.call("gaps", {{"gaps", offered}});
  IntervalSet taken;
  for (const Json& position : answer.at("add")) taken.add(gaps.at(position.get<std::size_t>()).window);
  return taken;
}

void DbtDelegate::model_started(const ModelPlan& plan) {
  for (const std::string& warning : plan.warnings) log::warn({plan.model->name}, warning);
}

void DbtDelegate::job_finished(const Model& /*model*/, const JobResult& result) {
  turn_.tell("finished", {{"window", window_json(result.job.window.instants)},
                          {"rows", result.rows},
                          {"error", result.failure ? result.failure->message : ""}});
}

}  // namespace sluice::relay
