#include <sluice/odbc/connection.hpp>
#include <sluice/rows/load.hpp>
#include <sluice/sdk/dialect.hpp>
#include <sluice/sdk/text.hpp>

#include "plugin-api/odbc/src/insert.hpp"
#include "plugin-api/odbc/src/result.hpp"

namespace sluice::odbc {
namespace {

class ResultStream final : public RowStream {
 public:
  ResultStream(Channel& channel, const std::string& sql, const Result::Correction& correct)
      : statement_{channel}, result_{executed(statement_, sql), correct}, builder_{result_.columns()} {}

  Owned<ArrowSchema> schema() override { return builder_.schema(); }

  Owned<ArrowArray> next() override {
    while (!builder_.full() && result_.append_to(builder_, result_.columns().size())) {
    }
    return builder_.finish();
  }

 private:
  static Statement& executed(Statement& statement, const std::string& sql) {
    statement.run_query(sql);
    return statement;
  }

  Statement statement_;
  Result result_;
  rows::Builder builder_;
};

}  // namespace

Connection::Connection(Profile profile, const Options& options) : channel_{std::move(profile), options} {
  for (const std::string& sql : channel_.profile().setup) {
    try {
      run_to_end(sql);
    } catch (Error& error) {
      error.statement = sql;
      throw;
    }
  }
}

void Connection::start_statement() {
  channel_.forget_cancel();
  if (transaction_is_open_ || std::exchange(preparing_, true)) return;
  try {
    prepare_session();
  } catch (...) {
    preparing_ = false;
    throw;
  }
  preparing_ = false;
}

std::int64_t Connection::run_to_end(const std::string& sql) {
  channel_.forget_cancel();
  Statement statement{channel_};
  statement.run(sql);
  std::int64_t rows = statement.rows_changed();
  // A later statement's failure shows only when its result is asked for.
  while (statement.next_result()) rows = statement.rows_changed();
  return rows;
}

std::int64_t Connection::execute(const std::string& sql, Step /*step*/) {
  start_statement();
  try {
    return run_to_end(decorate(sql));
  } catch (Error& error) {
    // Outside a transaction the statement commits by itself, so it may have taken effect.
    if (channel_.lost() && !transaction_is_open_) error.kind = ErrorKind::outcome_unknown;
    throw;
  }
}

std::pair<std::vector<Column>, Rows> Connection::read(const std::string& query, std::size_t most_rows) {
  start_statement();
  Statement statement{channel_};
  statement.run_query(decorate(query));
  Result result{statement, [this](std::vector<Column>& columns) { correct_columns(columns); }};
  return {result.columns(), result.read_all(most_rows)};
}

Page Connection::read_page(const std::string& query, std::size_t key_size) {
  start_statement();
  Statement statement{channel_};
  statement.run_query(decorate(query));
  Result result{statement, [this](std::vector<Column>& columns) { correct_columns(columns); }};
  const auto key = result.columns().end() - static_cast<std::ptrdiff_t>(key_size);
  Page page{.columns = {result.columns().begin(), key}, .key_columns = {key, result.columns().end()}};
  rows::Builder builder{page.columns};
  for (bool more = true; more;) {
    more = result.append_to(builder, page.columns.size());
    if (more) page.last_key = result.last_row_from(page.columns.size());
    if (more && !builder.full()) continue;
    page.rows += builder.row_count();
    page.bytes += builder.byte_count();
    if (Owned<ArrowArray> batch = builder.finish()) page.batches.push_back(std::move(batch));
  }
  return page;
}

Rows Connection::fetch(const std::string& query) { return read(query).second; }

Rows Connection::fetch_columns(const std::string& statement, const std::vector<std::string>& names) {
  start_statement();
  Statement sent{channel_};
  sent.run_query(decorate(statement));
  Result result{sent};
  return pick_columns(column_names(result.columns()), result.read_all(), names);
}

std::vector<Column> Connection::describe(const std::string& query) {
  const auto& without_rows = channel_.profile().without_rows;
  const std::string bare{without_terminator(query)};
  const auto [columns, no_rows] =
      read(without_rows ? without_rows(bare) : formatted("SELECT * FROM {} WHERE 1 = 0", Dialect::derived_table(bare)));
  return columns;
}

void Connection::begin() {
  start_statement();
  transaction_is_open_ = true;
  if (channel_.profile().transactions == Transactions::statements) {
    run_to_end(decorate("BEGIN"));
  } else {
    channel_.set_autocommit(false);
  }
}

void Connection::end_transaction(SQLSMALLINT completion) {
  channel_.forget_cancel();
  if (channel_.profile().transactions == Transactions::statements) {
    run_to_end(decorate(completion == SQL_COMMIT ? "COMMIT" : "ROLLBACK"));
  } else {
    channel_.end_transaction(completion);
    // Never after a failure, since switching autocommit on commits whatever is open.
    channel_.set_autocommit(true);
  }
  transaction_is_open_ = false;
}

void Connection::commit() {
  try {
    end_transaction(SQL_COMMIT);
  } catch (Error& error) {
    if (channel_.lost()) error.kind = ErrorKind::outcome_unknown;
    throw;
  }
}

void Connection::rollback() { end_transaction(SQL_ROLLBACK); }

std::unique_ptr<RowStream> Connection::query(const std::string& query) {
  start_statement();
  return std::make_unique<ResultStream>(channel_, decorate(query),
                                        [this](std::vector<Column>& columns) { correct_columns(columns); });
}

std::int64_t Connection::append(const Relation& /*relation*/, const std::string& table_sql,
                                const std::vector<Column>& columns, std::unique_ptr<RowStream> rows) {
  rows::Reader reader{std::move(rows)};
  rows::check_column_count(reader, table_sql, columns);
  return insert_arrays(channel_, columns, reader, [&](const std::string& markers) {
    return decorate(formatted("INSERT INTO {} VALUES ({})", table_sql, markers));
  });
}

std::string with_offset_minutes(std::string_view timestamp) {
  constexpr std::size_t hours_only = std::string_view{"+00"}.size();
  const bool lacks_minutes = timestamp.contains(':') && timestamp.find_last_of("+-") == timestamp.size() - hours_only;
  return formatted("{}{}", timestamp, lacks_minutes ? ":00" : "");
}

}  // namespace sluice::odbc
