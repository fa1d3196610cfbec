#pragma once

// One login through libpq: requests, COPY, errors and cancelling.

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <libpq-fe.h>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/types.hpp>

namespace sluice::postgres {

ErrorKind classify(std::string_view sqlstate, std::string_view message);

/// What one statement gave.
class Result {
 public:
  struct Field {
    std::string name;
    Oid type = 0;  ///< Of a domain, the type that it is made of.
    int modifier = -1;
  };

  explicit Result(PGresult* result) : result_{result, PQclear} {}

  [[nodiscard]] PGresult* get() const { return result_.get(); }
  /// The rows that it changed or gave; -1 if it has no count.
  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] std::vector<Field> fields() const;
  /// As the server spells them.
  [[nodiscard]] Rows rows() const;

 private:
  std::unique_ptr<PGresult, decltype(&PQclear)> result_;
};

class Client {
 public:
  /// A row of a COPY TO STDOUT.
  struct CopyRow {
    std::unique_ptr<char, decltype(&PQfreemem)> bytes{nullptr, PQfreemem};
    std::size_t size = 0;
  };

  explicit Client(const Options& parameters);

  /// Sends one or more statements, and gives a result for each.
  std::vector<Result> run(const std::string& request);

  /// Sends a request, as far as its COPY. One of the calls below must end that.
  void start_copy(const std::string& request);
  /// Has no bytes once the request has ended.
  CopyRow read_copy();
  void write_copy(std::string_view bytes);
  /// Returns the rows that were taken.
  std::int64_t end_copy();
  /// Fails the COPY, in either direction.
  void abandon_copy() noexcept;

  /// Any thread may call it.
  void cancel() noexcept;
  [[nodiscard]] bool lost() const { return PQstatus(connection_.get()) == CONNECTION_BAD; }
  [[nodiscard]] bool is_in_transaction() const { return PQtransactionStatus(connection_.get()) != PQTRANS_IDLE; }
  /// One of the settings that the server reports by itself.
  [[nodiscard]] std::string reported(const char* setting) const;

 private:
  void send(const std::string& request);
  /// Stops at a COPY if `expects_copy`, and otherwise gives it up.
  std::vector<Result> receive(bool expects_copy);
  void leave_copy();
  void set_running(bool running);
  [[nodiscard]] Error failure(const PGresult* result) const;

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
  std::unique_ptr<PGcancel, decltype(&PQfreeCancel)> canceller_{nullptr, PQfreeCancel};
  ExecStatusType copying_ = PGRES_COMMAND_OK;
  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;  // Keeps a cancel from reaching the next request.
  bool running_ = false;
};

}  // namespace sluice::postgres
