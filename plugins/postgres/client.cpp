#include "plugins/postgres/client.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <sluice/sdk/text.hpp>

namespace sluice::postgres {
namespace {

/// libpq gives no SQLSTATE for a failed login, so only the text tells a refusal from an outage.
bool is_refusal(std::string_view message) {
  constexpr auto signs = std::to_array<std::string_view>(
      {"authentication failed", "no password supplied", "does not exist", "pg_hba.conf", "not permitted to log in",
       "permission denied", "SSL was required", "certificate", "invalid "});
  return std::ranges::any_of(signs, [&](std::string_view sign) { return message.contains(sign); });
}

std::string error_field(const PGresult* result, int code) {
  const char* const text = PQresultErrorField(result, code);
  return text != nullptr ? text : "";
}

std::string error_text(const PGresult* result) {
  std::string text =
      formatted("{}: {}", error_field(result, PG_DIAG_SEVERITY), error_field(result, PG_DIAG_MESSAGE_PRIMARY));
  for (const auto& [title, code] : {std::pair{"DETAIL", PG_DIAG_MESSAGE_DETAIL}, {"HINT", PG_DIAG_MESSAGE_HINT}}) {
    if (const std::string more = error_field(result, code); !more.empty()) text += formatted("\n{}: {}", title, more);
  }
  // It names the column. Other contexts repeat whole statements.
  if (const std::string context = error_field(result, PG_DIAG_CONTEXT); context.starts_with("COPY "))
    text += "\n" + context;
  return text;
}

}  // namespace

// The codes are in the manual's appendix "PostgreSQL Error Codes".
ErrorKind classify(std::string_view sqlstate, std::string_view message) {
  const auto is = [&](auto... states) { return ((sqlstate == states) || ...); };
  if (is("42P01", "3F000")) return ErrorKind::not_found;
  if (is("55P03", "40P01", "40001") || (is("XX000") && message.contains("tuple concurrently"))) return ErrorKind::lock;
  if (is("08007", "40003")) return ErrorKind::outcome_unknown;
  if (is("57P01", "57P02", "57P03", "53300") || sqlstate.starts_with("08")) return ErrorKind::transient;
  return is("53400") ? ErrorKind::out_of_spool : ErrorKind::fatal;  // temp_file_limit
}

std::int64_t Result::count() const { return parse_integer(PQcmdTuples(get())).value_or(-1); }

std::vector<Result::Field> Result::fields() const {
  std::vector<Field> all;
  all.reserve(static_cast<std::size_t>(PQnfields(get())));
  for (int at = 0; at < PQnfields(get()); ++at)
    all.push_back({PQfname(get(), at), PQftype(get(), at), PQfmod(get(), at)});
  return all;
}

Rows Result::rows() const {
  Rows all;
  for (int row = 0; row < PQntuples(get()); ++row) {
    Row& cells = all.emplace_back();
    for (int at = 0; at < PQnfields(get()); ++at)
      cells.push_back(PQgetisnull(get(), row, at) != 0 ? Cell{} : PQgetvalue(get(), row, at));
  }
  return all;
}

Client::Client(const Options& parameters) {
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : parameters.entries) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  keys.push_back(nullptr);
  values.push_back(nullptr);
  connection_.reset(PQconnectdbParams(keys.data(), values.data(), 0));
  if (lost()) {
    std::string message{trim(PQerrorMessage(connection_.get()))};
    const ErrorKind kind = is_refusal(message) ? ErrorKind::fatal : ErrorKind::transient;
    // Masking a very short secret would garble ordinary words.
    constexpr std::size_t shortest_secret = 4;
    if (const std::string password = parameters.text("password"); password.size() >= shortest_secret)
      message = replace_all(message, password, "*****");
    throw Error{kind, "cannot connect: " + message};
  }
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  canceller_.reset(PQgetCancel(connection_.get()));
}

std::string Client::reported(const char* setting) const {
  const char* const value = PQparameterStatus(connection_.get(), setting);
  return value != nullptr ? value : "";
}

Error Client::failure(const PGresult* result) const {
  const std::string state = error_field(result, PG_DIAG_SQLSTATE);
  if (state.empty())
    return {lost() ? ErrorKind::transient : ErrorKind::fatal, std::string{trim(PQerrorMessage(connection_.get()))}};
  const std::string text = error_text(result);
  ErrorKind kind = lost() ? ErrorKind::transient : classify(state, text);
  if (kind == ErrorKind::fatal && cancelled_) kind = ErrorKind::cancelled;
  return {kind, formatted("{} (SQLSTATE {})", text, state)};
}

void Client::set_running(bool running) {
  const std::scoped_lock lock{mutex_};
  running_ = running;
  if (running) cancelled_ = false;
}

void Client::cancel() noexcept {
  const std::scoped_lock lock{mutex_};
  if (!running_) return;
  cancelled_ = true;
  std::array<char, 256> ignored{};
  PQcancel(canceller_.get(), ignored.data(), ignored.size());
}

void Client::send(const std::string& request) {
  if (request.contains('\0'))
    throw Error{ErrorKind::fatal, "the SQL has a NUL character, which PostgreSQL cannot take"};
  if (PQsendQuery(connection_.get(), request.c_str()) == 0) throw failure(nullptr);
  set_running(true);
}

std::vector<Result> Client::receive(bool expects_copy) {
  std::vector<Result> results;
  // A broken link may give errors without end.
  while (results.empty() || !lost()) {
    Result result{PQgetResult(connection_.get())};
    if (result.get() == nullptr) break;
    const ExecStatusType status = PQresultStatus(result.get());
    results.push_back(std::move(result));
    if (status != PGRES_COPY_IN && status != PGRES_COPY_OUT) continue;
    copying_ = status;
    if (expects_copy) return results;
    leave_copy();
  }
  set_running(false);
  for (const Result& result : results) {
    if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) throw failure(result.get());
  }
  if (lost()) throw failure(nullptr);
  return results;
}

void Client::leave_copy() {
  if (std::exchange(copying_, PGRES_COMMAND_OK) == PGRES_COPY_IN) {
    PQputCopyEnd(connection_.get(), "Sluice has no more rows for it");
    return;
  }
  for (char* bytes = nullptr; PQgetCopyData(connection_.get(), &bytes, 0) > 0;) PQfreemem(bytes);
}

std::vector<Result> Client::run(const std::string& request) {
  send(request);
  return receive(false);
}

void Client::start_copy(const std::string& request) {
  send(request);
  receive(true);
}

Client::CopyRow Client::read_copy() {
  char* bytes = nullptr;
  const int size = PQgetCopyData(connection_.get(), &bytes, 0);
  if (size > 0) return {{bytes, PQfreemem}, static_cast<std::size_t>(size)};
  copying_ = PGRES_COMMAND_OK;
  receive(false);
  return {};
}

void Client::write_copy(std::string_view bytes) {
  if (cancelled_) throw Error{ErrorKind::cancelled, "cancelled"};
  if (PQputCopyData(connection_.get(), bytes.data(), static_cast<int>(bytes.size())) != 1) {
    end_copy();
    throw failure(nullptr);
  }
}

std::int64_t Client::end_copy() {
  copying_ = PGRES_COMMAND_OK;
  PQputCopyEnd(connection_.get(), nullptr);
  return receive(false).at(0).count();
}

void Client::abandon_copy() noexcept {
  if (copying_ == PGRES_COMMAND_OK) return;
  if (copying_ == PGRES_COPY_OUT) cancel();
  try {
    leave_copy();
    receive(false);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): failing it is the aim
  }
}

}  // namespace sluice::postgres
