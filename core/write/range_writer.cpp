// Each job replaces the rows of its window and partition, or only adds to the table.

#include "core/write/batch_writer.hpp"

namespace sluice {
namespace {

constexpr std::size_t partitions_per_delete = 128;

class RangeWriter final : public BatchWriter {
 public:
  RangeWriter(WriteTask task, JobSource& source)
      : BatchWriter{std::move(task), source.reader()},
        source_{source},
        query_{source.in_target()},
        removes_{plan().method.removal == Removal::batch},
        compares_{std::ranges::any_of(plan().jobs, &Job::compares)} {}

  [[nodiscard]] bool shares_commits() const override { return can_insert_query() && !compares_; }

 private:
  [[nodiscard]] bool can_insert_query() const { return query_ != nullptr && !query_->counts_strays(); }

  JobDestination open_destination() override { return prepare_destination(task(), source_); }
  void evaluate(const JobRead& read, Stages& stages) override { source_.stage(read, stages); }

  void prepare() override {
    BatchWriter::prepare();
    if (plan().mode != Mode::delete_first || !removes_) {
      if (job_records().begins_by_marking_due()) table().record(job_records().all_due());
      return;
    }
    const auto all = std::views::iota(std::size_t{0}, plan().jobs.size()) | std::ranges::to<std::vector>();
    const std::vector<Slice> slices = slices_of(all);
    for (const auto some : slices | std::views::chunk(partitions_per_delete)) {
      table().publish(table().call_options(),
                      {table().commit_of(job_records().all_due()), destination().relation, {some.begin(), some.end()}});
    }
    removes_ = false;
  }

  void replace_old_rows(Publish& publish, Records& /*records*/, const std::vector<Stages>& jobs) override {
    if (removes_)
      publish.remove = slices_of(jobs | std::views::transform(&Stages::job) | std::ranges::to<std::vector>());
  }

  std::size_t load_directly(const std::vector<std::size_t>& jobs, std::vector<JobResult>& results) override {
    if (jobs.size() > 1) return insert_together(jobs, results);
    const std::size_t index = jobs.front();
    const JobRead read{*plan().model, plan().jobs[index], options_of(jobs), results[index]};
    if (plan().method.landing != Landing::direct || read.job.gone || read.job.compares) return 0;
    purge_guard().check(read.job, read.call_options);
    return insert_query(index, read, results[index]) || insert_stream(index, read, results[index]) ? 1 : 0;
  }

  [[nodiscard]] Records records_of(std::size_t job) const {
    Records records;
    job_records().add(records, plan().jobs[job], LedgerEntry::rows_inserted);
    return records;
  }

  /// All of a job's publish but its rows.
  [[nodiscard]] Publish replacement_of(std::size_t job) const {
    Publish publish = empty_publish();
    if (removes_) publish.remove = slices_of({job});
    publish.commit = table().commit_of(records_of(job));
    return publish;
  }

  // The commonest path: BEGIN, DELETE the batch, INSERT ... SELECT, record it, pass the fence, COMMIT.
  bool insert_query(std::size_t job, const JobRead& read, JobResult& result) {
    if (!can_insert_query()) return false;
    const auto send = [&](Session& session, HeldLease::Ticket& ticket) {
      ++result.attempts;
      Publish publish = replacement_of(job);
      publish.query = query_->load_query(session, read.job, {});
      const Published published = ticket.publish(session, std::move(publish));
      result.rows = published.rows;
      result.evaluate = published.insert_time;
      if (plan().delete_waits) result.wait += published.remove_time;
    };
    try {
      return BucketReader{warehouse(), read}.try_whole([&] { commit(read.call_options, send); });
    } catch (const Error& error) {
      if (!query_->notice_alarm(error)) throw;
      return false;
    }
  }

  bool insert_stream(std::size_t job, const JobRead& read, JobResult& result) {
    // Where DELETE locks the table, the lock would be held for as long as the source takes.
    if (!plan().method.streams_rows || !warehouse().capabilities().streaming_publish || plan().delete_waits)
      return false;
    const auto start = std::chrono::steady_clock::now();
    bool sent = false;
    table().commit([&](HeldLease::Ticket& ticket) {
      sent = source_.stream(read, destination().columns, [&](Session& session, std::unique_ptr<RowStream> rows) {
        ++result.attempts;
        const Published published = ticket.publish(session, replacement_of(job), std::move(rows));
        result.evaluate = std::chrono::steady_clock::now() - start - result.wait - published.remove_time;
        return result.rows = published.rows;
      });
      if (!sent && ticket.in_doubt())
        throw Error{ErrorKind::outcome_unknown,
                    "a commit got no reply, and its retry ran out of spool; run `sluice retry`"};
    });
    return sent;
  }

  /// The adapter takes jobs until `shared_commit_budget` is spent.
  std::size_t insert_together(const std::vector<std::size_t>& jobs, std::vector<JobResult>& results) {
    const SpoolGate::Pass pass =
        warehouse().spool().enter(plan().jobs[jobs.front()].rows, false, warehouse().stop_token());
    std::vector<Published> published;
    int attempts = 0;
    const CallOptions call_options = options_of(jobs);
    purge_guard().check(plan().jobs[*std::ranges::min_element(jobs)], call_options);
    commit(call_options, [&](Session& session, HeldLease::Ticket& ticket) {
      ++attempts;
      Parts parts{.target = destination().relation,
                  .columns = column_names(destination().filled),
                  .budget = plan().one_commit ? Parts::no_budget : shared_commit_budget};
      for (const std::size_t index : jobs) {
        const Job& job = plan().jobs[index];
        const std::size_t before = parts.commit.entries.size();
        parts.commit = table().commit_of(records_of(index), std::move(parts.commit));
        parts.parts.emplace_back(job.id, removes_ ? slices_of({index}) : std::vector<Slice>{},
                                 job.gone ? "" : query_->load_query(session, job, {}),
                                 parts.commit.entries.size() - before);
      }
      published = ticket.publish(session, std::move(parts));
    });
    if (published.empty() || published.size() > jobs.size())
      throw Error{ErrorKind::outcome_unknown, "the adapter did not say which batches it committed; run `sluice retry`"};
    for (const auto& [job, part] : std::views::zip(jobs, published)) {
      JobResult& result = results[job];
      result.attempts = attempts;
      result.rows = part.rows;
      result.evaluate = part.insert_time;
      (plan().delete_waits ? result.wait : result.publish) = part.remove_time;
    }
    return published.size();
  }

  JobSource& source_;
  TargetQuery* query_;
  bool removes_;
  bool compares_;
};

}  // namespace

std::unique_ptr<Writer> make_range_writer(WriteTask task, JobSource& source) {
  return std::make_unique<RangeWriter>(std::move(task), source);
}

}  // namespace sluice
