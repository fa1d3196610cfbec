#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include <sluice/odbc/channel.hpp>
#include <sluice/odbc/profile.hpp>
#include <sluice/sdk/connection.hpp>
#include <sluice/sdk/label.hpp>

namespace sluice::odbc {

/// A whole result, for an adapter that reads a table by several queries.
struct Page {
  std::vector<Column> columns;
  std::deque<Owned<ArrowArray>> batches;
  std::size_t rows = 0;
  std::size_t bytes = 0;
  /// The columns that say where the next page starts, and their values in the last row.
  std::vector<Column> key_columns;
  Row last_key;
};

/// A warehouse behind an ODBC driver. An adapter describes it in a Profile, and derives from this class for what a
/// profile cannot say.
class Connection : public sluice::Connection {
 public:
  /// Logs in, and runs the profile's set-up statements. Reads `driver`, `dsn` and the `odbc` table from the options.
  Connection(Profile profile, const Options& options);

  /// Of a request with several statements, returns the count of the last.
  std::int64_t execute(const std::string& sql, Step step) override;
  Rows fetch(const std::string& query) override;
  Rows fetch_columns(const std::string& statement, const std::vector<std::string>& names) override;
  std::vector<Column> describe(const std::string& query) override;
  std::vector<std::string> primary_key(const Relation& table) override;
  void cancel() noexcept override { channel_.cancel(); }

  void begin() override;
  void commit() override;
  void rollback() override;

  std::unique_ptr<RowStream> query(const std::string& query) override;
  std::int64_t append(const Relation& relation, const std::string& table_sql, const std::vector<Column>& columns,
                      std::unique_ptr<RowStream> rows) override;

  /// Only remembers it, for `decorate`.
  void label(const Label& label) override { label_ = label; }

 protected:
  /// The text to send for a statement, such as the statement with a comment. Set-up statements are sent as they are.
  [[nodiscard]] virtual std::string decorate(const std::string& sql) const { return sql; }
  /// Called before each statement and each transaction, but not within a transaction. It may send statements itself.
  virtual void prepare_session() {}
  /// Corrects the columns of a result that is about to be read, where the driver cannot tell types apart.
  virtual void correct_columns(std::vector<Column>& /*columns*/) {}
  [[nodiscard]] const Label& current_label() const { return label_; }

  Channel& channel() { return channel_; }
  /// Whether `begin` has been called, and neither `commit` nor `rollback` since.
  [[nodiscard]] bool transaction_is_open() const { return transaction_is_open_; }

  /// Runs a query, and returns its columns and its first rows.
  std::pair<std::vector<Column>, Rows> read(const std::string& query, std::size_t most_rows = SIZE_MAX);
  /// Runs a query whose last `key_size` columns are the page's key.
  Page read_page(const std::string& query, std::size_t key_size);

 private:
  void start_statement();
  std::int64_t run_to_end(const std::string& sql);
  void end_transaction(SQLSMALLINT completion);

  Channel channel_;
  Label label_;
  bool transaction_is_open_ = false;
  bool preparing_ = false;
};

/// A zoned timestamp with +00:00 for +00, which some warehouses do not read.
std::string with_offset_minutes(std::string_view timestamp);

}  // namespace sluice::odbc
