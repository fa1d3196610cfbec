#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/run/results.hpp"
#include "core/verify/details.hpp"
#include "core/warehouse/warehouse.hpp"

namespace sluice {

struct BatchCheck {
  Job job;
  std::string_view window_status;  ///< Of its window in the ledger: done, open, stale, owed, frozen or missing. Empty
                                   ///< if it has none.
  Difference difference;
  std::optional<std::int64_t> outside;  ///< Rows that the model yields for the batch, but that do not belong to it.
  std::optional<Failure> failure;
};

/// A table's rows that lie in no window of a model.
struct Strays {
  std::string table;
  std::int64_t null_time = 0;
  std::int64_t outside = 0;
};

struct Verification {
  enum class Verdict { same, differs, error, skipped, fixed };

  const Model* model = nullptr;
  std::string skipped;  ///< Why it cannot be verified.
  std::optional<Failure> failure;
  std::vector<BatchCheck> batches;
  std::vector<std::string> missing_columns;  ///< The model fills them, and the table lacks them.
  std::vector<std::string> extra_columns;
  std::optional<Strays> target_strays;
  std::vector<Strays> input_strays;
  std::vector<std::string> notes;
  std::optional<Details> details;
  std::optional<ModelResult> repair;  ///< The load that --fix made.
  bool is_repaired = false;           ///< Its batches were compared again, and are the same.

  [[nodiscard]] Verdict verdict() const;
  /// The rows that the model gives outside their batches, unless it says to ignore them.
  [[nodiscard]] std::int64_t lost_rows() const;
};

/// Evaluates the request's batches again, or else those that the ledger has, and compares them with the tables. Takes
/// no lease, runs no hook, and writes nothing but scratch tables, which it drops.
std::vector<Verification> verify_models(const Project& project, Warehouse& warehouse,
                                        const std::vector<std::size_t>& selected, const Request& request,
                                        bool with_details = false);

}  // namespace sluice
