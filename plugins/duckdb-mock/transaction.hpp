#pragma once

#include <memory>
#include <set>
#include <stop_token>

#include "plugins/duckdb-mock/emulation.hpp"
#include "plugins/duckdb-mock/statement.hpp"
#include "plugins/duckdb-mock/warehouse.hpp"

namespace sluice::mock {

/// A session's locks and uncommitted work, under the emulated warehouse's rules.
///
/// Those warehouses are READ COMMITTED and undo only the statement that failed. DuckDB keeps one snapshot for a whole
/// transaction, and undoes all of it. So DuckDB's transaction starts only at the first write, once its lock is granted,
/// and the writes are journalled. When a statement needs a table that has changed since, or one has failed, DuckDB's
/// transaction is dropped and the journal is played again on a new snapshot. If that changes a row count, two writers
/// really raced, and the commit is refused.
class Transaction {
 public:
  Transaction(int session, Warehouse& warehouse, Emulation emulation, std::shared_ptr<Connection> engine);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  [[nodiscard]] bool is_open() const { return open_; }
  void begin() { open_ = true; }
  void commit();
  void rollback();

  /// Takes the statement's locks, calls `work` to carry it out, and commits unless a transaction is open.
  void run(const Statement& statement, const std::stop_token& stop, const std::function<void()>& work);

  // For `work` to call.

  std::int64_t execute(const Statement& statement, Step step);
  /// The engine, with this transaction's writes and every commit that the statement should see.
  Connection& engine_for(const Statement& statement);
  /// Rows that arrive as a stream cannot be played again, so they last only as long as the snapshot.
  void begin_stream(const std::string& table);

 private:
  struct Write {
    std::string sql;
    std::int64_t rows;
  };

  void lock(const Statement& statement, const std::stop_token& stop);
  std::vector<Claim> claims_for(const Statement& statement);
  std::vector<Claim> row_claims_for(const Statement& statement);
  std::int64_t write(const Statement& statement);
  std::int64_t create_hybrid(const Statement& statement);
  void take_snapshot();
  void drop_snapshot();

  Warehouse& warehouse_;
  Emulation emulation_;
  std::shared_ptr<Connection> engine_;
  int session_;
  bool open_ = false;
  bool ran_ddl_ = false;
  bool diverged_ = false;
  bool streamed_ = false;
  std::optional<std::int64_t> snapshot_;  // The warehouse's clock when DuckDB's transaction began.
  std::vector<Write> journal_;
  std::set<std::string> written_;
};

}  // namespace sluice::mock
