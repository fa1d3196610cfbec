#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include <sluice/sdk/session.hpp>

namespace sluice {

/// The open sessions of one connection. They are opened on demand and reused.
class SessionPool {
  struct Entry;

 public:
  /// A point in the pool's life, to tell the sessions opened before it from those opened after.
  using Mark = std::uint64_t;

  class Loan {
   public:
    Loan(SessionPool& pool, std::list<Entry>::iterator entry) : pool_{pool}, entry_{entry} {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { pool_.give_back(entry_); }

    Session& operator*() const { return *entry_->session; }
    Session* operator->() const { return entry_->session.get(); }

   private:
    SessionPool& pool_;
    std::list<Entry>::iterator entry_;
  };

  explicit SessionPool(std::function<std::unique_ptr<Session>()> connect) : connect_{std::move(connect)} {}

  /// Borrowers queue, in order, once this many sessions are out. 0 is no limit.
  void set_limit(int max_sessions);
  Mark mark();
  /// A session opened after `opened_after`. `cancel_all` reaches it only if it is `cancellable`.
  Loan borrow(Mark opened_after, bool cancellable);
  void cancel_all();

 private:
  struct Entry {
    std::unique_ptr<Session> session;
    Mark opened = 0;
    bool cancellable = false;
  };

  void give_back(std::list<Entry>::iterator entry);

  std::function<std::unique_ptr<Session>()> connect_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::list<Entry> idle_;
  std::list<Entry> lent_;
  std::size_t limit_ = 0;
  Mark clock_ = 0;
  std::uint64_t tickets_issued_ = 0;
  std::uint64_t tickets_served_ = 0;
};

}  // namespace sluice
