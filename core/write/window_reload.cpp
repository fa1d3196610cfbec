// A plain table's changed windows are picked by a filter outside its query, which is right whatever the query is. The
// warehouse pushes that down as far as it can.

#include "core/write/window_reload.hpp"

#include <future>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/rows/audits.hpp"
#include "core/rows/render.hpp"

namespace sluice {
namespace {

std::string any_of(const std::vector<std::string>& conditions) {
  return join(conditions, " OR ", [](const std::string& each) { return formatted("({})", each); });
}

std::string rows_in(Session& session, const std::string& query, const Reload& reload, const std::string& condition) {
  return formatted("{} WHERE {}", session.select_sql({.query = query, .columns = reload.columns}), condition);
}

class StagedReload {
 public:
  StagedReload(const WriteTask& task, const Reload& reload, std::string query)
      : task_{task}, table_{task.table}, reload_{reload}, query_{std::move(query)} {}
  StagedReload(const StagedReload&) = delete;
  StagedReload& operator=(const StagedReload&) = delete;
  ~StagedReload() { table_.drop_later(made_); }

  /// Side by side, unless the queries would share one quota of spool.
  void stage_all() {
    const Capabilities capabilities = table_.warehouse().capabilities();
    if (capabilities.shared_spool) {
      for (const std::string& piece : reload_.pieces) stage(piece, table_.call_options());
      return;
    }
    const auto at_once = static_cast<std::size_t>(capabilities.delete_lock == Lock::table ? task_.request.threads : 1);
    const std::vector<std::string>& all = reload_.conditions.size() < at_once ? reload_.pieces : reload_.conditions;
    std::vector<std::future<void>> workers;
    for (const auto some : all | std::views::chunk((all.size() + at_once - 1) / at_once)) {
      workers.push_back(std::async(std::launch::async, [this, condition = any_of({some.begin(), some.end()})] {
        stage(condition, table_.call_options().as_concurrent());
      }));
    }
    for (std::future<void>& worker : workers) worker.get();
  }

  /// Of the table as it will be.
  void audit() {
    if (!has_audits(task_.plan)) return;
    table_.call([&](Session& session) {
      std::string rows = formatted("{} WHERE CASE WHEN {} THEN 0 ELSE 1 END = 1",
                                   session.select_sql({.relation = task_.facts.relation, .columns = reload_.columns}),
                                   any_of(reload_.conditions));
      for (const Relation& stage : stages_) rows += " UNION ALL " + session.select_sql({.relation = stage});
      std::ranges::for_each(audit_query(session, task_.plan, rows, columns_of(session, task_.facts.relation)),
                            task_.warn);
    });
  }

  void fill(Publish& publish) const {
    publish.query.clear();
    publish.stages = stages_;
    publish.staged_rows = rows_;
  }

 private:
  void stage(const std::string& condition, const CallOptions& call_options) {
    table_.warehouse().call(call_options, [&](Session& session) {
      // A new name each time, since an attempt that seemed to fail may still be running.
      std::unique_lock lock{mutex_};
      const Relation name = made_.emplace_back(table_.names().stage(table_.epoch(), made_.size(), 1));
      lock.unlock();
      const std::int64_t rows =
          session.stage({.relation = name, .role = Role::stage, .query = rows_in(session, query_, reload_, condition)});
      lock.lock();
      stages_.push_back(name);
      rows_ += rows;
    });
  }

  const WriteTask& task_;
  ClaimedTable& table_;
  const Reload& reload_;
  std::string query_;
  std::mutex mutex_;
  std::vector<Relation> made_;
  std::vector<Relation> stages_;
  std::int64_t rows_ = 0;
};

}  // namespace

Publish reload_of(Session& session, const Relation& table, const std::string& query, const Reload& reload) {
  const std::string windows = any_of(reload.conditions);
  return {.target = table,
          .columns = reload.columns,
          .query = rows_in(session, query, reload, windows),
          .windows = windows};
}

std::optional<Published> reload_windows(const WriteTask& task, const Reload& reload, const Record& record) try {
  ClaimedTable& table = task.table;
  const ModelFacts& facts = task.facts;
  const std::vector<InputTable> inputs = named_inputs(facts.project, facts.model, table.warehouse());
  std::string query;
  Publish publish = table.call([&](Session& session) {
    query = render_whole(session, facts.model.sql, inputs, facts.relation);
    return reload_of(session, facts.relation, query, reload);
  });
  publish.commit = table.commit_of({record});

  StagedReload staged{task, reload, query};
  const Capabilities capabilities = table.warehouse().capabilities();
  if (capabilities.delete_lock == Lock::table || capabilities.shared_spool || has_audits(task.plan)) {
    staged.stage_all();
    staged.audit();
    staged.fill(publish);
  }
  task.saver->save_where(publish.windows);
  Published published;
  table.commit([&](HeldLease::Ticket& ticket) {
    published = table.call([&](Session& session) { return ticket.publish(session, publish); });
  });
  return published;
} catch (const Error& error) {
  if (error.kind != ErrorKind::fatal && error.kind != ErrorKind::not_found && error.kind != ErrorKind::out_of_spool)
    throw;
  log::debug(task.table.call_options().subject, formatted("it is built whole, as its reload failed: {}", error.what()));
  return std::nullopt;
}

}  // namespace sluice
