#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include <sluice/odbc/channel.hpp>
#include <sluice/sdk/text.hpp>

#include "plugin-api/odbc/src/wide_text.hpp"

namespace sluice::odbc {
namespace {

/// Receives a name or a message from a narrow call or a wide one.
template <class Character>
class TextBuffer {
 public:
  /// In characters. It is enough for any name, and for any message that unixODBC passes on.
  static constexpr SQLSMALLINT capacity = 4095;

  Character* data() { return characters_.data(); }
  [[nodiscard]] std::string text() const {
    const std::span<const Character> filled{characters_.begin(), std::ranges::find(characters_, 0)};
    if constexpr (std::is_same_v<Character, SQLWCHAR>) {
      return from_wide(filled);
    } else {
      return {filled.begin(), filled.end()};
    }
  }

 private:
  std::array<Character, capacity + 1> characters_{};
};

/// ODBC's input strings are not const, though it never writes to them.
SQLCHAR* as_input(const std::string& text) { return reinterpret_cast<SQLCHAR*>(const_cast<char*>(text.c_str())); }

std::vector<std::string> registered_drivers(const Handle& environment) {
  std::vector<std::string> names;
  TextBuffer<SQLCHAR> name;
  TextBuffer<SQLCHAR> attributes;
  SQLSMALLINT length = 0;
  while (SQL_SUCCEEDED(SQLDrivers(environment.get(), names.empty() ? SQL_FETCH_FIRST : SQL_FETCH_NEXT, name.data(),
                                  TextBuffer<SQLCHAR>::capacity, &length, attributes.data(),
                                  TextBuffer<SQLCHAR>::capacity, &length))) {
    names.push_back(name.text());
  }
  return names;
}

template <class Character>
std::vector<Diagnostic> read_diagnostics(auto get_record, SQLSMALLINT type, SQLHANDLE handle) {
  // A failed array of parameters can have a record for each row.
  constexpr SQLSMALLINT most_records = 16;
  std::vector<Diagnostic> records;
  for (SQLSMALLINT number = 1; number <= most_records; ++number) {
    TextBuffer<Character> state;
    TextBuffer<Character> message;
    SQLINTEGER code = 0;
    SQLSMALLINT length = 0;
    if (!SQL_SUCCEEDED(get_record(type, handle, number, state.data(), &code, message.data(),
                                  TextBuffer<Character>::capacity, &length)))
      break;
    records.push_back({state.text(), code, message.text()});
  }
  return records;
}

template <class Character>
Described describe_column(auto describe, auto get_attribute, Statement& statement, SQLUSMALLINT number) {
  constexpr SQLSMALLINT capacity = TextBuffer<Character>::capacity;
  TextBuffer<Character> name;
  TextBuffer<Character> type_name;
  SQLSMALLINT length = 0;
  SQLSMALLINT type = 0;
  SQLULEN size = 0;
  SQLSMALLINT digits = 0;
  SQLSMALLINT nullable = 0;
  SQLLEN attribute = 0;
  statement.check(describe(statement.get(), number, name.data(), capacity, &length, &type, &size, &digits, &nullable));
  statement.check(
      get_attribute(statement.get(), number, SQL_DESC_TYPE_NAME, type_name.data(), capacity - 1, &length, &attribute));
  const bool is_integer = type == SQL_TINYINT || type == SQL_SMALLINT || type == SQL_INTEGER || type == SQL_BIGINT;
  const bool is_unsigned =
      is_integer &&
      SQL_SUCCEEDED(get_attribute(statement.get(), number, SQL_DESC_UNSIGNED, nullptr, 0, &length, &attribute)) &&
      attribute == SQL_TRUE;
  return {name.text(), type_name.text(), type, static_cast<std::int64_t>(size), digits, is_unsigned};
}

bool is_warning(const Diagnostic& record) {
  return record.sqlstate.starts_with("00") || record.sqlstate.starts_with("01");
}

bool is_about_loading_the_driver(const Diagnostic& record) {
  return record.sqlstate == "IM002" || record.sqlstate == "IM003" || record.sqlstate == "IM004" ||
         record.message.contains("Can't open lib");
}

}  // namespace

Handle::Handle(SQLSMALLINT type, SQLHANDLE parent) : type_{type} {
  if (!SQL_SUCCEEDED(SQLAllocHandle(type, parent, &handle_))) {
    // Unless memory has run out, allocating a statement fails only on a closed connection.
    throw Error{type == SQL_HANDLE_STMT ? ErrorKind::transient : ErrorKind::fatal, "ODBC could not allocate a handle"};
  }
  if (type == SQL_HANDLE_ENV) SQLSetEnvAttr(handle_, SQL_ATTR_ODBC_VERSION, as_attribute(SQL_OV_ODBC3), 0);
}

Handle::~Handle() { SQLFreeHandle(type_, handle_); }

std::vector<Diagnostic> Handle::diagnostics(bool wide) const {
  return wide ? read_diagnostics<SQLWCHAR>(SQLGetDiagRecW, type_, handle_)
              : read_diagnostics<SQLCHAR>(SQLGetDiagRec, type_, handle_);
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): ODBC's own convention
SQLPOINTER as_attribute(SQLULEN value) { return reinterpret_cast<SQLPOINTER>(value); }

Channel::Channel(Profile profile, const Options& options)
    : profile_{std::move(profile)},
      environment_{SQL_HANDLE_ENV, SQL_NULL_HANDLE},
      login_{profile_, options, registered_drivers(environment_)},
      connection_{SQL_HANDLE_DBC, environment_.get()} {
  connect();
  constexpr SQLUINTEGER needed = SQL_GD_BLOCK | SQL_GD_BOUND;
  SQLUINTEGER extensions = 0;
  SQLGetInfo(handle(), SQL_GETDATA_EXTENSIONS, &extensions, sizeof extensions, nullptr);
  rereads_in_blocks_ = profile_.trusts_blocks && (extensions & needed) == needed;
}

Channel::~Channel() {
  if (!autocommit_) SQLEndTran(SQL_HANDLE_DBC, handle(), SQL_ROLLBACK);
  if (SQL_SUCCEEDED(SQLDisconnect(handle()))) return;
  // A driver refuses while a transaction that was begun in SQL is open.
  SQLEndTran(SQL_HANDLE_DBC, handle(), SQL_ROLLBACK);
  SQLDisconnect(handle());
}

void Channel::connect() {
  // Unchecked, because a driver need not know the attribute.
  if (const auto seconds = login_.timeout_seconds()) {
    SQLSetConnectAttr(handle(), SQL_ATTR_LOGIN_TIMEOUT, as_attribute(*seconds), 0);
  }
  const std::string text = login_.connection_string();
  SQLSMALLINT length = 0;
  const SQLRETURN result = profile_.wide_calls ? SQLDriverConnectW(handle(), nullptr, to_wide(text).data(), SQL_NTS,
                                                                   nullptr, 0, &length, SQL_DRIVER_NOPROMPT)
                                               : SQLDriverConnect(handle(), nullptr, as_input(text), SQL_NTS, nullptr,
                                                                  0, &length, SQL_DRIVER_NOPROMPT);
  if (SQL_SUCCEEDED(result)) return;
  const std::vector<Diagnostic> records = connection_.diagnostics(profile_.wide_calls);
  const Error error = to_error(records);
  if (std::ranges::any_of(records, is_about_loading_the_driver)) throw login_.unusable_driver(error.what());
  throw Error{error.kind, formatted("cannot connect: {}", error.what()), error.native_code};
}

void Channel::set_autocommit(bool on) {
  check(SQLSetConnectAttr(handle(), SQL_ATTR_AUTOCOMMIT, as_attribute(on ? SQL_AUTOCOMMIT_ON : SQL_AUTOCOMMIT_OFF), 0),
        connection_);
  autocommit_ = on;
}

void Channel::end_transaction(SQLSMALLINT completion) {
  check(SQLEndTran(SQL_HANDLE_DBC, handle(), completion), connection_);
}

Error Channel::to_error(const std::vector<Diagnostic>& records) const {
  if (records.empty()) return {ErrorKind::fatal, "the ODBC driver failed, and gave no reason"};
  auto cause =
      std::ranges::find_if(records, [&](const auto& each) { return profile_.classify(each) != ErrorKind::fatal; });
  if (cause == records.end()) cause = std::ranges::find_if_not(records, is_warning);
  if (cause == records.end()) cause = records.begin();

  std::vector<std::string> messages;
  for (const Diagnostic& record : records) {
    const std::string message{trim(record.message)};
    if (!std::ranges::contains(messages, message)) messages.push_back(message);
  }
  return {profile_.classify(*cause), login_.scrub(formatted("{} (SQLSTATE {})", join(messages, "\n"), cause->sqlstate)),
          cause->native_code};
}

bool Channel::driver_says_dead() const {
  SQLULEN dead = SQL_CD_FALSE;
  return SQL_SUCCEEDED(SQLGetConnectAttr(handle(), SQL_ATTR_CONNECTION_DEAD, &dead, 0, nullptr)) && dead == SQL_CD_TRUE;
}

Error Channel::failure(const Handle& handle) {
  const std::vector<Diagnostic> records = handle.diagnostics(profile_.wide_calls);
  Error error = to_error(records);
  lost_ = std::ranges::any_of(records, [](const Diagnostic& each) { return each.sqlstate.starts_with("08"); }) ||
          driver_says_dead();
  if (lost_) {
    if (error.kind != ErrorKind::outcome_unknown) error.kind = ErrorKind::transient;
  } else if (cancelled_ && error.kind == ErrorKind::fatal) {
    error.kind = ErrorKind::cancelled;
  }
  return error;
}

SQLRETURN Channel::check(SQLRETURN result, const Handle& handle) {
  if (!SQL_SUCCEEDED(result) && result != SQL_NO_DATA) throw failure(handle);
  return result;
}

SQLRETURN Channel::wait_for(const Handle& statement, const std::function<SQLRETURN()>& call) {
  std::unique_lock lock{mutex_};
  running_.push_back(statement.get());
  lock.unlock();
  const SQLRETURN result = call();
  lock.lock();
  std::erase(running_, statement.get());
  lock.unlock();
  return check(result, statement);
}

void Channel::cancel() noexcept {
  cancelled_ = true;
  // The lock keeps the handle alive. The result means nothing: some drivers report failure although they cancelled.
  const std::scoped_lock lock{mutex_};
  for (SQLHSTMT statement : running_) SQLCancel(statement);
}

void Channel::throw_if_cancelled() const {
  if (cancelled_) throw Error{ErrorKind::cancelled, "cancelled"};
}

Statement::Statement(Channel& channel) : channel_{channel}, handle_{SQL_HANDLE_STMT, channel.handle()} {
  // Unchecked, because a driver that never rewrites {...} need not know the attribute.
  if (!channel.profile().scans_for_escapes) SQLSetStmtAttr(get(), SQL_ATTR_NOSCAN, as_attribute(SQL_NOSCAN_ON), 0);
}

void Statement::run(const std::string& sql) {
  channel_.throw_if_cancelled();
  std::vector<SQLWCHAR> wide = channel_.profile().wide_calls ? to_wide(sql) : std::vector<SQLWCHAR>{};
  const auto send = [&] {
    return wide.empty() ? SQLExecDirect(get(), as_input(sql), SQL_NTS) : SQLExecDirectW(get(), wide.data(), SQL_NTS);
  };
  matched_nothing_ = wait_for(send) == SQL_NO_DATA;
}

void Statement::run_query(const std::string& sql) {
  if (!channel_.profile().prepares_queries) return run(sql);
  channel_.throw_if_cancelled();
  wait_for([&] {
    return channel_.profile().wide_calls ? SQLPrepareW(get(), to_wide(sql).data(), SQL_NTS)
                                         : SQLPrepare(get(), as_input(sql), SQL_NTS);
  });
  channel_.throw_if_cancelled();
  wait_for([&] { return SQLExecute(get()); });
}

bool Statement::next_result() {
  const bool more = wait_for([&] { return SQLMoreResults(get()); }) != SQL_NO_DATA;
  matched_nothing_ = false;
  return more;
}

std::int64_t Statement::rows_changed() {
  if (matched_nothing_) return 0;
  SQLLEN rows = -1;
  return SQL_SUCCEEDED(SQLRowCount(get(), &rows)) ? std::max<std::int64_t>(rows, -1) : -1;
}

std::vector<Described> Statement::describe() {
  SQLSMALLINT count = 0;
  check(SQLNumResultCols(get(), &count));
  std::vector<Described> columns;
  for (SQLUSMALLINT number = 1; std::cmp_less_equal(number, count); ++number) {
    columns.push_back(channel_.profile().wide_calls
                          ? describe_column<SQLWCHAR>(SQLDescribeColW, SQLColAttributeW, *this, number)
                          : describe_column<SQLCHAR>(SQLDescribeCol, SQLColAttribute, *this, number));
  }
  return columns;
}

}  // namespace sluice::odbc
