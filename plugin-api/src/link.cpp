#include <sluice/sdk/link.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice {

Reply LinkedConnection::send(const std::string& sql) {
  Reply reply = link_->send(decorate(sql));
  if (reply.error.empty()) return reply;
  lost_ = reply.lost;
  throw Error{lost_ ? ErrorKind::transient : classify(reply),
              reply.sqlstate.empty() ? reply.error : formatted("{} (SQLSTATE {})", trim(reply.error), reply.sqlstate),
              reply.native_code};
}

std::int64_t LinkedConnection::execute(const std::string& sql, Step /*step*/) {
  try {
    return rows_changed(send(sql));
  } catch (Error& error) {
    // Outside a transaction the statement commits by itself, so it may have taken effect.
    if (lost_ && !transaction_is_open_) error.kind = ErrorKind::outcome_unknown;
    throw;
  }
}

Rows LinkedConnection::fetch_columns(const std::string& statement, const std::vector<std::string>& names) {
  const Reply reply = send(statement);
  return pick_columns(reply.columns, reply.rows, names);
}

std::vector<Column> LinkedConnection::describe(const std::string& /*query*/) {
  throw Error{ErrorKind::unsupported, "this adapter cannot describe a query over another program's connection"};
}

void LinkedConnection::begin() {
  transaction_is_open_ = true;
  send("BEGIN");
}

void LinkedConnection::commit() {
  send("COMMIT");
  transaction_is_open_ = false;
}

void LinkedConnection::rollback() {
  try {
    send("ROLLBACK");
  } catch (const Error&) {
    transaction_is_open_ = false;
    throw;
  }
  transaction_is_open_ = false;
}

}  // namespace sluice
