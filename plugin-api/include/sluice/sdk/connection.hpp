#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/stream.hpp>
#include <sluice/sdk/types.hpp>

namespace sluice {

/// Why a statement is sent. A connection may ignore it.
enum class Step {
  user,    ///< A hook, or other SQL of the user's.
  read,    ///< The catalog, the ledger, a lease, or any other small result.
  define,  ///< DDL that evaluates no model.
  stage,   ///< Evaluates a model into a new table.
  lease,
  // The steps of a publish, between begin and commit.
  remove,
  evaluate,  ///< Evaluates a model straight into the target.
  insert,    ///< Copies staged rows into the target.
  record,
  fence,
};

std::string_view to_string(Step step);

/// One link to a warehouse: the part of an adapter that talks. Outside `begin` and `commit`, each statement commits by
/// itself. Failures are thrown as Error, with the right kind. After a transient error or an unknown outcome the SDK
/// destroys the connection and makes another, so destruction must roll back.
class Connection {
 public:
  virtual ~Connection() = default;

  /// Returns the rows changed, or -1 if the warehouse does not say. INSERT and UPDATE must give a count.
  virtual std::int64_t execute(const std::string& sql, Step step) = 0;
  /// Cells are spelled as SluiceRows describes.
  virtual Rows fetch(const std::string& query) = 0;
  /// These columns of a statement that no SELECT can wrap, such as SHOW. The default refuses.
  virtual Rows fetch_columns(const std::string& statement, const std::vector<std::string>& names);
  /// Must not evaluate the query.
  virtual std::vector<Column> describe(const std::string& query) = 0;
  /// Called from another thread, whether or not a statement is running.
  virtual void cancel() noexcept = 0;

  virtual void begin() { execute("BEGIN", Step::user); }
  virtual void commit() { execute("COMMIT", Step::user); }
  virtual void rollback() { execute("ROLLBACK", Step::user); }

  // Where one request can carry several statements, these two spare round trips. They are called only in a transaction.

  /// As `execute`, but the statement may wait to be sent with the next call, which then reports its failure.
  virtual void queue(const std::string& sql, Step step) { execute(sql, step); }
  /// Sends the UPDATE that ends a publish, and says whether it changed one row. It may instead be queued, and answer
  /// true, if `commit` will then throw an error of kind `fenced`, and commit nothing, unless it did.
  virtual bool pass_fence(const std::string& update) { return execute(update, Step::fence) == 1; }

  /// Bulk rows, which only pass through Sluice when they move between connections. The defaults refuse.
  virtual std::unique_ptr<RowStream> query(const std::string& query);
  /// Appends by position, in the open transaction. `table_sql` is `relation` as the dialect spells it, and `columns`
  /// are the table's own.
  virtual std::int64_t append(const Relation& relation, const std::string& table_sql,
                              const std::vector<Column>& columns, std::unique_ptr<RowStream> rows);
  /// Appends all the rows or none, outside a transaction. The default puts one round `append`. Override this instead
  /// for a bulk loader that commits by itself, and leave `streaming_publish` off.
  virtual std::int64_t load(const Relation& relation, const std::string& table_sql, const std::vector<Column>& columns,
                            std::unique_ptr<RowStream> rows);

  /// Begins a transaction, and names its snapshot for other sessions' labels. `rollback` ends it. The default refuses.
  virtual std::string hold_snapshot();
  /// For a driver that can name a table's primary key without SQL. Each part of `table` is exact, and has no quotes.
  virtual std::vector<std::string> primary_key(const Relation& /*table*/) { return {}; }

  /// Corrects the adapter's declared capabilities for this connection.
  virtual Capabilities refine(const Capabilities& declared) { return declared; }
  virtual void label(const Label& /*label*/) {}
  /// For a dialect to tell the user something. The SDK implements this.
  virtual void warn(const std::string& /*message*/) {}
  /// The run whose work this is, for a dialect that reads something once a run. The SDK implements this.
  [[nodiscard]] virtual std::string invocation_id() const { return ""; }
};

}  // namespace sluice
