#pragma once

#include <deque>

#include "core/write/destination.hpp"
#include "core/write/emptied_batches.hpp"
#include "core/write/job_records.hpp"
#include "core/write/purge_guard.hpp"
#include "core/write/writer.hpp"

namespace sluice {

/// In the error of a publish whose stages have fewer rows than were staged.
inline constexpr std::string_view lost_rows_alarm = "a_stage_has_lost_rows";

/// What the writers share that commit each job's rows with its record, into the model's table or a rebuild of it. They
/// differ in which old rows a job replaces.
class BatchWriter : public Writer {
 public:
  /// `reader` is the warehouse that evaluates the jobs.
  BatchWriter(WriteTask task, Warehouse& reader);

  void stage(Stages& stages, JobResult& result) final;
  std::map<std::size_t, std::int64_t> publish(std::vector<Stages> jobs) final;
  void end_jobs(const std::vector<JobResult>& results) override;
  std::int64_t finish(std::int64_t rows) final;

 protected:
  void prepare() override;
  virtual JobDestination open_destination() = 0;
  virtual void evaluate(const JobRead& read, Stages& stages) = 0;
  /// Completes a publish that inserts the jobs' stages.
  virtual void replace_old_rows(Publish& publish, Records& records, const std::vector<Stages>& jobs) = 0;
  virtual void swap_in() { table().swap_in(destination_.relation, plan().restates); }

  [[nodiscard]] const JobDestination& destination() const { return destination_; }
  [[nodiscard]] const JobRecords& job_records() const { return records_; }
  [[nodiscard]] const PurgeGuard& purge_guard() const { return purge_guard_; }
  [[nodiscard]] Publish empty_publish() const;
  /// The destination's rows that lie in the jobs' windows and partitions.
  [[nodiscard]] std::vector<Slice> slices_of(const std::vector<std::size_t>& jobs) const;

 private:
  bool is_as_stored(Session& session, std::size_t job, const Stages& stages) const;
  void save_replaced_keys(const Publish& publish, const Records& records, std::size_t job);
  void send(std::size_t first_job, const Publish& publish);

  Warehouse& reader_;
  JobDestination destination_;
  JobRecords records_;
  PurgeGuard purge_guard_;
  std::optional<EmptiedBatches> emptied_;
  std::deque<std::atomic<bool>> unchanged_;  ///< The job's rows were found to be those that the table has.
};

}  // namespace sluice
