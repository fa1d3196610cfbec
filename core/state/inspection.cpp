#include "core/state/inspection.hpp"

#include <algorithm>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/text.hpp>

#include "core/plan/purge.hpp"
#include "core/state/facts.hpp"
#include "core/state/window_counts.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

// A row that is dated further ahead than this is a mistake or a forecast, and does not show that a feed has caught up.
constexpr std::chrono::hours clock_skew_allowed = 24h;
// An older answer can only keep a window open for longer, but it might miss a purge that has just run.
constexpr Seconds extent_trusted_for = 2min;
constexpr Seconds extent_trusted_for_history = 5s;

class ReachReader final : public RowCounts {
 public:
  ReachReader(ModelFacts& facts, const Request& request, ChangeScanner::When when, Warehouse& warehouse,
              Catalog& catalog, CallOptions& call_options)
      : facts_{facts},
        project_{facts.project},
        model_{facts.model},
        request_{request},
        is_turn_{when == ChangeScanner::When::at_turn},
        is_early_{when == ChangeScanner::When::before_run},
        warehouse_{warehouse},
        catalog_{catalog},
        call_options_{call_options},
        calendar_{project_.calendar(model_)} {}

  void read() {
    Reach& reach = facts_.reach = {};
    if (!measure(timed_inputs(project_, model_))) measure(direct_timed_inputs(project_, model_));
    if (model_.recipe) read_copy();
    reach.purge = find_purge(facts_, request_, *this, !is_early_);
    if (reach.failure.empty()) reach.failure = reach.purge.ambiguity;
    // A hook may yet fill an input.
    reach.is_provisional |= !is_turn_ && (!model_.pre_hooks.empty() || !reach.failure.empty());
  }

  std::vector<std::int64_t> of_table(std::span<const Window> windows) override {
    std::vector<std::int64_t> none(windows.size());
    if (windows.empty()) return none;
    const std::vector<Column>& known = facts_.table.columns;
    const std::vector<Column> columns =
        known.empty() ? catalog_.described(warehouse_, facts_.relation, Detail::only_columns, call_options_).columns
                      : known;
    // Before a rebuild the table may have another time column, and then none of its rows could be kept.
    if (find_column(columns, model_.event_time->column) == nullptr) return none;
    try {
      return count({&warehouse_, facts_.relation, {model_, columns, model_.batching->size.unit}}, windows);
    } catch (const ConfigError&) {
      return none;
    }
  }

  std::vector<std::int64_t> of_input(const TimedInput& input, std::span<const Window> windows) override {
    const auto table = table_of(input);
    return table ? count(*table, windows) : std::vector<std::int64_t>(windows.size());
  }

  Extent extent_of(const TimedInput& input) override {
    const auto table = is_early_ && input.input.kind == Input::Kind::model ? std::nullopt : table_of(input);
    return table ? extent_of(*table, extent_trusted_for_history) : Extent{.first = all_time.start};
  }

 private:
  std::vector<std::int64_t> count(const TimedTable& table, std::span<const Window> windows) {
    return table.home->call(call_options_, [&](Session& session) {
      return count_by_window(session, {table.relation}, table.time, windows);
    });
  }

  Extent extent_of(const TimedTable& table, Seconds max_age) {
    const auto loaded = facts_.history.live.within({request_.now, all_time.end});
    // Models share an answer, so it may not depend on windows that only one of them has.
    const bool is_old_request = !loaded.empty() && loaded.back().interval.start > request_.now;
    const Instant now = is_old_request ? loaded.back().interval.end : request_.now;
    return catalog_.extents().of(table, project_.zone, std::min(now, request_.clock) + clock_skew_allowed, max_age,
                                 call_options_);
  }

  std::optional<TimedTable> table_of(const TimedInput& input) {
    return timed_table(project_, warehouse_, catalog_, input, call_options_);
  }

  /// False if a table behind a view cannot be read.
  bool measure(const std::vector<TimedInput>& inputs) {
    Reach& reach = facts_.reach;
    reach.inputs.clear();
    for (const TimedInput& input : inputs) {
      const bool is_model = input.input.kind == Input::Kind::model;
      if (input.kind == TimedInput::Kind::batched) {
        reach.inputs.push_back(reach_of_parent(input));
      } else if (is_model && is_early_) {
        reach.is_provisional = true;
      } else if (const auto table = table_of(input)) {
        reach.inputs.push_back(measured(input, *table));
      } else if (!input.is_direct && !is_model) {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] InputReach reach_of_parent(const TimedInput& input) const {
    const auto is_it = [&](const UpstreamState& each) { return each.upstream.model == input.input.index; };
    const auto parent = std::ranges::find_if(facts_.upstream, is_it);
    if (parent == facts_.upstream.end()) return {input, {.first = all_time.start}};
    return reach_of_batched(input, parent->state->history.live);
  }

  InputReach measured(const TimedInput& input, const TimedTable& table) {
    InputReach reach{input, extent_of(table, extent_trusted_for)};
    const Instant last = reach.extent.last;
    check_spelling(reach);
    const Batching& batching = *model_.batching;
    const Span lookback{batching.size.count * batching.lookback, batching.size.unit};
    const Instant recent = calendar_.widen(calendar_.window_at(request_.now - 1s), lookback, {}).instants.start;
    // A model's newest row may be a total, which grows while its time and the count stay as they are.
    if (input.shows_end && input.input.kind == Input::Kind::source && input.kind == TimedInput::Kind::stored &&
        last >= batching.begin && last < std::min(recent, batching.end.value_or(recent))) {
      try {
        reach.newest_rows = catalog_.extents().count(table, calendar_.window_at(last), call_options_);
      } catch (const Error& error) {
        // Without the count the window is loaded again, and then a bad file fails only its own batch.
        if (error.kind != ErrorKind::fatal || !table.times) throw;
      }
    }
    return reach;
  }

  void check_spelling(const InputReach& input) {
    if (!input.is_direct || input.time.format.empty() || model_.on_stray_rows == OnStrayRows::ignore) return;
    constexpr Instant end_of_1970 = std::chrono::sys_days{std::chrono::year{1971} / 1 / 1};
    const Extent& extent = input.extent;
    const bool are_seconds = input.time.format == "%Q" && extent.last > Instant{} && extent.last < end_of_1970 &&
                             model_.batching->begin >= end_of_1970;
    if (!extent.misspelled && !are_seconds) return;
    facts_.reach.failure = formatted(
        "{} has {} in {}, which its event_time_format {} does not spell, so no batch would load that row; correct the "
        "format, or the value",
        project_.node(input.input).name,
        are_seconds ? "a count of seconds" : quoted_text(extent.misspelled.value_or("")), input.time.column,
        input.time.format);
  }

  void read_copy() {
    const Input& input = model_.inputs.front();
    const auto source = table_of({.input = input, .time = *project_.node(input).event_time});
    if (!source) return;
    const Capabilities reader = source->home->capabilities();
    facts_.source_holds_still = reader.shares_snapshots && reader.max_sessions == 0;
    const auto has_row = [&](Warehouse& home, const Relation& relation, const Column& time, const Slice& where) {
      const Select first{.relation = relation, .columns = {time.name}, .where = where, .shape = Shape::first_row};
      return !home.call(call_options_, [&](Session& session) { return session.fetch(session.select_sql(first)); })
                  .empty();
    };
    const Column& time = source->time.column();
    facts_.source_key = trace_primary_key(*model_.recipe, source->home->call(call_options_, [&](Session& session) {
      return session.primary_key(source->relation);
    }));
    facts_.has_timeless_rows = has_row(*source->home, source->relation, time, {{time, Test::is_null}});
    if (facts_.has_timeless_rows || facts_.table.kind != TableKind::table) return;
    const std::vector<Column> own =
        catalog_.described(warehouse_, facts_.relation, Detail::only_columns, call_options_).columns;
    const Column* own_time = find_column(own, model_.event_time->column);
    // A source with no rows at all has been purged, or is being filled again.
    facts_.has_timeless_rows = own_time != nullptr &&
                               has_row(warehouse_, facts_.relation, *own_time, {{*own_time, Test::is_null}}) &&
                               (request_.allow_erase || has_row(*source->home, source->relation, time, {}));
  }

  ModelFacts& facts_;
  const Project& project_;
  const Model& model_;
  const Request& request_;
  bool is_turn_;
  bool is_early_;
  Warehouse& warehouse_;
  Catalog& catalog_;
  CallOptions& call_options_;
  Calendar calendar_;
};

/// Whether the ledger has rows for the model that its table should still hold.
bool expects_rows(const Model& model, const History& history, const Relation& relation) {
  return (model.is_incremental() || model.seed) && model.delegate == nullptr && !history.populated.empty() &&
         !hooks_change_own_rows(model, relation);
}

}  // namespace

std::optional<TimedTable> timed_table(const Project& project, Warehouse& warehouse, Catalog& catalog,
                                      const TimedInput& input, const CallOptions& call_options) {
  const Node& node = project.node(input.input);
  Warehouse& home = home_of(project, input.input, warehouse);
  const Relation relation = warehouse.relation_of(node);
  const bool is_source = input.input.kind == Input::Kind::source;
  const std::vector<Column> columns =
      is_source || project.models[input.input.index].is_incremental()
          ? catalog.described(home, relation, Detail::only_columns, call_options).columns
          : home.call(call_options, [&](Session& session) { return columns_of(session, relation); });
  const bool has_files = is_source && project.sources[input.input.index].files;
  try {
    return TimedTable{&home,
                      relation,
                      {node.name, input.time, columns, Unit::year},
                      has_files ? std::optional{times_of_files(relation)} : std::nullopt};
  } catch (const ConfigError&) {
    return std::nullopt;
  }
}

void probe_for_truncation(const Project& project, Warehouse& warehouse, Catalog& catalog, FactReader& reader,
                          const std::vector<std::size_t>& selected) {
  std::vector<Relation> tables;
  for (const std::size_t index : selected) {
    const Model& model = project.models[index];
    const Relation relation = warehouse.relation_of(model);
    if (catalog.listed(relation).kind == TableKind::table &&
        expects_rows(model, reader.state(model)->history, relation))
      tables.push_back(relation);
  }
  catalog.extents().probe_ahead(warehouse, tables);
}

void Inspection::read_all(ChangeScanner& changes) {
  check_truncated();
  check_never_loaded();
  changes.read(facts_, request_, when_, call_options_);
  read_reach();
}

// A first load that failed has left an empty table behind.
void Inspection::check_never_loaded() {
  const auto has_no_row = [&](Session& session) {
    return session.fetch(session.select_sql({.relation = facts_.relation, .shape = Shape::first_row})).empty();
  };
  facts_.is_never_loaded = may_be_never_loaded(facts_, request_) && warehouse_.call(call_options_, has_no_row);
}

void Inspection::check_truncated() {
  const Table& table = facts_.table;
  if (table.kind != TableKind::table || !table.hidden_rows.empty() ||
      !expects_rows(facts_.model, facts_.history, facts_.relation))
    return;
  try {
    if (catalog_.extents().is_empty(warehouse_, facts_.relation, call_options_)) assume_truncated(facts_);
  } catch (const Error& error) {
    if (when_ == When::at_turn || error.kind == ErrorKind::cancelled) throw;
    facts_.reach.is_provisional = true;
  }
}

// A model without windows mirrors its inputs, so an edit that takes them away would erase the days that were purged.
void Inspection::check_windows_may_go() {
  const Model& model = facts_.model;
  const Coverage& loaded = facts_.history.live;
  facts_.reach = {};
  if (loaded.empty() || facts_.table.kind != TableKind::table || request_.allow_erase ||
      model.materialized == Materialization::view || load_method(facts_.project, model).accumulates())
    return;
  facts_.reach.is_provisional = when_ != When::at_turn;
  const Instant oldest = std::max(earliest_recorded_start(loaded), loaded.within().front().interval.start);
  const auto has_lost_rows = [&](const Input& input) {
    const std::optional<EventTime>& time = facts_.project.node(input).event_time;
    const auto table =
        time ? timed_table(facts_.project, warehouse_, catalog_, {input, *time}, call_options_) : std::nullopt;
    return table && catalog_.extents()
                            .of(*table, facts_.project.zone, all_time.end, extent_trusted_for_history, call_options_)
                            .first > oldest;
  };
  if (std::ranges::none_of(model.inputs, has_lost_rows)) return;
  facts_.reach.failure = formatted(
      "it was loaded in windows, and without them it would lose the days that its inputs no longer have; give it its "
      "`batch_size` back, or load all of it with `sluice run --select {} --full-refresh --allow-erase`",
      model.name);
}

void Inspection::read_reach() {
  if (facts_.model.delegate != nullptr || !facts_.model.refusal.empty()) return;
  try {
    if (!facts_.model.batching) return check_windows_may_go();
    ReachReader{facts_, request_, when_, warehouse_, catalog_, call_options_}.read();
  } catch (const Error& error) {
    // A parent or a hook may yet cure it.
    if (when_ == When::at_turn || error.kind == ErrorKind::cancelled) throw;
    facts_.reach = {.is_provisional = true};
  }
}

}  // namespace sluice
