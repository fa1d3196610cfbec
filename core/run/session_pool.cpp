#include "core/run/session_pool.hpp"

#include <algorithm>

namespace sluice {

void SessionPool::set_limit(int max_sessions) {
  const std::scoped_lock lock{mutex_};
  limit_ = static_cast<std::size_t>(max_sessions);
}

SessionPool::Mark SessionPool::mark() {
  const std::scoped_lock lock{mutex_};
  return clock_;
}

SessionPool::Loan SessionPool::borrow(Mark opened_after, bool cancellable) {
  std::unique_lock lock{mutex_};
  const std::uint64_t ticket = tickets_issued_++;
  returned_.wait(lock, [&] { return ticket == tickets_served_ && (limit_ == 0 || lent_.size() < limit_); });
  ++tickets_served_;
  returned_.notify_all();

  if (idle_.empty()) idle_.emplace_back();
  auto entry = std::ranges::find_if(idle_, [&](const Entry& each) { return each.opened > opened_after; });
  if (entry == idle_.end()) entry = idle_.begin();
  lent_.splice(lent_.end(), idle_, entry);

  if (entry->opened <= opened_after) {
    std::unique_ptr<Session> outdated = std::move(entry->session);
    entry->opened = ++clock_;
    const bool at_limit = lent_.size() + idle_.size() == limit_;
    lock.unlock();
    // Where there is room the old session outlives the login, so that an embedded database stays open.
    if (at_limit) outdated.reset();
    std::unique_ptr<Session> fresh;
    try {
      fresh = connect_();
    } catch (...) {
      give_back(entry);
      throw;
    }
    outdated.reset();
    lock.lock();
    entry->session = std::move(fresh);
  }
  entry->cancellable = cancellable;
  return {*this, entry};
}

void SessionPool::give_back(std::list<Entry>::iterator entry) {
  const std::scoped_lock lock{mutex_};
  entry->cancellable = false;
  if (entry->session) {
    idle_.splice(idle_.begin(), lent_, entry);
  } else {
    lent_.erase(entry);
  }
  returned_.notify_all();
}

void SessionPool::cancel_all() {
  const std::scoped_lock lock{mutex_};
  for (const Entry& entry : lent_) {
    if (entry.cancellable) entry.session->cancel();
  }
}

}  // namespace sluice
