#pragma once

// A way to send statements that is not the adapter's own, so that any driver can carry any dialect.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <sluice/sdk/connection.hpp>

namespace sluice {

/// As SluiceReply.
struct Reply {
  Rows rows;
  std::int64_t changed = -1;
  std::string error;
  std::string sqlstate;
  int native_code = 0;
  bool lost = false;
  std::vector<std::string> columns;
};

/// One login that someone else has made. It knows nothing of the warehouse. Destruction rolls back.
class Link {
 public:
  virtual ~Link() = default;

  /// Reports a failure in the reply.
  virtual Reply send(const std::string& sql) = 0;
  /// Called from another thread, whether or not a statement is running.
  virtual void cancel() noexcept = 0;
};

/// Throws Error.
using OpenLink = std::function<std::unique_ptr<Link>()>;

/// A connection over a link. An adapter derives from it to say what the warehouse's errors mean. It carries no streams.
class LinkedConnection : public Connection {
 public:
  explicit LinkedConnection(std::unique_ptr<Link> link) : link_{std::move(link)} {}

  std::int64_t execute(const std::string& sql, Step step) override;
  Rows fetch(const std::string& query) override { return send(query).rows; }
  Rows fetch_columns(const std::string& statement, const std::vector<std::string>& names) override;
  /// The default refuses.
  std::vector<Column> describe(const std::string& query) override;
  void cancel() noexcept override { link_->cancel(); }

  void begin() override;
  void commit() override;
  void rollback() override;

 protected:
  [[nodiscard]] virtual ErrorKind classify(const Reply& failure) const = 0;
  /// The text to send for a statement.
  [[nodiscard]] virtual std::string decorate(const std::string& sql) const { return sql; }
  [[nodiscard]] virtual std::int64_t rows_changed(const Reply& reply) const { return reply.changed; }

  /// Throws a failure. A broken link is a transient one.
  Reply send(const std::string& sql);
  /// From the sending of BEGIN to the end of COMMIT or ROLLBACK.
  [[nodiscard]] bool transaction_is_open() const { return transaction_is_open_; }

 private:
  std::unique_ptr<Link> link_;
  bool transaction_is_open_ = false;
  bool lost_ = false;
};

}  // namespace sluice
