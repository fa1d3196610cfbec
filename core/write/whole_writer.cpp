// The table is made in one piece, and replaces the old one: a table model, a seed, or a recipe whose steps need all
// rows at once. Only the last has jobs, which gather its source's rows in a buffer.

#include "core/rows/audits.hpp"
#include "core/rows/render.hpp"
#include "core/rows/shrink.hpp"
#include "core/write/destination.hpp"
#include "core/write/window_reload.hpp"

namespace sluice {
namespace {

class WholeWriter final : public Writer {
 public:
  WholeWriter(WriteTask task, RowSource& source) : Writer{std::move(task)}, source_{source} {}

  void stage(Stages& stages, JobResult& result) override {
    source_.by_job()->stage({*plan().model, plan().jobs[stages.job()], options_of({stages.job()}), result}, stages);
  }

  std::map<std::size_t, std::int64_t> publish(std::vector<Stages> jobs) override {
    std::map<std::size_t, std::int64_t> rows;
    for (const Stages& stages : jobs) rows[stages.job()] = stages.rows();
    return rows;
  }

  void end_jobs(const std::vector<JobResult>& results) override { record_end({}, results, source_.by_job()->reader()); }

  std::int64_t finish(std::int64_t /*rows*/) override {
    const ModelFacts& facts = task().facts;
    Publication record{.scope = Publication::Scope::table,
                       .load = {.definition = facts.model.whole_definition(),
                                .inputs = versions_read(facts.upstream, nullptr, all_time)},
                       .effects = effects_of(facts.model, plan().restates)};
    if (const std::optional<std::int64_t> rows = reload(record)) return *rows;
    plan().overwrites ? overwrite(record) : build_and_swap(record);
    const auto& before = facts.history.written_whole;
    if (record.rows == 0 && before && facts.table.exists()) warn_of_emptied(before->rows);
    return record.rows;
  }

 private:
  void prepare() override {
    if (!plan().method.has_jobs()) return;
    if (plan().keeps_column_names) check_same_names(task().facts, source_.describe(table().call_options()));
    source_.by_job()->reader().spool().respect(plan().spool);
  }

  /// Returns the rows that it wrote, if the table needed only some windows and has got them.
  std::optional<std::int64_t> reload(Publication record) {
    const auto& [windows, before] = std::tie(plan().reuse.reload, task().facts.history.written_whole);
    if (!windows || !before) return std::nullopt;
    record.rows = before->rows;
    configure_table(warehouse(), table().call_options(), *plan().model);
    const std::optional<Published> published = reload_windows(task(), *windows, record);
    if (!published) return std::nullopt;
    record.rows = task().count_reloaded(*published);
    if (record.rows >= 0 && record.rows != before->rows) table().record_later(record);
    return published->rows;
  }

  // No fence can guard DDL that commits by itself, so the lease is checked just before.
  void overwrite(Publication& record) {
    // The new table copies the old one's grants, so it never has one that the model has taken away.
    configure_table(warehouse(), table().call_options(), *plan().model);
    TableSpec spec = table().spec_for(task().facts.relation);
    spec.overwrites = true;
    spec.is_uncounted = static_cast<bool>(task().count_built);
    task().saver->save_table();
    table().check_held();
    record.rows = table().call([&](Session& session) { return source_.build(session, spec); });
    if (record.rows < 0) record.rows = task().count_built();
    if (record.rows < 0)
      record.rows = table().call([&](Session& session) { return count_rows(session, {spec.relation}); });
    table().record_later(record);
  }

  void build_and_swap(Publication& record) {
    const ModelFacts& facts = task().facts;
    std::vector<Relation> attempts;
    try {
      table().call([&](Session& session) {
        // A new name each time, since an attempt that seemed to fail may still be running.
        const Relation& build = attempts.emplace_back(table().names().build(table().epoch(), attempts.size()));
        record.rows = source_.build(session, table().spec_for(build));
        std::ranges::for_each(
            run_audits(session, plan(), named_inputs(facts.project, facts.model, warehouse()), {build}), task().warn);
        check_table_shrink(session, facts, build);
      });
      task().saver->save_table();
      table().replace(attempts.back(), table().commit_of({record}));
      table().drop_later(attempts);
    } catch (...) {
      table().drop(attempts);
      throw;
    }
  }

  RowSource& source_;
};

}  // namespace

std::unique_ptr<Writer> make_whole_writer(WriteTask task, RowSource& source) {
  return std::make_unique<WholeWriter>(std::move(task), source);
}

}  // namespace sluice
