#include "core/state/ledger_writer.hpp"

#include <algorithm>
#include <random>
#include <ranges>

#include <sluice/sdk/sleep.hpp>
#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"
#include "core/ledger/compaction.hpp"
#include "core/state/facts.hpp"
#include "core/state/private_flags.hpp"

namespace sluice {
namespace {

using std::chrono::milliseconds;

// Several renewals can then fail or be late before the lease runs out.
constexpr int renewals_per_lease = 5;
// Each commit of releases costs four statements. Other runs often wait for a backfill's claims, and seldom for those of
// a plain run.
constexpr milliseconds release_delay{2'000};
constexpr milliseconds plain_release_delay{30'000};
// It doubles each time that this run is overtaken, so that runs on a slow warehouse stop overtaking each other.
constexpr milliseconds first_patience{10'000};
constexpr int most_turns = 1'000;
constexpr int most_leases = 1'000;
// No two leases' commits share a sequence number, by which a repeated commit finds its entries.
constexpr std::int64_t sequences_per_lease = std::int64_t{1} << 40U;

LedgerEntry released_entry(const std::string& model, Grant claim) {
  LedgerEntry entry = ledger_entry(EntryKind::released);
  entry.model = model;
  add_note(entry, "claim", claim);
  return entry;
}

/// The runs whose claims no entry has ended. It refuses nothing, so that one model's newer format spares the others.
std::vector<Holder> unreleased_holders(const std::vector<LedgerEntry>& entries) {
  const std::string claimed = ledger_entry(EntryKind::claimed).kind;
  const std::string released = ledger_entry(EntryKind::released).kind;
  std::map<Grant, Holder> holders;
  for (const LedgerEntry& entry : entries) {
    if (entry.kind == claimed) holders.try_emplace(grant_of(entry), Holder::of(entry));
  }
  for (const LedgerEntry& entry : entries) {
    if (entry.kind == released) holders.erase(number_note(entry, "claim"));
  }
  return holders | std::views::values | std::ranges::to<std::vector>();
}

Grant newest_in(std::span<const LedgerEntry> entries) {
  return std::ranges::fold_left(entries | std::views::transform(grant_of), Grant{0}, std::ranges::max);
}

void append(std::vector<LedgerEntry>& entries, std::vector<LedgerEntry> more) {
  std::ranges::move(more, std::back_inserter(entries));
}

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
      goes_on = sleep_unless_stopped(request_.is_plain() ? plain_release_delay : release_delay, closing);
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
      lease_.emplace(warehouse_, seen, owner_, call_options_, 0, holder_.lease * sequences_per_lease);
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
    call_options_.sees = warehouse_.commits_so_far();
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
      gate.emplace(warehouse_, wait_for_gate(patience), owner_, call_options_, newest_grant_);
      if (grant(*gate, group)) return;
    } catch (const Error& error) {
      // A holder that has stalled in its commit keeps the gate locked until its lease runs out.
      const bool may_pass = error.kind == ErrorKind::fenced || (error.kind == ErrorKind::lock && !gate && turn < 3);
      if (!may_pass || turn == most_turns) throw;
      if (gate) patience = std::min(2 * patience, longest);
      call_options_.sees = warehouse_.commits_so_far();
    }
  }
}

// A run that has ended, or is ended here, may have published since the ledger was read. So it is read again until every
// claim in it is known to have ended before the reading, or to be alive.
LedgerWriter::EntriesByKey LedgerWriter::read_when_quiet(HeldLease& gate, const std::vector<std::string>& keys,
                                                         Holders& holders) {
  CallOptions call_options = gate.call_options();
  std::set<std::string> gone;
  while (true) {
    EntriesByKey entries;
    const auto read = [&](Session& session) { return session.read_ledger(tables_.ledger(), keys); };
    for (LedgerEntry& entry : warehouse_.call(call_options, read)) entries[entry.model].push_back(std::move(entry));

    const std::size_t known_gone = gone.size();
    for (const Entries& of_model : entries | std::views::values) {
      for (const Holder& holder : unreleased_holders(of_model)) {
        const std::string& run = holder.invocation_id;
        if (run == owner_.invocation_id || gone.contains(run) || holders.is_working(tables_, holder)) continue;
        if (const auto lease = holders.lease_of(tables_, holder)) take_over(*lease, call_options);
        gone.insert(run);
      }
    }
    if (gone.size() == known_gone) return entries;
    call_options.sees = warehouse_.commits_so_far();
  }
}

LedgerWriter::Entries LedgerWriter::request_entries(HeldLease& gate, const Entries& stored, Holders& holders) {
  if (has_recorded_request_ || request_.flags.empty()) return {};
  const RequestLog log = replay_requests(stored);
  const auto is_running = [&](const StoredRequest& other) { return holders.is_working(tables_, other.holder); };
  // A run says that it has finished without coming to the gate, and compaction would lose that entry.
  if (is_worth_compacting(log) && std::ranges::none_of(log.unfinished, is_running)) {
    const std::string key{requests_key};
    CallOptions call_options = gate.call_options();
    call_options.sees = warehouse_.commits_so_far();
    const Entries now =
        warehouse_.call(call_options, [&](Session& session) { return session.read_ledger(tables_.ledger(), {key}); });
    gate.publish(signature(key, gate.epoch()), call_options,
                 {.commit = {.entries = compact_requests(now), .compact_model = key}});
  }
  Entries entries =
      StoredRequest{request_.id, project_, request_.flags, request_.work, holder_, 0, !request_.private_flags.empty()}
          .entries();
  std::set<std::string> unfinished = log.unfinished_ids();
  for (const StoredRequest& other : log.unfinished) {
    const bool is_replaced = other.id != request_.id && other.project == project_ && other.work == request_.work;
    if (!is_replaced || request_.resuming || is_running(other)) continue;
    entries.push_back(finished_entry(other.id));
    unfinished.erase(other.id);
  }
  unfinished.insert(request_.id);
  keep_private_flags(gate, unfinished);
  return entries;
}

// Under the gate no other run is between making its table and recording its request.
void LedgerWriter::keep_private_flags(HeldLease& gate, const std::set<std::string>& unfinished) {
  std::vector<Relation> unused = private_flags_;
  for (const std::string& id : unfinished) std::erase(unused, tables_.private_flags(id));
  warehouse_.drop_scratch(gate.call_options(), unused);
  const Relation own = tables_.private_flags(request_.id);
  if (request_.private_flags.empty() || std::ranges::contains(private_flags_, own)) return;
  store_private_flags(warehouse_, gate.call_options(), own, request_.private_flags);
  private_flags_.push_back(own);
}

LedgerWriter::Entries LedgerWriter::claim_entries(HeldLease& gate, const ClaimRequest& request, const History& history,
                                                  bool is_alone, const RequestLog& requests) {
  const std::string& key = request.names.key();
  std::set<std::string> unfinished = requests.unfinished_ids();
  unfinished.insert(request_.id);
  if (const auto fewer = is_alone ? compaction(history, key, unfinished) : std::nullopt) {
    gate.publish(signature(key, gate.epoch()), gate.call_options(),
                 {.commit = {.entries = *fewer, .compact_model = key}});
  }
  Entries entries = GrantedClaim{request.claim, gate.epoch(), holder_}.entries();
  if (request.owner) request.owner->note_in(entries.front());
  append(entries, request.entries);
  if (request.upgrade && !history.upgraded && history.last_of_version_1 > 0) entries.push_back(*request.upgrade);
  return entries;
}

/// Returns the entries that grant the claim, or none.
LedgerWriter::Entries LedgerWriter::answer(HeldLease& gate, Pending& pending, const Entries& stored, Holders& holders,
                                           const RequestLog& requests) {
  const ClaimRequest& request = pending.request;
  const std::string& key = request.names.key();
  ClaimAnswer& answer = pending.answer.emplace();
  History& history = answer.state.history;
  try {
    history = replay(stored.empty() ? request.imported : stored);
    if (request.entries.empty()) check_not_moved(request.names, history);
    if (const std::string why = request.why_not_ours ? request.why_not_ours(history) : ""; !why.empty())
      throw ConfigError{why};
  } catch (const std::exception&) {
    answer.failure = std::current_exception();
    return {};
  }
  newest_grant_ = std::max(newest_grant_, history.newest);
  if (newest_grant_ >= gate.epoch()) return {};

  std::vector<Rival>& rivals = answer.state.rivals = holders.rivals(tables_, history);
  std::erase_if(rivals, [](const Rival& rival) { return !rival.alive; });
  answer.is_as_listed =
      history.claims.empty() && stored.size() == request.listed.size() && history.newest == newest_in(request.listed);
  answer.sees = (answer.is_as_listed ? *lease_ : gate).call_options().sees;
  if (std::ranges::any_of(rivals, [&](const Rival& rival) { return rival.overlaps(request.claim); })) return {};

  answer.grant = gate.epoch();
  Entries entries = claim_entries(gate, request, history, rivals.empty() && !stored.empty(), requests);
  for (const Grant old : history.claims | std::views::keys) {
    if (!std::ranges::contains(rivals, old, &Rival::grant)) entries.push_back(released_entry(key, old));
  }
  for (LedgerEntry entry : entries) {
    entry.epoch = answer.grant;
    entry.request = request_.id;
    apply(history, entry);
  }
  if (stored.empty()) append(entries, request.imported);
  for (LedgerEntry& entry : entries) entry.model = key;
  return entries;
}

bool LedgerWriter::grant(HeldLease& gate, const std::vector<Pending*>& group) {
  std::vector<std::string> keys{std::string{requests_key}};
  for (const Pending* each : group) keys.push_back(each->request.names.key());
  Holders holders{warehouse_, gate.call_options(), owner_.invocation_id};
  EntriesByKey stored = read_when_quiet(gate, keys, holders);
  const RequestLog requests = replay_requests(stored[keys.front()]);

  Entries entries;
  for (Pending* each : group)
    append(entries, answer(gate, *each, stored[each->request.names.key()], holders, requests));
  if (newest_grant_ >= gate.epoch()) return false;
  if (entries.empty()) return true;

  append(entries, request_entries(gate, stored[keys.front()], holders));
  gate.publish(signature("", gate.epoch()), gate.call_options(), {.commit = {.entries = entries}});
  has_recorded_request_ = true;
  return true;
}

void LedgerWriter::release(Release release) {
  const std::scoped_lock lock{mutex_};
  releases_.push_back(std::move(release));
}

void LedgerWriter::release_now() {
  try {
    flush({});
  } catch (const Error& error) {
    log::debug({}, formatted("some claims will end only with the lease: {}", error.what()));
  }
}

void LedgerWriter::finish_request(const std::string& id) {
  flush({finished_entry(id)});
  const std::scoped_lock turn{turn_};
  const Relation own = tables_.private_flags(id);
  if (std::erase(private_flags_, own) > 0) warehouse_.drop_scratch(lease_->call_options(), {own});
}

void LedgerWriter::flush(Entries more) {
  std::unique_lock lock{mutex_};
  std::vector<Release> releases = std::exchange(releases_, {});
  lock.unlock();
  std::vector<Relation> scratch;
  for (Release& release : releases) {
    LedgerEntry& released = release.entries.emplace_back(released_entry(release.model, release.grant));
    if (release.timing) release.timing->note_in(released);
    for (LedgerEntry& entry : release.entries) {
      entry.model = release.model;
      add_note(entry, "grant", release.grant);
    }
    append(more, std::move(release.entries));
    std::ranges::move(release.scratch, std::back_inserter(scratch));
  }
  warehouse_.drop_scratch(lease_->call_options(), scratch);
  if (more.empty()) return;
  lease_->publish(signature("", 0), lease_->call_options().as_cleanup(), {.commit = {.entries = more}});
}

}  // namespace sluice
