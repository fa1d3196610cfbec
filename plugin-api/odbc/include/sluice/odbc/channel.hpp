#pragma once

// ODBC's handles, and what every call through them needs: a check of its result, and a way to cancel it.

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include <sluice/odbc/login.hpp>
#include <sluice/odbc/profile.hpp>

namespace sluice::odbc {

class Handle {
 public:
  Handle(SQLSMALLINT type, SQLHANDLE parent);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  [[nodiscard]] SQLHANDLE get() const { return handle_; }
  /// The diagnostics of the last call on this handle.
  [[nodiscard]] std::vector<Diagnostic> diagnostics(bool wide) const;

 private:
  SQLSMALLINT type_;
  SQLHANDLE handle_ = SQL_NULL_HANDLE;
};

/// ODBC takes integer attributes in a pointer.
SQLPOINTER as_attribute(SQLULEN value);

/// A logged-in ODBC connection.
class Channel {
 public:
  Channel(Profile profile, const Options& options);
  /// Rolls back.
  ~Channel();

  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] SQLHDBC handle() const { return connection_.get(); }
  /// Whether SQLGetData can read the rest of a bound value in a block of rows.
  [[nodiscard]] bool rereads_in_blocks() const { return rereads_in_blocks_; }
  /// Whether a call has failed because the link broke.
  [[nodiscard]] bool lost() const { return lost_; }

  void set_autocommit(bool on);
  void end_transaction(SQLSMALLINT completion);

  /// Throws the handle's diagnostics unless the call succeeded. SQL_NO_DATA is a success.
  SQLRETURN check(SQLRETURN result, const Handle& handle);
  /// The handle's diagnostics as an error, without secrets.
  Error failure(const Handle& handle);
  /// Makes and checks a call that may wait for the server, and that `cancel` can stop.
  SQLRETURN wait_for(const Handle& statement, const std::function<SQLRETURN()>& call);

  /// Stops the calls in progress, and fails later ones until `forget_cancel`. Any thread may call it.
  void cancel() noexcept;
  void forget_cancel() { cancelled_ = false; }
  void throw_if_cancelled() const;

 private:
  void connect();
  [[nodiscard]] Error to_error(const std::vector<Diagnostic>& records) const;
  [[nodiscard]] bool driver_says_dead() const;

  Profile profile_;
  Handle environment_;
  Login login_;
  Handle connection_;
  bool rereads_in_blocks_ = false;
  bool autocommit_ = true;

  std::atomic<bool> lost_ = false;
  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;
  std::vector<SQLHSTMT> running_;
};

/// A statement handle. It asks the driver to leave the text alone.
class Statement {
 public:
  explicit Statement(Channel& channel);

  [[nodiscard]] SQLHSTMT get() const { return handle_.get(); }
  [[nodiscard]] Channel& channel() const { return channel_; }
  [[nodiscard]] const Handle& handle() const { return handle_; }

  SQLRETURN check(SQLRETURN result) { return channel_.check(result, handle_); }
  SQLRETURN wait_for(const std::function<SQLRETURN()>& call) { return channel_.wait_for(handle_, call); }
  void set(SQLINTEGER attribute, SQLPOINTER value) { check(SQLSetStmtAttr(get(), attribute, value, 0)); }

  void run(const std::string& sql);
  /// For a statement that gives rows.
  void run_query(const std::string& sql);
  /// Moves to the next result of a request with several statements. False if there is none.
  bool next_result();
  /// The rows that the current result changed, or -1 if the driver does not say.
  std::int64_t rows_changed();
  std::vector<Described> describe();

 private:
  Channel& channel_;
  Handle handle_;
  bool matched_nothing_ = false;
};

}  // namespace sluice::odbc
