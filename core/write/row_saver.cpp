#include "core/write/row_saver.hpp"

#include "core/plan/columns.hpp"
#include "core/rows/keys.hpp"
#include "core/rows/render.hpp"
#include "core/state/unfinished.hpp"

namespace sluice {
namespace {

IntervalSet whole_time() {
  IntervalSet all;
  all.add(all_time);
  return all;
}

/// Like a build, it is closed to other roles and outlasts a crash.
std::int64_t store(Session& session, const Relation& table, const std::string& query) {
  return session.stage({.relation = table, .query = query, .is_build = true});
}

}  // namespace

RowSaver::RowSaver(const Project& project, ClaimedTable& table, const Request& request)
    : project_{project},
      table_{table},
      // Under dbt each load is a request of its own, and the user means the whole command.
      request_{table.model().delegate != nullptr ? table.warehouse().invocation_id() : request.id},
      is_done_{!table.model().can_be_undone()} {}

void RowSaver::save(SavedRows saved, const CallOptions& call_options, const Query& query) {
  if (is_done_) return;
  const Relation& target = table_.names().target();
  const Instant expires = present() + table_.model().undo_for.value_or(std::chrono::seconds{});
  const Relation name = table_.warehouse().call(call_options, [&](Session& session) {
    // A new name each time, since an attempt that seemed to fail may still be running.
    Relation attempt = table_.names().saved(table_.epoch(), ++tables_made_, expires);
    const Table table = session.describe_table(target);
    if (!table.hidden_rows.empty())
      throw Error{ErrorKind::fatal, "undo_for cannot keep rows that Sluice does not see: " + table.hidden_rows};
    if (table.kind == TableKind::table) {
      saved.rows = store(session, attempt, query(session, table.columns, keys_of(attempt)));
    } else {
      saved.scope = SavedRows::Scope::no_table;
      session.create_table({.relation = attempt,
                            .columns = {{.name = "no_table", .kind = TypeKind::integer, .length = 32}},
                            .is_build = true});
    }
    return attempt;
  });
  saved.request = request_;
  saved.epoch = table_.epoch();
  saved.before = table_.read_history(call_options);
  saved.was_alone = std::exchange(saved.before.claims, {}).size() == 1;
  Commit commit;
  add_observation(commit.entries, saved, {name.name, request_, saved.epoch});
  table_.publish(call_options, {commit});
}

void RowSaver::save_table() {
  save({.windows = whole_time()}, table_.call_options(), [&](Session& session, const auto& columns, const Relation&) {
    return session.select_sql({.relation = table_.names().target(), .columns = column_names(columns)});
  });
  is_done_ = true;
}

void RowSaver::save_windows(const IntervalSet& windows) {
  if (windows.empty()) return;
  const EventTime& time = *table_.model().event_time;
  const SavedRows saved{
      .scope = SavedRows::Scope::windows, .windows = windows, .time_column = time.column, .time_format = time.format};
  save(saved, table_.call_options(), [&](Session& session, const auto& columns, const Relation&) {
    return join(slices_of(saved, project_.zone, columns), " UNION ALL ", [&](const Slice& slice) {
      return session.select_sql(
          {.relation = table_.names().target(), .columns = column_names(columns), .where = slice});
    });
  });
}

void RowSaver::save_where(const std::string& condition) {
  save({.scope = SavedRows::Scope::condition, .windows = whole_time(), .condition = condition}, table_.call_options(),
       [&](Session& session, const auto&, const Relation&) {
         return formatted("{} WHERE {}", session.select_sql({table_.names().target()}), condition);
       });
}

void RowSaver::save_keys(const Publish& publish, const IntervalSet& windows, const CallOptions& call_options) {
  const SavedRows saved{.scope = SavedRows::Scope::keys,
                        .windows = windows.empty() ? whole_time() : windows,
                        .key = publish.key,
                        .were_updated = publish.update};
  save(saved, call_options, [&](Session& session, const auto&, const Relation& keys) {
    const std::string all = session.select_sql({table_.names().target()});
    // A join would miss these, so they are all saved, and all put back.
    const std::string without_key =
        formatted("{} WHERE {}", all, join(publish.key, " OR ", [&](const std::string& column) {
                    return session.relation_sql({.name = quoted_name(column)}) + " IS NULL";
                  }));
    const auto keys_in = [&](const std::string& rows) {
      return session.select_sql({.query = rows, .columns = publish.key});
    };
    store(session, keys,
          formatted("{} UNION ALL {}", keys_in(without_key), keys_in(union_of(session, publish.stages))));
    return formatted("{} UNION ALL {}", without_key,
                     rows_with_keys_in(session, all, session.select_sql({keys}), publish.key));
  });
}

std::vector<Slice> slices_of(const SavedRows& saved, const Zone& zone, const std::vector<Column>& columns) {
  const TimeColumn time{"the table", {saved.time_column, saved.time_format}, columns, Unit::year};
  const Calendar calendar{zone, {1, Unit::day}, Instant{}};
  std::vector<Slice> slices;
  for (const Interval& window : saved.windows.intervals())
    slices.push_back(time.slice(window == no_time ? Window{no_time} : calendar.part(window)));
  return slices;
}

void drop_expired_rows(WriteContext& run, const std::vector<std::size_t>& models) {
  for (const StateTables& tables : ledgers_of(run.project, run.warehouse, models)) {
    std::vector<Relation> expired;
    for (const SavedName& saved : run.catalog.saved_tables(tables)) {
      if (saved.expires > present()) continue;
      expired.push_back(saved.table);
      run.writer(tables).delete_later(saved.table.name);
    }
    run.warehouse.drop_scratch({}, expired);
  }
}

}  // namespace sluice
