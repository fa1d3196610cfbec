#include "core/run/graph_run.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/wording.hpp"

namespace sluice {
namespace {

// A turn at the gate costs eight statements and a login, but an idle claim is in the way of other runs.
constexpr Seconds claimed_ahead_by{60};
constexpr std::size_t most_claimed_ahead = 500;
// A priority bonus for a child that starts at once, since it can reuse its parent's session.
constexpr Seconds worth_of_a_login{30};

}  // namespace

GraphRun::GraphRun(RunContext& run, const std::vector<ModelPlan>& plans, std::vector<ModelResult>& results)
    : run_{run},
      plans_{plans},
      results_{results},
      order_{run_order(run.project, plans)},
      urgencies_{urgencies(run.project, plans, order_)},
      likely_starts_{likely_starts(plans, order_, run.request.threads)},
      nodes_(plans.size()) {
  for (std::size_t i = 0; i < plans.size(); ++i) {
    nodes_[i].waiting = order_[i].size();
    if (order_[i].empty()) ready_.emplace(-urgencies_[i].whole, i);
    for (const Prerequisite& parent : order_[i]) {
      Node& node = nodes_[parent.plan];
      node.children.emplace_back(i, parent.by_window);
      if (parent.by_window && !node.feed) node.feed.emplace([this, index = parent.plan] { opened(index); });
    }
  }
}

void GraphRun::start() {
  // The logins overlap the first claims, and one is for renewing the lease.
  int queries = 0;
  for (const std::size_t index : ready_ | std::views::values) {
    if (plans_[index].destination != Destination::nowhere) queries += plans_[index].workers;
  }
  queries = std::min(queries, run_.request.threads);
  if (queries > 1) run_.warehouse.open_ahead(static_cast<std::size_t>(queries) + 1);
  const std::scoped_lock lock{mutex_};
  start_ready();
}

bool GraphRun::has_unfinished_parent(std::size_t index) const {
  return std::ranges::any_of(order_[index],
                             [&](const Prerequisite& parent) { return !nodes_[parent.plan].is_finished; });
}

/// A parent that has ended without success, and a failure before a limit. Unless `windows_too`, one that the model
/// follows does not count if some of its windows landed.
std::optional<std::size_t> GraphRun::stopping_parent(std::size_t index, bool windows_too) const {
  std::optional<std::size_t> found;
  for (const Prerequisite& parent : order_[index]) {
    const Node& node = nodes_[parent.plan];
    if (!node.is_finished || results_[parent.plan].status == Status::success) continue;
    if (!windows_too && parent.by_window && node.feed->is_open()) continue;
    if (!found || results_[*found].deferred) found = parent.plan;
  }
  return found;
}

void GraphRun::start_ready() {
  const int threads = run_.request.threads;
  for (auto next = ready_.begin(); next != ready_.end() && (under_way_ < threads || followers_ < threads);) {
    const std::size_t index = next->second;
    Node& node = nodes_[index];
    const auto parent = stopping_parent(index, false);
    if (parent || run_.stop.stop_requested() || run_.is_out_of_time()) {
      ready_.erase(next);
      results_[index].deferred = !parent && !run_.stop.stop_requested();
      explain_skip(index, parent);
      conclude(index);
      next = ready_.begin();
      continue;
    }
    node.is_follower = has_unfinished_parent(index);
    int& count = node.is_follower ? followers_ : under_way_;
    if (count == threads) {
      ++next;
      continue;
    }
    ++count;
    next = ready_.erase(next);
    begin(index);
  }
}

void GraphRun::begin(std::size_t index) {
  Node& node = nodes_[index];
  Neighbours neighbours{.urgency = urgencies_[index], .feed = node.feed ? &*node.feed : nullptr};
  for (const Prerequisite& prerequisite : order_[index]) {
    Node& parent = nodes_[prerequisite.plan];
    node.commits.add(parent.commits);
    node.changes_inputs = node.changes_inputs || parent.changes_inputs;
    if (!prerequisite.by_window) continue;
    for (const Upstream& path : prerequisite.paths) neighbours.followed.push_back({&*parent.feed, path});
  }
  node.run.emplace(run_, plans_[index], results_[index], std::move(neighbours), node.commits,
                   [this, index] { finished(index); });
  run_.scheduler.submit(Scheduler::Lane::work, [this, index, changed = node.changes_inputs] {
    claim_ahead(index);
    nodes_[index].run->start(changed);
  });
}

std::vector<AskedClaim> GraphRun::view_claims() const {
  std::set<const Model*> views;
  for (const ModelPlan& plan : plans_) {
    if (plan.destination == Destination::view && run_.views.is_recorded(*plan.model)) views.insert(plan.model);
    if (plan.destination == Destination::nowhere) continue;
    for (const Model* view : views_read_by(run_.project, *plan.model)) views.insert(view);
  }
  std::vector<AskedClaim> claims;
  claims.reserve(views.size());
  for (const Model* view : views) claims.push_back({view, ViewClaims::claim_for(*view)});
  return claims;
}

void GraphRun::claim_ahead(std::size_t index) {
  const std::scoped_lock lock{claims_mutex_};
  std::vector<AskedClaim> claims;
  if (!std::exchange(has_asked_for_views_, true)) claims = view_claims();
  const auto add = [&](std::size_t other) {
    const ModelPlan& plan = plans_[other];
    if (std::exchange(nodes_[other].asked_to_claim, true) || plan.claim.empty() || !plan.blocked.empty()) return;
    claims.push_back({plan.model, plan.claim});
  };
  // Only a day's run claims tables ahead, as the claims of a backfill make other runs leave models to it.
  if (!nodes_[index].asked_to_claim && run_.request.is_routine() && !run_.request.resuming) {
    add(index);
    const std::size_t most = claims.size() + most_claimed_ahead;
    for (std::size_t other = 0; other < plans_.size() && claims.size() < most; ++other) {
      if (likely_starts_[other] <= likely_starts_[index] + claimed_ahead_by) add(other);
    }
  }
  try {
    if (!claims.empty()) run_.claim_ahead(std::move(claims));
  } catch (const std::exception& error) {
    log::debug({}, formatted("each model will ask for its own claim: {}", error.what()));
  }
}

void GraphRun::claim_deferred() {
  std::vector<AskedClaim> claims;
  for (std::size_t i = 0; i < plans_.size(); ++i) {
    const Claim& claim = plans_[i].claim;
    if (results_[i].deferred && !nodes_[i].run && !claim.owed.empty()) claims.push_back({plans_[i].model, claim});
  }
  if (!claims.empty()) run_.claim_ahead(std::move(claims));
}

void GraphRun::opened(std::size_t index) {
  // Otherwise the model is about to end, and its child can have its session.
  if (run_.request.threads == 1 || results_[index].choice.one_commit || plans_[index].jobs.size() < 2) return;
  const std::scoped_lock lock{mutex_};
  Node& node = nodes_[index];
  node.commits = node.run->commits();
  node.changes_inputs = true;
  release_children(index, true);
  start_ready();
}

void GraphRun::finished(std::size_t index) {
  Node& node = nodes_[index];
  {
    const std::scoped_lock lock{mutex_};
    --(node.is_follower ? followers_ : under_way_);
    const ModelResult& result = results_[index];
    node.commits = node.run->commits();
    if (result.model->materialized != Materialization::view && !had_nothing_to_do(result)) node.changes_inputs = true;
    node.stopped_by = index;
    if (result.status == Status::skipped)
      explain_skip(index, result.deferred ? std::nullopt : stopping_parent(index, true));
    conclude(index);
    start_ready();
  }
  if (node.feed) node.feed->close();
}

void GraphRun::explain_skip(std::size_t index, std::optional<std::size_t> parent) {
  ModelResult& result = results_[index];
  nodes_[index].stopped_by = parent ? nodes_[*parent].stopped_by : index;
  if (parent) result.deferred = results_[*parent].deferred;
  if (result.deferred) {
    const std::size_t left = result.jobs.empty() ? plans_[index].batch_count() : result.batch_count(Status::skipped);
    result.note = formatted("{} left for a later run", left > 0 ? counted_batches(left) : "is");
  } else {
    result.note = parent ? results_[nodes_[index].stopped_by].name + " did not succeed" : "the run was stopped";
  }
}

void GraphRun::conclude(std::size_t index) {
  nodes_[index].is_finished = true;
  run_.observer.model_finished(results_[index]);
  release_children(index, true);
  release_children(index, false);
}

void GraphRun::release_children(std::size_t index, bool by_window) {
  Node& node = nodes_[index];
  if (by_window && std::exchange(node.has_let_followers_go, true)) return;
  const Seconds bonus = run_.warehouse.capabilities().stale_reads ? worth_of_a_login : Seconds{};
  for (const auto& [child, follows] : node.children) {
    if (follows == by_window && --nodes_[child].waiting == 0) ready_.emplace(-urgencies_[child].whole - bonus, child);
  }
}

}  // namespace sluice
