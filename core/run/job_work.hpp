#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/run/lease.hpp"
#include "core/run/model_sql.hpp"
#include "core/run/results.hpp"

namespace sluice {

/// A job's rows, evaluated and waiting to be published.
struct StagedJob {
  std::size_t job = 0;
  std::vector<Relation> tables;  ///< Together they hold the rows.
  std::int64_t rows = 0;
};

/// The statements that load a model's jobs. JobLoader decides when each is sent. Thread-safe.
class JobWork {
 public:
  struct Setup {
    Warehouse& warehouse;
    HeldLease& lease;
    const StateNames& names;
    const ModelPlan& plan;
    const ModelSql& sql;
    Errand errand;
    Relation destination;
    std::string input_epochs;
  };

  explicit JobWork(Setup setup) : setup_{std::move(setup)} {}

  /// One DELETE for all the jobs, which marks them due.
  void delete_all();
  /// Evaluates and publishes in one transaction.
  Published load(std::size_t job, int& attempts);
  /// Evaluates with no lock on the destination. Each table that it may have made is added to `scratch`, even on
  /// failure.
  StagedJob stage(std::size_t job, int& attempts, std::vector<Relation>& scratch);
  /// Publishes the jobs in one transaction.
  void publish(std::vector<StagedJob> jobs);
  void drop(const std::vector<Relation>& tables) { setup_.warehouse.drop_scratch(setup_.errand, tables); }

 private:
  [[nodiscard]] Errand errand_of(std::size_t job) const;
  [[nodiscard]] std::string build_name() const;
  [[nodiscard]] std::vector<Slice> removal(const std::vector<Window>& windows) const;
  void add_entries(Commit& commit, std::size_t job, std::int64_t rows) const;

  Setup setup_;
  bool deleted_ = false;
};

}  // namespace sluice
