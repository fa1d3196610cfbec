#include "plugin-api/src/reconnecting_connection.hpp"

namespace sluice {

ReconnectingConnection::ReconnectingConnection(std::function<std::unique_ptr<Connection>()> connect)
    : connect_{std::move(connect)}, connection_{connect_()} {}

Connection& ReconnectingConnection::open() {
  if (!connection_) {
    auto fresh = connect_();
    fresh->label(label_);
    const std::scoped_lock lock{mutex_};
    connection_ = std::move(fresh);
  }
  return *connection_;
}

void ReconnectingConnection::close() {
  std::unique_ptr<Connection> old;  // Destroyed after the lock is free, since closing may block.
  const std::scoped_lock lock{mutex_};
  old.swap(connection_);
}

void ReconnectingConnection::react_to(const Error& error) {
  if (error.kind == ErrorKind::transient || error.kind == ErrorKind::outcome_unknown) close();
}

template <class Call>
auto ReconnectingConnection::send(const std::string& statement, const Call& call) {
  if (cancelled_) throw Error{ErrorKind::cancelled, "cancelled"};
  try {
    return call(open());
  } catch (Error& error) {
    if (error.statement.empty()) error.statement = statement;
    react_to(error);
    throw;
  }
}

std::int64_t ReconnectingConnection::execute(const std::string& sql, Step step) {
  return send(sql, [&](Connection& connection) { return connection.execute(sql, step); });
}

void ReconnectingConnection::queue(const std::string& sql, Step step) {
  send(sql, [&](Connection& connection) { connection.queue(sql, step); });
}

bool ReconnectingConnection::pass_fence(const std::string& update) {
  return send(update, [&](Connection& connection) { return connection.pass_fence(update); });
}

Rows ReconnectingConnection::fetch(const std::string& query) {
  return send(query, [&](Connection& connection) { return connection.fetch(query); });
}

Rows ReconnectingConnection::fetch_columns(const std::string& statement, const std::vector<std::string>& names) {
  return send(statement, [&](Connection& connection) { return connection.fetch_columns(statement, names); });
}

std::string ReconnectingConnection::hold_snapshot() {
  return send("", [](Connection& connection) { return connection.hold_snapshot(); });
}

std::vector<std::string> ReconnectingConnection::primary_key(const Relation& table) {
  return send("", [&](Connection& connection) { return connection.primary_key(table); });
}

std::vector<Column> ReconnectingConnection::describe(const std::string& query) {
  return send(query, [&](Connection& connection) { return connection.describe(query); });
}

void ReconnectingConnection::cancel() noexcept {
  cancelled_ = true;
  const std::scoped_lock lock{mutex_};
  if (connection_) connection_->cancel();
}

void ReconnectingConnection::begin() {
  send("BEGIN", [](Connection& connection) { connection.begin(); });
}

void ReconnectingConnection::commit() {
  send("COMMIT", [](Connection& connection) {
    try {
      connection.commit();
    } catch (Error& error) {
      if (error.kind == ErrorKind::transient || error.kind == ErrorKind::cancelled) {
        error.kind = ErrorKind::outcome_unknown;
      }
      throw;
    }
  });
}

void ReconnectingConnection::rollback() {
  if (!connection_) return;
  try {
    connection_->rollback();
  } catch (const std::exception&) {
    close();
  }
}

std::unique_ptr<RowStream> ReconnectingConnection::query(const std::string& query) {
  return send(query, [&](Connection& connection) { return connection.query(query); });
}

std::int64_t ReconnectingConnection::append(const Relation& relation, const std::string& table_sql,
                                            const std::vector<Column>& columns, std::unique_ptr<RowStream> rows) {
  return send("INSERT INTO " + table_sql,
              [&](Connection& connection) { return connection.append(relation, table_sql, columns, std::move(rows)); });
}

std::int64_t ReconnectingConnection::load(const Relation& relation, const std::string& table_sql,
                                          const std::vector<Column>& columns, std::unique_ptr<RowStream> rows) {
  return send("INSERT INTO " + table_sql,
              [&](Connection& connection) { return connection.load(relation, table_sql, columns, std::move(rows)); });
}

Capabilities ReconnectingConnection::refine(const Capabilities& declared) {
  return send("", [&](Connection& connection) { return connection.refine(declared); });
}

void ReconnectingConnection::label(const Label& label) {
  label_ = label;
  send("", [&](Connection& connection) { connection.label(label); });
}

}  // namespace sluice
