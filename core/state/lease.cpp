#include "core/state/lease.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

/// Where UPDATE locks the fence table, every commit under way may be queueing for it.
std::size_t usable_slots(const Capabilities& capabilities) {
  const int waiters = capabilities.max_lock_waiters;
  return static_cast<std::size_t>(waiters > 0 ? std::clamp(waiters, 2, SLUICE_WRITER_SLOTS) : SLUICE_WRITER_SLOTS);
}

}  // namespace

bool is_held(const Lease& lease, const ConnectionConfig& config) {
  const Owner owner = Owner::parse(lease.owner);
  if (lease.owner.empty() || owner.known_dead()) return false;
  const std::chrono::seconds lasts{owner.lease_seconds.value_or(config.lease_seconds)};
  return !owner.renews || std::chrono::milliseconds{lease.now_ms - lease.renewed_ms} <= lasts;
}

bool may_be_redone(ErrorKind kind) {
  return kind != ErrorKind::outcome_unknown && kind != ErrorKind::cancelled && kind != ErrorKind::fenced;
}

void revoke(Warehouse& warehouse, const CallOptions& call_options, const Lease& lease) {
  warehouse.call(call_options, [&](Session& session) {
    session.recover(Owner::parse(lease.owner).invocation_id);
    session.release_lease(lease);
  });
}

// Each commit takes the lowest free slot, and a sequence number higher than any that the slot has had.
HeldLease::Ticket::Ticket(HeldLease& lease, std::size_t commits) : holder_{lease} {
  std::unique_lock lock{holder_.mutex_};
  holder_.slot_freed_.wait(lock, [&] { return holder_.slots_in_use_.size() + commits <= holder_.slots_; });
  for (int slot = 1; places_.size() < commits; ++slot) {
    if (holder_.slots_in_use_.insert(slot).second) places_.emplace_back(slot, holder_.next_sequence_++);
  }
}

HeldLease::Ticket::~Ticket() {
  const std::scoped_lock lock{holder_.mutex_};
  for (const auto& [slot, sequence] : places_) holder_.slots_in_use_.erase(slot);
  holder_.slot_freed_.notify_all();
}

void HeldLease::Ticket::sign(Commit& commit, std::size_t which) const {
  commit.lease = holder_.lease_;
  std::tie(commit.slot, commit.sequence) = places_.at(which);
  commit.repeated = used_;
  commit.ledger = holder_.ledger_;
  for (LedgerEntry& entry : commit.entries) {
    entry.epoch = holder_.lease_.epoch;
    entry.sequence = commit.sequence;
  }
}

template <class Send>
auto HeldLease::Ticket::attempt(Session& session, Commit& commit, const Send& send) {
  sign(commit, places_.size() - 1);
  used_ = true;
  try {
    return send();
  } catch (const Error& error) {
    if (error.kind == ErrorKind::outcome_unknown) in_doubt_ = true;
    // A missing table may mean that another run took the lease and dropped it. Renew, so that the error is `fenced`.
    if (error.kind == ErrorKind::not_found) session.renew_lease(holder_.lease_);
    throw;
  }
}

Published HeldLease::Ticket::publish(Session& session, Publish publish) {
  return attempt(session, publish.commit, [&] { return session.publish(publish); });
}

Published HeldLease::Ticket::publish(Session& session, Publish publish, std::unique_ptr<RowStream> rows) {
  return attempt(session, publish.commit, [&] { return session.publish_stream(publish, std::move(rows)); });
}

std::vector<Published> HeldLease::Ticket::publish(Session& session, Parts parts) {
  return attempt(session, parts.commit, [&] { return session.publish_parts(parts); });
}

void HeldLease::Ticket::replace(Session& session, Replace replace) {
  sign(replace.intent, 0);
  attempt(session, replace.commit, [&] { session.replace(replace); });
}

HeldLease::HeldLease(Warehouse& warehouse, Relation ledger, const Lease& seen, const Owner& owner,
                     CallOptions call_options, std::int64_t least_epoch, std::int64_t first_sequence)
    : warehouse_{warehouse},
      ledger_{std::move(ledger)},
      call_options_{std::move(call_options)},
      // Following the server's clock keeps epochs rising even if someone drops the fence table.
      lease_{seen.fence, owner.text(), std::max({seen.epoch + 1, least_epoch + 1, seen.now_ms})},
      slots_{usable_slots(warehouse.capabilities())},
      next_sequence_{first_sequence} {
  warehouse_.call(call_options_, [&](Session& session) { session.take_lease(seen, lease_); });
  call_options_.must_see = warehouse_.commits_so_far();
}

HeldLease::~HeldLease() {
  try {
    warehouse_.call(call_options_.as_cleanup(), [&](Session& session) { session.release_lease(lease_); });
  } catch (const std::exception& error) {
    log::warn({}, error.what());
    log::warn({}, "the lease could not be released; `sluice unlock` frees it");
  }
}

bool HeldLease::renew() {
  CallOptions renewal = call_options_;
  renewal.renewal = true;
  try {
    const auto sent = std::chrono::system_clock::now();
    warehouse_.call(renewal, [&](Session& session) { session.renew_lease(lease_); });
    renewed_ = sent;
  } catch (const Error& error) {
    log::debug({}, formatted("the lease was not renewed: {}", error.what()));
    return error.kind != ErrorKind::fenced;
  }
  return true;
}

// By the wall clock, which goes on while a machine is suspended.
void HeldLease::check_held() {
  const Seconds silence = std::chrono::system_clock::now() - renewed_.load();
  if (2 * silence < std::chrono::seconds{warehouse_.config().lease_seconds}) return;
  warehouse_.call(call_options_, [&](Session& session) { session.renew_lease(lease_); });
}

void HeldLease::commit(const std::function<void(Ticket&)>& attempts, std::size_t commits) {
  Ticket ticket{*this, commits};
  try {
    attempts(ticket);
  } catch (Error& error) {
    // The commit whose reply was lost may still be in flight, and a new ticket would not keep it out.
    if (ticket.in_doubt() && may_be_redone(error.kind)) error.kind = ErrorKind::outcome_unknown;
    throw;
  }
}

void HeldLease::publish(const CallOptions& call_options, const Publish& publish) {
  commit([&](Ticket& ticket) {
    warehouse_.call(call_options, [&](Session& session) { ticket.publish(session, publish); });
  });
}

}  // namespace sluice
