#pragma once

#include <sluice/sdk/error.hpp>

#include "core/plan/plan.hpp"
#include "core/rows/read_counts.hpp"

namespace sluice {

enum class Status { success, error, skipped, cancelled };
std::string_view to_string(Status status);

struct Failure {
  ErrorKind kind = ErrorKind::fatal;
  std::string message;
  std::string statement;
  int native_code = 0;

  static Failure from(const Error& error);
  /// Of the exception that is being handled.
  static Failure current();
  [[nodiscard]] Status status() const { return kind == ErrorKind::cancelled ? Status::cancelled : Status::error; }
  /// The message, then the start of the statement.
  [[nodiscard]] std::string describe() const;
};

struct JobResult : ReadCounts {
  Job job;
  Status status = Status::skipped;
  std::int64_t rows = 0;
  int worker = 0;     ///< 0 if it never started.
  Seconds started{};  ///< Since the run began. Evaluating, waiting and publishing follow in that order.
  Seconds evaluate{};
  Seconds publish{};
  std::optional<Failure> failure;
};

}  // namespace sluice
