#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/plan/planner.hpp"

namespace sluice {

/// The tool that owns a model, such as dbt. It says what the table is, what a batch's rows are, and how they replace
/// the old ones. Sluice evaluates the batches side by side, and commits each with its ledger
/// entry. Thread-safe. Its functions throw Error.
class Delegate {
 public:
  virtual ~Delegate() = default;

  struct Prepared {
    bool wrote = false;             ///< It has committed something that the jobs may read.
    bool loaded_first_job = false;  ///< Since that shares a transaction with the pre-hooks.
  };
  /// Runs the pre-hooks, and creates the destination if it is missing.
  virtual Prepared prepare(const ModelPlan& plan, const Relation& destination) = 0;

  /// Calls `evaluate` with the job's query, once the delegate has a thread to spare.
  virtual void with_query(const Job& job, const std::function<void(const std::string&)>& evaluate) = 0;
  /// The statements that take a job's rows from their stage to the destination. Nothing if no statements can, as when
  /// hooks or a change of columns must commit with the rows. Then `publish` is called.
  virtual std::optional<std::string> publish_sql(const Job& job, const Relation& stage) = 0;
  /// Commits the job's rows in a transaction of the delegate's own.
  virtual void publish(const Job& job, const Relation& stage) = 0;

  /// The statements that replace a job's old rows straight from its query. Nothing if the job needs a stage.
  virtual std::optional<std::string> inline_sql(const Job& job) = 0;
  /// How many rows those have inserted.
  virtual std::int64_t rows_inlined(const Job& job) = 0;

  /// Replaces the table with the rows of a finished rebuild, and runs the post-hooks.
  virtual void swap() = 0;
  /// What the ledger should keep about the table as it is now, if anything.
  virtual std::optional<TableMark> mark() = 0;
};

}  // namespace sluice
