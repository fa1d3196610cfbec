// dbt shapes the table, and gives each job's query and the statements that replace its old rows. Sluice evaluates the
// jobs side by side into stages, and commits dbt's statements with the ledger's record.

#include <sluice/sdk/text.hpp>

#include "core/write/batch_writer.hpp"
#include "core/write/delegate.hpp"

namespace sluice {
namespace {

/// A statement that fails unless the stages have their rows. A server's crash may have emptied them.
std::string staged_rows_check(Session& session, const Publish& publish) {
  const Column total{.name = "sluice_staged", .type = "BIGINT", .kind = TypeKind::integer, .length = 64};
  const std::string sum = join(publish.stages, " + ", [&](const Relation& stage) {
    return formatted("({})", session.select_sql({.relation = stage, .shape = Shape::count}));
  });
  return session.select_sql(
      {.query = formatted("SELECT {} AS {}", sum, session.relation_sql({.name = quoted_name(total.name)})),
       .where = {{total, Test::equals, std::to_string(publish.staged_rows)}},
       .alarm = std::string{lost_rows_alarm}});
}

class DbtWriter final : public BatchWriter {
 public:
  explicit DbtWriter(const WriteTask& task)
      : BatchWriter{task, task.table.warehouse()}, dbt_{*task.plan.model->delegate} {}

  [[nodiscard]] bool shares_commits() const override { return plan().model->delegate_inlines; }

 private:
  std::size_t load_directly(const std::vector<std::size_t>& jobs, std::vector<JobResult>& results) override {
    if (!shares_commits()) return 0;
    Publish publish;
    Records records;
    for (const std::size_t index : jobs) {
      auto sql = dbt_.inline_sql(plan().jobs[index]);
      if (!sql) break;
      publish.hooks.push_back(std::move(*sql));
      job_records().add(records, plan().jobs[index], 0);
    }
    if (publish.hooks.empty()) return 0;
    // The rows are counted only as the commit goes.
    for (Record& record : records) std::get<Publication>(record).is_one_batch = false;
    publish.commit = table().commit_of(records);

    const std::size_t loaded = publish.hooks.size();
    const auto start = std::chrono::steady_clock::now();
    const CallOptions call_options = reading_options_of(jobs.front());
    loaded == plan().jobs.size() ? table().publish_and_release(call_options, publish)
                                 : table().publish(call_options, publish);
    for (const std::size_t index : jobs | std::views::take(loaded)) {
      results[index].attempts = 1;
      results[index].rows = dbt_.rows_inlined(plan().jobs[index]);
      results[index].evaluate = (std::chrono::steady_clock::now() - start) / loaded;
    }
    return loaded;
  }

  JobDestination open_destination() override {
    const Relation relation = destination().relation;
    if (!task().facts.table_for(plan().destination).exists()) record_creation(task(), relation);
    table().check_held();
    const Delegate::Prepared prepared = dbt_.prepare(plan(), relation);
    has_first_job_ = prepared.loaded_first_job;
    if (plan().builds_aside() && warehouse().capabilities().grants) {
      const TableSpec build{.relation = relation, .is_build = true};
      table().call([&](Session& session) { session.configure(build, TableKind::table); });
    }
    if (prepared.wrote) table().see_everything();
    return {relation};
  }

  void evaluate(const JobRead& read, Stages& stages) override {
    if (has_first_job_ && stages.job() == 0) return;
    dbt_.with_query(read.job, [&](const std::string& query) {
      warehouse().call(read.call_options, [&](Session& session) {
        // In brackets, it may end in a comment.
        const TableSpec spec{
            .relation = stages.new_table(), .role = Role::stage, .query = formatted("(\n{}\n)", query)};
        stages.keep(spec.relation, session.stage(spec));
      });
    });
  }

  void replace_old_rows(Publish& publish, Records& /*records*/, const std::vector<Stages>& jobs) override {
    publish = {.staged_rows = publish.staged_rows, .hooks = statements_for(publish, jobs)};
  }

  /// A job that dbt must commit by itself is committed here, which leaves only its record. A group with such a job is
  /// refused, so the dispatcher divides it.
  std::vector<std::string> statements_for(const Publish& staged, const std::vector<Stages>& jobs) {
    std::vector<std::string> statements;
    for (const Stages& stages : jobs) {
      if (stages.kept().empty()) continue;
      const Job& job = plan().jobs[stages.job()];
      if (auto sql = dbt_.publish_sql(job, stages.kept().front())) {
        statements.push_back(std::move(*sql));
        continue;
      }
      if (jobs.size() > 1) throw Error{ErrorKind::fatal, formatted("batch {} must be published alone", job.id)};
      warehouse().call(reading_options_of(stages.job()),
                       [&](Session& session) { session.fetch(staged_rows_check(session, staged)); });
      table().check_held();
      dbt_.publish(job, stages.kept().front());
      return {};
    }
    if (staged.staged_rows == 0) return statements;
    const auto check = [&](Session& session) { return staged_rows_check(session, staged); };
    statements.insert(statements.begin(), warehouse().call(options_of({jobs.front().job()}), check));
    return statements;
  }

  // The ledger cannot share dbt's transaction. So from the first record to the second it trusts no window.
  void swap_in() override {
    const Relation& build = destination().relation;
    table().record({RebuildStep{RebuildStep::Step::swapping, build.name}});
    table().forget_columns();
    dbt_.swap();
    table().record(
        {RebuildStep{.step = RebuildStep::Step::swapped, .build = build.name, .effects = {plan().restates}}});
    table().drop({build});
  }

  Delegate& dbt_;
  bool has_first_job_ = false;
};

}  // namespace

std::unique_ptr<Writer> make_dbt_writer(const WriteTask& task) { return std::make_unique<DbtWriter>(task); }

}  // namespace sluice
