#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include <sluice/sdk/connection.hpp>

namespace sluice {

/// An adapter's connection as the rest of the SDK uses it: reopened after it breaks, cancellable between statements as
/// well as during one, and with the failed statement attached to each error.
class ReconnectingConnection final : public Connection {
 public:
  /// Connects at once, so that a wrong password is reported before any work.
  explicit ReconnectingConnection(std::function<std::unique_ptr<Connection>()> connect);

  /// Starts an operation: a cancel that was aimed at the previous one no longer applies.
  void start_operation() { cancelled_ = false; }

  std::int64_t execute(const std::string& sql, Step step) override;
  void queue(const std::string& sql, Step step) override;
  bool pass_fence(const std::string& update) override;
  Rows fetch(const std::string& query) override;
  Rows fetch_columns(const std::string& statement, const std::vector<std::string>& names) override;
  std::string hold_snapshot() override;
  std::vector<std::string> primary_key(const Relation& table) override;
  std::vector<Column> describe(const std::string& query) override;
  void cancel() noexcept override;
  void begin() override;
  /// A commit that fails for any reason but the server's own refusal has an unknown outcome.
  void commit() override;
  /// Never throws: if the rollback fails, the connection is closed instead.
  void rollback() override;
  std::unique_ptr<RowStream> query(const std::string& query) override;
  std::int64_t append(const Relation& relation, const std::string& table_sql, const std::vector<Column>& columns,
                      std::unique_ptr<RowStream> rows) override;
  std::int64_t load(const Relation& relation, const std::string& table_sql, const std::vector<Column>& columns,
                    std::unique_ptr<RowStream> rows) override;
  Capabilities refine(const Capabilities& declared) override;
  void label(const Label& label) override;
  void warn(const std::string& message) override { warnings_.push_back(message); }
  [[nodiscard]] std::string invocation_id() const override { return label_.invocation_id; }
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

  [[nodiscard]] const Label& current_label() const { return label_; }

  /// Closes the connection if the error leaves it in doubt.
  void react_to(const Error& error);

 private:
  template <class Call>
  auto send(const std::string& statement, const Call& call);
  Connection& open();
  void close();

  std::function<std::unique_ptr<Connection>()> connect_;
  std::mutex mutex_;  // Guards changes to connection_ against cancel.
  std::unique_ptr<Connection> connection_;
  std::atomic<bool> cancelled_ = false;
  Label label_;
  std::vector<std::string> warnings_;
};

}  // namespace sluice
