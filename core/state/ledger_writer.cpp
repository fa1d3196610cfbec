#include "core/state/ledger_writer.hpp"

#include <algorithm>
#include <random>
#include <ranges>

#include <sluice/sdk/sleep.hpp>
#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"
#include "core/ledger/checkpoint.hpp"
#include "core/state/facts.hpp"
#include "core/state/private_flags.hpp"

namespace sluice {
namespace {

using std::chrono::milliseconds;

// Several renewals can then fail or be late before the lease runs out.
constexpr int renewals_per_lease = 5;
// Each commit of releases costs four statements. Other runs often wait for a backfill's claims, and seldom for those of
// a day's run.
constexpr milliseconds release_delay{2'000};
constexpr milliseconds routine_release_delay{30'000};
// It doubles each time that this run is overtaken, so that runs on a slow warehouse stop overtaking each other.
constexpr milliseconds first_patience{10'000};
constexpr int most_turns = 1'000;
constexpr int most_leases = 1'000;
// No two leases' commits share a sequence number, by which a repeated commit finds its entries.
constexpr std::int64_t sequences_per_lease = std::int64_t{1} << 40U;

}  // namespace

LedgerWriter::LedgerWriter(Warehouse& warehouse, StateTables tables, const Project& project, const Request& request,
                           Owner owner, std::stop_source stop, std::vector<Relation> private_flags)
    : warehouse_{warehouse},
      tables_{std::move(tables)},
      request_{request},
      project_{digest(project.name)},
      owner_{std::move(owner)},
      call_options_{.label = {.invocation_id = owner_.invocation_id, .batch = "claims"}},
      holder_{1, owner_.invocation_id, !request.is_plain()},
      private_flags_{std::move(private_flags)} {
  owner_.lease_seconds = warehouse_.config().lease_seconds;
  owner_.renews = warehouse_.capabilities().max_sessions != 1;
  take_lease();
  warehouse_.expect_renewals();
  renewer_ = std::jthread{[this, stop = std::move(stop)](const std::stop_token& closing) {
    const milliseconds lasts = std::chrono::seconds{warehouse_.config().lease_seconds};
    while (sleep_unless_stopped(lasts / renewals_per_lease, closing)) {
      if (lease_->renew()) continue;
      log::error({}, "another run has taken over this run's lease, so this run stops");
      stop.request_stop();
      return;
    }
  }};
  flusher_ = std::jthread{[this](const std::stop_token& closing) {
    for (bool goes_on = true; goes_on;) {
      goes_on = sleep_unless_stopped(request_.is_routine() ? routine_release_delay : release_delay, closing);
      release_now();
    }
  }};
}

Lease LedgerWriter::read_lease(const Relation& fence) {
  return warehouse_.call(call_options_, [&](Session& session) { return session.read_lease(fence); });
}

void LedgerWriter::take_over(const Lease& lease, const CallOptions& call_options) {
  log::warn({}, formatted("taking over from {}, which stopped without releasing its lease",
                          Owner::parse(lease.owner).describe()));
  revoke(warehouse_, call_options, lease);
}

void LedgerWriter::take_lease() {
  for (; holder_.lease <= most_leases; ++holder_.lease) {
    const Lease seen = read_lease(tables_.lease(holder_.lease));
    if (is_held(seen, warehouse_.config())) continue;
    try {
      if (!seen.owner.empty()) take_over(seen, call_options_);
      lease_.emplace(warehouse_, tables_.ledger(), seen, owner_, call_options_, 0, holder_.lease * sequences_per_lease);
      return;
    } catch (const Error& error) {
      if (error.kind != ErrorKind::fenced) throw;
    }
  }
  throw Error{ErrorKind::fenced, formatted("{} other runs are writing {}; wait for some of them to end", most_leases,
                                           to_string(tables_.ledger()))};
}

Lease LedgerWriter::wait_for_gate(milliseconds patience) {
  thread_local std::minstd_rand generator{std::random_device{}()};
  for (milliseconds pause{10};; pause = std::min(2 * pause, milliseconds{1'000})) {
    Lease seen = read_lease(tables_.gate());
    const Owner owner = Owner::parse(seen.owner);
    if (seen.owner.empty() || owner.invocation_id == owner_.invocation_id) return seen;
    if (!is_held(seen, warehouse_.config())) {
      warehouse_.call(call_options_, [&](Session& session) { session.recover(owner.invocation_id); });
      return seen;
    }
    if (milliseconds{seen.now_ms - seen.renewed_ms} > patience) return seen;
    // At random, so that the runs which wait do not all come back at once.
    sleep_unless_stopped(milliseconds{std::uniform_int_distribution{pause.count() / 2, pause.count()}(generator)},
                         warehouse_.stop_token());
    call_options_.must_see = warehouse_.commits_so_far();
  }
}

std::vector<ClaimAnswer> LedgerWriter::claim(std::vector<ClaimRequest> requests) {
  std::vector<Pending> mine;
  mine.reserve(requests.size());
  {
    const std::scoped_lock lock{mutex_};
    for (ClaimRequest& request : requests) pending_.push_back(&mine.emplace_back(std::move(request)));
  }
  const std::scoped_lock turn{turn_};
  if (!mine.front().answer) {
    std::unique_lock lock{mutex_};
    const std::vector<Pending*> group = std::exchange(pending_, {});
    lock.unlock();
    try {
      settle(group);
    } catch (...) {
      for (Pending* each : group) each->answer = {.failure = std::current_exception()};
    }
  }
  std::vector<ClaimAnswer> answers;
  answers.reserve(mine.size());
  for (Pending& each : mine) answers.push_back(std::move(each.answer).value_or(ClaimAnswer{}));
  return answers;
}

void LedgerWriter::settle(const std::vector<Pending*>& group) {
  const milliseconds longest = std::chrono::seconds{warehouse_.config().lease_seconds};
  milliseconds patience = std::min(first_patience, longest);
  for (int turn = 1;; ++turn) {
    std::optional<HeldLease> gate;
    try {
      gate.emplace(warehouse_, tables_.ledger(), wait_for_gate(patience), owner_, call_options_, newest_epoch_);
      if (grant_all(*gate, group)) return;
    } catch (const Error& error) {
      // A holder that has stalled in its commit keeps the gate locked until its lease runs out.
      const bool may_pass = error.kind == ErrorKind::fenced || (error.kind == ErrorKind::lock && !gate && turn < 3);
      if (!may_pass || turn == most_turns) throw;
      if (gate) patience = std::min(2 * patience, longest);
      call_options_.must_see = warehouse_.commits_so_far();
    }
  }
}

LedgerWriter::Stored LedgerWriter::read(const std::vector<std::string>& keys, const CallOptions& call_options) {
  std::map<std::string, Entries> by_key;
  const auto read_keys = [&](Session& session) { return session.read_ledger(tables_.ledger(), keys); };
  for (LedgerEntry& entry : warehouse_.call(call_options, read_keys)) by_key[entry.model].push_back(std::move(entry));
  Stored stored{replay_requests(by_key[std::string{requests_key}])};
  by_key.erase(std::string{requests_key});
  for (const auto& [key, entries] : by_key) {
    try {
      stored.histories[key] = replay(entries);
    } catch (const Error&) {
      stored.failures[key] = std::current_exception();
    }
  }
  return stored;
}

// A run that has ended, or is ended here, may have published since the ledger was read. So it is read again until every
// claim in it is known to have ended before the reading, or to be alive.
LedgerWriter::Stored LedgerWriter::read_when_quiet(HeldLease& gate, const std::vector<std::string>& keys,
                                                   Holders& holders) {
  CallOptions call_options = gate.call_options();
  std::set<std::string> gone;
  while (true) {
    Stored stored = read(keys, call_options);
    const std::size_t known_gone = gone.size();
    for (const History& history : stored.histories | std::views::values) {
      for (const HeldClaim& claim : history.claims | std::views::values) {
        const std::string& run = claim.holder.invocation_id;
        if (run == owner_.invocation_id || gone.contains(run) || holders.is_working(tables_, claim.holder)) continue;
        if (const auto lease = holders.lease_of(tables_, claim.holder)) take_over(*lease, call_options);
        gone.insert(run);
      }
    }
    if (gone.size() == known_gone) return stored;
    call_options.must_see = warehouse_.commits_so_far();
  }
}

void LedgerWriter::record_request(Commit& commit, HeldLease& gate, const RequestLog& log, Holders& holders) {
  if (has_recorded_request_ || request_.flags.empty()) return;
  const auto is_running = [&](const StoredRequest& other) { return holders.is_working(tables_, other.holder); };
  // A run says that it has finished without coming to the gate, and compaction would lose that record.
  if (log.is_worth_compacting() && std::ranges::none_of(log.unfinished, is_running)) {
    CallOptions call_options = gate.call_options();
    call_options.must_see = warehouse_.commits_so_far();
    const std::string& key = commit.compact_models.emplace_back(requests_key);
    for (const StoredRequest& kept : (log.unfinished.empty() ? log : read({key}, call_options).requests).compacted())
      add_request(commit.entries, kept);
  }

  add_request(commit.entries, {request_.id, project_, request_.flags, request_.work, holder_, gate.epoch(),
                               !request_.private_flags.empty()});
  std::set<std::string> unfinished{request_.id};
  for (const StoredRequest& other : log.unfinished) {
    const bool is_replaced = other.id != request_.id && other.project == project_ && other.work == request_.work;
    if (is_replaced && !request_.resuming && !is_running(other)) {
      add_request(commit.entries, {.id = other.id, .epoch = gate.epoch(), .is_finished = true});
    } else {
      unfinished.insert(other.id);
    }
  }
  keep_private_flags(gate, unfinished);
}

// Under the gate no other run is between making its table and recording its request.
void LedgerWriter::keep_private_flags(HeldLease& gate, const std::set<std::string>& unfinished) {
  std::vector<Relation> unused = private_flags_;
  for (const std::string& id : unfinished) std::erase(unused, tables_.private_flags(id));
  warehouse_.drop_scratch(gate.call_options(), unused);
  const Relation own = tables_.private_flags(request_.id);
  if (request_.private_flags.empty() || (request_.resuming && std::ranges::contains(private_flags_, own))) return;
  // A run that has overtaken this one at the gate may have dropped the table of its last turn.
  if (std::erase(private_flags_, own) > 0) warehouse_.drop_scratch(gate.call_options(), {own});
  store_private_flags(warehouse_, gate.call_options(), own, request_.private_flags);
  private_flags_.push_back(own);
}

/// Adds to the commit what grants the claim, if it can be granted.
void LedgerWriter::answer(Commit& commit, HeldLease& gate, Pending& pending, Stored& stored, Holders& holders) {
  const ClaimRequest& request = pending.request;
  const std::string& key = request.names.key();
  ClaimAnswer& answer = pending.answer.emplace();
  History& history = answer.state.history;
  const bool imports = !stored.histories.contains(key) && request.imported;
  try {
    if (stored.failures.contains(key)) std::rethrow_exception(stored.failures.at(key));
    if (imports) history = request.imported.value_or(History{});
    if (stored.histories.contains(key)) history = stored.histories.at(key);
    if (request.moves_to.empty()) check_not_moved(request.names, history);
    if (const std::string why = request.why_not_ours ? request.why_not_ours(history) : ""; !why.empty())
      throw ConfigError{why};
  } catch (const std::exception&) {
    answer.failure = std::current_exception();
    return;
  }
  newest_epoch_ = std::max(newest_epoch_, history.newest);
  if (newest_epoch_ >= gate.epoch()) return;

  std::vector<OtherRunClaim>& other_claims = answer.state.other_claims = holders.other_claims(tables_, history);
  std::erase_if(other_claims, [](const OtherRunClaim& other) { return !other.alive; });
  answer.is_as_listed =
      history.claims.empty() && history.storage == request.listed && history.newest == request.newest_listed;
  answer.must_see = (answer.is_as_listed ? *lease_ : gate).call_options().must_see;
  const auto is_in_the_way = [&](const OtherRunClaim& other) {
    return other.overlaps(request.claim) || !request.moves_to.empty();
  };
  if (std::ranges::any_of(other_claims, is_in_the_way)) return;

  answer.epoch = gate.epoch();
  const Signature signature{key, request_.id, answer.epoch};
  Settlement ended;
  bool is_idle = other_claims.empty();
  for (const auto& [epoch, claim] : history.claims) {
    if (!std::ranges::contains(other_claims, epoch, &OtherRunClaim::epoch)) ended.released.insert(epoch);
    is_idle = is_idle && claim.holder.invocation_id != owner_.invocation_id;
  }
  // A holder publishes without coming to the gate, so a checkpoint would lose its records.
  if (imports || !request.moves_to.empty() || (is_idle && is_checkpoint_due(history))) {
    RequestLog requests = stored.requests;
    requests.apply({.id = request_.id, .epoch = answer.epoch});
    if (request.moves_to.empty() && !imports) forget_finished_work(history, requests);
    request.prepare_checkpoint(history, requests);
    history.moved_to = request.moves_to;
    commit.compact_models.push_back(key);
    add_checkpoint(commit.entries, history, signature);
  }

  Records records{HeldClaim{request.claim, answer.epoch, holder_, request.owner}};
  if (!ended.released.empty()) records.emplace_back(std::move(ended));
  add_entries(commit.entries, records, signature);
  for (const Record& record : records) history.apply(record, signature);
}

bool LedgerWriter::grant_all(HeldLease& gate, const std::vector<Pending*>& group) {
  std::vector<std::string> keys{std::string{requests_key}};
  for (const Pending* each : group) keys.push_back(each->request.names.key());
  Holders holders{warehouse_, gate.call_options(), owner_.invocation_id};
  Stored stored = read_when_quiet(gate, keys, holders);

  Commit commit;
  for (Pending* each : group) answer(commit, gate, *each, stored, holders);
  if (newest_epoch_ >= gate.epoch()) return false;
  if (commit.entries.empty()) return true;

  record_request(commit, gate, stored.requests, holders);
  gate.publish(gate.call_options(), {.commit = std::move(commit)});
  has_recorded_request_ = true;
  return true;
}

void LedgerWriter::release(Release release) {
  const std::scoped_lock lock{mutex_};
  releases_.push_back(std::move(release));
}

void LedgerWriter::record_later(const std::string& key, const Observation& record, bool replaces) {
  const std::scoped_lock lock{mutex_};
  if (replaces) builds_.compact_models.push_back(key);
  add_observation(builds_.entries, record, {key, request_.id, lease_->epoch()});
}

void LedgerWriter::delete_later(const std::string& key) {
  const std::scoped_lock lock{mutex_};
  builds_.compact_models.push_back(key);
}

void LedgerWriter::release_now() {
  try {
    flush({});
  } catch (const Error& error) {
    log::debug({}, formatted("some claims will end only with the lease: {}", error.what()));
  }
}

void LedgerWriter::finish_request(const std::string& id) {
  Entries entries;
  add_request(entries, {.id = id, .epoch = lease_->epoch(), .is_finished = true});
  flush(std::move(entries));
  const std::scoped_lock turn{turn_};
  const Relation own = tables_.private_flags(id);
  if (std::erase(private_flags_, own) > 0) warehouse_.drop_scratch(lease_->call_options(), {own});
}

void LedgerWriter::flush(Entries entries) {
  std::unique_lock lock{mutex_};
  std::vector<Release> releases = std::exchange(releases_, {});
  Commit commit = std::exchange(builds_, {});
  lock.unlock();
  std::vector<Relation> scratch;
  for (Release& release : releases) {
    release.records.emplace_back(Settlement{.released = {release.epoch}});
    add_entries(entries, release.records, {release.model, request_.id, release.epoch});
    std::ranges::move(release.scratch, std::back_inserter(scratch));
  }
  warehouse_.drop_scratch(lease_->call_options(), scratch);
  commit.entries.insert(commit.entries.begin(), entries.begin(), entries.end());
  if (!commit.entries.empty() || !commit.compact_models.empty())
    lease_->publish(lease_->call_options().as_cleanup(), {.commit = std::move(commit)});
}

}  // namespace sluice
