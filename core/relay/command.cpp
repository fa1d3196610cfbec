#include "core/relay/command.hpp"

#include <algorithm>

#include <boost/scope/scope_exit.hpp>

#include <sluice/sdk/sleep.hpp>
#include <sluice/sdk/text.hpp>

#include "core/ledger/checkpoint.hpp"
#include "core/relay/links.hpp"
#include "core/state/unfinished.hpp"

namespace sluice::relay {
namespace {

using namespace std::chrono_literals;

// Another run waits for little more than a minute for a claim to end.
constexpr Seconds longest_idle_claim = 30s;
constexpr std::size_t most_claimed_ahead = 50;

ConnectionConfig linked_connection(const Json& start, Channel& channel) {
  ConnectionConfig connection = read_connection(start);
  connection.open_link = links_over(channel);
  return connection;
}

}  // namespace

PoolSequence monotonic_now() {
  return static_cast<PoolSequence>(std::chrono::steady_clock::now().time_since_epoch() / 1ns);
}

Command::Command(Channel& channel, const Json& start, std::stop_source stopper)
    : stop{std::move(stopper)},
      project{read_project(start.at("project"), start.at("microbatch"))},
      request{.id = new_id(),
              .now = present(),
              .full_refresh = !start.at("is_plain").get<bool>(),
              .threads = start.at("threads")},
      records{{start.at("ledger").at(0), start.at("ledger").at(1), ""}},
      warehouse{project, linked_connection(start, channel), Warehouse::Access::read_write, stop.get_token()},
      catalog{warehouse, project, all_models(project)},
      watcher{warehouse.capabilities(), warehouse.sql_rules(), true},
      reuse{start.at("writes").get<bool>() ? Reuse::Purpose::run : Reuse::Purpose::plan},
      ledgers{std::in_place, project, request, warehouse, Owner::this_process(warehouse.invocation_id()), stop} {
  hold_threads(0);
  for (const Json& node : start.at("microbatch")) {
    const IntervalSet windows = read_windows(node.at("claims"));
    const auto model = std::ranges::find(project.models, node.at("name").get<std::string>(), &Model::name);
    if (!windows.empty()) upcoming_.push_back({&*model, {.windows = windows, .owed = windows}});
  }
  for (const Json& subject : start.at("subjects")) catalog.expect(records, build_key(subject.get<std::string>()));
  std::vector<Relation> relations;
  for (const Json& name : start.at("relations")) relations.push_back(relation_named(name));
  for (const Relation& relation : relations) catalog.expect(records, change_log_key(relation));
  try {
    watcher.look_ahead(relations, any_session());
  } catch (const Error& error) {
    log::debug({}, formatted("each table will be looked at by itself: {}", error.what()));
  }
  sweeper_ = std::jthread{[this](const std::stop_token& closing) {
    while (sleep_unless_stopped(1s, closing)) ledgers->give_up_claims(longest_idle_claim);
  }};
}

Relation Command::relation_named(const std::string& sql) const {
  const sql::Uses uses = sql::find_uses("FROM " + sql, watcher.rules());
  return uses.tables.empty() ? Relation{.name = sql} : *uses.tables.begin();
}

Json Command::order_readers(const Json& subjects) {
  Json found = Json::array();
  for (const Json& subject : subjects) {
    const auto record = newest<BuildRecord>(catalog.entries(records, build_key(subject.get<std::string>())));
    if (record && record->in_order) found.push_back(subject);
  }
  return found;
}

WithSession Command::any_session() {
  return [this](const std::function<void(Session&)>& work) {
    warehouse.call({}, [&](Session& session) { work(session); });
    return RequiredCommits{warehouse.capabilities().stale_reads ? monotonic_now() : 0};
  };
}

void Command::hold_threads(int more) {
  const std::scoped_lock lock{mutex_};
  warehouse.limit_sessions((threads_held_ += more) + 1);
}

void Command::claim_ahead(const Model& model) {
  std::vector<AskedClaim> claims;
  {
    const std::scoped_lock lock{mutex_};
    const auto own = std::ranges::find(upcoming_, model.name, [](const AskedClaim& each) { return each.model->name; });
    if (own == upcoming_.end()) return;
    upcoming_.splice(upcoming_.begin(), upcoming_, own);
    std::ranges::copy(upcoming_ | std::views::take(most_claimed_ahead), std::back_inserter(claims));
    upcoming_.pop_front();
  }
  // A checkpoint depends on a model's parents and readers, which only its own turn knows.
  std::erase_if(claims, [&](const AskedClaim& each) {
    const StateNames names = state_names(warehouse, *each.model);
    const History& history = catalog.history(names);
    return history.live.empty() || history.rebuild || is_checkpoint_due(history);
  });
  if (claims.size() < 2 || claims.front().model->name != model.name || ledgers->has_claim(model)) return;
  WriteContext{project, request, warehouse, catalog, stop, &*ledgers}.claim_ahead(std::move(claims));
}

void Command::keep_result(ModelResult result) {
  const std::scoped_lock lock{mutex_};
  const auto [kept, is_new] = results_.try_emplace(result.name, result);
  if (!is_new) std::ranges::move(result.jobs, std::back_inserter(kept->second.jobs));
}

std::optional<ModelResult> Command::take_result(const std::string& name) {
  const std::scoped_lock lock{mutex_};
  auto found = results_.extract(name);
  return found ? std::optional{std::move(found.mapped())} : std::nullopt;
}

void Command::finish(bool accepts_grants) {
  sweeper_ = {};
  const boost::scope::scope_exit end_leases{[&] { ledgers.reset(); }};
  if (stop.stop_requested()) return;
  warehouse.see_all_commits();
  if (accepts_grants) reuse.accept_grants({watcher, any_session()});
  reuse.record_all(*ledgers, catalog, [&](Watcher&) { return any_session(); });
}

}  // namespace sluice::relay
