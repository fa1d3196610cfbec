#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <set>
#include <string>

#include "core/run/results.hpp"

namespace sluice {

/// Hands out a model's jobs, and decides when going on is pointless.
///
/// One bad day must not stop the rest, but a fault in the model should not be repeated a thousand times. So after a few
/// failures in a row that read alike, the last job and a middle one are tried, and only if they fail alike too does the
/// model stop.
class JobQueue {
 public:
  /// Jobs `in_order` are never tried out of turn. `dependent` jobs stop at the first failure.
  JobQueue(std::size_t count, bool in_order, bool dependent);

  /// Empty if nothing should start now.
  std::optional<std::size_t> next();
  void succeeded();
  void failed(std::size_t job, const Failure& failure);
  void stop(std::string why);

  [[nodiscard]] bool exhausted() const { return pending_.empty(); }
  /// Why jobs were left out; empty if none were.
  [[nodiscard]] const std::string& stop_reason() const { return stop_reason_; }

 private:
  void start_probes();

  bool in_order_;
  bool dependent_;
  std::deque<std::size_t> pending_;
  std::set<std::size_t> probes_;
  std::string streak_message_;
  int streak_ = 0;
  std::string stop_reason_;
};

}  // namespace sluice
