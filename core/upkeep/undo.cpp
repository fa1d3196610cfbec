#include "core/upkeep/undo.hpp"

#include "core/plan/columns.hpp"
#include "core/plan/old_loads.hpp"
#include "core/plan/undo.hpp"
#include "core/rows/keys.hpp"
#include "core/run/journal.hpp"
#include "core/state/unfinished.hpp"
#include "core/time/spelling.hpp"
#include "core/write/row_saver.hpp"

namespace sluice {
namespace {

using Scope = SavedRows::Scope;

struct Save {
  SavedName name;
  SavedRows rows;
};

/// Of each model, newest first. Models compare in the project's order.
using Saves = std::map<const Model*, std::vector<Save>>;

Saves read_saves(const Project& project, const Warehouse& warehouse, Catalog& catalog) {
  Saves all;
  for (const Model& model : project.models) {
    const StateNames names = state_names(warehouse, model);
    for (const SavedName& name : catalog.saved_tables(names)) {
      catalog.expect(names.tables(), name.table.name);
      if (name.expires > present()) all[&model].push_back({name});
    }
  }
  for (auto& [model, saves] : all) {
    for (Save& save : saves) {
      const Entries entries = catalog.entries(state_names(warehouse, *model).tables(), save.name.table.name);
      save.rows = newest<SavedRows>(entries).value_or(SavedRows{});
    }
    // The others are tables of keys, or were never finished.
    std::erase_if(saves, [](const Save& save) { return save.rows.request.empty(); });
    std::ranges::sort(saves, std::greater{},
                      [](const Save& save) { return std::pair{save.name.epoch, save.name.number}; });
  }
  return all;
}

std::string choose_request(const Saves& all, const std::string& wanted) {
  std::map<std::string, ClaimEpoch> requests;
  for (const Save& save : all | std::views::values | std::views::join) {
    if (save.rows.request.starts_with(to_lower(wanted)))
      requests[save.rows.request] = std::max(requests[save.rows.request], save.name.epoch);
  }
  if (requests.empty()) {
    throw ConfigError{
        formatted("no rows are kept of {}: it has been undone, they have expired, or it ran without "
                  "undo_for = \"7 days\" on its connection or models",
                  wanted.empty() ? "the last request" : "request " + wanted)};
  }
  if (!wanted.empty() && requests.size() > 1)
    throw ConfigError{formatted("several requests start with `{}`; give more of the id", wanted)};
  return std::ranges::max_element(requests, {}, [](const auto& each) { return each.second; })->first;
}

/// Otherwise an `undo` that is typed twice would go further back than was meant.
void check_is_last(const std::string& request, const std::vector<RunNote>& runs) {
  const auto own = std::ranges::find(runs, request, &RunNote::request);
  const auto later = std::ranges::find_if(runs.begin(), own, [](const RunNote& run) { return run.rows > 0; });
  if (own == runs.end() || later == own) return;
  throw ConfigError{
      formatted("no rows are kept of the last request, {}: it has been undone, or had no undo_for. To undo "
                "an earlier one, run `sluice undo --request {}`",
                later->request.substr(0, 8), request.substr(0, 8))};
}

UndoneModel judge(const Model& model, History history, const std::vector<Save>& saves, const std::string& request,
                  const Zone& zone) {
  UndoneModel verdict{&model};
  std::vector<const SavedRows*> later;
  for (const SavedRows& saved : saves | std::views::transform(&Save::rows)) {
    if (saved.request != request) {
      later.push_back(&saved);
      continue;
    }
    IntervalSet later_time;
    for (const SavedRows* each : later) later_time.add_all(each->windows);
    if (const std::vector<Interval> written = written_since(history, saved, later_time).intervals(); !written.empty()) {
      const auto other =
          std::ranges::find_if(later, [&](const SavedRows* each) { return each->windows.overlaps(written.front()); });
      verdict.refusal = formatted(
          "a later request has written {}{}",
          written.front() == all_time
              ? "it"
              : join(written | std::views::take(8), ", ", [&](const Interval& each) { return range_text(each, zone); }),
          other == later.end()
              ? ""
              : formatted("; undo that first, with `sluice undo --request {}`", (*other)->request.substr(0, 8)));
      break;
    }
    history = history_after_undo(std::move(history), saved);
    verdict.windows.add_all(saved.windows);
    verdict.rows =
        saved.scope == Scope::table || saved.scope == Scope::no_table ? saved.rows : verdict.rows + saved.rows;
    verdict.had_no_table = saved.scope == Scope::no_table;
  }
  if (!verdict.windows.covers(all_time)) verdict.windows.remove(no_time);
  return verdict;
}

class Restorer {
 public:
  Restorer(ClaimedTable& table, const Zone& zone) : table_{table}, zone_{zone} {}

  /// The save's record is deleted in the commit that puts its rows back, so that happens only once.
  void restore(const Save& save, const History& after) {
    const Relation& source = save.name.table;
    Commit commit = table_.commit_of(after);
    commit.compact_models.push_back(source.name);
    const auto describe = [&](const Relation& each) {
      return table_.call([&](Session& session) { return session.describe_table(each); });
    };
    const Table target = describe(table_.names().target());
    const std::vector<Column> saved = describe(source).columns;
    // A swap spares the rows that refer to these by a foreign key. It would lose the indexes that dbt has made.
    if (save.rows.scope == Scope::table && (table_.model().delegate == nullptr || saved != target.columns)) {
      replace_table(source, commit);
    } else if (save.rows.scope == Scope::no_table && target.kind != TableKind::table) {
      table_.publish(table_.call_options(), {commit});
    } else {
      table_.publish(table_.call_options(), rows_back(save, saved, target.columns, std::move(commit)));
    }
    table_.drop({source, keys_of(source)});
  }

 private:
  /// A DELETE of the keys that the load has added, and of all NULL keys.
  [[nodiscard]] std::string removal_of_new_keys(Session& session, const Save& save) const {
    const std::vector<std::string>& key = save.rows.key;
    const std::string target = session.relation_sql(table_.names().target());
    const auto each_column = [&](std::string_view separator, std::string_view pattern) {
      return join(key, separator, [&](const std::string& column) {
        const std::string name = session.relation_sql({.name = quoted_name(column)});
        return vformatted(pattern, std::make_format_args(target, name));
      });
    };
    const std::string added = rows_without_keys_in(session, session.select_sql({keys_of(save.name.table)}),
                                                   session.select_sql({save.name.table}), key);
    return formatted("DELETE FROM {} WHERE {} OR EXISTS (SELECT 1 FROM ({}) sluice_added WHERE {})", target,
                     each_column(" OR ", "{0}.{1} IS NULL"), added, each_column(" AND ", "{0}.{1} = sluice_added.{1}"));
  }

  // A swap may use up the build, and the saved rows must outlast a kill.
  void replace_table(const Relation& source, const Commit& commit) {
    std::vector<Relation> attempts;
    table_.call([&](Session& session) {
      TableSpec spec = table_.spec_for(attempts.emplace_back(table_.names().build(table_.epoch(), builds_++)));
      spec.query = session.select_sql({source});
      session.stage(spec);
    });
    table_.replace(attempts.back(), commit);
    table_.drop(attempts);
  }

  Publish rows_back(const Save& save, const std::vector<Column>& saved, const std::vector<Column>& stored,
                    Commit commit) {
    const SavedRows& rows = save.rows;
    Publish publish{
        .commit = std::move(commit), .target = table_.names().target(), .key = rows.key, .windows = rows.condition};
    if (rows.scope == Scope::windows) publish.remove = slices_of(rows, zone_, stored);
    if (rows.scope == Scope::table || rows.scope == Scope::no_table) publish.remove.emplace_back();
    if (rows.scope == Scope::keys) publish.stages = {keys_of(save.name.table)};
    if (rows.scope == Scope::no_table) return publish;
    for (const Column& column : saved) {
      if (find_column(stored, column.name) != nullptr) publish.columns.push_back(column.name);
    }
    if (rows.were_updated) {
      publish.update = true;
      publish.stages = {save.name.table};
      publish.staged_rows = rows.rows;
      publish.hooks = {table_.call([&](Session& session) { return removal_of_new_keys(session, save); })};
      return publish;
    }
    publish.query = table_.call([&](Session& session) {
      return join(
          rows.scope == Scope::windows ? slices_of(rows, zone_, saved) : std::vector<Slice>(1), " UNION ALL ",
          [&](const Slice& slice) {
            return session.select_sql({.relation = save.name.table, .columns = publish.columns, .where = slice});
          });
    });
    return publish;
  }

  ClaimedTable& table_;
  const Zone& zone_;
  std::size_t builds_ = 0;
};

/// The request's models and their readers, which must not load while it is decided whether they have seen its rows.
class UndoRun {
 public:
  UndoRun(WriteContext& run, const Saves& saves, const Undoing& undoing) : run_{run}, saves_{saves} {
    std::set<const Model*> wanted;
    for (const UndoneModel& each : undoing.models) {
      wanted.insert(each.model);
      for (const Model* reader : readers_of(run.project, *each.model)) {
        if (listed_history(run.warehouse, run.catalog, *reader).storage.entries > 0) wanted.insert(reader);
      }
    }
    for (const Model* model : wanted) {
      ClaimedTable& table =
          tables_.try_emplace(model, run, *model, call_options_for(run.project, *model, run.owner.invocation_id))
              .first->second;
      const ModelFacts facts = table.claim({.claim = Claim::everything(), .gives_up_swap = true});
      histories_[model] = facts.history;
      table.sweep(facts);
    }
  }

  [[nodiscard]] const History& history(const Model& model) const { return histories_.at(&model); }

  /// Its readers must have been undone first. After a kill they are then stale, and never ahead of it unseen.
  void undo(const Model& model) {
    ClaimedTable& table = tables_.at(&model);
    History& history = histories_.at(&model);
    Restorer restorer{table, run_.project.zone};
    // It may hold the rows that are about to go.
    if (const auto rebuild = std::exchange(history.rebuild, std::nullopt)) table.abandon(*rebuild);
    for (Save save : saves_.at(&model)) {
      if (save.rows.request != run_.request.id) continue;
      // Each run of a copy replaces these, so they are left to the latest.
      if (!save.rows.windows.covers(all_time) && history.changed > save.rows.epoch &&
          !history.undone.contains(history.changed) && save.rows.windows.intervals().size() > 1)
        save.rows.windows.remove(no_time);
      const bool was_read = std::ranges::any_of(readers_of(run_.project, model), [&](const Model* reader) {
        return histories_.contains(reader) && may_have_read(histories_.at(reader), model.name, save.rows);
      });
      const bool was_announced = history.undone.contains(table.epoch());
      history = history_after_undo(std::move(history), save.rows);
      if (was_read || was_announced) announce_undo(history, save.rows, table.epoch());
      restorer.restore(save, history);
    }
    log::info({model.name}, "undone");
  }

 private:
  WriteContext& run_;
  const Saves& saves_;
  std::map<const Model*, ClaimedTable> tables_;
  std::map<const Model*, History> histories_;
};

}  // namespace

Undoing undo_request(const Project& project, Warehouse& warehouse, const UndoRequest& asked,
                     const std::stop_source& stop) {
  Catalog catalog{warehouse, project, all_models(project)};
  const Saves saves = read_saves(project, warehouse, catalog);
  Undoing undoing{choose_request(saves, asked.id)};
  const std::string& id = undoing.request;
  if (asked.id.empty()) check_is_last(id, recent_runs(project, warehouse, catalog));
  for (const Model& model : project.models) {
    const auto own = saves.find(&model);
    if (own != saves.end() &&
        std::ranges::contains(own->second, id, [](const Save& save) { return save.rows.request; })) {
      undoing.models.push_back(judge(model, listed_history(warehouse, catalog, model), own->second, id, project.zone));
    } else if (model.materialized != Materialization::view && !model.can_be_undone() &&
               catalog.outcome(state_names(warehouse, model)).value_or(LastOutcome{}).request == id) {
      undoing.not_kept.push_back(model.name);
    }
  }
  if (asked.is_dry_run || undoing.is_refused()) return undoing;
  const ProjectRequests requests = read_requests(project, warehouse, catalog, all_models(project));
  const UnfinishedRequest* const unfinished = requests.find(id);
  if (unfinished != nullptr && !unfinished->running.empty())
    throw Error{ErrorKind::fenced,
                formatted("that request is under way in {}; stop it first, or if it is gone, run `sluice unlock`",
                          unfinished->running)};

  const Request request{.id = id, .now = present(), .wait = asked.wait, .on_record = true};
  WriteContext run{project, request, warehouse, catalog, stop};
  // First, so that no `retry` loads again what is about to be undone.
  if (unfinished != nullptr) abandon_request(run);
  UndoRun claimed{run, saves, undoing};
  for (UndoneModel& each : undoing.models) {
    const Model& model = *each.model;
    const Relation ledger = state_names(warehouse, model).tables().ledger();
    std::vector<std::string> keys;
    for (const Save& save : saves.at(&model)) keys.push_back(save.name.table.name);
    const Entries left = warehouse.call({.must_see = warehouse.commits_so_far()},
                                        [&](Session& session) { return session.read_ledger(ledger, keys); });
    if (!std::ranges::all_of(
            keys, [&](const std::string& key) { return std::ranges::contains(left, key, &LedgerEntry::model); }))
      throw Error{ErrorKind::fenced, "another run has just undone or dropped some of the kept rows; try again"};
    each = judge(model, claimed.history(model), saves.at(&model), id, project.zone);
  }
  if (undoing.is_refused()) return undoing;
  for (const UndoneModel& each : undoing.models | std::views::reverse) claimed.undo(*each.model);
  undoing.is_done = true;
  return undoing;
}

}  // namespace sluice
