#pragma once

#include <semaphore>

#include "core/relay/command.hpp"
#include "core/relay/gaps.hpp"
#include "core/run/results.hpp"
#include "core/warehouse/warehouse.hpp"
#include "core/write/delegate.hpp"

namespace sluice::relay {

/// Puts a run's questions to dbt, and tells it how the batches fare.
///
/// It starts with the one thread that dbt gave the model. Each further query at a time waits for another of dbt's, so
/// Sluice and dbt together stay within `threads`.
class DbtDelegate final : public Delegate, public RunObserver {
 public:
  DbtDelegate(Command& command, const Turn& turn);
  DbtDelegate(const DbtDelegate&) = delete;
  DbtDelegate& operator=(const DbtDelegate&) = delete;
  ~DbtDelegate() override;

  Prepared prepare(const ModelPlan& plan, const Relation& destination) override;
  void with_query(const Job& job, const std::function<void(const std::string&)>& evaluate) override;
  std::optional<std::string> publish_sql(const Job& job, const Relation& stage) override;
  void publish(const Job& job, const Relation& stage) override;
  std::optional<std::string> inline_sql(const Job& job) override;
  std::int64_t rows_inlined(const Job& job) override;
  void swap() override;
  std::optional<TableMark> mark() override;

  /// A digest that changes when the table is written. It costs a scan.
  std::string table_digest();
  /// From now on, each load leaves a TableMark with this epoch in the ledger.
  void keep_marks(ClaimEpoch outside_write) { outside_write_ = outside_write; }
  /// Tells dbt of the gaps, and returns those that it lets Sluice load.
  IntervalSet offer(const std::vector<Gap>& gaps);

  void model_started(const ModelPlan& plan) override;
  void job_finished(const Model& model, const JobResult& result) override;

 private:
  void borrow_threads(int count);

  Command& command_;
  const Turn& turn_;
  std::optional<ClaimEpoch> outside_write_;
  std::counting_semaphore<> turns_{1};
  std::vector<std::int64_t> questions_;  ///< One for each further thread that it has asked for.
  int threads_ = 1;                      ///< Only the channel's thread changes it.
};

}  // namespace sluice::relay
