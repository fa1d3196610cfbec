#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <sluice/sdk/session.hpp>

#include "core/warehouse/login.hpp"
#include "core/warehouse/required_commits.hpp"

namespace sluice {

/// The open sessions of one connection. They are opened on demand and reused.
///
/// A login that fails while other sessions are open is taken for the server's limit, whatever its error: the same
/// credentials have just worked, and warehouses do not agree on how to say it. The borrower then waits for an open
/// session. Since the cause may pass, a login is tried again now and then, unless the error was fatal.
class SessionPool {
  struct Entry;

 public:
  /// Ties one model's calls together. Each gets a session that sees what the earlier ones committed, and to make that
  /// cheap, the session of the latest is kept for the next.
  class SessionAffinity {
   public:
    SessionAffinity(SessionPool& pool, const RequiredCommits& start);
    SessionAffinity(const SessionAffinity&) = delete;
    SessionAffinity& operator=(const SessionAffinity&) = delete;
    ~SessionAffinity();

    /// What it started with, and all that its calls have committed.
    [[nodiscard]] RequiredCommits commits() const;
    void add(const RequiredCommits& more);
    [[nodiscard]] bool is_in(const SessionPool& pool) const { return &pool == &pool_; }

   private:
    friend SessionPool;
    SessionPool& pool_;
    RequiredCommits commits_;
  };

  /// The pools of one run, which may be drawing on one server's limit.
  struct Group {
    std::mutex mutex;
    std::vector<SessionPool*> pools;
  };

  struct Need {
    RequiredCommits must_see;
    SessionAffinity* affinity = nullptr;
    bool is_concurrent = false;  ///< As in CallOptions.
    bool cleanup = false;        ///< `cancel_all` does not reach it.
    bool renewal = false;        ///< It does not queue, and may take the spare.
  };

  class Loan {
   public:
    Loan(SessionPool& pool, std::list<Entry>::iterator entry) : pool_{pool}, entry_{entry} {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { pool_.give_back(entry_, std::uncaught_exceptions() > exceptions_); }

    Session& operator*() const { return *entry_->session; }
    Session* operator->() const { return entry_->session.get(); }

   private:
    SessionPool& pool_;
    std::list<Entry>::iterator entry_;
    int exceptions_ = std::uncaught_exceptions();
  };

  SessionPool(std::string connection_name, Login login, std::shared_ptr<Group> group);
  SessionPool(const SessionPool&) = delete;
  SessionPool& operator=(const SessionPool&) = delete;
  ~SessionPool();

  [[nodiscard]] const std::shared_ptr<Group>& group() const { return group_; }
  /// Borrowers queue, in order, once this many sessions are out. 0 is no limit.
  void set_limit(int max_sessions);
  /// From now on, sessions work side by side only while another is open for renewals. It has to be opened first: when
  /// the server's limit shows, long queries already hold all the rest.
  void keep_spare();
  /// Opens sessions in the background until there are `count`. Borrowers wait for those, and open no others meanwhile.
  void open_ahead(std::size_t count);
  PoolSequence mark();
  Loan borrow(Need need);
  void cancel_all();
  /// Closes the session that has been idle longest, if any is.
  void close_idle();
  /// Has the group's other pools close sessions, so that this one can open its first. False if none has two.
  bool make_room();

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  struct Entry {
    std::unique_ptr<Session> session;
    PoolSequence opened = 0;
    bool sound = false;  ///< Logged in, with no error since.
    bool cancellable = false;
    bool renewing = false;
    SessionAffinity* affinity = nullptr;
  };
  using Place = std::list<Entry>::iterator;

  Place best_idle(const Need& need);
  Place take(Lock& lock, const Need& need, bool first_in_line);
  bool log_in(Lock& lock, Place entry, const Need& need);
  bool accept_refusal(const Error& error, Place entry, bool held_outdated);
  void put_back(Place entry);
  void give_back(Place entry, bool failed);
  bool shrink();

  [[nodiscard]] std::size_t size() const { return idle_.size() + lent_.size(); }
  [[nodiscard]] std::size_t working() const;
  [[nodiscard]] bool may_take_idle(const Need& need) const;
  [[nodiscard]] bool may_open() const;

  std::string connection_name_;
  Login login_;
  std::shared_ptr<Group> group_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Entry> idle_;
  std::list<Entry> lent_;
  std::deque<const Need*> queue_;
  std::vector<const SessionAffinity*> affinities_;
  std::size_t limit_ = SIZE_MAX;
  bool keeps_spare_ = false;
  PoolSequence clock_ = 0;
  int logins_under_way_ = 0;
  int logins_ahead_ = 0;
  std::vector<std::jthread> openers_;

  // What the server has allowed, and when to ask for more.
  std::size_t allowed_ = SIZE_MAX;
  Clock::time_point next_try_;
  Clock::duration pause_{};
  bool closes_next_returned_ = false;
  bool warned_ = false;
};

}  // namespace sluice
