// Each staged row replaces the row that has its key: a merge, a delete+insert, or a batched model with a `unique_key`.

#include "core/write/batch_writer.hpp"
#include "core/write/moved_keys.hpp"

namespace sluice {
namespace {

class KeyWriter final : public BatchWriter {
 public:
  KeyWriter(WriteTask task, JobSource& source) : BatchWriter{std::move(task), source.reader()}, source_{source} {}

  void end_jobs(const std::vector<JobResult>& results) override {
    if (moved_keys_) drop(moved_keys_->scratch_tables());
    BatchWriter::end_jobs(results);
  }

 private:
  JobDestination open_destination() override { return prepare_destination(task(), source_); }
  void evaluate(const JobRead& read, Stages& stages) override { source_.stage(read, stages); }

  void prepare() override {
    BatchWriter::prepare();
    if (!plan().method.moving_key.empty()) moved_keys_.emplace(plan(), task().facts, table(), source_, destination());
    if (job_records().begins_by_marking_due()) table().record(job_records().all_due());
  }

  // The dispatcher publishes such jobs one at a time.
  void replace_old_rows(Publish& publish, Records& records, const std::vector<Stages>& jobs) override {
    const std::size_t job = jobs.front().job();
    if (plan().method.removal == Removal::batch) publish.remove = slices_of({job});
    if (moved_keys_) return moved_keys_->settle(plan().jobs[job], publish, records, reading_options_of(job));
    const Model& model = *plan().model;
    publish.key = column_names(columns_named(model.unique_key, destination().filled, "unique_key", model));
    publish.update = plan().method.merges && warehouse().capabilities().update_by_key;
  }

  JobSource& source_;
  std::optional<MovedKeys> moved_keys_;
};

}  // namespace

std::unique_ptr<Writer> make_key_writer(WriteTask task, JobSource& source) {
  return std::make_unique<KeyWriter>(std::move(task), source);
}

}  // namespace sluice
