#include <sluice/sdk/connection.hpp>
#include <sluice/sdk/transaction.hpp>

namespace sluice {

std::string_view to_string(Step step) {
  switch (step) {
    case Step::read: return "read";
    case Step::define: return "define";
    case Step::stage: return "stage";
    case Step::lease: return "lease";
    case Step::remove: return "remove";
    case Step::evaluate: return "evaluate";
    case Step::insert: return "insert";
    case Step::record: return "record";
    case Step::fence: return "fence";
    case Step::user: break;
  }
  return "user";
}

Rows Connection::fetch_columns(const std::string& /*statement*/, const std::vector<std::string>& /*names*/) {
  throw Error{ErrorKind::unsupported, "this adapter's connection has no fetch_columns"};
}

std::string Connection::hold_snapshot() {
  throw Error{ErrorKind::unsupported,
              "this adapter declares shares_snapshots, but its connection has no hold_snapshot"};
}

std::unique_ptr<RowStream> Connection::query(const std::string& /*query*/) {
  throw Error{ErrorKind::unsupported, "this adapter cannot send rows to another connection"};
}

// NOLINTBEGIN(performance-unnecessary-value-param): overrides take the stream over
std::int64_t Connection::append(const Relation& /*relation*/, const std::string& /*table_sql*/,
                                const std::vector<Column>& /*columns*/, std::unique_ptr<RowStream> /*rows*/) {
  throw Error{ErrorKind::unsupported, "this adapter cannot receive rows from another connection"};
}
// NOLINTEND(performance-unnecessary-value-param)

std::int64_t Connection::load(const Relation& relation, const std::string& table_sql,
                              const std::vector<Column>& columns, std::unique_ptr<RowStream> rows) {
  std::int64_t loaded = 0;
  in_transaction(*this, [&] { loaded = append(relation, table_sql, columns, std::move(rows)); });
  return loaded;
}

void in_transaction(Connection& connection, const std::function<void()>& work) {
  // Some warehouses undo only the failed statement, and a later commit would keep a DELETE without its INSERT.
  const auto rolls_back = [&] {
    try {
      connection.rollback();
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  try {
    connection.begin();
    work();
    connection.commit();
  } catch (Error& error) {
    if (!rolls_back() && error.kind != ErrorKind::outcome_unknown) error.kind = ErrorKind::transient;
    throw;
  } catch (const std::exception& failure) {
    if (!rolls_back()) throw Error{ErrorKind::transient, failure.what()};
    throw;
  }
}

}  // namespace sluice
