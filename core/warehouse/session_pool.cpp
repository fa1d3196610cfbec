#include "core/warehouse/session_pool.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/base/log.hpp"

namespace sluice {
namespace {

// Between tries for a session beyond those that the server allowed. It doubles each time.
constexpr std::chrono::seconds first_pause{1};
constexpr std::chrono::seconds longest_pause{60};

}  // namespace

SessionPool::SessionAffinity::SessionAffinity(SessionPool& pool, const RequiredCommits& start)
    : pool_{pool}, commits_{start} {
  const std::scoped_lock lock{pool_.mutex_};
  pool_.affinities_.push_back(this);
}

SessionPool::SessionAffinity::~SessionAffinity() {
  const std::scoped_lock lock{pool_.mutex_};
  std::erase(pool_.affinities_, this);
}

RequiredCommits SessionPool::SessionAffinity::commits() const {
  const std::scoped_lock lock{pool_.mutex_};
  return commits_;
}

void SessionPool::SessionAffinity::add(const RequiredCommits& more) {
  const std::scoped_lock lock{pool_.mutex_};
  commits_.add(more);
}

SessionPool::SessionPool(std::string connection_name, Login login, std::shared_ptr<Group> group)
    : connection_name_{std::move(connection_name)}, login_{std::move(login)}, group_{std::move(group)} {
  const std::scoped_lock lock{group_->mutex};
  group_->pools.push_back(this);
}

SessionPool::~SessionPool() {
  openers_.clear();
  const std::scoped_lock lock{group_->mutex};
  std::erase(group_->pools, this);
}

void SessionPool::set_limit(int max_sessions) {
  const std::scoped_lock lock{mutex_};
  limit_ = max_sessions > 0 ? static_cast<std::size_t>(max_sessions) : SIZE_MAX;
  changed_.notify_all();
}

void SessionPool::keep_spare() {
  const std::scoped_lock lock{mutex_};
  keeps_spare_ = limit_ > 1;
}

void SessionPool::open_ahead(std::size_t count) {
  const std::scoped_lock lock{mutex_};
  while (size() < std::min({count, limit_, allowed_})) {
    ++logins_ahead_;
    // Marked as renewing, since it is not at work.
    openers_.emplace_back([this, entry = lent_.insert(lent_.end(), {.renewing = true})] {
      Lock held{mutex_};
      try {
        if (log_in(held, entry, {})) put_back(entry);
      } catch (const std::exception& error) {
        log::debug({}, formatted("a session could not be opened ahead: {}", error.what()));
      }
      --logins_ahead_;
      changed_.notify_all();
    });
  }
}

PoolSequence SessionPool::mark() {
  const std::scoped_lock lock{mutex_};
  return clock_;
}

std::size_t SessionPool::working() const {
  return static_cast<std::size_t>(std::ranges::count(lent_, false, &Entry::renewing));
}

bool SessionPool::may_take_idle(const Need& need) const {
  if (idle_.empty()) return false;
  return need.renewal || !keeps_spare_ || working() == 0 || size() - working() > 1;
}

bool SessionPool::may_open() const {
  return logins_ahead_ == 0 && size() < limit_ &&
         (size() < allowed_ || (logins_under_way_ == 0 && Clock::now() >= next_try_));
}

SessionPool::Loan SessionPool::borrow(Need need) {
  Lock lock{mutex_};
  if (need.affinity != nullptr && !need.is_concurrent) need.must_see.add(need.affinity->commits_);
  for (bool again = false;; again = true) {
    const auto entry = take(lock, need, again || need.renewal);
    if (!entry->sound || !need.must_see.is_met_by(entry->opened)) {
      if (!log_in(lock, entry, need)) continue;
      if (keeps_spare_ && !need.renewal && working() > 1 && working() == size()) {
        put_back(entry);
        continue;
      }
    }
    entry->cancellable = !need.cleanup;
    entry->affinity = need.affinity;
    return {*this, entry};
  }
}

/// The end of the list if it is better to open another.
SessionPool::Place SessionPool::best_idle(const Need& need) {
  enum class Fit { own, free, outdated, kept_for_another, kept_and_outdated };
  const PoolSequence own = need.affinity != nullptr ? need.affinity->commits_.writer : 0;
  const auto fit = [&](const Entry& entry) {
    const bool must_see = need.must_see.is_met_by(entry.opened);
    if (must_see && entry.opened == own) return Fit::own;
    const auto keeps = [&](const SessionAffinity* affinity) {
      return affinity != need.affinity && affinity->commits_.writer == entry.opened;
    };
    if (std::ranges::none_of(affinities_, keeps)) return must_see ? Fit::free : Fit::outdated;
    return must_see ? Fit::kept_for_another : Fit::kept_and_outdated;
  };
  const auto best = std::ranges::min_element(idle_, {}, fit);
  return fit(*best) >= Fit::kept_for_another && may_open() && !need.renewal ? idle_.end() : best;
}

/// Lends an idle entry, or an empty one.
SessionPool::Place SessionPool::take(Lock& lock, const Need& need, bool first_in_line) {
  const auto is_renewal = [](const Need* each) { return each->renewal; };
  queue_.insert(first_in_line ? std::ranges::find_if_not(queue_, is_renewal) : queue_.end(), &need);
  // The time for another try comes with no notice.
  while (queue_.front() != &need || !(may_take_idle(need) || may_open())) changed_.wait_for(lock, first_pause);
  queue_.pop_front();
  changed_.notify_all();

  auto entry = may_take_idle(need) ? best_idle(need) : idle_.end();
  if (entry == idle_.end()) entry = idle_.emplace(idle_.end());
  entry->renewing = need.renewal;
  lent_.splice(lent_.end(), idle_, entry);
  return entry;
}

/// Gives the entry a sound session. If the server refuses and the borrower should wait for another, drops the entry and
/// returns false.
bool SessionPool::log_in(Lock& lock, Place entry, const Need& need) {
  std::unique_ptr<Session> session = std::move(entry->session);
  std::unique_ptr<Session> outdated;
  if (!need.must_see.is_met_by(entry->opened)) {
    outdated.swap(session);
    entry->opened = ++clock_;
  }
  entry->sound = false;
  const bool is_full = size() >= std::min(limit_, allowed_);
  ++logins_under_way_;
  lock.unlock();

  // Where there is room the old session outlives the login, so that an embedded database stays open.
  if (is_full) outdated.reset();
  const bool held_outdated = outdated != nullptr;
  std::exception_ptr failure;
  try {
    login_.open(session, need.cleanup);
  } catch (...) {
    failure = std::current_exception();
  }
  outdated.reset();

  lock.lock();
  --logins_under_way_;
  changed_.notify_all();
  entry->session = std::move(session);
  entry->sound = !failure;
  if (entry->sound) {
    allowed_ = std::max(allowed_, size());
    return true;
  }
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    if (accept_refusal(error, entry, held_outdated)) return false;
    put_back(entry);
    throw;
  } catch (...) {
    put_back(entry);
    throw;
  }
}

bool SessionPool::accept_refusal(const Error& error, Place entry, bool held_outdated) {
  if (error.kind == ErrorKind::cancelled) return false;
  if (!held_outdated && std::ranges::none_of(idle_, &Entry::sound) && std::ranges::none_of(lent_, &Entry::sound)) {
    allowed_ = SIZE_MAX;  // An outage says nothing of the limit, and borrowers should not meet it one at a time.
    return false;
  }
  lent_.erase(entry);
  allowed_ = size() + (held_outdated ? 1 : 0);

  if (error.kind != ErrorKind::transient) {
    next_try_ = Clock::time_point::max();  // Repeating a refused login can lock the account.
  } else if (Clock::now() >= next_try_) {
    pause_ = std::clamp<Clock::duration>(2 * pause_, first_pause, longest_pause);
    next_try_ = Clock::now() + pause_;
  }
  if (!std::exchange(warned_, true)) {
    log::warn({}, formatted("connection {} gave no further session, so fewer queries run at once; if the server limits "
                            "them, set `capabilities.max_sessions` or lower `threads`: {}",
                            connection_name_, error.what()));
  }
  return true;
}

void SessionPool::put_back(Place entry) {
  entry->cancellable = false;
  if (entry->session) {
    idle_.splice(idle_.begin(), lent_, entry);
  } else {
    lent_.erase(entry);
  }
  changed_.notify_all();
}

void SessionPool::give_back(Place entry, bool failed) {
  std::unique_ptr<Session> surplus;  // Closed once the lock is free.
  const std::scoped_lock lock{mutex_};
  // The adapter may have closed its connection, and would then log in again within the next call.
  if (failed) entry->sound = false;
  if (SessionAffinity* affinity = std::exchange(entry->affinity, nullptr))
    affinity->commits_.add({0, entry->opened, ++clock_});
  if (std::exchange(closes_next_returned_, false) && size() > 1) surplus = std::move(entry->session);
  put_back(entry);
}

void SessionPool::cancel_all() {
  const std::scoped_lock lock{mutex_};
  for (const Entry& entry : lent_) {
    if (entry.cancellable) entry.session->cancel();
  }
}

void SessionPool::close_idle() {
  std::list<Entry> surplus;  // Closed once the lock is free.
  const std::scoped_lock lock{mutex_};
  if (!idle_.empty()) surplus.splice(surplus.end(), idle_, std::prev(idle_.end()));
  changed_.notify_all();
}

bool SessionPool::make_room() {
  const std::scoped_lock lock{group_->mutex};
  bool made = false;
  for (SessionPool* pool : group_->pools) {
    if (pool != this && pool->shrink()) made = true;
  }
  return made;
}

bool SessionPool::shrink() {
  std::list<Entry> surplus;  // Closed once the lock is free.
  const std::scoped_lock lock{mutex_};
  if (size() < 2) return false;
  while (!idle_.empty() && size() > 1) surplus.splice(surplus.end(), idle_, std::prev(idle_.end()));
  closes_next_returned_ = surplus.empty();
  allowed_ = closes_next_returned_ ? size() - 1 : size();
  next_try_ = std::max(next_try_, Clock::now() + first_pause);
  return true;
}

}  // namespace sluice
