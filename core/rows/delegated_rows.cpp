#include "core/rows/delegated_rows.hpp"

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

/// A statement that fails unless the stages have their rows. A server's crash may have emptied them.
std::string staged_rows_check(Session& session, const std::vector<Relation>& stages, std::int64_t rows) {
  const Column total{.name = "sluice_staged", .type = "BIGINT", .kind = TypeKind::integer, .length = 64};
  const std::string sum = join(stages, " + ", [&](const Relation& stage) {
    return formatted("({})", session.select_sql({.relation = stage, .shape = Shape::count}));
  });
  return session.select_sql(
      {.query = formatted("SELECT {} AS {}", sum, session.relation_sql({.name = quoted_name(total.name)})),
       .where = {{total, Test::equals, std::to_string(rows)}},
       .alarm = std::string{lost_rows_alarm}});
}

}  // namespace

bool DelegatedRows::prepare(const ModelPlan& plan, const Relation& destination, ClaimedTable& table) {
  plan_ = &plan;
  table_ = &table;
  const Delegate::Prepared prepared = delegate_.prepare(plan, destination);
  has_first_job_ = prepared.loaded_first_job;
  if (plan.builds_aside() && warehouse_.capabilities().grants) {
    const TableSpec build{.relation = destination, .is_build = true};
    table.call([&](Session& session) { session.configure(build, TableKind::table); });
  }
  return prepared.wrote;
}

void DelegatedRows::stage(const JobRead& read, Stages& stages) {
  if (has_first_job_ && stages.job() == 0) return;
  delegate_.with_query(read.job, [&](const std::string& query) {
    warehouse_.call(read.call_options, [&](Session& session) {
      // In brackets, it may end in a comment.
      const TableSpec spec{.relation = stages.new_table(), .role = Role::stage, .query = formatted("(\n{}\n)", query)};
      stages.keep(spec.relation, session.stage(spec));
    });
  });
}

std::vector<std::string> DelegatedRows::publish_statements(const std::vector<Stages>& jobs,
                                                           const CallOptions& call_options) {
  std::vector<std::string> statements;
  std::vector<Relation> tables;
  std::int64_t rows = 0;
  for (const Stages& stages : jobs) {
    if (stages.kept().empty()) continue;
    const Job& job = plan_->jobs[stages.job()];
    const Relation& stage = tables.emplace_back(stages.kept().front());
    rows += stages.rows();
    if (auto sql = delegate_.publish_sql(job, stage)) {
      statements.push_back(std::move(*sql));
      continue;
    }
    if (jobs.size() > 1) throw Error{ErrorKind::fatal, formatted("batch {} must be published alone", job.id)};
    CallOptions sees_stage = call_options;
    sees_stage.catch_up();
    warehouse_.call(sees_stage, [&](Session& session) { session.fetch(staged_rows_check(session, tables, rows)); });
    table_->check_held();
    delegate_.publish(job, stage);
    return {};
  }
  if (rows == 0) return statements;
  statements.insert(statements.begin(), warehouse_.call(call_options, [&](Session& session) {
    return staged_rows_check(session, tables, rows);
  }));
  return statements;
}

// The ledger cannot share the delegate's transaction. So from the first entry to the second it trusts no window.
void swap_by_delegate(ClaimedTable& table, const Relation& build, bool restates) {
  table.record({ledger_entry(EntryKind::swapping, all_time, build.name)});
  table.forget_columns();
  table.model().delegate->swap();
  LedgerEntry entry = ledger_entry(EntryKind::swapped, all_time, build.name);
  note_consequences(entry, table.model(), restates);
  table.record({entry});
  table.drop({build});
}

}  // namespace sluice
